"""The default test of the features, against a loop over relabellings and columns."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from samples import gaussian, measurements
from scipy.stats import false_discovery_control
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, RobustScaler, StandardScaler

import widemargin as wm
from widemargin.resampling import association

SVM = wm.LinearSVM()
X, y = gaussian(36, 20)
FEW = {"n_permutations": 25}


def partial_correlations(X, targets, known, weights):
    roots = np.sqrt(weights)[:, None]
    both = np.column_stack([targets, X]) * roots
    residuals = both - known * roots @ np.linalg.lstsq(known * roots, both)[0]
    residuals /= np.linalg.norm(residuals, axis=0)
    return (residuals.T @ residuals)[: targets.shape[1], targets.shape[1] :]


def targets_of(model, y, weights):
    """A column for each problem."""
    if isinstance(model, wm.LinearSVR) or y.ndim == 2:
        return y.reshape(len(y), -1)
    members = y[:, None] == np.unique(y)
    if members.shape[1] == 2:
        return members[:, 1:]
    if model.multi_class != "ovo":
        return members
    means = members / (weights @ members)
    return means[:, [1, 2, 2]] - means[:, [0, 0, 1]]


def pvalues_by_loop(true, null):
    true, null = abs(true).ravel(), abs(null).reshape(len(null), -1)
    own, stepped = np.empty((2, len(true)))
    for j, size in enumerate(true):
        reached = null >= size - 1e-9
        own[j] = (1 + reached[:, j].sum()) / (1 + len(null))
        if not reached[:, j].any():
            own[j] = min(own[j], (1 + reached.sum()) / (1 + null.size))
        stepped[j] = (1 + reached[:, true <= size].any(axis=1).sum()) / (1 + len(null))
    return own, [stepped[true >= size].max() for size in true]


@pytest.mark.parametrize("has_design", [False, True])
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(
    ("model", "data"),
    [
        (SVM, (X + 1000, y)),
        (wm.LinearSVM(l1_ratio=0.5, class_weight="balanced"), gaussian(36, 20, classes=3)),
        (wm.LinearSVM(multi_class="ovo"), gaussian(36, 20, classes=3)),
        (wm.LinearSVM(multi_class="crammer_singer"), gaussian(36, 20, classes=3)),
        (SVM, (X, 1 * (X[:, :2] + X[:, 2:4] > 0))),
        (wm.LinearSVR(), measurements(36, 20)),
    ],
)
@pytest.mark.slow
def test_it_is_the_step_down_maximum_of_partial_correlations(
    model, data, storage, has_design, monkeypatch
):
    monkeypatch.setattr(association, "WEIGHTS_PER_BATCH", 100)  # so that there are several
    X, y = data
    rng = np.random.default_rng(0)
    weights, known, design = np.ones(36), np.ones((36, 1)), {}
    if has_design:
        weights = rng.uniform(0.5, 2, 36) * (np.arange(36) != 7)
        groups, sex = np.arange(36) // 9, rng.integers(2, size=36)
        known = np.column_stack([np.eye(4)[groups], sex])
        design = {"sample_weight": weights, "groups": groups, "confounds": sex}
    found = wm.weight_significance(model, storage(X), y, **FEW, **design)
    maps = wm.permutation_test(model, X, y, cv=2, **FEW, **design).permutations
    true, *null = (
        partial_correlations(X, targets_of(model, t, weights), known, weights)
        for t in [y, *y[maps]]
    )
    own, familywise = pvalues_by_loop(true, np.array(null))
    assert (found.statistic, found.conditional) == ("association", has_design)
    assert_allclose(found.correlations, true, atol=1e-9)
    assert_allclose(found.pvalues.ravel(), own)
    assert_allclose(found.pvalues_fwer.ravel(), familywise)
    assert_allclose(found.pvalues_fdr.ravel(), false_discovery_control(own))
    assert found.weights.shape == found.pvalues.shape


def test_a_few_among_thousands_pass_the_false_discovery_rate():
    y = np.arange(60) % 2
    X = np.random.default_rng(0).standard_normal((60, 2000))
    X[:, :5] += 2 * y[:, None]
    found = wm.weight_significance(SVM, X, y, n_permutations=99)
    assert np.flatnonzero(found.pvalues_fdr <= 0.05).tolist() == [0, 1, 2, 3, 4]


def test_constant_columns_and_confounds_themselves_have_a_pvalue_of_one():
    age = X[:, 0] + y
    wider = np.column_stack([np.full(36, 0.1), 3 * age + 7, X])
    found = wm.weight_significance(SVM, wider, y, confounds=age, **FEW)
    assert_array_equal(found.pvalues[0, :2], 1)
    assert_array_equal(found.correlations[0, :2], 0)


def test_a_class_without_weight_takes_no_part():
    X, y = gaussian(36, 20, classes=3)
    X[y == 2, 0] += 50
    svm = wm.LinearSVM(class_weight={2: 0})
    found = wm.weight_significance(svm, X, y, **FEW)
    differences = X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)
    assert_array_equal(np.sign(found.correlations), np.sign([differences]))


@pytest.mark.parametrize(
    "later", [[], [SelectKBest(k=3)], [PCA(4)], [SelectKBest(k=3), RobustScaler()]]
)
@pytest.mark.parametrize(
    "first",
    [
        [SimpleImputer(), StandardScaler()],
        [SimpleImputer(), VarianceThreshold(), Normalizer()],
        [SimpleImputer(), FunctionTransformer(np.tanh, feature_names_out="one-to-one")],
    ],
)
@pytest.mark.filterwarnings("ignore:Features .* are constant", "ignore:invalid value")
def test_a_pipelines_steps_come_first_up_to_any_that_chooses_columns(first, later):
    table = pd.DataFrame(X).add_prefix("x").mask(np.eye(36, 20, dtype=bool)).assign(x3=1.0)
    prepared = clone(make_pipeline(*first)).set_output(transform="pandas").fit_transform(table)
    expected = wm.weight_significance(SVM, prepared, y, **FEW).pvalues_fwer[0]
    found = wm.weight_significance(make_pipeline(*first, *later, SVM), table, y, **FEW)
    by_name = pd.Series(expected, prepared.columns).reindex(table.columns, fill_value=1.0)
    assert_allclose(found.pvalues_fwer[0], by_name)


def test_the_analytic_method_is_of_the_weights():
    X, y = gaussian(20, 2000)
    assert wm.weight_significance(SVM, X, y, method="analytic").statistic == "weight"
    with pytest.raises(ValueError, match="wrong with statistic='association'"):
        wm.weight_significance(SVM, X, y, method="analytic", statistic="association")
