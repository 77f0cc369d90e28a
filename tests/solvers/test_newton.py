"""The parts that every Newton method shares: the equations, the smoothed loss and the search."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar
from scipy.special import expit

from widemargin.design import as_design
from widemargin.problem.losses import HINGE, Logistic, SquaredHinge
from widemargin.problem.tube import Tube
from widemargin.solvers.budget import Budget, Settings
from widemargin.solvers.cholesky import Cholesky
from widemargin.solvers.logistic.rows import LogisticRows
from widemargin.solvers.newton.box_rows import BoxRows
from widemargin.solvers.newton.line_search import FLAT_SHARE, best_length
from widemargin.solvers.newton.system import NewtonSystem


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(("shape", "heavy"), [((50, 8), 0), ((30, 400), 0), ((30, 400), 3)])
def test_a_step_in_either_space_is_the_dense_one(shape, heavy, fit_intercept):
    rng = np.random.default_rng(0)
    n, d = shape
    X = rng.standard_normal(shape)
    X[:, :heavy] *= 1000
    h = rng.uniform(0.1, 1, n) * (rng.random(n) < 0.8)
    g, g_b = rng.standard_normal(d), 0.7 * fit_intercept
    dw, db = NewtonSystem(as_design(X), fit_intercept, Budget(Settings())).solve(h, 2.0, g, g_b)
    A = np.c_[X, np.full(n, 1.0 * fit_intercept)]
    hessian = A.T @ (2 * h[:, None] * A) + np.diag(np.r_[np.ones(d), not fit_intercept])
    assert_allclose(np.r_[dw, db], np.linalg.solve(hessian, -np.r_[g, g_b]), atol=1e-9)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_a_factor_follows_the_rows_that_change(fit_intercept, monkeypatch):
    rng = np.random.default_rng(0)
    n, d = 600, 400
    X = rng.standard_normal((n, d)) * 10 ** rng.uniform(-3, 3, d)
    A = np.c_[X, np.full(n, 1.0 * fit_intercept)]
    weights, free = rng.uniform(0.1, 1, n), rng.random(n) < 0.65
    g, g_b = rng.standard_normal(d), 0.7 * fit_intercept
    system = NewtonSystem(as_design(X), fit_intercept, Budget(Settings()))
    system.solve(weights * free, 2.0, g, g_b)
    monkeypatch.setattr(system.design, "factorise_sum", None)  # so that no new one can be made
    for changed in 1, 0, 20, 7:
        free[rng.choice(n, changed, replace=False)] ^= True
        dw, db = system.solve(weights * free, 2.0, g, g_b)
        hessian = A.T * (2 * weights * free) @ A + np.diag(np.r_[np.ones(d), not fit_intercept])
        assert_allclose(hessian @ np.r_[dw, db], -np.r_[g, g_b], atol=1e-6)


def test_a_factor_cannot_give_up_all_that_it_holds():
    X = np.random.default_rng(0).standard_normal((5, 5))
    assert not Cholesky(as_design(X), X.T @ X, np.zeros(5)).update(X[:1], -np.ones(1))


@pytest.mark.parametrize("scale", [1e-3, 1, 1e4])
@pytest.mark.parametrize(
    "loss", [HINGE, SquaredHinge(), Tube("epsilon_insensitive", 0.3), Logistic()]
)
def test_the_line_search_finds_the_minimum(loss, scale):
    """Under so large a sigma the smoothed loss is the true one."""
    rng = np.random.default_rng(0)
    y, costs = rng.choice([-1.0, 1.0], 200), rng.uniform(0.5, 2, 200)
    scores, df = rng.standard_normal(200), scale * (y + rng.standard_normal(200))
    if isinstance(loss, Logistic):
        rows = LogisticRows.at(costs, y, scores)
    else:
        rows = BoxRows.of(loss.dual(y, costs, fit_intercept=False), costs, np.zeros(200))
        rows.set_scores(scores)
        rows.begin_round(1e9, predict=False)
    slope, bend = -rows.beta @ df, scale**2

    def objective(t):
        return bend * t**2 / 2 + costs @ loss.value(loss.margins(y, scores + t * df))

    best = minimize_scalar(objective, bounds=(0, 10 / scale), options={"xatol": 1e-9 / scale})
    t = rows.best_length(df, slope, bend)
    assert objective(t) - best.fun <= FLAT_SHARE * (objective(0) - best.fun)


def test_the_line_search_does_not_leap_from_end_to_end():
    """Newton's move from below ends just inside the bracket, and the secant from there too."""
    trials = []

    def derivatives(_loss, _df, t):
        trials.append(t)
        wall = expit(100 * (t - 0.5))
        return 1e4 * wall + t**2 / 10, 1e6 * wall * (1 - wall) + t / 5

    t = best_length(derivatives, None, None, slope=-1.0, bend=1.0, t=1.5)
    assert len(trials) < 30
    assert trials[-1] == t
    assert abs(derivatives(None, None, t)[0] - 1 + t) <= FLAT_SHARE
