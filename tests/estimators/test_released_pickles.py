"""What version 0.1.0 pickled still loads, and is what the same calls give today.

The file holds a dict, which that version made from the data and the calls below.
"""

import dataclasses
import pickle
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import InconsistentVersionWarning

import widemargin as wm

FILE = Path(__file__).with_name("release_0_1_0.pickle")
y = np.arange(12) % 2
X = np.sin(np.arange(12 * 14).reshape(12, 14) ** 2.0)
X[:, 0] += y
ADDED_FIELDS = ["confusion", "shuffle"]  # which an older result cannot have
STUDIES = {
    "cross_validate": {"cv": 3},
    "eliminate_features": {"n_features": 3},
    "leave_one_out": {},
    "permutation_test": {"cv": 3, "n_permutations": 5},
    "regularization_path": {"Cs": 3},
    "weight_significance": {"n_permutations": 5, "statistic": "weight"},
}


@pytest.fixture(scope="module")
def released():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InconsistentVersionWarning)
        return pickle.loads(FILE.read_bytes())


@pytest.mark.parametrize("name", STUDIES)
def test_results(name, released):
    old = released[name]
    new = getattr(wm, name)(wm.LinearSVM(), X, y, **STUDIES[name])
    assert type(old) is type(new)
    for field in dataclasses.fields(new):
        expected = getattr(new, field.name)
        if expected is None or field.name in ADDED_FIELDS:
            assert getattr(old, field.name) is None
        elif isinstance(expected, str):
            assert getattr(old, field.name) == field.default
        else:
            assert_allclose(getattr(old, field.name), expected, atol=1e-8)


def test_margins(released):
    assert_array_equal(released["margins"].place, wm.LinearSVM().fit(X, y).margins(X, y).place)


def test_a_calibrated_model(released, monkeypatch):
    """These rows are too few to calibrate on, so its slope is the least that 0.1.0 allowed."""
    monkeypatch.setattr("widemargin.model.probabilities.LEAST_SLOPE", 1e-3)
    new = wm.LinearSVMCV(Cs=3, cv=3, probability=True).fit(X, y)
    assert_allclose(released["calibrated"].predict_proba(X), new.predict_proba(X), atol=1e-6)


def test_a_searchlight_hook_with_its_folds(released):
    hook = released["hook"]
    assert hook._drawn[1].partition
    assert hook.score(X, y) == released["cross_validate"].score


def test_public_functions_and_classes(released):
    assert len(released["public names"]) == 25
    for name, thing in released["public names"].items():
        assert thing is getattr(wm, name)


def test_a_program_need_import_nothing_first():
    program = f"import pickle; pickle.loads({pickle.dumps(wm.cross_validate, 0)!r})"
    old_program = program.replace("widemargin.studies.", "widemargin.estimators.")
    assert old_program != program
    subprocess.run([sys.executable, "-c", old_program], check=True)
