"""Problems whose answers can be worked out on paper, under every solver."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import SIDES, STREET
from scipy.optimize import brentq

from widemargin import LinearSVM

pytestmark = pytest.mark.parametrize("solver", ["auto", "newton", "coordinate"])
PAIR = [[-1.0], [1.0]]


def line(model):
    return [*model.coef_[0], model.intercept_[0]]


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_hard_margin(solver, loss):
    model = LinearSVM(np.inf, loss=loss, solver=solver).fit(STREET, SIDES)
    assert_allclose(line(model), [0.5, 0, -1.5], atol=1e-10)
    assert_allclose(model.alpha_, [[3 / 32, 1 / 32, 0, 1 / 8, 0, 0]], atol=1e-10)
    assert_allclose(model.dual_coef_, [[-3 / 32, -1 / 32, 1 / 8]], atol=1e-10)
    assert_allclose(model.margin_, [2], rtol=1e-10)
    assert model.support_.tolist() == [0, 1, 3]


@pytest.mark.parametrize("C", [1e-30, 0.1, 0.5, 7, 1e30])
def test_two_points_under_each_loss(solver, C):
    expected = {"hinge": min(1, 2 * C), "squared_hinge": 4 * C / (1 + 4 * C)}
    if solver != "coordinate":
        root = brentq(lambda t: np.exp(t) * (1 + np.exp(np.exp(t))) / C - 2, -80, 5, xtol=1e-14)
        expected["logistic"] = np.exp(root)
    for loss, w in expected.items():
        model = LinearSVM(C, loss=loss, solver=solver).fit(PAIR, [0, 1])
        assert_allclose(model.coef_, [[w]], rtol=1e-9)
        assert abs(model.intercept_[0]) < 1e-9


def test_a_loose_intercept_is_the_midpoint_of_its_interval(solver):
    # w = 0.2. The rows at the bound allow -0.8 <= b <= 0.8, and the row at 3 needs b >= 0.4.
    model = LinearSVM(0.1, solver=solver).fit([*PAIR, [3.0]], [0, 1, 1])
    assert_allclose(line(model), [0.2, 0.6], atol=1e-10)


def test_the_optimum_may_be_no_hyperplane(solver):
    model = LinearSVM(solver=solver).fit([[-2.0], [-1], [0], [1], [2]], [1, 1, 0, 1, 1])
    assert_allclose(line(model), [0, 1], atol=1e-10)


@pytest.mark.parametrize("value", [0.0, 3.0])
def test_all_rows_alike(solver, value):
    model = LinearSVM(solver=solver).fit(np.full((5, 2), value), [0, 0, 0, 1, 1])
    assert_allclose(line(model), [0, 0, -1], atol=1e-10)
    assert model.margin_[0] == np.inf


@pytest.mark.parametrize("scale", [1e-140, 1e-13, 1e13, 1e140])
def test_very_large_and_very_small_values(solver, scale):
    model = LinearSVM(1.0 if scale > 1 else np.inf, solver=solver).fit(STREET * scale, SIDES)
    assert_allclose(np.array(line(model)) * [scale, scale, 1], [0.5, 0, -1.5], atol=1e-9)


@pytest.mark.parametrize("scale", [1e-200, 1e-13])
def test_tiny_values_under_a_finite_cost_give_the_nearest_points_of_the_hulls(solver, scale):
    # The lone positive row is at the bound, and the negatives share an equal weight between them.
    with pytest.warns(UserWarning, match="nearly constant"):
        model = LinearSVM(solver=solver).fit(STREET[:4] * scale, SIDES[:4])
    assert_allclose(model.coef_ / scale, [[4, 0]], atol=1e-9)
    assert_allclose(model.alpha_, [[0.75, 0.25, 0, 1]], atol=1e-9)


@pytest.mark.parametrize("shape", [(40, 6), (30, 200), (3000, 10)])
def test_a_planted_optimum_is_recovered(solver, shape):
    # Choose the margins and alphas first, then place the rows so that the KKT conditions hold.
    (n, d), rng = shape, np.random.default_rng(0)
    y, b = (-1.0) ** np.arange(n), 0.3
    w = np.eye(d)[0] * 1.5
    alpha = np.r_[np.full(4, 0.4), np.ones(10), np.zeros(n - 14)]
    margins = np.r_[np.ones(4), np.full(10, (w @ w - 1.6) / 10), 1.1 + rng.random(n - 14)]
    X = rng.standard_normal((n, d))
    X[:, 0] = (y * margins - b) / 1.5
    X[0, 1:] -= (alpha * y) @ X[:, 1:] / 0.4
    model = LinearSVM(solver=solver).fit(X, y)
    assert_allclose(line(model), [*w, b], atol=1e-9)
    assert_allclose(model.alpha_[0], alpha, atol=1e-9)
