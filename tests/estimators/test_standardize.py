"""Under `standardize`, neither the columns' units nor their rounding shows in any result."""

import numpy as np
import pytest
import scipy.sparse as sp
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from samples import gaussian
from sklearn.feature_selection import RFE

import widemargin as wm

X, Y = gaussian(40, 60)
UNITS = np.logspace(-3, 3, 60)
SVM = wm.LinearSVM(standardize=True)


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(
    "total",
    [
        np.random.default_rng(0).dirichlet(np.ones(7), 40).sum(axis=1),
        (1e20 * np.random.default_rng(0).dirichlet(np.ones(5000), 40)).cumsum(axis=1)[:, -1],
        np.float32(1e6 * np.random.default_rng(0).dirichlet(np.ones(70), 40)).sum(axis=1),
    ],
    ids=["shares", "huge", "float32"],
)
def test_a_column_that_is_constant_but_for_rounding_counts_for_nothing(storage, total):
    some = X[:, :4].astype(total.dtype)
    more = storage(np.c_[some, total])
    assert np.ptp(total) > 0
    model = wm.LinearSVM(standardize=True).fit(more, Y)
    assert model.certificate_.status == "optimal"
    assert_allclose(
        model.decision_function(more), SVM.fit(some, Y).decision_function(some), 0, 1e-7
    )
    folds = [wm.cross_validate(SVM, data, Y).decision_values for data in (more, some)]
    assert_allclose(*folds, 0, 1e-7)
    assert not wm.eliminate_features(SVM, more, Y, n_features=4).support[-1]


def test_a_small_spread_on_a_large_offset_is_not_rounding():
    moved = X[:, :4] + [0, 0, 0, 1e7]
    assert_allclose(SVM.fit(moved, Y).coef_, SVM.fit(X[:, :4], Y).coef_, rtol=1e-6)


@pytest.mark.parametrize("make", [wm.LinearSVM, lambda **given: wm.LinearSVMCV([1.0], **given)])
def test_elimination_ranks_standardised_weights(make):
    right = RFE(wm.LinearSVM(), n_features_to_select=5, step=0.1).fit(X / X.std(axis=0), Y)
    found = wm.eliminate_features(make(standardize=True), X * UNITS, Y, n_features=5)
    assert found.ranking.tolist() == right.ranking_.tolist()


def test_the_plots_draw_and_name_standardised_weights():
    def drawn(data):
        left, right = Figure().subplots(1, 2)
        wm.plots.regularization_path(wm.regularization_path(SVM, data, Y, Cs=3), ax=left)
        found = wm.weight_significance(SVM, data, Y, n_permutations=9)
        wm.plots.weights(found, ax=right)
        assert left.get_ylabel() == right.get_ylabel() == "standardised weight"
        return left.get_legend_handles_labels()[1], right.collections[0].get_offsets()[:, 1]

    right = wm.LinearSVM().fit(X / X.std(axis=0), Y).coef_[0]
    (names, heights), (plain_names, _) = drawn(X * UNITS), drawn(X)
    assert names == plain_names
    assert_allclose(heights, right, atol=1e-8)
