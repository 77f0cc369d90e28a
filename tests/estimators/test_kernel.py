"""kernel="precomputed": single fits, and the functions of many."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from marks import slow
from numpy.testing import assert_allclose, assert_array_equal
from reference import assert_witness
from samples import LOSSES, gaussian, measurements
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KernelCenterer
from sklearn.svm import SVC, SVR

import widemargin as wm
from widemargin import LinearSVM, LinearSVR, plots
from widemargin.io.messages import InputError
from widemargin.io.models import liblinear

GIVEN = {"kernel": "precomputed"}
X, y = gaussian(60, 5)
K = rbf_kernel(X)
NEW = gaussian(10, 5, seed=1)[0]
FOLDS = KFold(4, shuffle=True, random_state=0)
SVM = LinearSVM(3.0, **GIVEN)


@pytest.fixture(autouse=True, params=["factored", slow("unfactored")])
def either_way(request):
    """Each test also runs as it would on a large kernel."""
    if request.param == "unfactored":
        request.getfixturevalue("kernels_seem_large")


def test_a_radial_kernel_is_libsvms():
    new = rbf_kernel(NEW, X)
    weights = np.arange(60) % 3 + 0.5
    theirs = SVC(C=3, tol=1e-10, **GIVEN).fit(K, y, weights)
    ours = clone(SVM).fit(K, y, weights)
    assert_allclose(ours.decision_function(new), theirs.decision_function(new), atol=1e-5)
    assert_array_equal(ours.support_, np.sort(theirs.support_))
    assert not hasattr(ours, "coef_")
    targets = 500 + X[:, 0] ** 2
    theirs = SVR(tol=1e-10, **GIVEN).fit(K, targets)
    assert_allclose(LinearSVR(**GIVEN).fit(K, targets).predict(new), theirs.predict(new), atol=1e-5)


@pytest.mark.parametrize("shape", [(40, 90), (70, 4)])
@pytest.mark.parametrize(
    "settings",
    [
        *({"loss": loss, "multi_class": "ovr"} for loss in LOSSES),
        {"multi_class": "ovo", "class_weight": "balanced"},
        {"multi_class": "crammer_singer"},
        {"loss": "logistic", "multi_class": "multinomial"},
        {"fit_intercept": False, "solver": "newton", "multi_class": "ovr"},
    ],
    ids=str,
)
def test_a_linear_kernel_is_the_linear_model(settings, shape):
    X, y = gaussian(*shape, classes=5)
    new = gaussian(9, shape[1], seed=1)[0]
    weights = np.arange(len(y)) % 4
    linear = LinearSVM(**settings).fit(X, y, weights)
    given = LinearSVM(**settings, **GIVEN).fit(sp.csr_array(X @ X.T), y, weights)
    assert_allclose(given.decision_function(new @ X.T), linear.decision_function(new), atol=1e-7)
    assert_allclose(given.margin_, linear.margin_, rtol=1e-6)
    assert given.certificate_.status == "optimal"


def test_the_hard_margin_and_its_witness():
    model = LinearSVM(np.inf, **GIVEN)
    assert model.fit(K, y).margins(K, y).margins.min() > 1 - 1e-8
    with pytest.raises(wm.NotSeparableError) as refusal:
        model.fit(X @ X.T, y)
    assert_witness(refusal.value.witness, X, 2.0 * y - 1)


@pytest.mark.parametrize("loss", LOSSES)
def test_a_kernel_of_low_rank_in_float32_is_proved_on_its_own_values(loss):
    single = (X @ X.T).astype(np.float32)
    assert np.linalg.eigvalsh(single.astype(float))[0] < -1e-7
    model = LinearSVM(loss=loss, **GIVEN).fit(single, y)
    assert model.certificate_.status == "optimal"
    expected = LinearSVM(loss=loss).fit(X, y).decision_function(X)
    assert_allclose(model.decision_function(single), expected, atol=1e-4)


def test_a_large_kernel_of_wide_data_is_proved():
    X, targets = measurements(30, 500)
    K = 1e8 * X @ X.T
    assert LinearSVR(**GIVEN).fit(K, targets).certificate_.status == "optimal"
    assert clone(SVM).fit(K, targets > 3).certificate_.status == "optimal"


@pytest.mark.parametrize(
    ("matrix", "words"),
    [
        (X, "square"),
        (K + np.triu(np.full((60, 60), 1e-6)), r"symmetric.*X\[\d+, \d+\] is"),
        (1 - K, "positive semidefinite"),
        (-K, "positive semidefinite"),
        ((X @ X.T).round(4), "rounded, add"),
        (np.where(np.eye(60, k=2), np.nan, K), "NaN"),
    ],
)
def test_what_is_no_kernel_is_refused(matrix, words):
    with pytest.raises(ValueError, match=words):
        clone(SVM).fit(matrix, y)


def test_the_least_symmetric_pair_is_named():
    matrix = K + np.triu(np.full((60, 60), 1e-6))
    matrix[7, 31] += 1e-6
    with pytest.raises(ValueError, match=r"symmetric.*X\[7, 31\] is .* where X\[31, 7\] is"):
        clone(SVM).fit(matrix, y)


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: LinearSVM(standardize=True, **GIVEN).fit(K, y), "standardize"),
        (lambda: LinearSVR(l1_ratio=0.5, **GIVEN).fit(K, y), "l1_ratio"),
        (lambda: wm.cross_validate(SVM, K, y, n_features=3), "n_features"),
        (lambda: wm.cross_validate(make_pipeline(KernelCenterer(), SVM), K, y), "Pipeline"),
        (lambda: wm.regularization_path(SVM, K, y), "regularization_path"),
        (lambda: wm.weight_significance(SVM, K, y, method="analytic"), "weight_significance"),
        (lambda: wm.eliminate_features(SVM, K, y, n_features=3), "eliminate_features"),
        (lambda: wm.searchlight(SVM, K, y, neighborhoods=[[0]]), "searchlight"),
        (lambda: wm.searchlight_test(SVM, K, y, neighborhoods=[[0]]), "searchlight_test"),
        (lambda: wm.decode_over_time(SVM, K[..., None], y), "decode_over_time"),
        (lambda: wm.activation_pattern(clone(SVM).fit(K, y), K), "activation_pattern"),
        (lambda: plots.boundary(clone(SVM).fit(K, y), K, y), "boundary"),
    ],
)
def test_what_needs_features_is_refused_by_name(call, name):
    with pytest.raises(ValueError, match=f"{name}.*kernel='precomputed'"):
        call()


def test_another_kernel_is_refused():
    with pytest.raises(ValueError, match="kernel must be one of"):
        LinearSVM(kernel="rbf").fit(X, y)


def test_a_model_may_change_its_kernel_between_fits():
    model = LinearSVM(3.0, warm_start=True).fit(K, y)
    model.set_params(**GIVEN).fit(K, y)
    assert_allclose(model.decision_function(K), clone(SVM).fit(K, y).decision_function(K))
    assert model.set_params(kernel="linear").fit(X, y).coef_.shape == (1, 5)


@pytest.mark.parametrize(
    "model", [SVM, LinearSVM(multi_class="ovo", **GIVEN), wm.LinearSVRCV(3, **GIVEN)], ids=str
)
def test_saving(model, tmp_path):
    model = clone(model).fit(K, gaussian(60, 5, classes=3)[1])
    wm.save_model(model, tmp_path / "a")
    for copy in wm.load_model(tmp_path / "a"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(copy.predict(K), model.predict(K))
        assert_array_equal(copy.dual_coef_, model.dual_coef_)
    with pytest.raises(InputError, match=r"precomputed|ovo"):
        liblinear.write(model._model, model.get_params(), tmp_path / "b")


@pytest.mark.parametrize("matrix", [K, X @ X.T], ids=["radial", "of low rank"])
@pytest.mark.parametrize(
    "model",
    [
        SVM,
        LinearSVM(loss="logistic", **GIVEN),
        LinearSVM(max_iter=10_000, **GIVEN),
        wm.LinearSVMCV(3, cv=3, loss="squared_hinge", **GIVEN),
        LinearSVR(**GIVEN),
    ],
    ids=str,
)
def test_many_fits_equal_scikit_learns_loops(model, matrix):
    is_regression = isinstance(model, LinearSVR)
    targets = X[:, 0] + y if is_regression else y
    method = "predict" if is_regression else "decision_function"
    expected = cross_val_predict(model, matrix, targets, cv=FOLDS, method=method)
    found = wm.cross_validate(model, matrix, targets, cv=FOLDS, return_models=True)
    assert_allclose(found.decision_values, expected, atol=1e-6)
    train, test = next(FOLDS.split(X))
    of_first_model = getattr(found.models[0], method)(matrix[np.ix_(test, train)])
    assert_allclose(of_first_model, expected[test], atol=1e-6)


def test_leave_one_out_permutations_and_the_choice_of_C():
    expected = cross_val_predict(SVM, K, y, cv=LeaveOneOut(), method="decision_function")
    assert_allclose(wm.leave_one_out(SVM, K, y).decision_values, expected, atol=1e-7)
    test = wm.permutation_test(SVM, K, y, cv=FOLDS, n_permutations=5)
    null = [np.mean(cross_val_predict(SVM, K, t, cv=FOLDS) == t) for t in y[test.permutations]]
    assert_allclose(test.permutation_scores, null)
    Cs = [0.3, 3.0, 30.0]
    theirs = GridSearchCV(SVM, {"C": Cs}, cv=FOLDS).fit(K, y).cv_results_
    ours = wm.LinearSVMCV(Cs, cv=FOLDS, probability=True, **GIVEN).fit(K, y)
    assert_allclose(ours.cv_results_["mean_test_score"], theirs["mean_test_score"])
    assert_array_equal(ours.predict_proba(K).argmax(axis=1), ours.predict(K))


def test_confounds_and_a_function_as_scoring():
    def mean_margin(model, X, y):
        return model.margins(X, y).margins.mean()

    keywords = {"cv": FOLDS, "scoring": mean_margin, "confounds": X[:, 0] + y}
    linear = wm.cross_validate(LinearSVM(3.0), X, y, **keywords)
    given = wm.cross_validate(SVM, X @ X.T, y, **keywords)
    assert_allclose(given.decision_values, linear.decision_values, atol=1e-6)
    assert_allclose(given.scores, linear.scores, atol=1e-6)


def test_the_folds_of_a_coarsely_rounded_kernel_are_judged_on_it():
    F = (X + 100).astype(np.float32)
    model = LinearSVR(100.0, **GIVEN)
    with pytest.warns(ConvergenceWarning, match=r"otherwise lower C\."):
        found = wm.cross_validate(model, F @ F.T, X[:, 0] + y, cv=3)
    assert found.gap > 1e-3


def test_a_function_that_chooses_C_gets_the_kernel_and_its_model():
    def mean_score(model, K, y):
        return np.mean((2 * y - 1) * (K[:, model.support_] @ model.dual_coef_[0]))

    keywords = {"cv": FOLDS, "scoring": mean_score}
    theirs = GridSearchCV(SVM, {"C": [0.3, 3.0]}, **keywords).fit(K, y).cv_results_
    ours = wm.LinearSVMCV([0.3, 3.0], **keywords, **GIVEN).fit(K, y).cv_results_
    assert_allclose(ours["mean_test_score"], theirs["mean_test_score"])


FEATURES = np.random.default_rng(3).standard_normal((60, 5))
SIDES = FEATURES[:, 0] + np.sin(9 * FEATURES[:, 1]) > 0


def linear(offset, dtype):
    moved = (FEATURES + offset).astype(dtype)
    return moved @ moved.T


def normalised(K):
    lengths = np.sqrt(K.diagonal())
    return K / lengths / lengths[:, None]


@pytest.mark.parametrize(
    ("derive", "offset", "dtype"),
    [
        (KernelCenterer().fit_transform, 500, np.float64),
        (KernelCenterer().fit_transform, 1e5, np.float64),
        (KernelCenterer().fit_transform, 8, np.float32),
        (lambda K: normalised(K.astype(float)), 0, np.float32),
        (lambda K: 0.3 * K.astype(float) + 0.7 * np.outer(SIDES, SIDES) / 9, 0, np.float32),
    ],
)
def test_a_kernel_keeps_the_rounding_of_what_it_was_made_from(derive, offset, dtype):
    rounded = derive(linear(offset, dtype))
    model = LinearSVM(kernel="precomputed").fit(rounded, SIDES)
    exact = derive(linear(0, np.float64))
    expected = SVC(kernel="precomputed", tol=1e-9).fit(exact, SIDES).decision_function(exact)
    assert model.decision_function(rounded) == pytest.approx(expected, abs=2e-3)

    # The certificate is that of the matrix that was given.
    beta = np.zeros(60)
    beta[model.support_] = model.dual_coef_[0]
    products = rounded.astype(float) @ beta
    slack = np.maximum(0, 1 - (2 * SIDES - 1) * (products + model.intercept_))
    primal, dual = beta @ products / 2 + slack.sum(), abs(beta).sum() - beta @ products / 2
    assert model.certificate_.gap == pytest.approx(1 - dual / primal, abs=1e-10)


@pytest.mark.parametrize("derive", [np.array, KernelCenterer().fit_transform])
def test_a_slightly_indefinite_matrix_is_refused_centred_or_not(derive):
    direction = np.random.default_rng(4).standard_normal(60)
    spoiled = linear(0, np.float64) - 1e-4 * np.outer(direction, direction)
    with pytest.raises(ValueError, match="positive semidefinite"):
        LinearSVM(kernel="precomputed").fit(derive(spoiled), SIDES)
