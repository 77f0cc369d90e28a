"""A Pipeline in a model file."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from samples import gaussian
from sklearn import preprocessing
from sklearn.decomposition import PCA
from sklearn.feature_selection import RFE, SelectKBest, VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

import widemargin as wm
from widemargin.io.models import model_file

X, y = gaussian(50, 12, classes=3)
X = np.exp(X)
GAPS = np.where((np.arange(600).reshape(50, 12) % 17 == 0) | (np.arange(12) == 4), np.nan, X)
LOG = preprocessing.FunctionTransformer(np.log1p)


@pytest.mark.parametrize(
    ("steps", "X"),
    [
        ([LOG, SimpleImputer(), preprocessing.StandardScaler(), SelectKBest(k=4)], GAPS),
        ([SimpleImputer(strategy="median", keep_empty_features=True), VarianceThreshold()], GAPS),
        ([preprocessing.RobustScaler(), PCA(4, whiten=True), preprocessing.MinMaxScaler()], X),
        ([preprocessing.Normalizer(), RFE(wm.LinearSVM(), n_features_to_select=3)], X),
        ([LOG, preprocessing.MaxAbsScaler(), SelectKBest(k=4)], sp.csr_array(X * (X > 1))),
    ],
)
@pytest.mark.filterwarnings("ignore:Skipping features", "ignore:.*w = 0")
def test_a_loaded_pipeline_predicts_from_raw_values(steps, X, tmp_path):
    pipeline = make_pipeline(*steps, wm.LinearSVM(loss="logistic")).fit(X, y)
    wm.save_model(pipeline, tmp_path / "a")
    wm.save_model(wm.load_model(tmp_path / "a"), tmp_path / "b")
    loaded = pickle.loads(pickle.dumps(wm.load_model(tmp_path / "b")))
    assert_allclose(loaded.predict_proba(X), pipeline.predict_proba(X))
    assert loaded[-1].certificate_ == pipeline[-1].certificate_
    (scores,) = model_file.read_model(tmp_path / "a").scores_in_bands(X)
    assert_allclose(scores.T, pipeline.decision_function(X))


def test_the_columns_names_are_kept_and_checked(tmp_path):
    frame = pd.DataFrame(X).add_prefix("g")
    pipeline = make_pipeline(SelectKBest(k=3), wm.LinearSVR()).set_output(transform="pandas")
    wm.save_model(pipeline.fit(frame, y), tmp_path / "a")
    loaded = wm.load_model(tmp_path / "a")
    assert_allclose(loaded.predict(frame), pipeline.predict(frame))
    with pytest.raises(ValueError, match="feature names"):
        loaded.predict(frame.iloc[:, ::-1])
    with pytest.raises(ValueError, match="cannot be fitted again"):
        wm.cross_validate(loaded, frame, y)


@pytest.mark.parametrize(
    "step", [preprocessing.FunctionTransformer(np.sqrt), preprocessing.PolynomialFeatures()]
)
def test_a_step_that_is_code_is_refused(step, tmp_path):
    with pytest.raises(TypeError, match="holds no code"):
        wm.save_model(make_pipeline(step, wm.LinearSVM()).fit(X, y), tmp_path / "a")
    assert not (tmp_path / "a").exists()
