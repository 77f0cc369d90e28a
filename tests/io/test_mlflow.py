"""A model goes through skops and MLflow, in a folder of the test's own."""

import mlflow.pyfunc
import mlflow.sklearn
import pandas as pd
import pytest
import skops.io
from numpy.testing import assert_equal
from samples import gaussian
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import widemargin as wm

X, y = gaussian(40, 60, classes=3)
FRAME = pd.DataFrame(X).add_prefix("g").assign(g0=0.0)
NAMES = pd.Series(y).map({0: "a", 1: "b", 2: "c"})
MODELS = [
    (wm.LinearSVM(), FRAME, NAMES),
    (wm.LinearSVM(loss="logistic", l1_ratio=1), X, X[:, :3] > 0),
    (wm.LinearSVM(kernel="precomputed", multi_class="ovo"), X @ X.T, y),
    (wm.LinearSVMCV(2, probability=True, multi_class="ovo", class_weight="balanced"), X, y),
    (wm.LinearSVR(), FRAME, X[:, 0]),
    (wm.LinearSVRCV(2), X, X[:, 0]),
    (wm.MinNormClassifier(), X, y),
]


@pytest.fixture(autouse=True)
def local_store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "store").as_uri())


def name_of(model):
    return f"{type(model).__module__}.{type(model).__name__}"


def through_mlflow(model, trusted):
    mlflow.sklearn.save_model(
        model, "model", skops_trusted_types=trusted, pip_requirements=["widemargin"]
    )
    flavour = mlflow.models.Model.load("model").flavors["sklearn"]
    assert flavour["serialization_format"] == "skops"
    return mlflow.sklearn.load_model("model"), mlflow.pyfunc.load_model("model")


@pytest.mark.parametrize("compact", [False, True])
@pytest.mark.parametrize(("model", "X", "y"), MODELS, ids=range(len(MODELS)))
def test_only_the_estimator_needs_trusting(model, X, y, compact):
    model = clone(model).fit(X, y)
    model = model.compact() if compact else model
    assert skops.io.get_untrusted_types(data=skops.io.dumps(model)) == [name_of(model)]
    loaded, served = through_mlflow(model, [name_of(model)])
    assert_equal(served.predict(X), model.predict(X))
    for name in "certificate_", "alpha_", "coef_", "cv_results_":
        assert_equal(getattr(loaded, name, None), getattr(model, name, None))
    if hasattr(model, "predict_proba"):
        assert_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_a_pipeline_needs_no_more():
    model = make_pipeline(StandardScaler(), wm.LinearSVM()).fit(FRAME, NAMES)
    _, served = through_mlflow(model, [name_of(model[-1])])
    assert_equal(served.predict(FRAME), model.predict(FRAME))


def test_a_pipeline_from_a_model_file_also_needs_its_first_step():
    wm.save_model(make_pipeline(StandardScaler(), wm.LinearSVM()).fit(FRAME, NAMES), "a.model")
    model = wm.load_model("a.model")
    _, served = through_mlflow(model, [name_of(step) for step in model])
    assert_equal(served.predict(FRAME), model.predict(FRAME))
