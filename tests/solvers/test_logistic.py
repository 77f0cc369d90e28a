"""Each route of the logistic loss finishes by itself, at the weights that plain Newton finds."""

import numpy as np
import pytest
import scipy.sparse as sp
from marks import slow_after
from numpy.testing import assert_allclose
from reference import assert_certified, dense
from samples import clusters, gaussian, quoting, word_counts
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from widemargin import LinearSVM

OVR = {"loss": "logistic", "multi_class": "ovr"}  # the multinomial problem has its own routes


def assert_stationary(model, X, y, weights=1.0):
    """The gradient, worked out here, bounds the error in w, since the penalty's curvature is 1."""
    positives = model.classes_[-len(model.coef_) :]
    for label, w, b in zip(positives, model.coef_, model.intercept_, strict=True):
        signs = np.where(y == label, 1.0, -1.0)
        beta = signs * model.C * weights * expit(-signs * (X @ w + b))
        assert np.linalg.norm(w - X.T @ beta) <= 1e-8 * np.linalg.norm(w)
        assert abs(beta.sum()) <= 1e-9 * abs(beta).sum() if model.fit_intercept else b == 0


def tfidf():
    X, y = word_counts(1500, 8000, classes=3)
    return normalize(X), y


ROUTES = {
    "many classes": (lambda: clusters(1500, 120, 12), "L-BFGS"),
    "tf-idf": (tfidf, "coordinate descent"),
    "wide": (lambda: gaussian(60, 900, classes=3, factors=4), "Gram matrix, Newton"),
    "tall": (lambda: gaussian(30_000, 8), "Newton"),
    "wide, many classes": (lambda: clusters(120, 900, 12), "Gram matrix, L-BFGS"),
    "square": (lambda: gaussian(900, 450, noise=0, factors=30), "L-BFGS"),
}


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("kind", slow_after(4, ROUTES))
def test_each_route_ends_at_the_optimum(kind, fit_intercept):
    make, route = ROUTES[kind]
    X, y = make()
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    model = LinearSVM(2.0, fit_intercept=fit_intercept, **OVR).fit(X, y, weights)
    assert {certificate.route for certificate in model.certificates_} == {route}
    assert_certified(model, X, y, weights)
    assert_stationary(model, X, y, weights)


@pytest.mark.parametrize("kind", ["many classes", "tf-idf", "wide"])
def test_a_warm_start_standardize_and_float32_go_together(kind):
    X, y = ROUTES[kind][0]()
    X = X.astype(np.float32)
    model = LinearSVM(1e-3, standardize=True, warm_start=True, **OVR).fit(X, y)
    model.set_params(C=2e-3).fit(X, y)
    deviations = dense(X).astype(float).std(axis=0)
    deviations[deviations == 0] = 1
    model.coef_ *= deviations
    assert_stationary(model, X.astype(float) @ sp.diags_array(1 / deviations), y)


@pytest.mark.parametrize("kind", ["many classes", "tf-idf", "wide"])
def test_a_limit_leaves_a_true_gap_and_a_loose_tol_saves_iterations(kind):
    X, y = ROUTES[kind][0]()
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        short = LinearSVM(max_iter=2, **OVR).fit(X, y)
    loose = LinearSVM(tol=1e-3, **OVR).fit(X, y)
    exact = LinearSVM(**OVR).fit(X, y)
    assert short.n_iter_ == 2 < loose.n_iter_ < exact.n_iter_
    for rough, best in zip(short.certificates_, exact.certificates_, strict=True):
        assert rough.dual < best.primal < rough.primal


def test_a_column_that_drowns_the_gram_matrix_is_finished_on_x():
    X, y = gaussian(50, 400)
    X[:, 0] *= 1e6
    model = LinearSVM(loss="logistic").fit(X, y)
    on_x = LinearSVM(loss="logistic", solver="newton").fit(X, y)
    assert_allclose(model.coef_, on_x.coef_, rtol=1e-7, atol=1e-11)


@pytest.mark.slow
def test_word_counts_go_on_from_sweeps_to_newton():
    X, y = quoting(2500, 20_000)
    model = LinearSVM(loss="logistic").fit(X, y)
    assert model.certificate_.route == "coordinate descent, Newton"
    assert_certified(model, X, y)
