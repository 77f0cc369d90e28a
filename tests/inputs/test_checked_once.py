"""Each call wraps X once, and scans it for NaN at most once."""

from collections import Counter

import numpy as np
import pytest
from samples import gaussian

import widemargin as wm
from widemargin.design import Design
from widemargin.design.host.dense import DenseDesign
from widemargin.inputs import labels

X, y = gaussian(30, 40)
WEIGHTS = np.arange(30) % 5  # the zeros and `standardize` each call for a scan
STUDIES = {
    "cross_validate": {"n_features": 20},
    "eliminate_features": {"n_features": 20},
    "leave_one_out": {},
    "permutation_test": {"n_permutations": 2},
    "regularization_path": {"Cs": 3},
    "searchlight": {"neighborhoods": [[0, 1], [2, 3]]},
    "weight_significance": {"n_permutations": 2},
}
SVMS = {
    "fixed C": wm.LinearSVM(standardize=True, class_weight="balanced"),
    "chosen C": wm.LinearSVMCV(2, cv=2, standardize=True, probability=True),
}
ONCE = {"wraps": 1, "scans": 1, "encodings": 1}


@pytest.fixture
def calls(monkeypatch):
    counts = Counter()

    def count(owner, name, key):
        function = getattr(owner, name)

        def counted(*arguments):
            counts[key] += 1
            return function(*arguments)

        monkeypatch.setattr(owner, name, counted)

    count(DenseDesign, "from_numpy", "wraps")
    count(Design, "is_finite", "scans")
    count(labels, "encode", "encodings")
    return counts


@pytest.mark.parametrize("svm", SVMS)
@pytest.mark.parametrize("name", STUDIES)
def test_a_study(name, svm, calls):
    getattr(wm, name)(SVMS[svm], X, y, sample_weight=WEIGHTS, **STUDIES[name])
    assert calls == ONCE


@pytest.mark.parametrize("svm", SVMS)
def test_a_fit(svm, calls):
    SVMS[svm].fit(X, y, WEIGHTS)
    assert calls == ONCE


def test_a_bare_fit_needs_no_scan_and_predicting_no_wrapping(calls):
    wm.LinearSVM().fit(X, y).predict(X)
    assert calls == {"wraps": 1, "encodings": 1}
