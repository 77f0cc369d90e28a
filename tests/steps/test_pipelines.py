"""A Pipeline gives what scikit-learn gives when it refits it. See also `test_properties`."""

import tracemalloc
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from samples import gaussian, word_counts
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import (
    SelectFpr,
    SelectKBest,
    SelectPercentile,
    VarianceThreshold,
    chi2,
)
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    OneHotEncoder,
    RobustScaler,
    StandardScaler,
)
from sklearn.random_projection import GaussianRandomProjection

import widemargin as wm
from widemargin.steps import refitted

X, y = gaussian(40, 60)
X = X * np.geomspace(0.1, 10, 60) + 3
FOLDS = KFold(4, shuffle=True, random_state=0)
SVM = wm.LinearSVM()


def assert_as_refitted(steps, X, y, cv=FOLDS, model=SVM):
    pipeline = make_pipeline(*steps, model)
    with warnings.catch_warnings(action="ignore"):  # of constant and of empty columns
        expected = cross_val_predict(pipeline, X, y, cv=cv, method="decision_function")
    found = wm.cross_validate(pipeline, X, y, cv=cv)
    assert_allclose(found.decision_values, expected, atol=1e-7)


SHORTCUTS = [
    [StandardScaler(with_mean=False), StandardScaler(with_std=False)],
    [SelectKBest(k=30), StandardScaler(), SelectPercentile(percentile=25)],
    [SelectKBest(k="all"), SelectPercentile(percentile=100)],
    [VarianceThreshold(1.0), SelectKBest(k=5), Normalizer("l1")],
    [Normalizer("max"), StandardScaler(), PCA(5, whiten=True), SelectKBest(k=2)],
    [SelectKBest(k=8), PCA(0.8), StandardScaler()],
    [SimpleImputer(), "passthrough", make_pipeline(Normalizer(), PCA(10))],
]


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("steps", SHORTCUTS)
def test_shortcuts_in_any_order_refit_nothing(steps, fit_intercept, monkeypatch):
    monkeypatch.delattr(refitted.Refit, "fit")
    assert_as_refitted(steps, X, y, model=wm.LinearSVM(fit_intercept=fit_intercept))


class Halving(StandardScaler):
    def transform(self, X):
        return super().transform(X) / 2


@pytest.mark.parametrize(
    "steps",
    [
        [Halving()],
        [PCA(4, svd_solver="randomized", iterated_power=0, random_state=0)],
        [MinMaxScaler(), SelectKBest(chi2, k=9), StandardScaler()],
        [PCA(6, svd_solver="full"), FunctionTransformer(lambda X: np.maximum(X, 0))],
        [PCA(svd_solver="full")],  # whose last component has no variance
    ],
)
def test_any_other_step_subclass_or_setting(steps):
    assert_as_refitted(steps, X, y)


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(
    "selector", [SelectKBest(k=25), SelectPercentile(percentile=20), VarianceThreshold(0.09)]
)
@pytest.mark.parametrize("scalers", [[], [StandardScaler(with_mean=False)]])
def test_ties_fall_as_they_do_in_scikit_learn(scalers, selector, storage):
    binary = np.random.default_rng(0).random((40, 150)) < 0.15
    assert_as_refitted([*scalers, selector], storage(binary.astype(float)), y)


@pytest.mark.parametrize(("d", "percentile"), [(51, 42), (101, 43), (201, 71), (51, 50)])
def test_a_percentile_that_falls_on_a_column(d, percentile):
    assert_as_refitted([SelectPercentile(percentile=percentile)], *gaussian(40, d))


@pytest.mark.parametrize(
    "steps",
    [
        [StandardScaler(), SelectFpr(alpha=0.5)],
        [MinMaxScaler((2, 5)), MaxAbsScaler()],
        [RobustScaler(), PCA(4, whiten=True, svd_solver="randomized", random_state=0)],
    ],
)
def test_weights_come_back_through_refitted_steps_in_the_units_of_X(steps):
    pipeline = make_pipeline(*steps, wm.LinearSVM())
    path = wm.regularization_path(pipeline, X, y, Cs=[1.0])
    last = pipeline[-1].fit(pipeline[:-1].fit_transform(X, y), y)
    expected = last.decision_function(pipeline[:-1].transform(X))
    assert_allclose(X @ path.coefs[0, 0] + path.intercepts[0], expected, atol=1e-7)


@pytest.mark.parametrize("step", [GaussianRandomProjection(2), PCA(3)])
def test_the_models_are_those_that_were_scored_even_without_a_seed(step):
    X, y = gaussian(40, 600)
    found = wm.cross_validate(make_pipeline(step, SVM), X, y, cv=FOLDS, return_models=True)
    for model, (_, test) in zip(found.models, FOLDS.split(X), strict=True):
        assert_allclose(model.decision_function(X[test]), found.decision_values[test], atol=1e-7)


@pytest.mark.parametrize("library", [pd, pl])
def test_confounds_keep_the_form_of_X(library):
    settings = {"cv": FOLDS, "confounds": sp.csr_array(np.eye(2)[np.arange(40) // 20])}
    expected = wm.cross_validate(make_pipeline(MinMaxScaler(), SVM), X[:, :2], y, **settings)
    table = library.DataFrame({"a": X[:, 0], "b": X[:, 1], "c": X[:, 2]})
    by_name = make_column_transformer((MinMaxScaler(), ["a", "b"]))
    found = wm.cross_validate(make_pipeline(by_name, SVM), table, y, return_models=True, **settings)
    assert_allclose(found.decision_values, expected.decision_values, atol=1e-7)
    assert found.models[0].feature_names_in_.tolist() == ["a", "b", "c"]
    from_epochs = make_pipeline(FunctionTransformer(lambda X: X[:, 0, :2]), MinMaxScaler(), SVM)
    found = wm.cross_validate(from_epochs, X.reshape(40, 6, 10), y, **settings)
    assert_allclose(found.decision_values, expected.decision_values, atol=1e-7)
    with pytest.raises(ValueError, match="X must hold only numbers"):
        wm.cross_validate(make_pipeline(TfidfVectorizer(), SVM), 40 * ["a word"], y, **settings)


def test_columns_that_are_constant_in_a_training_fold():
    spoiled = X.copy()
    spoiled[:, :3] = [0.1, 0, 1e6]
    spoiled[[0, 1, 20], [0, 1, 2]] = [1e9, 5, 3]
    assert_as_refitted([VarianceThreshold(), StandardScaler()], spoiled, y)
    assert_as_refitted([StandardScaler(), SelectKBest(k=20)], spoiled, y)


@pytest.mark.parametrize(
    "steps",
    [
        [SimpleImputer(strategy="median"), PCA(5)],
        [SimpleImputer(keep_empty_features=True), StandardScaler()],
        [StandardScaler(), SimpleImputer(), SelectKBest(k=7)],
        [SimpleImputer(strategy="constant", add_indicator=True)],
    ],
)
@pytest.mark.filterwarnings("ignore:Skipping features")
def test_missing_values(steps):
    holed = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)
    holed[1:, 0] = np.nan  # so that one training fold has no value at all
    assert_as_refitted(steps, holed, y)


def test_rows_that_a_fold_repeats_count_as_often():
    train = np.random.default_rng(0).integers(30, size=40)
    test = np.arange(30, 40)
    for steps in [StandardScaler(), SelectKBest(k=9)], [PCA(4)], [MinMaxScaler()]:
        pipeline = make_pipeline(*steps, SVM)
        found = wm.cross_validate(pipeline, X, y, cv=[(train, test)], scoring="average_precision")
        expected = cross_val_score(pipeline, X, y, cv=[(train, test)], scoring="average_precision")
        assert_allclose(found.scores, expected)


def test_a_table_of_text_and_numbers():
    table = pd.DataFrame({"site": np.resize(list("abc"), 40), "age": X[:, 0], "dose": X[:, 1]})
    encoder = make_column_transformer((OneHotEncoder(), ["site"]), remainder="passthrough")
    assert_as_refitted([encoder, StandardScaler()], table, y)


def test_documents():
    words = np.random.default_rng(0).integers(30, size=(40, 12)) + 5 * y[:, None]
    documents = [" ".join(f"word{number}" for number in row) for row in words]
    assert_as_refitted([TfidfVectorizer(), SelectKBest(k=15)], documents, y)


def test_float32_and_epochs():
    flatten = FunctionTransformer(lambda X: X.reshape(len(X), -1))
    assert_as_refitted([flatten], X.reshape(40, 6, 10).astype(np.float32), y)


@pytest.mark.parametrize(
    ("steps", "confounds"),
    [
        ([StandardScaler(with_mean=False), VarianceThreshold(), SelectKBest(k=300)], None),
        ([Normalizer(), PCA(5)], None),
        ([], np.arange(200)),
    ],
)
def test_sparse_data_stays_sparse(steps, confounds):
    X, y = word_counts(200, 400_000)
    X.data += np.random.default_rng(0).random(X.nnz)
    pipeline = make_pipeline(*steps, SVM)
    wm.cross_validate(pipeline, X[:, :500], y, cv=2, confounds=confounds)
    tracemalloc.start()
    wm.cross_validate(pipeline, X, y, cv=2, confounds=confounds)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8 * 200 * 400_000 / 4


def test_a_function_as_scoring_gets_the_fitted_pipeline():
    def score(pipeline, X, y):
        return pipeline[0].get_support(indices=True).sum() + pipeline.decision_function(X).mean()

    pipeline = make_pipeline(SelectKBest(k=5), SVM)
    found = wm.cross_validate(pipeline, X, y, cv=FOLDS, scoring=score)
    assert_allclose(found.scores, cross_val_score(pipeline, X, y, cv=FOLDS, scoring=score))


def test_a_search_at_the_end_sees_only_the_steps_output():
    def margin(model, X, y):
        return np.mean(np.tanh(model.decision_function(X)) * (y - 0.5))

    search = wm.LinearSVMCV([0.001, 0.03, 1.0], cv=3, scoring=margin)
    assert_as_refitted([StandardScaler(), SelectKBest(k=6)], X, y, model=search)


@pytest.mark.parametrize("cv", [4, FOLDS])
def test_relabellings_select_again(cv):
    pipeline = make_pipeline(StandardScaler(), SelectKBest(k=45), SVM)
    found = wm.permutation_test(pipeline, X, y, cv=cv, n_permutations=12)
    expected = [cross_val_score(pipeline, X, t, cv=cv).mean() for t in y[found.permutations]]
    assert_allclose(found.permutation_scores, expected)


def test_the_pipeline_is_left_unfitted():
    pipeline = make_pipeline(MinMaxScaler(), StandardScaler(), wm.LinearSVM())
    wm.cross_validate(pipeline, X, y, return_models=True)
    assert not [name for step in pipeline for name in vars(step) if name.endswith("_")]


def test_a_scaler_gives_the_weights_and_pvalues_of_standardize():
    settings = {"n_permutations": 50, "statistic": "margin"}
    found = wm.weight_significance(make_pipeline(StandardScaler(), SVM), X, y, **settings)
    expected = wm.weight_significance(wm.LinearSVM(standardize=True), X, y, **settings)
    assert_allclose(found.weights, expected.weights, atol=1e-9)
    assert_allclose(found.scale, expected.scale)
    assert_array_equal(found.pvalues_fwer, expected.pvalues_fwer)


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (VarianceThreshold(1e9), "drops every column"),
        (SelectKBest(k=0), "drops every column"),
        (SelectFpr(alpha=1e-30), "drops every column"),
        (SelectKBest(k=-1), "'k' parameter"),
        (PCA(39), "n_components=39"),
        (FunctionTransformer(lambda X: np.where(X > 9, np.nan, X)), "output contains NaN"),
    ],
)
@pytest.mark.filterwarnings("ignore:No features were selected")
def test_a_step_that_fails_is_named_with_its_fold(step, cause):
    with pytest.raises(ValueError, match=f"{type(step).__name__} failed .* fold 0: .*{cause}"):
        wm.cross_validate(make_pipeline(step, SVM), X, y)


class Resampler(BaseEstimator):
    def fit_resample(self, X, y):
        return X, y


def test_what_cannot_be_done_is_refused():
    with pytest.raises(TypeError, match="a Resampler lacks them"):
        wm.cross_validate(Pipeline([("a", Resampler()), ("b", SVM)]), X, y)
    with pytest.raises(TypeError, match="Its model is a PCA"):
        wm.cross_validate(make_pipeline(PCA()), X, y)
    with pytest.raises(ValueError, match="with_mean=False"):
        wm.cross_validate(make_pipeline(StandardScaler(), SVM), sp.csr_array(X), y)
    with pytest.raises(ValueError, match="NaN at row"):
        wm.cross_validate(make_pipeline(StandardScaler(), SVM), np.where(X > 9, np.nan, X), y)
    with pytest.raises(ValueError, match="PCA mixes the columns"):
        wm.eliminate_features(make_pipeline(PCA(5), SVM), X, y, n_features=2)
    with pytest.raises(ValueError, match="FunctionTransformer makes new features"):
        wm.regularization_path(make_pipeline(FunctionTransformer(np.square), SVM), X, y)
    with pytest.raises(ValueError, match="steps other than StandardScaler"):
        wm.weight_significance(make_pipeline(SelectKBest(), SVM), X, y, method="analytic")
