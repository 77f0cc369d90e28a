"""What `multi_class="auto"` comes to in one fit."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from samples import clusters, gaussian
from sklearn.datasets import load_digits, load_iris
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC

import widemargin as wm
from widemargin import LinearSVM, LinearSVMCV


@pytest.mark.parametrize(
    ("settings", "classes", "columns", "coding"),
    [
        ({}, 3, 17, "crammer_singer"),
        ({}, 3, 18, "ovr"),
        ({}, 5, 29, "crammer_singer"),
        ({}, 5, 30, "ovr"),
        ({"C": np.inf}, 3, 17, "crammer_singer"),
        ({"solver": "coordinate"}, 3, 5, "crammer_singer"),
        ({"standardize": True, "fit_intercept": False}, 3, 5, "crammer_singer"),
        ({"loss": "logistic"}, 3, 5, "multinomial"),
        ({"loss": "logistic"}, 3, 50, "multinomial"),
        ({"loss": "logistic", "solver": "newton"}, 3, 5, "multinomial"),
        ({"loss": "squared_hinge"}, 3, 5, "ovr"),
        ({"l1_ratio": 0.5}, 3, 5, "ovr"),
        ({"loss": "logistic", "l1_ratio": 1}, 3, 5, "ovr"),
        ({"solver": "subgradient", "tol": 0.5}, 3, 5, "ovr"),
        ({"solver": "subgradient", "tol": 0.5, "loss": "logistic"}, 3, 5, "ovr"),
    ],
    ids=str,
)
def test_it_is_the_coding_that_it_names(settings, classes, columns, coding):
    X, y = clusters(45, columns, classes)
    model = LinearSVM(**{"C": 10} | settings).fit(X, y)
    named = LinearSVM(**{"C": 10} | settings, multi_class=coding).fit(X, y)
    assert (model.multi_class, model.multi_class_) == ("auto", coding)
    assert model.coef_.shape == (classes, columns)
    assert_array_equal(model.coef_, named.coef_)
    assert_array_equal(model.intercept_, named.intercept_)


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_two_classes_and_several_labels_need_no_coding(loss):
    X, y = clusters(40, 4, classes=3)
    assert LinearSVM(10, loss=loss).fit(X, y == 0).multi_class_ == "binary"
    labels = np.column_stack([y == 0, y == 1, y < 2]).astype(int)
    assert LinearSVM(10, loss=loss).fit(X, labels).multi_class_ == "multilabel"


@pytest.mark.parametrize(("loss", "coding"), [("hinge", "ovr"), ("logistic", "multinomial")])
def test_a_given_kernel_has_no_columns_to_be_few(loss, coding):
    X, y = clusters(12, 4, classes=3)
    model = LinearSVM(10, loss=loss, kernel="precomputed").fit(X @ X.T, y)
    assert model.multi_class_ == coding


def test_a_class_without_weight_is_not_counted():
    X, y = clusters(48, 20, classes=4)
    assert LinearSVM().fit(X, y).multi_class_ == "crammer_singer"
    assert LinearSVM().fit(X, y, sample_weight=y < 3).multi_class_ == "ovr"
    assert LinearSVM(class_weight={3: 0}).fit(X, y).multi_class_ == "ovr"


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_empty_columns_count_in_every_storage(storage):
    X, y = clusters(45, 5, classes=3)
    padded = storage(np.hstack([X, np.zeros((45, 5000))]))
    assert LinearSVM(10).fit(padded, y).multi_class_ == "ovr"
    assert wm.cross_validate(LinearSVM(10), padded, y).multi_class == "ovr"


def test_a_warm_start_may_cross_from_one_coding_to_another():
    X, y = clusters(45, 5, classes=3)
    model = LinearSVM(10, warm_start=True).fit(X, y)
    for loss in ("logistic", "squared_hinge", "hinge"):
        model.set_params(loss=loss).fit(X, y)
        assert_allclose(model.coef_, LinearSVM(10, loss=loss).fit(X, y).coef_, atol=1e-7)


@pytest.mark.parametrize(
    ("model", "coding"),
    [
        (LinearSVM(), "crammer_singer"),
        (LinearSVM(loss="logistic"), "multinomial"),
        (LinearSVM(loss="logistic", multi_class="ovr"), "ovr"),
        (LinearSVMCV(3, probability=True), "crammer_singer"),
        (LinearSVMCV(3, loss="logistic"), "multinomial"),
    ],
    ids=str,
)
def test_a_stored_model_keeps_its_coding(model, coding, tmp_path):
    X, y = load_iris(return_X_y=True)
    wm.save_model(model.fit(X, y), tmp_path / "m")
    answer = "predict_proba" if hasattr(model, "predict_proba") else "decision_function"
    for stored in (wm.load_model(tmp_path / "m"), pickle.loads(pickle.dumps(model))):
        assert (stored.multi_class, stored.multi_class_) == (model.multi_class, coding)
        assert_array_equal(getattr(stored, answer)(X), getattr(model, answer)(X))


def test_the_logistic_loss_is_logistic_regression():
    X, y = gaussian(90, 5, classes=4)
    theirs = LogisticRegression(solver="newton-cg", tol=1e-12).fit(X, y)
    ours = LinearSVM(loss="logistic").fit(X, y)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-7)


@pytest.mark.filterwarnings("ignore:.*is w = 0")
def test_on_few_columns_it_keeps_up_with_linear_svc_where_one_vs_rest_does_not():
    X, y = load_digits(return_X_y=True)
    X = scale(PCA(4, random_state=0).fit_transform(X))
    auto, ovr, theirs = (
        model.fit(X[::3], y[::3]).score(X[1::3], y[1::3])
        for model in (LinearSVM(), LinearSVM(multi_class="ovr"), LinearSVC())
    )
    assert ovr + 0.03 < theirs <= auto


def test_classes_that_share_their_weights_tie_exactly():
    """Otherwise rounding would choose between them, and differently after each route."""
    X, y = np.array([[-1.0, 0.3], [0.2, 0.7], [0.2, 0.7], [1.1, -0.4]]), np.arange(4)
    for solver in ("auto", "newton", "coordinate"):
        model = LinearSVM(solver=solver).fit(X + 3, y)
        assert_array_equal(model.coef_[1], model.coef_[2])
        assert model.intercept_[1] == model.intercept_[2]


@pytest.mark.filterwarnings("error:.*is w = 0")
def test_a_class_between_two_others_is_learnt_without_a_warning():
    X, y = np.arange(9.0)[:, None], np.repeat([0, 1, 2], 3)
    assert_array_equal(LinearSVM().fit(X, y).predict(X), y)
    with pytest.warns(UserWarning, match="For class 1 the optimum is w = 0"):
        LinearSVM(multi_class="ovr").fit(X, y)


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_a_row_is_misclassified_just_if_another_class_is_predicted(loss):
    X, y = clusters(200, 6, classes=5)
    model = LinearSVM(loss=loss).fit(X[:100], y[:100])
    X, y = X[100:], y[100:]
    scores = model.decision_function(X)
    is_own = np.eye(5, dtype=bool)[y]
    found = model.margins(X, y)
    assert_allclose(found.margins, scores[is_own] - np.where(is_own, -np.inf, scores).max(axis=1))
    assert_array_equal(found.place == "misclassified", model.predict(X) != y)


def test_the_witness_against_a_hard_margin_has_a_row_for_each_class():
    X, y = load_iris(return_X_y=True)
    with pytest.raises(wm.NotSeparableError, match="No linear model") as refusal:
        LinearSVM(np.inf).fit(X, y)
    witness = refusal.value.witness
    is_own = np.arange(3)[:, None] == y
    signed = np.where(is_own, witness, -witness)
    assert witness.min() >= 0
    assert witness[is_own].sum() == pytest.approx(1)
    for cancelled in (signed.sum(axis=0), signed.sum(axis=1), signed @ X):
        assert_allclose(cancelled, 0, atol=1e-9)
