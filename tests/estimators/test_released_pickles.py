"""The models that each release pickled open whole.

Each file holds plain data, which that release wrote: the pickles of models that it fitted on X
below, their attributes, and what they gave for X / 2.
"""

import pickle
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal
from sklearn.base import clone
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.pipeline import Pipeline

import widemargin as wm

y = np.arange(12) % 2
X = np.sin(np.arange(12 * 14).reshape(12, 14) ** 2.0)
X[:, 0] += y
RELEASES = {
    name: pickle.loads(Path(__file__).with_name(f"{name}_release.pickle").read_bytes())
    for name in ("first", "second")
}
MODELS = [(release, name) for release in RELEASES for name in RELEASES[release]["models"]]


def opened(pickled):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InconsistentVersionWarning)
        return pickle.loads(pickled)


@pytest.mark.parametrize(("release", "name"), MODELS)
def test_a_model_opens_whole_and_can_be_stored_again(release, name, tmp_path):
    known = RELEASES[release]["models"][name]
    migrated = opened(known["pickle"])
    wm.save_model(migrated, tmp_path / "a.model")
    new = X / 2 @ X.T if name == "kernel" else X / 2
    for model in (
        migrated,
        pickle.loads(pickle.dumps(migrated)),
        wm.load_model(tmp_path / "a.model"),
    ):
        for method, expected in known["results"].items():
            if expected.dtype.kind == "f":
                assert_allclose(getattr(model, method)(new), expected, atol=1e-12)
            else:
                assert_equal(getattr(model, method)(new), expected)
        last = model[-1] if isinstance(model, Pipeline) else model
        for attribute, expected in known["attributes"].items():
            assert_equal(getattr(last, attribute), expected)
        if known["gap"] is not None:
            assert last.certificate_.gap == known["gap"]
        assert last.get_params().keys() == type(last)().get_params().keys()


@pytest.mark.parametrize("release", RELEASES)
def test_a_model_of_three_classes_stays_one_vs_rest_when_it_is_fitted_again(release):
    model = opened(RELEASES[release]["models"]["calibrated"]["pickle"])
    assert model.multi_class_ == "ovr"
    assert model.fit(X, np.arange(12) % 3).multi_class_ == "ovr"


@pytest.mark.parametrize("release", RELEASES)
def test_an_unfitted_model_gets_the_settings_that_it_lacks(release):
    model = opened(RELEASES[release]["unfitted"])
    assert (model.l1_ratio, model.kernel, model.rebalance) == (0, "linear", None)
    assert_equal(clone(model).fit(X, y).coef_, wm.LinearSVMCV(3).fit(X, y).coef_)


@pytest.mark.parametrize("release", RELEASES)
def test_a_searchlight_hook_with_its_folds(release):
    pickled, score = RELEASES[release]["hook"]
    assert opened(pickled).score(X, y) == score


@pytest.mark.slow
@pytest.mark.parametrize(
    ("release", "name"), [("first", "calibrated"), ("second", "loaded pipeline")]
)
def test_a_program_need_import_nothing_first(release, name):
    program = "import pickle, sys; pickle.load(sys.stdin.buffer)"
    pickled = RELEASES[release]["models"][name]["pickle"]
    subprocess.run([sys.executable, "-c", program], input=pickled, check=True)
