"""The caller's X as it is: its type, the NaN that no fit reads, and its units under a Pipeline."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from samples import gaussian
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, SelectPercentile, VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer, FunctionTransformer, StandardScaler

import widemargin as wm

X, y = gaussian(40, 6)
GENOTYPES = np.random.default_rng(0).integers(3, size=(40, 400))


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array, pd.DataFrame])
@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "i4", "i8", "?"])
@pytest.mark.parametrize(
    "steps",
    [
        [SelectKBest(k=30)],
        [VarianceThreshold(), SelectPercentile(percentile=20)],
        [SimpleImputer(), SelectKBest(k=30)],
        [Binarizer(), SelectKBest(k=30)],
    ],
)
@pytest.mark.slow
def test_ties_of_anova_on_whole_numbers_fall_as_in_scikit_learn(steps, dtype, storage):
    genotypes = storage(GENOTYPES.astype(dtype))
    svm = make_pipeline(*steps, wm.LinearSVM())
    expected = cross_val_predict(svm, genotypes, y, cv=KFold(7), method="decision_function")
    found = wm.cross_validate(svm, genotypes, y, cv=KFold(7))
    assert_allclose(found.decision_values, expected, atol=1e-6)


def in_chunks(X):
    return pytest.importorskip("dask.array").from_array(X, chunks=(20, 4))


def on_a_device(X):
    return pytest.importorskip("array_api_strict").asarray(X)


@pytest.mark.parametrize(
    "storage",
    [
        np.array,
        sp.csr_array,
        pd.DataFrame,
        pytest.param(in_chunks, marks=pytest.mark.optional),
        pytest.param(on_a_device, marks=pytest.mark.optional),
    ],
)
def test_a_column_in_no_sphere_may_hold_anything(storage):
    gappy = X.copy()
    gappy[:, 0], gappy[3, 5] = np.nan, np.inf
    sets = [[1, 2], [3, 4]]
    svm = wm.LinearSVM()
    expected = [cross_val_score(svm, X[:, own], y).mean() for own in sets]
    assert_allclose(wm.searchlight(svm, storage(gappy), y, neighborhoods=iter(sets)), expected)
    found, finite = (
        wm.searchlight_test(svm, own, y, neighborhoods=sets, n_permutations=5)
        for own in (storage(gappy), X)
    )
    assert_allclose(found.null_maxima, finite.null_maxima)
    with pytest.raises(ValueError, match="infinity at row 3, column 5"):
        wm.searchlight(svm, storage(gappy), y, neighborhoods=[[1, 5]])


@pytest.mark.parametrize("storage", [np.array, pd.DataFrame])
@pytest.mark.parametrize("model", [wm.LinearSVM(), wm.LinearSVR()])
@pytest.mark.parametrize(
    "steps",
    [
        [StandardScaler(copy=False)],
        [SelectKBest(k=4), PCA(2)],
        [FunctionTransformer(np.arcsinh), StandardScaler()],
    ],
)
def test_a_pipelines_pattern_is_the_covariance_of_X_with_its_score(steps, model, storage):
    raw = X * [1, 10, 100, 1, 2, 3]
    fitted = clone(make_pipeline(*steps, model)).fit(raw.copy(), y)
    scores = getattr(fitted, "decision_function", fitted.predict)(raw.copy())
    given = storage(raw.copy())
    pattern = wm.activation_pattern(fitted, given)
    assert pattern.shape == (*fitted[-1].coef_.shape[:-1], 6)
    assert_allclose(pattern.ravel(), np.cov(scores, raw.T)[0, 1:])
    assert_array_equal(given, raw)
