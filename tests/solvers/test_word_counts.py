"""Raw counts, with common words and with documents that quote each other."""

import numpy as np
import pytest
import scipy.sparse as sp
from marks import slow_after
from numpy.testing import assert_allclose
from reference import assert_witness
from samples import quoting, word_counts
from sklearn.preprocessing import normalize
from stress.judge import judge
from stress.problems import Case

from widemargin import LinearSVM, NotSeparableError
from widemargin.design import as_design
from widemargin.solvers.budget import Budget, Settings
from widemargin.solvers.newton import iterated
from widemargin.solvers.sparse_gram.equations import RowEquations
from widemargin.solvers.sparse_gram.preconditioner import Preconditioner
from widemargin.solvers.sparse_gram.reuse import Preconditioners

SETTINGS = [
    {},
    {"loss": "squared_hinge", "fit_intercept": False},
    {"standardize": True},
    {"C": 100.0, "class_weight": "balanced"},
    {"C": 0.01, "loss": "squared_hinge", "standardize": True},
]


@pytest.fixture
def early_pivots(monkeypatch):
    """As on long documents on which conjugate gradients are slow."""
    monkeypatch.setattr("widemargin.solvers.coordinate.conjugate_finish.MOST_ROUGH_ITERATIONS", 3)
    monkeypatch.setattr("widemargin.solvers.coordinate.descent.LONG_ROW", 0)


def test_block_pivots_finish_where_sweeps_crawl():
    X, y = quoting(1500, 20_000)
    assert LinearSVM().fit(X, y).certificate_.route.endswith("block pivots")


@pytest.mark.parametrize("settings", slow_after(3, SETTINGS), ids=str)
@pytest.mark.slow
@pytest.mark.usefixtures("early_pivots")
def test_block_pivots_finish_without_newton(settings):
    X, y = quoting(1500, 20_000)
    assert LinearSVM(**settings).fit(X, y).certificate_.route.endswith("block pivots")
    settings = {"class_weight": None, "multi_class": "ovr"} | settings
    assert judge(Case(X, y, None, settings, "")).outcome == "optimal"


@pytest.mark.parametrize("zero_total", [True, False])
def test_the_equations_are_solved_in_few_iterations(zero_total):
    X, _ = quoting(600, 20_000)
    ridge, rhs = np.full(600, 0.01), np.random.default_rng(0).standard_normal(600)
    errors = []

    def is_solved(_u, _b, residual):
        errors.append(abs(residual).max())
        return errors[-1] < 1e-10

    rows = as_design(X)
    times_inverse = Preconditioner(rows, ridge).times
    equations = RowEquations(rows, ridge, zero_total, Budget(Settings()), times_inverse)
    u, b, solved = equations.solve(rhs, 2.0, is_solved)
    assert solved
    assert len(errors) < 120
    assert_allclose(X @ (X.T @ u) + ridge * u + b, rhs, atol=1e-8)
    assert u.sum() == pytest.approx(2.0) if zero_total else b == 0


@pytest.mark.parametrize(
    ("first_row", "fading", "is_reused"), [(2, 100, True), (50, 1, False), (0, 1e6, False)]
)
def test_a_preconditioner_serves_while_little_changes(first_row, fading, is_reused):
    X, _ = quoting(700, 20_000)
    design, preconditioners = as_design(X), Preconditioners((X * X).sum(axis=1))
    earlier, subset = np.arange(600), np.arange(first_row, first_row + 600)
    preconditioners.of(earlier, design.rows(earlier), np.full(600, 0.01))
    made_first = preconditioners._last
    rows, ridge = design.rows(subset), np.full(600, 0.01 / fading)
    times_inverse = preconditioners.of(subset, rows, ridge)
    assert (preconditioners._last is made_first) == is_reused

    rhs = np.random.default_rng(0).standard_normal(600)
    errors = []

    def is_solved(_u, _b, residual):
        errors.append(abs(residual).max())
        return errors[-1] < 1e-10

    equations = RowEquations(rows, ridge, True, Budget(Settings()), times_inverse)
    u, b, _ = equations.solve(rhs, 2.0, is_solved)
    assert len(errors) < 150
    assert_allclose(X[subset] @ (X[subset].T @ u) + ridge * u + b, rhs, atol=1e-8)
    assert u.sum() == pytest.approx(2.0)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.usefixtures("early_pivots")
def test_block_pivots_take_over_from_a_slow_finish(fit_intercept):
    X, y = word_counts(1500, 20_000)
    X, settings = normalize(X), {"fit_intercept": fit_intercept}
    route = LinearSVM(**settings).fit(X, y).certificate_.route
    assert route == "coordinate descent, conjugate gradients, block pivots"
    settings |= {"class_weight": None, "multi_class": "ovr"}
    assert judge(Case(X, y, None, settings, "")).outcome == "optimal"


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_a_newton_step_on_the_rows_is_the_dense_one(fit_intercept):
    X, _ = quoting(200, 600)
    rng = np.random.default_rng(0)
    h, g = rng.uniform(0.01, 1, 200) * (rng.random(200) < 0.8), rng.standard_normal(600)
    g_b = 0.7 * fit_intercept
    equations = iterated.NewtonEquations(as_design(X), fit_intercept, h, g, g_b, 1e-8)
    (dw, db), solved = iterated.on_rows(equations, Budget(Settings()))
    A = np.c_[X.toarray(), np.full(200, 1.0 * fit_intercept)]
    hessian = A.T @ (h[:, None] * A) + np.diag(np.r_[np.ones(600), not fit_intercept])
    assert solved
    assert_allclose(np.r_[dw, db], np.linalg.solve(hessian, -np.r_[g, g_b]), atol=1e-6)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_two_equal_documents_of_different_classes_are_the_witness(fit_intercept):
    X, y = quoting(300, 20_000)
    X, y = sp.vstack([X, X[[17]]], format="csr"), np.r_[y, 1 - y[17]]
    with pytest.raises(NotSeparableError) as refusal:
        LinearSVM(np.inf, fit_intercept=fit_intercept).fit(X, y)
    assert np.flatnonzero(refusal.value.witness).tolist() == [17, 300]
    assert_witness(refusal.value.witness, X, 2.0 * y - 1, fit_intercept)
