"""Each route is reached by its shape of data, and finishes the job without the fallback."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from reference import assert_certified, assert_witness
from samples import LOSSES, clusters, gaussian, measurements, word_counts
from sklearn.base import clone
from sklearn.preprocessing import normalize

from widemargin import LinearSVM, LinearSVR, MinNormClassifier, NotSeparableError
from widemargin.solvers.routes import fallbacks
from widemargin.solvers.routes.first import ROUTES

LOGISTIC = LinearSVM(loss="logistic")
# For each row of the table, a model and data that it is for.
TAKEN_BY = {
    "proximal Newton": (LinearSVM(l1_ratio=1), lambda: gaussian(60, 20)),
    "working sets": (LinearSVM(multi_class="ovr"), lambda: clusters(2400, 80, 20)),
    "sweeps or ADMM": (LinearSVR(), lambda: measurements(600, 300)),
    "Gram matrix": (LinearSVM(), lambda: gaussian(60, 200)),
    "coordinate descent": (LinearSVM(), lambda: word_counts(700, 9000)),
    "Newton without smoothing": (
        LinearSVR(loss="squared_epsilon_insensitive"),
        lambda: measurements(2000, 5),
    ),
    "screening": (LinearSVM(), lambda: gaussian(2000, 5)),
    "Newton": (LinearSVM(), lambda: gaussian(400, 5)),
    "Crammer-Singer by interior points": (LinearSVM(), lambda: gaussian(60, 5, classes=3)),
    "Crammer-Singer by sweeps": (
        LinearSVM(multi_class="crammer_singer"),
        lambda: gaussian(60, 2000, classes=3),
    ),
    "Crammer-Singer by Newton": (
        LinearSVM(multi_class="crammer_singer", solver="newton"),
        lambda: gaussian(60, 5, classes=3),
    ),
    "logistic on the Gram matrix": (LOGISTIC, lambda: gaussian(60, 200)),
    "logistic by L-BFGS": (LOGISTIC, lambda: gaussian(500, 400)),
    "logistic by sweeps": (LOGISTIC, lambda: word_counts(700, 9000)),
    "logistic by Newton": (LOGISTIC, lambda: gaussian(400, 5)),
    "multinomial on the Gram matrix": (LOGISTIC, lambda: gaussian(60, 200, classes=3)),
    "multinomial by Newton": (LOGISTIC, lambda: gaussian(400, 5, classes=3)),
    "subgradients": (LinearSVM(solver="subgradient", tol=0.1), lambda: gaussian(60, 5)),
}


@pytest.mark.parametrize("route", ROUTES, ids=lambda route: route.name)
def test_each_route_is_taken_by_its_data_and_needs_no_fallback(route, monkeypatch):
    taken = []

    def first_route_alone(first, frame):
        taken.append(first)
        yield first.solve

    monkeypatch.setattr(fallbacks, "in_order", first_route_alone)
    model, data = TAKEN_BY[route.name]
    assert clone(model).fit(*data()).certificate_.status == "optimal"
    assert taken == [route]


def fitted(X, y, **settings):
    model = LinearSVM(**settings).fit(X, y)
    assert_certified(model, X, y)
    return model


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("shape", [(40, 4000), (400, 24_000)])
def test_in_high_dimensions_the_svm_is_the_interpolator(shape, fit_intercept):
    X, y = gaussian(*shape)
    model = fitted(X, y, C=np.inf, fit_intercept=fit_intercept)
    assert set(model.certificate_.route.split(", ")) <= {"SMO", "pivoting"}
    assert len(model.support_) == len(y)
    interpolator = MinNormClassifier(fit_intercept=fit_intercept).fit(X, y)
    assert_allclose(model.coef_, interpolator.coef_, atol=1e-12)


@pytest.mark.parametrize("loss", LOSSES[:2])
@pytest.mark.parametrize("shape", [(80, 600), (500, 1500)])
def test_wide_data_is_solved_on_the_gram_matrix_for_every_class(shape, loss):
    model = fitted(*gaussian(*shape, factors=5, classes=4), loss=loss)
    assert {certificate.route for certificate in model.certificates_} <= {"SMO", "SMO, pivoting"}


@pytest.mark.parametrize("C", [1e-3, 1])
def test_square_data_goes_through_smo(C):
    route = fitted(*gaussian(1100, 800, noise=0.1, classes=3), C=C).certificate_.route
    assert "SMO" in route
    assert "Newton" not in route


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(
    ("loss", "C"), [("hinge", 1e-3), ("hinge", 1), ("hinge", np.inf), ("squared_hinge", 1e3)]
)
@pytest.mark.parametrize("shape", [(5000, 30), (60_000, 12)])
@pytest.mark.slow
def test_tall_data_is_screened(shape, loss, C, fit_intercept):
    X, y = gaussian(*shape, noise=0.5 * (C <= 1))
    X = X if fit_intercept else np.c_[X, np.ones(len(X))]
    model = fitted(X, y, C=C, loss=loss, fit_intercept=fit_intercept)
    assert model.certificate_.route.endswith("screening")
    plain = fitted(X, y, C=C, loss=loss, fit_intercept=fit_intercept, solver="newton")
    assert_allclose(model.coef_, plain.coef_, rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize("positives", [3, 300])
def test_a_sample_may_miss_a_rare_class_or_a_rare_column(positives):
    X, _ = gaussian(50_000, 8)
    y = (np.argsort(np.argsort(X[:, 0] + X[::-1, 1])) < positives) * 1
    X[:, 7] = np.isin(np.arange(len(y)), np.flatnonzero(y)[:2])
    fitted(X, y)


def test_sparse_data_with_few_columns_is_screened():
    assert "screening" in fitted(*word_counts(20_000, 60)).certificate_.route


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("loss", LOSSES[:2])
def test_text_is_finished_by_conjugate_gradients(loss, fit_intercept):
    X, y = word_counts(3000, 20_000, classes=3)
    model = fitted(normalize(X), y, loss=loss, fit_intercept=fit_intercept)
    assert model.certificate_.route == "coordinate descent, conjugate gradients"
    assert model.certificate_.gap < 1e-10


@pytest.mark.parametrize("C", [1, 1000])
@pytest.mark.parametrize("loss", LOSSES)
def test_raw_word_counts_are_certified(loss, C):
    fitted(*word_counts(1500, 8000), loss=loss, C=C)


@pytest.mark.parametrize("loss", LOSSES)
def test_words_beside_a_column_of_timestamps(loss):
    X, y = word_counts(700, 9000)
    stamps = np.random.default_rng(0).uniform(1.5e9, 1.7e9, (len(y), 1))
    fitted(sp.hstack([normalize(X), stamps], format="csr"), y, loss=loss)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("kind", ["small", "tall", "wide", "text"])
def test_inseparable_classes_are_refused_with_a_witness(kind, fit_intercept):
    if kind in ("small", "tall"):
        X, y = gaussian(100 if kind == "small" else 40_000, 5)
        X *= [1e-6, 1, 1, 1, 1e6]
    else:  # separable but for one row that has both labels
        X, y = gaussian(60, 900) if kind == "wide" else word_counts(1500, 30_000, noise=0)
        X, y = X[np.r_[: len(y), 7]], np.r_[y, 1 - y[7]]
    with pytest.raises(NotSeparableError, match="finite C") as refusal:
        LinearSVM(np.inf, fit_intercept=fit_intercept).fit(X, y)
    assert_witness(refusal.value.witness, X, 2.0 * y - 1, fit_intercept)


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("shape", [(100_000, 100), (100, 100_000)])
@pytest.mark.slow
def test_x_is_not_copied(shape, order, standardize):
    X, y = gaussian(*shape)
    X, model = X.astype(np.float32, order=order), LinearSVM(standardize=standardize)
    model.fit(X, y)  # compiles
    tracemalloc.start()
    model.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.8 * X.nbytes


def test_sparse_data_is_never_made_dense():
    X, y = word_counts(20_000, 3_000_000)  # 480 GB as an array
    fitted(normalize(X), y)
