"""Changes to the data whose effect on the solution is known."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from samples import LOSSES, gaussian
from scipy.stats import ortho_group

from widemargin import LinearSVM


class Case:
    def __init__(self, loss, shape):
        self.loss, self.rng = loss, np.random.default_rng(shape)
        self.X, self.y = gaussian(*shape, seed=shape[0], factors=2)
        self.model = self.fit(self.X, self.y)

    def fit(self, X, y, weights=None, C=0.3, **settings):
        return LinearSVM(C, loss=self.loss, **settings).fit(X, y, weights)

    def same(self, model, X, other=None):
        expected = (other or self.model).decision_function(self.X)
        assert_allclose(model.decision_function(X), expected, atol=1e-8)


@pytest.fixture(
    scope="module",
    params=[(loss, shape) for loss in LOSSES for shape in [(30, 320), (90, 40), (2500, 7)]],
    ids=str,
)
def case(request):
    return Case(*request.param)


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_a_shift_moves_only_the_intercept(case, storage):
    X = storage(case.X + 1e4 * case.rng.standard_normal(case.X.shape[1]))
    case.same(case.fit(X, case.y), X)


def test_a_rotation_turns_the_weights(case):
    X = case.X @ ortho_group.rvs(case.X.shape[1], random_state=0)
    case.same(case.fit(X, case.y), X)


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_a_common_scale_is_a_change_of_c(case, scale):
    case.same(case.fit(case.X * scale, case.y, C=0.3 / scale**2), case.X * scale)


def test_the_order_of_rows_and_the_seed_do_not_matter(case):
    order = case.rng.permutation(len(case.y))
    case.same(case.fit(case.X[order], case.y[order], random_state=5), case.X)


def test_swapping_the_labels_flips_the_sign(case):
    scores = case.fit(case.X, 1 - case.y).decision_function(case.X)
    assert_allclose(-scores, case.model.decision_function(case.X), atol=1e-8)


def test_constant_columns_get_no_weight(case):
    X = np.c_[case.X, np.full((len(case.y), 2), [0, 1e6])]
    model = case.fit(X, case.y)
    case.same(model, X)
    assert not model.coef_[0, -2:].any()


@pytest.mark.parametrize("settings", [{}, {"class_weight": "balanced", "standardize": True}])
def test_a_weight_is_a_number_of_copies(case, settings):
    weights = case.rng.integers(0, 4, len(case.y))
    copies = case.fit(case.X.repeat(weights, axis=0), case.y.repeat(weights), **settings)
    case.same(case.fit(case.X, case.y, weights, **settings), case.X, copies)


def test_only_support_vectors_matter(case):
    kept = case.model.support_
    assert_allclose(case.fit(case.X[kept], case.y[kept]).coef_, case.model.coef_, atol=1e-9)
    assert_allclose(case.model.dual_coef_ @ case.X[kept], case.model.coef_, atol=1e-9)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_standardize_is_dividing_by_the_deviations(case, storage, fit_intercept):
    plain = case.X * (abs(case.X) > 0.5)
    units = 10 ** case.rng.uniform(-170, 170, plain.shape[1])
    model = case.fit(storage(plain * units), case.y, standardize=True, fit_intercept=fit_intercept)
    expected = case.fit(plain / plain.std(axis=0), case.y, fit_intercept=fit_intercept)
    assert_allclose(model.coef_ * units * plain.std(axis=0), expected.coef_, atol=1e-9)
    assert_allclose(model.intercept_, expected.intercept_, atol=1e-9)
    assert_allclose(model.margin_, expected.margin_, rtol=1e-9)


@pytest.mark.parametrize("C", [0.003, 0.3, 30])
def test_a_warm_start_changes_nothing(case, C):
    model = case.fit(case.X, case.y, C=C, warm_start=True)
    case.same(model.set_params(C=0.3).fit(case.X, case.y), case.X)


def test_balanced_weights_with_a_tiny_C_leave_the_intercept_in_the_middle():
    X, y = gaussian(70, 5)
    tiny, small = (LinearSVM(C, class_weight="balanced").fit(X, y) for C in (1e-12, 1e-5))
    assert_allclose(tiny.decision_function(X) * 1e7, small.decision_function(X), atol=1e-9)
