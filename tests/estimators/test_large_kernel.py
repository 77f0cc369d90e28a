"""A given kernel of over a thousand rows, which is solved where it lies and is not factored."""

import tracemalloc

import numpy as np
import pytest
from marks import slow, slow_after
from numpy.testing import assert_allclose, assert_array_equal
from reference import assert_witness
from samples import gaussian
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel, sigmoid_kernel
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.svm import SVC, SVR

import widemargin as wm
from widemargin import LinearSVM, LinearSVR
from widemargin.design.kernel import unfactored

GIVEN = {"kernel": "precomputed"}
N = 1100
X, y = gaussian(N, 12)
TARGETS = 50 + X[:, 0] ** 2 + y
K = rbf_kernel(X)
FOLDS = KFold(3, shuffle=True, random_state=0)


@pytest.fixture
def never_factored(monkeypatch):
    def fail(_):
        pytest.fail("the kernel was factored")

    monkeypatch.setattr(unfactored.UnfactoredKernel, "with_features", fail)


def gap_of(model, K):
    """Of a hinge on y, in extended precision."""
    beta = np.zeros(N, "g")
    beta[model.support_] = model.dual_coef_[0]
    products = K.astype("g") @ beta
    slack = np.maximum(0, 1 - (2 * y - 1) * (products + model.intercept_))
    assert abs(beta).max() <= model.C
    assert abs(beta.sum()) <= 1e-11 * abs(beta).sum()
    penalty = beta @ products / 2
    return abs(1 - (abs(beta).sum() - penalty) / (penalty + model.C * slack.sum()))


@pytest.mark.usefixtures("never_factored")
@pytest.mark.parametrize("C", slow_after(2, [1, 1e-7, 100]))
def test_it_is_libsvms(C):
    weights = np.arange(N) % 3 + 0.5
    theirs = SVC(C=C, tol=1e-12, **GIVEN).fit(K, y, weights)
    ours = LinearSVM(C, **GIVEN).fit(K, y, weights)
    assert ours.certificate_.status == "optimal"
    assert_allclose(
        ours.dual_coef_[0], theirs.dual_coef_[0, theirs.support_.argsort()], atol=1e-4 * C
    )
    assert_allclose(ours.decision_function(K), theirs.decision_function(K), atol=1e-4)
    theirs = SVR(C=C, tol=1e-10, **GIVEN).fit(K, TARGETS)
    assert_allclose(LinearSVR(C, **GIVEN).fit(K, TARGETS).predict(K), theirs.predict(K), atol=1e-3)


@pytest.mark.usefixtures("never_factored")
@pytest.mark.parametrize(
    "settings",
    slow_after(
        3,
        [
            {"multi_class": "ovo", "class_weight": "balanced"},
            {"loss": "logistic", "multi_class": "multinomial"},
            {"loss": "logistic", "multi_class": "ovr", "fit_intercept": False},
            {"loss": "logistic", "multi_class": "ovo"},
            {"loss": "squared_hinge", "multi_class": "ovr"},
            {"multi_class": "ovr", "fit_intercept": False},
        ],
    ),
    ids=str,
)
def test_a_linear_kernel_is_the_linear_model(settings):
    X, y = gaussian(N, 300, classes=6)
    weights = np.arange(N) % 7
    linear = LinearSVM(0.01, **settings).fit(X, y, weights)
    given = LinearSVM(0.01, **settings, **GIVEN).fit(X @ X.T, y, weights)
    assert given.certificate_.status == "optimal"
    assert_allclose(given.decision_function(X @ X.T), linear.decision_function(X), atol=1e-6)
    assert_allclose(given.margin_, linear.margin_, rtol=1e-6)


def in_a_file(K, folder):
    np.save(folder / "K.npy", K)
    return np.load(folder / "K.npy", mmap_mode="r")


def unevenly_rounded(K, _):
    noise = np.random.default_rng(0).uniform(-1e-7, 1e-7, K.shape)
    return (K * (1 + noise)).astype(np.float32)


@pytest.mark.usefixtures("never_factored")
@pytest.mark.parametrize(
    "store",
    [
        lambda K, _: K,
        in_a_file,
        unevenly_rounded,
        lambda K, _: np.asfortranarray(unevenly_rounded(K, _)),
    ],
    ids=["by rows", "in a file", "float32", "by columns"],
)
def test_it_is_proved_on_its_own_values(store, tmp_path):
    stored = store(K, tmp_path)
    model = LinearSVM(0.1, **GIVEN).fit(stored, y)
    assert gap_of(model, stored) <= 1e-9


@pytest.mark.slow
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_it_is_not_copied(dtype, order):
    X, y = gaussian(4000, 12)
    K = np.asarray(rbf_kernel(X), dtype, order)
    LinearSVM(**GIVEN).fit(K[:N, :N].astype(dtype), y[:N])  # which may compile
    tracemalloc.start()
    LinearSVM(**GIVEN).fit(K, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < K.nbytes / 3


@pytest.mark.usefixtures("never_factored")
@pytest.mark.parametrize("C", [1, slow(30)])
def test_a_rounded_kernel_of_low_rank_is_proved(C):
    single = X.astype(np.float32)
    K = single @ single.T
    assert gap_of(LinearSVM(C, **GIVEN).fit(K, y), K) <= 1e-8


def test_a_rounded_kernel_of_low_rank_is_not_factored_in_full(monkeypatch):
    monkeypatch.delattr("widemargin.design.kernel.factored.factored_in_full")
    single = X.astype(np.float32)
    K = single @ single.T
    model = LinearSVM(100, solver="newton", tol=1e-3, **GIVEN).fit(K, y)
    assert gap_of(model, K) <= 1e-3
    with pytest.raises(wm.NotSeparableError):
        LinearSVM(np.inf, **GIVEN).fit(K, np.arange(N) % 2)


@pytest.mark.usefixtures("never_factored")
def test_equal_rows_do_not_stall_smo():
    twins = np.r_[: N - 100, :100]
    model = LinearSVM(**GIVEN).fit(rbf_kernel(X[twins], gamma=1), y[twins])
    assert (model.certificate_.status, model.certificate_.route) == ("optimal", "SMO")


@pytest.mark.usefixtures("never_factored")
@pytest.mark.parametrize("settings", [{}, {"multi_class": "crammer_singer"}], ids=str)
def test_a_kernel_of_low_rank_gets_a_thin_factor(settings):
    X, y = gaussian(N, 6, classes=3)
    X[:-1, 5] = 0  # a feature that no sample of the rows shows
    settings = {"multi_class": "ovr"} | settings
    given = LinearSVM(**settings, **GIVEN).fit(X @ X.T, y)
    assert "SMO" not in given.certificate_.route
    expected = LinearSVM(**settings).fit(X, y).decision_function(X)
    assert_allclose(given.decision_function(X @ X.T), expected, atol=1e-6)


@pytest.mark.slow
def test_the_hard_margin_and_its_witness():
    model = LinearSVM(np.inf, **GIVEN)
    assert model.fit(K, y).margins(K, y).margins.min() > 1 - 1e-8
    X = gaussian(N, 300)[0]
    labels = np.arange(N) % 2
    with pytest.raises(wm.NotSeparableError) as refusal:
        model.fit(X @ X.T, labels)
    assert_witness(refusal.value.witness, X, 2.0 * labels - 1)


@pytest.mark.usefixtures("never_factored")
@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_a_fit_that_is_cut_short_says_so(loss):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = LinearSVM(10, loss=loss, max_iter=2, verbose=True, **GIVEN).fit(K, y)
    assert model.certificate_.status == "iteration_limit"
    assert model.n_iter_ == 2
    assert model.certificate_.dual < LinearSVM(10, loss=loss, **GIVEN).fit(K, y).certificate_.dual


@pytest.mark.usefixtures("never_factored")
def test_the_constant_model_is_named():
    twins = np.r_[: N - 50, :50]
    with pytest.warns(UserWarning, match="w = 0"):
        model = LinearSVM(**GIVEN).fit(K[np.ix_(twins, twins)], np.arange(N) >= N - 50)
    assert model.certificate_.status == "optimal"


@pytest.mark.usefixtures("never_factored")
@pytest.mark.parametrize(
    ("ours", "theirs", "y"), [(LinearSVM, SVC, y), slow(LinearSVR, SVR, TARGETS)]
)
def test_its_folds_are_libsvms(ours, theirs, y):
    method = "predict" if theirs is SVR else "decision_function"
    expected = cross_val_predict(theirs(tol=1e-9, **GIVEN), K, y, cv=FOLDS, method=method)
    found = wm.cross_validate(ours(**GIVEN), K, y, cv=FOLDS)
    assert_allclose(found.decision_values, expected, atol=1e-4)
    assert found.gap <= 1e-8


@pytest.mark.slow
@pytest.mark.usefixtures("never_factored")
def test_its_default_range_of_C_and_its_folds_are_the_linear_models():
    X, y = gaussian(N, 300)
    order = y.argsort(kind="stable")  # so that the default folds look at the rows
    X, y = X[order], y[order]
    linear = wm.LinearSVMCV(3, loss="logistic").fit(X, y)
    given = wm.LinearSVMCV(3, loss="logistic", **GIVEN).fit(X @ X.T, y)
    assert_allclose(given.Cs_, linear.Cs_)
    assert_array_equal(given.cv_results_["mean_test_score"], linear.cv_results_["mean_test_score"])


def with_entry(K, value, symmetric=True):
    spoiled = K.copy()
    spoiled[1001, 7] = value
    spoiled[7, 1001] = value if symmetric else K[7, 1001]
    return spoiled


def with_a_shuffled_row(K):
    spoiled = K.copy()
    spoiled[7] = spoiled[:, 7] = np.random.default_rng(0).permutation(K[8])
    spoiled[7, 7] = 1
    return spoiled


DIRECTION = np.random.default_rng(0).choice([-1, 1], N) / np.sqrt(N)
NO_KERNELS = {
    "distances": lambda: euclidean_distances(X),
    "sigmoid": lambda: sigmoid_kernel(X),
    "one entry": lambda: with_entry(K, 1.05),
    "one row": lambda: with_a_shuffled_row(rbf_kernel(X, gamma=0.02)),
    "all rows a little": lambda: np.eye(N) - 1.05 * np.outer(DIRECTION, DIRECTION),
    "low rank on the sample": lambda: with_entry(X @ X.T, X[7] @ X[1001] + 10),
    "rounded": lambda: (X @ X.T).round(2),
}


@pytest.mark.usefixtures("never_factored")
@pytest.mark.parametrize("name", NO_KERNELS)
def test_what_is_indefinite_is_refused(name):
    with pytest.raises(ValueError, match="positive semidefinite X, and its eigenvalues"):
        wm.cross_validate(LinearSVM(**GIVEN), NO_KERNELS[name](), y)


@pytest.mark.usefixtures("never_factored")
def test_a_fault_among_the_support_vectors_is_found():
    narrow = with_entry(rbf_kernel(X[:, :6], gamma=0.3) + 0.01 * np.eye(N), 1.0)
    model = LinearSVM(0.01, **GIVEN)
    weights = np.arange(N) % 2  # which leaves fewer support vectors than are tested
    with pytest.raises(ValueError, match="positive semidefinite"):
        model.fit(narrow, y, weights)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    ("value", "words"),
    [
        (np.nan, "NaN at row 1001, column 7"),
        (-np.inf, "infinity at row 1001, column 7"),
        (0.9, r"symmetric.*X\[7, 1001\] is"),
    ],
)
def test_one_bad_entry_is_named(value, words, order):
    with pytest.raises(ValueError, match=words):
        LinearSVM(**GIVEN).fit(np.asarray(with_entry(K, value, symmetric=False), order=order), y)
