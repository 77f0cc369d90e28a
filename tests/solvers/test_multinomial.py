"""The multinomial problem, against scikit-learn's Newton solver and weak duality in NumPy."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from reference import assert_certified, dense
from samples import clusters, gaussian, word_counts
from sklearn.base import clone
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

import widemargin as wm
from widemargin import LinearSVM
from widemargin.resampling.fitters.plain import PlainFitter
from widemargin.solvers.multinomial import newton, preconditioners

DATA = {
    "iris": lambda: load_iris(return_X_y=True),
    "unscaled": lambda: load_wine(return_X_y=True),
    "wide": lambda: gaussian(40, 120, classes=4),
    "sparse": lambda: word_counts(150, 100, classes=3),
}


def multinomial(C=1.0, **settings):
    return LinearSVM(C, loss="logistic", multi_class="multinomial", **settings)


def reference(X, y, C=1.0, weights=None, **settings):
    exact = LogisticRegression(C=C, solver="newton-cholesky", tol=1e-13, **settings)
    return exact.fit(dense(X), y, sample_weight=weights)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("name", DATA)
def test_it_is_scikit_learns_model(name, fit_intercept, weighted):
    X, y = DATA[name]()
    weights = np.random.default_rng(0).integers(0, 4, len(y)) * 1.0 if weighted else None
    ours = multinomial(fit_intercept=fit_intercept).fit(X, y, weights)
    theirs = reference(X, y, weights=weights, fit_intercept=fit_intercept)
    assert_certified(ours, X, y, weights)
    assert len(ours.certificates_) == 1
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-8)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(dense(X)), atol=1e-9)
    assert abs(ours.intercept_.sum()) < 1e-9


def test_two_classes_give_the_binary_model():
    X, y = gaussian(60, 5)
    assert_allclose(multinomial().fit(X, y).coef_, reference(X, y).coef_, atol=1e-9)


def test_standardize_and_class_weights_together():
    X, y = load_wine(return_X_y=True)
    ours = multinomial(standardize=True, class_weight="balanced").fit(X, y)
    scaled = X / X.std(axis=0)
    theirs = reference(scaled, y, class_weight="balanced")
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(scaled), atol=1e-9)


@pytest.mark.parametrize("C", [1e-60, 1e-20, 1e-10])
def test_under_a_tiny_C_the_weights_are_the_classes_sums(C):
    X, y = gaussian(90, 6, classes=3)
    residuals = np.eye(3)[y] - np.bincount(y) / len(y)
    assert_allclose(multinomial(C).fit(X, y).coef_ / C, residuals.T @ X, rtol=1e-6)


@pytest.mark.parametrize("C", [1e3, 1e6])
@pytest.mark.parametrize("name", DATA)
def test_a_large_C_is_certified(name, C):
    X, y = DATA[name]()
    assert_certified(multinomial(C).fit(X, y), X, y)


@pytest.mark.parametrize("kind", preconditioners.BY_CLOSENESS)
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_each_preconditioner_alone_reaches_the_optimum(kind, fit_intercept, monkeypatch):
    monkeypatch.setattr(newton, "BY_CLOSENESS", [kind])
    X, y = gaussian(200, 8, classes=5, factors=2)
    ours = multinomial(fit_intercept=fit_intercept).fit(X, y)
    assert ours.certificate_.route == "Newton"
    assert_allclose(ours.coef_, reference(X, y, fit_intercept=fit_intercept).coef_, atol=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize(
    "data",
    [
        lambda: load_digits(return_X_y=True),
        lambda: clusters(2000, 60, 30),
        lambda: word_counts(1500, 9000, classes=20),
    ],
)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_larger_data_is_certified(data, dtype):
    X, y = data()
    X = X.astype(dtype)
    assert_certified(multinomial(10).fit(X, y), X, y)


def test_a_kernel_gives_the_model_of_its_features():
    X, y = gaussian(50, 10, classes=3)
    on_kernel = multinomial(kernel="precomputed").fit(X @ X.T, y)
    assert_allclose(on_kernel.predict_proba(X @ X.T), reference(X, y).predict_proba(X), atol=1e-8)


def test_a_warm_start_saves_steps():
    X, y = gaussian(200, 8, classes=4)
    model = multinomial(warm_start=True).fit(X, y)
    cold_steps = model.n_iter_
    model.set_params(C=1.01).fit(X, y)
    assert model.n_iter_ < cold_steps
    assert_allclose(model.coef_, reference(X, y, C=1.01).coef_, atol=1e-8)


def test_a_fit_that_is_cut_short_says_so():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = multinomial(max_iter=2).fit(*load_iris(return_X_y=True))
    assert model.certificate_.status == "iteration_limit"
    assert model.certificate_.dual < model.certificate_.primal


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"l1_ratio": 1}, "'multinomial' does not go with an l1_ratio"),
        ({"loss": "hinge"}, "'multinomial' does not go with the loss 'hinge'"),
        ({"solver": "subgradient"}, "'multinomial' does not go with .* 'subgradient'"),
        ({"solver": "coordinate"}, "'coordinate' handles the two hinges"),
        ({"C": np.inf}, "logistic"),
    ],
)
def test_what_it_lacks_is_refused_by_name(settings, words):
    with pytest.raises(ValueError, match=words):
        multinomial().set_params(**settings).fit(*gaussian(30, 4, classes=3))


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("name", DATA)
def test_folds_on_shared_axes_are_plain_refits(name, fit_intercept, monkeypatch):
    X, y = DATA[name]()
    folds = list(StratifiedKFold(3).split(X, y))
    monkeypatch.delattr(PlainFitter, "fit")
    svm = multinomial(fit_intercept=fit_intercept)
    result = wm.cross_validate(svm, X, y, cv=folds, scoring="neg_log_loss", pooled=False)
    for score, (train, test) in zip(result.scores, folds, strict=True):
        theirs = reference(X[train], y[train], fit_intercept=fit_intercept)
        own = theirs.predict_proba(dense(X[test]))[np.arange(len(test)), y[test]]
        assert score == pytest.approx(np.log(own).mean(), abs=1e-8)


@pytest.mark.parametrize("name", DATA)
def test_a_path_on_shared_axes_has_each_fits_weights(name):
    X, y = DATA[name]()
    if not sp.issparse(X):
        X = X + 100
    Cs = [1e-3, 0.1, 10]
    path = wm.regularization_path(multinomial(), X, y, Cs=Cs)
    for C, coef, intercept in zip(Cs, path.coefs, path.intercepts, strict=True):
        plain = clone(multinomial(C)).fit(X, y)
        assert_allclose(coef, plain.coef_, atol=1e-8)
        assert_allclose(intercept, plain.intercept_, atol=1e-5)


def test_columns_that_say_nothing_give_the_priors():
    y = np.repeat([0, 1, 2], [10, 20, 30])
    with pytest.warns(UserWarning, match="w = 0"):
        model = multinomial().fit(np.ones((60, 2)), y)
    assert_array_equal(model.coef_, 0)
    assert_allclose(model.predict_proba([[1, 1]]), [[1 / 6, 2 / 6, 3 / 6]])
