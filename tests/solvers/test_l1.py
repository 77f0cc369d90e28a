"""The methods for a penalty with an L1 part, each on the shape that reaches it."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from samples import gaussian, measurements, word_counts
from scipy.optimize import minimize
from stress.judge import judge
from stress.problems import Case

from widemargin import LinearSVM, LinearSVR
from widemargin.design import as_design
from widemargin.solvers.l1 import by_sweeps, on_hessian, on_rows, solve, steps
from widemargin.solvers.l1.lasso import Lasso


def by_many_sweeps(design, lasso, curved):
    transposed = as_design(sp.csr_array(design.array().T))
    return by_sweeps.solve(transposed, lasso, curved, np.random.default_rng(0))[0]


def by_bounded_descent(X, lasso):
    """SciPy's minimum, over the new point's two signed parts."""
    lifted = np.c_[X, np.ones(len(X))]
    hessian = lifted.T @ (lasso.curvature[:, None] * lifted) + np.diag(lasso.diagonal)
    thresholds = np.tile(np.minimum(lasso.thresholds, 1e3), 2)

    def objective(parts):
        step = np.subtract(*np.split(parts, 2)) - lasso.point
        slope = lasso.gradient + hessian @ step
        value = (lasso.gradient + slope) @ step / 2 + thresholds @ parts
        return value, np.r_[slope, -slope] + thresholds

    bounds = [(0, None)] * len(thresholds)
    options = {"ftol": 0, "gtol": 1e-10}
    parts = minimize(objective, 0 * thresholds, jac=True, bounds=bounds, options=options).x
    return np.subtract(*np.split(parts, 2)) - lasso.point


@pytest.mark.parametrize("has_intercept", [True, False])
@pytest.mark.parametrize("shape", [(15, 60), (70, 12)])
@pytest.mark.parametrize(
    "method",
    [lambda design, lasso, _: on_hessian.solve(design, lasso), on_rows.solve, by_many_sweeps],
)
def test_each_way_finds_the_step(method, shape, has_intercept, monkeypatch):
    monkeypatch.setattr(by_sweeps, "ACCURACY", 1e-12)
    monkeypatch.setattr(by_sweeps, "MOST_SWEEPS", 10**5)
    rng = np.random.default_rng(0)
    n, d = shape
    X = rng.standard_normal(shape) * (rng.random(shape) < 0.5)
    point = rng.standard_normal(d + 1) * (rng.random(d + 1) < 0.4)
    point[-1] = has_intercept
    curvature = rng.random(n) * (np.arange(n) % 4 > 0)
    thresholds = np.r_[np.full(d, 1.5), 0 if has_intercept else np.inf]
    gradient = 2 * rng.standard_normal(d + 1)
    lasso = Lasso(point, gradient, curvature, np.full(d + 1, 0.3), thresholds, np.zeros(d + 1))
    step = method(as_design(X), lasso, np.flatnonzero(curvature))
    expected = by_bounded_descent(X, lasso)
    assert_allclose(step, expected, atol=1e-5)
    assert np.array_equal(point + step == 0, abs(point + expected) < 1e-7)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("shape", [(60, 900), (200, 60)])
@pytest.mark.parametrize(
    "model",
    [
        LinearSVM(l1_ratio=1),
        LinearSVM(1e7, loss="squared_hinge", l1_ratio=0.5),
        LinearSVR(l1_ratio=1),
        LinearSVR(epsilon=0, l1_ratio=0.5),
    ],
    ids=str,
)
def test_the_interior_point_agrees_with_the_pivots(model, shape, fit_intercept, monkeypatch):
    X, y = measurements(*shape) if isinstance(model, LinearSVR) else gaussian(*shape, noise=3)
    expected = model.set_params(fit_intercept=fit_intercept).fit(X, y).coef_
    assert "interior point" not in model.certificate_.route
    monkeypatch.setattr(steps, "FEW_COLUMNS", 20)
    monkeypatch.setattr(solve, "FEW_COLUMNS", 20)
    model.fit(X, y)
    assert "interior point" in model.certificate_.route
    assert_allclose(model.coef_, expected, atol=1e-7)
    assert np.array_equal(model.coef_ == 0, expected == 0)


@pytest.mark.parametrize(
    ("data", "loss", "l1_ratio", "method"),
    [
        (lambda: word_counts(1500, 4000), "logistic", 0.5, by_sweeps),
        (lambda: gaussian(40, 3000), "logistic", 1e-3, on_rows),
        (lambda: gaussian(40, 3000), "hinge", 1e-2, on_rows),
    ],
)
def test_a_large_support_takes_its_own_way(data, loss, l1_ratio, method, monkeypatch):
    calls = []
    original = method.solve
    monkeypatch.setattr(method, "solve", lambda *given: calls.append(1) or original(*given))
    settings = {"loss": loss, "l1_ratio": l1_ratio, "class_weight": None, "multi_class": "ovr"}
    assert judge(Case(*data(), None, settings, "")).outcome == "optimal"
    assert calls


def test_overlapping_classes_in_large_units_are_proved():
    X, y = gaussian(3000, 8, noise=2)
    settings = {"l1_ratio": 1, "C": 100.0, "class_weight": None, "multi_class": "ovr"}
    assert judge(Case(1e6 * (X + 10), y, None, settings, "")).outcome == "optimal"
