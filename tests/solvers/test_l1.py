"""The methods for a penalty with an L1 part, each on the shape that reaches it."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from reference import outside_l1
from samples import LOSSES, gaussian, measurements, word_counts
from scipy.optimize import minimize
from stress import l1 as stress_l1
from stress.judge import judge
from stress.problems import Case

from widemargin import LinearSVM, LinearSVR, regularization_path
from widemargin.design import as_design
from widemargin.problem.losses import SquaredHinge
from widemargin.problem.penalty import Penalty
from widemargin.problem.problem import Problem
from widemargin.problem.proof.gap import certify_on_the_way
from widemargin.problem.solution import Candidate
from widemargin.solvers.budget import Budget, Settings
from widemargin.solvers.l1 import (
    by_sweeps,
    equations,
    newton,
    on_hessian,
    on_rows,
    on_support,
    sparse_factor,
    steps,
)
from widemargin.solvers.l1.huge_costs import Lowered
from widemargin.solvers.l1.lasso import Lasso
from widemargin.solvers.l1.lines import Lines


def swept(design, lasso, curved, most):
    rows = Lines.rows_of(as_design(sp.csr_array(design.array())), with_ones=True)
    state = by_sweeps.first_state(rows.transposed(), lasso, curved)
    by_sweeps.descend(lasso, state, 0.0, most)
    return state


def by_many_sweeps(design, lasso, curved):
    state = swept(design, lasso, curved, most=10**5)
    return state.step


def by_few_sweeps_and_factors(design, lasso, curved):
    """Each pass starts from the last one's point, with the gradient there."""
    lifted = np.c_[design.array(), np.ones(design.shape[0])]
    hessian = lifted.T @ (lasso.curvature[:, None] * lifted) + np.diag(lasso.diagonal)
    point = lasso.point
    for _ in range(6):
        gradient = lasso.gradient + hessian @ (point - lasso.point)
        moved = lasso._replace(point=point, gradient=gradient)
        state = swept(design, moved, curved, most=0)
        on_support.Support(moved, state).descend()
        point = point + state.step
    return point - lasso.point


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
    [
        lambda design, lasso, _: on_hessian.solve(design, lasso),
        on_rows.solve,
        by_many_sweeps,
        by_few_sweeps_and_factors,
    ],
)
def test_each_way_finds_the_step(method, shape, has_intercept, monkeypatch):
    monkeypatch.setattr(by_sweeps, "BEST_ACCURACY", 1e-12)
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
    model.fit(X, y)
    assert "interior point" in model.certificate_.route
    assert_allclose(model.coef_, expected, atol=1e-7)
    assert np.array_equal(model.coef_ == 0, expected == 0)


@pytest.mark.parametrize(
    ("data", "loss", "l1_ratio", "method"),
    [
        (lambda: word_counts(1500, 4000), "logistic", 0.5, (by_sweeps, "descend")),
        (lambda: gaussian(40, 3000), "logistic", 1e-3, (on_rows, "solve")),
        (lambda: gaussian(40, 3000), "hinge", 1e-2, (on_rows, "solve")),
    ],
)
def test_a_large_support_takes_its_own_way(data, loss, l1_ratio, method, monkeypatch):
    calls = []
    original = getattr(*method)
    monkeypatch.setattr(*method, lambda *given: calls.append(1) or original(*given))
    settings = {"loss": loss, "l1_ratio": l1_ratio, "class_weight": None, "multi_class": "ovr"}
    assert judge(Case(*data(), None, settings, "")).outcome == "optimal"
    assert calls


def test_overlapping_classes_in_large_units_are_proved():
    X, y = gaussian(3000, 8, noise=2)
    settings = {"l1_ratio": 1, "C": 100.0, "class_weight": None, "multi_class": "ovr"}
    assert judge(Case(1e6 * (X + 10), y, None, settings, "")).outcome == "optimal"


@pytest.mark.parametrize("seed", range(3))
def test_the_sparse_factor_solves_as_a_dense_one_does_and_after_each_drop(seed):
    rng = np.random.default_rng(seed)
    X, _ = word_counts(150, 700, seed)
    A = np.c_[X.toarray(), np.ones(150)]
    h, D, rhs = rng.random(150) * (rng.random(150) < 0.8), rng.random(701), rng.random(701)
    matrix = A.T @ (h[:, None] * A) + np.diag(D)
    cholesky = sparse_factor.SparseCholesky(Lines.rows_of(as_design(X), with_ones=True))
    assert min(cholesky.n_sparse, cholesky.n_dense) > 200
    cholesky.factorise(h, D)
    is_kept = np.ones(701, bool)
    for place in rng.integers(701, size=16):
        expected = np.zeros(701)
        expected[is_kept] = np.linalg.solve(matrix[np.ix_(is_kept, is_kept)], rhs[is_kept])
        assert_allclose(cholesky.solve(rhs), expected, atol=1e-8 * abs(expected).max())
        sparse_factor.drop(cholesky.factor, place, np.empty(701))
        is_kept[cholesky.order[place]] = False


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(
    "model",
    [
        LinearSVM(l1_ratio=1),
        LinearSVM(np.inf, l1_ratio=1),
        LinearSVM(100, loss="squared_hinge", l1_ratio=0.5),
        LinearSVR(l1_ratio=1),
    ],
    ids=str,
)
def test_on_sparse_columns_an_interior_point_agrees_with_dense_pivots(
    model, fit_intercept, monkeypatch
):
    X, y = word_counts(150, 1500)
    has_words = np.diff(X.indptr) > 3
    X, y = X[has_words], y[has_words]
    model.set_params(fit_intercept=fit_intercept, standardize=True)
    expected = model.fit(X.toarray(), y).coef_
    monkeypatch.setattr(steps, "FEW_COLUMNS", 100)
    monkeypatch.setattr(steps, "ALWAYS_DENSE", 50)
    monkeypatch.setattr(equations, "ALWAYS_DENSE", 50)
    monkeypatch.setattr(newton, "MOST_CUTS", 0)
    model.fit(X, y)
    assert "interior point" in model.certificate_.route
    assert_allclose(model.coef_, expected, atol=1e-7)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
@pytest.mark.parametrize("seed", range(3))
def test_among_equal_optima_w_is_where_the_elastic_net_ends(seed, loss, fit_intercept):
    X = 1.0 * (np.random.default_rng(seed).random((25, 120)) < 0.06)
    y = np.arange(25) % 2
    found = LinearSVM(loss=loss, l1_ratio=1, fit_intercept=fit_intercept).fit(X, y).coef_[0]
    ratio = 1 - 1e-5
    rows = 2.0 * y - 1, np.ones(25), np.full(25, ratio)
    expected, _ = outside_l1(X, *rows, loss == "squared_hinge", ratio, fit_intercept)
    assert_allclose(found, expected, atol=2e-3)


def test_ties_by_hand():
    """Equal columns share a weight. So do two that differ only in a row, as far as it lets them."""
    X = np.array([[1, 1, -1], [-1, -1, 1]])
    assert_allclose(LinearSVM(9, l1_ratio=1).fit(X, [1, 0]).coef_, [[1 / 3, 1 / 3, -1 / 3]])
    X = np.array([[1, 1], [-1, -1], [2, -2]])
    assert_allclose(LinearSVM(9, l1_ratio=1).fit(X, [1, 0, 1]).coef_, [[0.75, 0.25]])


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("loss", LOSSES)
def test_w_does_not_depend_on_order_storage_idle_rows_or_a_start(loss, standardize):
    X, y = word_counts(200, 3000)
    model = LinearSVM(loss=loss, l1_ratio=1, standardize=standardize)
    expected = model.fit(X, y).coef_[0]
    rng = np.random.default_rng(0)
    rows, columns = rng.permutation(200), rng.permutation(3000)
    idle, _ = word_counts(50, 3000, seed=1)
    weights = np.repeat([0.0, 1.0], [50, 200])
    others = [
        model.fit(X[rows][:, columns], y[rows]).coef_[0, np.argsort(columns)],
        model.fit(X.toarray(), y).coef_[0],
        model.fit(sp.vstack([idle, X]), np.r_[y[:50], y], weights).coef_[0],
        regularization_path(model, X, y, Cs=[0.3, 0.6, 1.0]).coefs[-1, 0],
    ]
    for found in others:
        assert_allclose(found, expected, atol=1e-8)
        assert np.array_equal(found == 0, expected == 0)


@pytest.mark.parametrize(
    "seed",
    [
        248,  # columns that their offsets make nearly dependent, which are not ties
        2895,  # rows that contradict each other, under a huge C
        2016,  # empty rows, under the same
        2714,  # no intercept, and rows far from the origin
    ],
)
@pytest.mark.slow
def test_extreme_problems_are_proved_unless_float64_forbids_it(seed):
    assert stress_l1.judge(stress_l1.case(seed)).outcome in ("optimal", "precision_limit")


def test_under_a_huge_C_the_betas_of_contradicting_rows_prove_the_loss():
    """Each of five pairs of equal rows, with opposite labels, loses 2 C whatever w is."""
    X, y = gaussian(30, 80)
    X, y = np.r_[X, X[:5]], 2.0 * np.r_[y, 1 - y[:5]] - 1
    C = 1e10
    problem = Problem(as_design(X), y, np.full(35, C), SquaredHinge(), True, Penalty.with_ratio(1))
    start = Candidate(np.zeros(80), 0.0, 0.1 * y)
    point = Lowered(problem, start, 1e4, Budget(Settings())).without_penalty()
    assert np.flatnonzero(point.beta).tolist() == [*range(5), *range(30, 35)]
    assert_allclose(certify_on_the_way(problem, point).dual, 10 * C, rtol=1e-6)
