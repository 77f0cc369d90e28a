"""Folds that are remembered, or taken to be fixed, are those that scikit-learn would draw."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import gaussian
from sklearn.model_selection import (
    RepeatedStratifiedKFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    cross_val_score,
)

import widemargin as wm
from widemargin.problem.coding import BINARY
from widemargin.resampling.folds import Splitter
from widemargin.resampling.row_order import RowOrder

X, y = gaussian(40, 10)


@pytest.mark.parametrize(
    "cv",
    [
        StratifiedKFold(3),
        StratifiedKFold(4, shuffle=True, random_state=1),
        RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=1),
    ],
)
def test_stratified_folds_of_many_labellings(cv):
    splitter = Splitter(
        cv, RowOrder(y, BINARY, None, None, features=None), X, np.arange(3), quiet=True
    )
    rng = np.random.default_rng(0)
    for _ in range(30):
        codes = rng.permutation(np.repeat([0, 1, 2], [7, 13, 20]))
        for found, (train, _) in zip(splitter.split(codes).trains, cv.split(X, codes), strict=True):
            assert_array_equal(found, train)


@pytest.mark.parametrize("within_groups", [True, False])
def test_stratified_groups_under_relabelling(within_groups):
    groups = np.arange(40) % 8
    settings = {"n_permutations": 8}
    if not within_groups:
        settings = {"permutations": [np.random.default_rng(k).permutation(40) for k in range(8)]}
    svm = wm.MinNormClassifier(C=1.0)
    found = wm.permutation_test(svm, X, y, cv=3, groups=groups, **settings)
    expected = [
        cross_val_score(svm, X, labels, cv=StratifiedGroupKFold(3), groups=groups).mean()
        for labels in y[found.permutations]
    ]
    assert_allclose(found.permutation_scores, expected)
