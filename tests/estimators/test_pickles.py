"""A pickle holds plain data, under the version of the model file's format."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_equal
from samples import gaussian
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import widemargin as wm
from widemargin.model import document

X, y = gaussian(40, 60, classes=3)
FRAME = pd.DataFrame(X).add_prefix("g")
MODELS = [
    (wm.LinearSVM(multi_class="crammer_singer"), FRAME, y),
    (wm.LinearSVM(loss="logistic"), X, X[:, :3] > 0),
    (wm.LinearSVM(kernel="precomputed", multi_class="ovo"), X @ X.T, y),
    (wm.LinearSVMCV(2, probability=True, multi_class="ovo", class_weight="balanced"), X, y),
    (wm.LinearSVR(), FRAME, X[:, 0]),
    (wm.LinearSVRCV(2, kernel="precomputed"), X @ X.T, X[:, 0]),
    (wm.MinNormClassifier(), X, y),
]


def reopened(model):
    """Also the names that its pickle looks up, other than NumPy's and scikit-learn's."""
    names = set()

    class Watcher(pickle.Unpickler):
        def find_class(self, module, name):
            if not module.startswith(("numpy", "sklearn")):
                names.add(name)
            return super().find_class(module, name)

    return Watcher(io.BytesIO(pickle.dumps(model))).load(), names


@pytest.mark.parametrize(("model", "X", "y"), MODELS, ids=range(len(MODELS)))
def test_it_names_only_the_estimator_and_comes_back_whole(model, X, y):
    model = clone(model).fit(X, y)
    model.note = "the caller's own"
    copy, names = reopened(model)
    assert names == {type(model).__name__}
    for name in dir(model):
        if name.endswith("_") and not name.startswith("_") and hasattr(model, name):
            assert_equal(getattr(copy, name), getattr(model, name))
    assert (copy.note, copy.get_params()) == (model.note, model.get_params())
    for method in "predict", "decision_function", "predict_proba":
        if hasattr(model, method):
            assert_equal(getattr(copy, method)(X), getattr(model, method)(X))


def test_the_steps_of_a_model_file_are_plain_data_too(tmp_path):
    wm.save_model(make_pipeline(StandardScaler(), wm.LinearSVM()).fit(FRAME, y), tmp_path / "a")
    loaded = wm.load_model(tmp_path / "a")
    copy, names = reopened(loaded)
    assert names == {"FittedSteps", "LinearSVM"}
    assert_equal(copy.decision_function(FRAME), loaded.decision_function(FRAME))


def test_one_from_a_newer_release_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(document, "VERSION", document.VERSION + 1)
        pickled = pickle.dumps(wm.LinearSVM().fit(X, y))
    with pytest.raises(ValueError, match="from a newer release"):
        pickle.loads(pickled)


def test_weights_that_the_caller_sets_are_used_and_kept():
    model = wm.LinearSVM().fit(X, y > 0)
    model.coef_ = np.eye(1, 60)
    model.intercept_ = np.ones(1)
    assert_equal(reopened(model)[0].decision_function(X), X[:, 0] + 1)


def test_a_model_that_the_caller_narrows_stays_so():
    model = wm.LinearSVR().fit(X, X[:, 0])
    model.coef_ = model.coef_[:3]
    model.n_features_in_ = 3
    assert_equal(reopened(model)[0].predict(X[:, :3]), model.predict(X[:, :3]))


class LikeLinearSVC(wm.LinearSVM):
    def __init__(self, penalty="l2"):
        super().__init__(l1_ratio=float(penalty == "l1"))
        self.penalty = penalty

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return super().fit(X, self.classes_[self.classes_.searchsorted(y)])


def test_a_subclass_may_have_a_penalty_and_set_its_classes():
    model = clone(LikeLinearSVC("l1")).fit(X, y)
    assert_equal(model.coef_, wm.LinearSVM(l1_ratio=1.0).fit(X, y).coef_)
    assert (model.penalty, model.classes_.tolist()) == ("l1", [0, 1, 2])
