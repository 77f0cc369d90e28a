import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from reference import assert_certified, assert_witness
from samples import SIDES, STREET, gaussian
from sklearn.datasets import load_iris

from widemargin import LinearSVM, NotSeparableError
from widemargin.inputs.data import check_data
from widemargin.inputs.training import training_set


def frozen(X):
    X = X.copy()
    for part in (X.data, X.indices, X.indptr) if sp.issparse(X) else (X,):
        part.setflags(write=False)
    return X


def untidy(X):
    """CSR with every entry stored as two halves, in descending order, zeros included."""
    n, d = X.shape
    parts = np.tile(X[:, ::-1] / 2, 2).ravel(), np.tile(np.arange(d)[::-1], 2 * n)
    return frozen(sp.csr_array((*parts, np.arange(n + 1) * 2 * d), shape=X.shape))


SPARSE = ["coo", "csc", "lil", "dok", "dia", "bsr"]
FORMS = {
    "polars": lambda X: pl.DataFrame({"a": X[:, 0].astype(int), "b": X[:, 1]}),
    "list": np.ndarray.tolist,
    "read-only": frozen,
    "fortran": np.asfortranarray,
    "reversed": lambda X: X[::-1].copy()[::-1],
    "frame": lambda X: pd.DataFrame(X, columns=["a", "b"]).astype({"a": "Int64"}),
    "untidy": untidy,
    "sparse integers": lambda X: sp.csr_matrix(X.astype(np.int8)),
    **{kind: (lambda X, k=kind: X.astype(k)) for kind in ["f2", "f4", ">f8", "g", "i1", "O"]},
    **{kind: (lambda X, k=kind: sp.coo_array(X).asformat(k)) for kind in SPARSE},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_x_gives_the_same_model(form):
    X = FORMS[form](STREET)
    model = LinearSVM().fit(X, SIDES)
    assert_allclose(model.decision_function(X), STREET[:, 0] / 2 - 1.5, atol=1e-10)


def test_more_columns_than_32_bits_can_number():
    places, narrow = np.array([7, 2**32 + 5]), sp.csr_array(STREET)
    X = sp.csr_array((narrow.data, places[narrow.indices], narrow.indptr), shape=(6, 2**32 + 9))
    data = training_set(check_data(LinearSVM(), X, SIDES))
    assert data.columns.tolist() == places.tolist()
    assert_allclose(data.design.panel(0, 2), STREET)


def test_empty_columns_get_zero_weights():
    X = sp.hstack([sp.csr_array((6, 10**6)), sp.csr_array(STREET)], format="csr")
    model = LinearSVM().fit(X, SIDES)
    assert_allclose(model.coef_[0, -3:], [0, 0.5, 0], atol=1e-12)
    assert model.predict(X).tolist() == SIDES.tolist()


@pytest.mark.parametrize(
    "labels", [["no", "yes"], [False, True], [-7, 3], [2.0, 5.0], np.array(["a", "b"], object)]
)
@pytest.mark.parametrize("wrap", [list, np.array, pd.Series, pd.Categorical])
def test_labels_of_any_type_come_back(labels, wrap):
    y = [labels[side] for side in SIDES]
    model = LinearSVM().fit(STREET, wrap(y))
    assert model.predict(STREET).tolist() == y
    assert model.coef_[0, 0] > 0


@pytest.mark.parametrize("shape", [(150, 6), (40, 300)])
def test_one_against_the_rest_keeps_each_rows_own_weight(shape):
    X, y = gaussian(*shape, classes=3)
    model = LinearSVM(0.01, class_weight={0: 3, 2: 0.5}, multi_class="ovr").fit(X, y)
    weights = np.array([3, 1, 0.5])[y]
    assert_certified(model, X, y, weights)
    for k in range(3):
        alone = LinearSVM(0.01).fit(X, y == k, weights)
        assert_allclose(model.decision_function(X)[:, k], alone.decision_function(X), atol=1e-9)
    assert (model.predict(X) == model.decision_function(X).argmax(axis=1)).all()
    assert model.support_.tolist() == np.flatnonzero(model.alpha_.max(axis=0) > 0).tolist()
    assert model.certificate_.gap == max(certificate.gap for certificate in model.certificates_)


def test_balanced_gives_each_class_the_same_total():
    X, y = gaussian(80, 4)
    own = np.random.default_rng(0).uniform(0.5, 2, 80)
    expected = LinearSVM().fit(X, y, own * own.sum() / 2 / np.bincount(y, own)[y])
    assert_allclose(LinearSVM(class_weight="balanced").fit(X, y, own).coef_, expected.coef_)


def test_rows_and_classes_without_weight_are_absent():
    X, y = np.vstack([[[1e300, 0], [3, 0]], STREET]), np.r_[7, 1, SIDES]
    model = LinearSVM().fit(X, y, np.r_[0, 0, np.ones(6)])
    assert model.classes_.tolist() == [0, 1]
    assert model.support_.tolist() == [2, 3, 5]
    assert model.alpha_.shape == (1, 8)


def test_margins_place_each_row():
    model = LinearSVM().fit(STREET, SIDES)
    result = model.margins([[9, 0], [5, 1], [4, 0], [4, 0], [1, 8]], [1, 1, 1, 0, 0])
    assert result.place.tolist() == ["outside", "on", "inside", "misclassified", "on"]
    assert_allclose(result.margins, [3, 1, 0.5, -0.5, 1])
    assert_allclose(result.slack, [0, 0, 0.5, 1.5, 0], atol=1e-10)
    with pytest.raises(ValueError, match="y is 4 at row 1"):
        model.margins(STREET[:2], [0, 4])


def test_margins_of_several_classes_agree_with_alpha():
    X, y = load_iris(return_X_y=True)
    model = LinearSVM(multi_class="ovr").fit(X, y)
    place, alpha = model.margins(X, y).place.T, model.alpha_
    assert (place[(alpha > 0) & (alpha < 1)] == "on").all()
    assert not alpha[place == "outside"].any()
    assert (alpha[np.isin(place, ["inside", "misclassified"])] == 1).all()


def test_a_refusal_names_its_class_and_survives_pickling():
    X, y = load_iris(return_X_y=True)
    with pytest.raises(NotSeparableError, match="class 1 from the other") as refusal:
        LinearSVM(np.inf, multi_class="ovr").fit(X, y)
    assert_witness(pickle.loads(pickle.dumps(refusal.value)).witness, X, 2.0 * (y == 1) - 1)


@pytest.mark.parametrize("shape", [(60, 200), (3000, 10)])
def test_a_warm_start_saves_iterations_and_copes_with_new_shapes(shape):
    X, y = gaussian(*shape, factors=3)
    model = LinearSVM(warm_start=True).fit(X, y)
    cold = model.n_iter_
    assert model.fit(X, y).n_iter_ < cold / 2
    assert_certified(model.fit(X[5:], y[5:]), X[5:], y[5:])
    assert_certified(model.fit(X[5:], 1 - y[5:]), X[5:], 1 - y[5:])
    assert_certified(model.fit(X[:, 1:], y), X[:, 1:], y)
