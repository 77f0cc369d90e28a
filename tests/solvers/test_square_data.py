"""ADMM finds the free rows of large square data, and leaves Newton's method a few steps."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from reference import assert_certified, assert_witness, clarabel_tube
from samples import gaussian, measurements
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from widemargin import LinearSVM, LinearSVR, NotSeparableError
from widemargin.solvers.admm import shapes
from widemargin.solvers.newton.system import NewtonSystem

ROUTE = "coordinate descent, ADMM, Newton"


@pytest.fixture
def newton_steps(monkeypatch):
    """A list that grows by one with each."""
    steps = []
    solve = NewtonSystem.solve

    def counted(*arguments):
        steps.append(None)
        return solve(*arguments)

    monkeypatch.setattr(NewtonSystem, "solve", counted)
    return steps


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(
    ("loss", "C"), [("hinge", 1), ("hinge", 1e4), ("squared_hinge", 1), ("hinge", np.inf)]
)
def test_classes_leave_newton_few_steps(loss, C, fit_intercept, newton_steps):
    X, y = gaussian(1100, 300, noise=0 if np.isinf(C) else 0.8, factors=3)
    weights = 1.0 + np.arange(len(y)) % 3
    model = LinearSVM(C, loss=loss, fit_intercept=fit_intercept).fit(X, y, sample_weight=weights)
    assert_certified(model, X, y, weights)
    assert model.certificate_.route == ROUTE
    assert len(newton_steps) <= 25  # of 40 to 100 from no start


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("loss", ["epsilon_insensitive", "squared_epsilon_insensitive"])
@pytest.mark.parametrize("n", [60, 150])
def test_a_regression_is_clarabels(n, loss, fit_intercept, monkeypatch):
    monkeypatch.setattr(shapes, "FEWEST_COLUMNS", 1)
    monkeypatch.setattr(shapes, "FEWEST_ROWS_IN_REGRESSION", 1)
    X, y = measurements(n, 50)
    X *= np.geomspace(0.1, 10, 50)
    model = LinearSVR(loss=loss, fit_intercept=fit_intercept).fit(X, y)
    assert model.certificate_.route == ROUTE
    w, b = clarabel_tube(X, y, np.ones(n), 0.1, loss != "epsilon_insensitive", fit_intercept)
    assert_allclose(np.r_[model.coef_, model.intercept_], np.r_[w, b], atol=1e-5)


@pytest.mark.parametrize(
    "form",
    [
        lambda X: X.astype(np.float32),
        lambda X: X + 20,
        lambda X: X * np.geomspace(1e-3, 1e3, X.shape[1]),
        sp.csr_array,
    ],
    ids=["float32", "offset", "unscaled", "sparse"],
)
def test_float32_is_enough_for_the_matrix(form, newton_steps):
    X, y = measurements(900, 300)
    model = LinearSVR().fit(form(X), y)
    assert model.certificate_.status == "optimal"
    assert model.certificate_.route.startswith(ROUTE)
    assert len(newton_steps) <= 40  # of about 100 from no start


@pytest.mark.slow
def test_an_offset_that_drowns_float32_is_certified_all_the_same():
    X, y = gaussian(1100, 300, noise=2)
    model = LinearSVM(fit_intercept=False).fit(X + 1e4, y)
    assert_certified(model, X + 1e4, y)


def test_tall_data_on_which_the_sweeps_crawl_is_screened(monkeypatch):
    monkeypatch.setattr(shapes, "FEWEST_COLUMNS", 1)
    monkeypatch.setattr(shapes, "SWEPT_COLUMNS", 1)
    X, y = gaussian(3000, 40)
    model = LinearSVM(100).fit(X, y)
    assert_certified(model, X, y)
    assert model.certificate_.route == "coordinate descent, Newton, screening"


def test_easy_data_is_left_to_the_sweeps():
    X, y = gaussian(1100, 300)
    model = LinearSVM().fit(normalize(X), y)
    assert_certified(model, normalize(X), y)
    assert model.certificate_.route == "coordinate descent, conjugate gradients"


@pytest.mark.slow
def test_admm_takes_over_where_smo_crawls():
    X, y = gaussian(1200, 300, noise=2, classes=3)
    model = LinearSVM(100, multi_class="ovr").fit(X, y)
    assert_certified(model, X, y)
    assert "SMO, ADMM, Newton" in {certificate.route for certificate in model.certificates_}


@pytest.mark.slow
def test_inseparable_classes_are_refused():
    X, y = gaussian(1100, 300, noise=3)
    with pytest.raises(NotSeparableError) as refusal:
        LinearSVM(np.inf).fit(X, y)
    assert_witness(refusal.value.witness, X, 2.0 * y - 1)


@pytest.mark.parametrize("max_iter", [3, 12, 40])
def test_max_iter_stops_each_stage(max_iter):
    X, y = gaussian(1100, 300, noise=0.8)
    with pytest.warns(ConvergenceWarning):
        model = LinearSVM(max_iter=max_iter).fit(X, y)
    assert model.certificate_.status == "iteration_limit"
    assert model.n_iter_ == max_iter
    assert model.score(X, y) > 0.7


@pytest.mark.slow
def test_x_is_not_copied():
    X, y = gaussian(4000, 500)
    model = LinearSVM(n_jobs=1)  # each further thread sums into a d x d matrix of its own
    model.fit(X, y)  # compiles
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.certificate_.route == ROUTE
    assert peak < 0.5 * X.nbytes
