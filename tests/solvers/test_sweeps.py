"""Coordinate descent on text, over the whole range of C. Its speed shows in its iterations."""

import math

import numpy as np
import pytest
import scipy.sparse as sp
from marks import slow_after
from numpy.testing import assert_allclose
from samples import word_counts
from sklearn.preprocessing import normalize
from stress.judge import judge
from stress.problems import Case

from widemargin import LinearSVM, LinearSVR
from widemargin.design import as_design
from widemargin.solvers.coordinate import twins
from widemargin.solvers.logistic.exponential import exp_of_negative

PLAIN = {"class_weight": None, "multi_class": "ovr"}


def texts(rare_share=0.5):
    X, _ = word_counts(1200, 8000)
    rng = np.random.default_rng(1)
    scores = normalize(X) @ rng.standard_normal(8000) + rng.standard_normal(1200) / 4
    return normalize(X), scores < np.quantile(scores, rare_share)


def with_contradictions():
    X, y = texts()
    return sp.vstack([X, X[:40], X[:20]], format="csr"), np.r_[y, ~y[:40], y[:20]]


@pytest.mark.parametrize("C", slow_after(2, [1e-6, 1e-2, 1e-4, 1.0, 1e3]))
@pytest.mark.parametrize("rare_share", [0.03, 0.49])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_any_C_takes_few_sweeps(C, rare_share, fit_intercept):
    X, y = texts(rare_share)
    settings = {"C": C, "fit_intercept": fit_intercept}
    model = LinearSVM(**settings).fit(X, y)
    assert "Newton" not in model.certificate_.route
    assert model.n_iter_ < (100 if C <= 1 else 2000)
    assert judge(Case(X, y, None, PLAIN | settings, "")).outcome == "optimal"


def test_under_a_small_C_the_weights_keep_their_digits():
    X, y = texts(0.03)
    small, smaller = (LinearSVM(C).fit(X, y).coef_ / C for C in (1e-3, 1e-5))
    assert_allclose(smaller, small, atol=1e-8 * abs(small).max())


@pytest.mark.parametrize(("first_C", "second_C"), [(1e-3, 1e-4), (1e-3, 3e-3), (1e4, 1e5)])
def test_a_start_that_is_a_multiple_of_the_solution_needs_no_sweep(first_C, second_C):
    X, y = texts(0.03)
    has_rare_word = X[:, 1000:].sum(axis=1) > 0  # so that the classes are separable
    X, y = X[has_rare_word], y[has_rare_word]
    model = LinearSVM(first_C, warm_start=True).fit(X, y)
    cold = LinearSVM(second_C).fit(X, y)
    model.set_params(C=second_C).fit(X, y)
    assert_allclose(model.coef_, cold.coef_, atol=1e-8 * abs(cold.coef_).max())
    assert model.n_iter_ <= (2 if second_C > 1 else cold.n_iter_)


def test_twins_are_the_equal_rows():
    X = sp.csr_array([[1.0, 2, 0], [0, 1, 0], [1, 2, 0], [2, 1, 0], [0, 1, 0], [1, 2, 0]])
    rows, families = twins.find(as_design(X))
    found = {tuple(rows[families == family]) for family in families}
    assert found == {(0, 2, 5), (1, 4)}


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_equal_documents_of_different_classes_under_a_huge_C(loss):
    X, y = with_contradictions()
    settings = {"C": 1e5, "loss": loss}
    assert "Newton" not in LinearSVM(**settings).fit(X, y).certificate_.route
    assert judge(Case(X, y, None, PLAIN | settings, "")).outcome == "optimal"


@pytest.mark.slow
def test_regression_on_equal_documents_is_newtons():
    X, y = with_contradictions()
    targets = y + np.random.default_rng(0).standard_normal(len(y))
    model = LinearSVR(30).fit(X, targets)
    assert "Newton" not in model.certificate_.route
    assert_allclose(model.coef_, LinearSVR(30, solver="newton").fit(X, targets).coef_, atol=1e-6)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_logistic_problems_in_lanes_are_each_as_if_alone(fit_intercept):
    X, y = word_counts(900, 5000, classes=11)  # a full set of lanes, and one with lanes to spare
    weights = np.random.default_rng(0).uniform(0.1, 3, 900)
    settings = {"C": 10, "loss": "logistic", "fit_intercept": fit_intercept}
    model = LinearSVM(multi_class="ovr", n_jobs=1, **settings).fit(normalize(X), y, weights)
    assert model.certificate_.route == "coordinate descent"
    for k in 0, 7, 10:
        alone = LinearSVM(solver="newton", **settings).fit(normalize(X), y == k, weights)
        assert_allclose(model.coef_[k], alone.coef_[0], atol=1e-8)
        assert model.intercept_[k] == pytest.approx(alone.intercept_[0], abs=1e-8)


def test_momentum_does_not_swing_the_intercept():
    X, y = word_counts(3000, 6000)
    assert LinearSVM(loss="logistic").fit(X, y).certificate_.route == "coordinate descent"


@pytest.mark.parametrize("x", [0.0, -1e-20, -0.34, -0.35, -1.0, -17.3, -699.0])
def test_the_exponential_that_vectorises(x):
    assert exp_of_negative(x) == pytest.approx(math.exp(x), rel=3e-16 * (1 - x), abs=0)
    assert exp_of_negative(x - 750) == 0


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_products_with_many_vectors(dtype):
    X = word_counts(3000, 900)[0].astype(dtype)
    rng = np.random.default_rng(0)
    W, rows, factors = rng.standard_normal((61, 900)), rng.permutation(3000)[9:], rng.random(900)
    found = as_design(X).rows(rows).scaled(factors).dot(W)
    assert_allclose(found, (W * factors) @ X[rows].toarray().T, atol=1e-10)


@pytest.mark.parametrize("C", [1e-30, 1e-12])
def test_a_regression_whose_scores_are_below_the_rounding_of_y(C):
    X, y = texts()
    model = LinearSVR(C).fit(X, y + np.random.default_rng(0).standard_normal(len(y)))
    assert model.certificate_.status == "optimal"
    assert model.n_iter_ < 500
