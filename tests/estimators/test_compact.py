"""A compact copy predicts as its model does, and so does a model however its weights lie."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_equal
from samples import gaussian
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler

import widemargin as wm
from widemargin.io.models import model_file

NARROW, y = gaussian(60, 6, classes=3)
X = np.zeros((60, 400))
X[:, [3, 40, 41, 200, 300, 399]] = NARROW
NEW = sp.random_array((500, 400), density=0.3, format="csr", rng=0)
MODELS = [
    (wm.LinearSVM(), y),
    (wm.LinearSVM(multi_class="ovo", loss="logistic"), y),
    (wm.LinearSVM(loss="logistic", l1_ratio=1), NARROW[:, :3] > 0),
    (wm.LinearSVM(1e-6, l1_ratio=1), y == 0),  # which has no weight at all
    (wm.LinearSVMCV(2, probability=True, class_weight="balanced"), y == 0),
    (wm.LinearSVR(), NARROW[:, 0]),
    (wm.LinearSVRCV(2), NARROW[:, 0]),
    (wm.MinNormClassifier(), y),
]


def copies(model, folder):
    wm.save_model(model, folder / "a.model")
    return (
        model,
        model.compact(),
        pickle.loads(pickle.dumps(model)),
        wm.load_model(folder / "a.model"),
    )


def assert_predicts_alike(small, model, X):
    for method in "predict", "decision_function", "predict_proba":
        assert hasattr(small, method) == hasattr(model, method)
        if hasattr(model, method):
            assert_allclose(getattr(small, method)(X), getattr(model, method)(X), atol=1e-12)


@pytest.mark.parametrize(("model", "y"), MODELS, ids=range(len(MODELS)))
def test_it_keeps_all_but_the_multipliers(model, y, tmp_path):
    model = clone(model).fit(sp.csr_array(X), y)
    for small in copies(model.compact(), tmp_path):
        assert small.get_params() == model.get_params()
        for name in dir(model):
            if name in ("alpha_", "support_", "dual_coef_"):
                assert hasattr(model, name)
                with pytest.raises(AttributeError, match=rf"compact\(\), and has no {name}"):
                    getattr(small, name)
            elif name.endswith("_") and not name.startswith("_") and hasattr(model, name):
                assert_equal(getattr(small, name), getattr(model, name))
        for rows in NEW, NEW[:1], NEW[:3].toarray(), NEW.toarray(), sp.csr_array((2, 400)):
            assert_predicts_alike(small, model, rows)


def test_its_size_follows_neither_the_rows_nor_the_unused_columns():
    tall, labels = gaussian(5000, 6, classes=3)
    wide = sp.hstack([sp.csr_array((5000, 2**18)), sp.csr_array(tall)], format="csr")
    small = wm.LinearSVM(loss="logistic").fit(wide, labels).compact()
    small.predict(wide[:1])
    assert len(pickle.dumps(small)) < 2000


@pytest.mark.parametrize(
    "model",
    [wm.LinearSVM(multi_class="ovr"), wm.LinearSVM(multi_class="ovo"), wm.LinearSVR(epsilon=1)],
)
def test_under_a_kernel_the_support_stays(model, tmp_path):
    K = X @ X.T
    model = clone(model).set_params(kernel="precomputed").fit(K, y)
    for small in copies(model.compact(), tmp_path):
        assert_equal((small.support_, small.dual_coef_), (model.support_, model.dual_coef_))
        assert "alpha_" not in vars(small)
        for rows in K, K[:1]:
            assert_predicts_alike(small, model, rows)


def test_it_checks_all_of_X():
    frame = pd.DataFrame(X).add_prefix("g")
    small = wm.LinearSVM().fit(frame, y).compact()
    with pytest.raises(ValueError, match="same order"):
        small.predict(frame[frame.columns[::-1]])
    with pytest.raises(ValueError, match="NaN at row 0, column 7"):
        small.predict(frame[:1].assign(g7=np.nan))


def test_it_still_has_margins_and_a_pattern():
    model = wm.LinearSVM().fit(X, y)
    assert_allclose(model.compact().margins(X, y).margins, model.margins(X, y).margins)
    assert_allclose(wm.activation_pattern(model.compact(), X), wm.activation_pattern(model, X))


@pytest.mark.parametrize("data", [X, NARROW])
def test_it_shares_no_weights(data):
    model = wm.LinearSVM().fit(data, y)
    small, expected = model.compact(), model.decision_function(data)
    model.coef_ *= 2
    model.intercept_ += 1
    assert_allclose(small.decision_function(data), expected)


def test_its_weights_can_be_replaced_and_no_change_is_lost():
    small = wm.LinearSVM().fit(X, y).compact()
    with pytest.raises(ValueError, match="read-only"):
        small.coef_[0, 0] = 1
    small.coef_ = np.ones((3, 400))
    assert_allclose(small.decision_function(NEW), NEW.sum(axis=1)[:, None] + small.intercept_)


@pytest.mark.parametrize("model", [wm.LinearSVM(warm_start=True), wm.LinearSVR(warm_start=True)])
def test_another_fit_gives_a_whole_model(model):
    again = clone(model).fit(X, y).compact().fit(X[:40], y[:40])
    fresh = clone(model).fit(X[:40], y[:40])
    assert_equal((again.coef_, again.dual_coef_), (fresh.coef_, fresh.dual_coef_))


@pytest.mark.parametrize("cv", [list(KFold(3).split(X)), PredefinedSplit(np.arange(60) % 3)])
def test_folds_that_list_their_rows_are_left_out(cv):
    model = wm.LinearSVMCV(2, cv=cv).fit(X, y)
    small = model.compact()
    assert (small.cv, model.cv) == ((), cv)
    with pytest.raises(ValueError, match="cv"):
        small.fit(X, y)


def test_it_needs_a_fit():
    with pytest.raises(NotFittedError):
        wm.LinearSVM().compact()


def test_after_steps(tmp_path):
    model = make_pipeline(MaxAbsScaler(), wm.LinearSVM()).fit(X, y)
    wm.save_model(make_pipeline(model[0], model[1].compact()), tmp_path / "a")
    assert_predicts_alike(wm.load_model(tmp_path / "a"), model, NEW)
    for rows in NEW, NEW[:1], NEW.toarray():
        (scores,) = model_file.read_model(tmp_path / "a").scores_in_bands(rows)
        assert_allclose(scores.T, model.decision_function(rows), atol=1e-12)


@pytest.mark.parametrize("places", [[3, 40], [5, 4, 3, 2, 1, 0], [0, 1, 2, 3, 4, 400], [0.5] * 6])
def test_a_file_with_the_wrong_columns_is_refused(places, tmp_path):
    small = wm.LinearSVM().fit(sp.csr_array(X), y).compact()
    document = small.__getstate__()["_document"] | {"used_columns": np.array(places)}
    model_file.write(tmp_path / "a", small, document)
    with pytest.raises(ValueError, match="the used columns"):
        wm.load_model(tmp_path / "a")


@pytest.mark.optional
def test_on_dask_and_on_a_tensor():
    import dask.array as da
    import torch

    model, rows = wm.LinearSVM().fit(sp.csr_array(X), y), NEW.toarray()
    for elsewhere in da.from_array(rows, chunks=(200, 150)), torch.asarray(rows):
        for each in model, model.compact():
            assert_equal(np.asarray(each.predict(elsewhere)), model.predict(rows))


@pytest.mark.parametrize("training", [X, sp.csr_array(X)])
@pytest.mark.parametrize("n_rows", [1, 3, 500])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64, bool])
def test_sparse_rows_meet_the_weights_as_they_are_now(training, n_rows, dtype):
    model = wm.LinearSVM().fit(training, y)
    rows = sp.csr_matrix(10 * NEW[:n_rows]).astype(dtype)
    model.predict(rows)
    model.coef_[1] += 1
    for coef in model.coef_, np.arange(1200).reshape(3, 400):
        model.coef_ = coef
        expected = rows.toarray().astype(float) @ coef.T + model.intercept_
        assert_allclose(model.decision_function(rows), expected, atol=1e-12)
        assert_allclose(model.compact().decision_function(rows), expected, atol=1e-12)


def test_a_sparse_row_may_repeat_a_column():
    model = wm.LinearSVM().fit(X, y)
    row = sp.csr_array(([1.0, 2.0, 3.0, 4.0], [40, 3, 7, 40], [0, 4]), shape=(1, 400))
    for each in model, model.compact():
        assert_allclose(each.decision_function(row), model.decision_function(row.toarray()))


@pytest.mark.parametrize("dtype", ["float32", "int64", "bool", "Float64", "object"])
def test_a_frame_may_have_columns_of_any_type(dtype):
    frame = pd.DataFrame(NARROW).add_prefix("g")
    model = wm.LinearSVM().fit(frame, y)
    frame["g2"] = frame["g2"].astype(dtype)
    expected = frame.to_numpy(float) @ model.coef_.T + model.intercept_
    assert_allclose(model.decision_function(frame), expected)
