"""Significance, patterns and sets of columns."""

import numpy as np
import pytest
import scipy.sparse as sp
from samples import gaussian
from scipy.stats import false_discovery_control

import widemargin as wm

SVM = wm.LinearSVM()


@pytest.mark.parametrize("statistic", ["weight", "margin"])
@pytest.mark.parametrize("standardize", [False, True])
def test_analytic_p_values_match_permuted_ones_on_very_wide_data(statistic, standardize):
    X, y = gaussian(60, 3000)
    X, svm = X * np.linspace(20, 40, 3000) + 500, wm.LinearSVM(standardize=standardize)
    analytic = wm.weight_significance(svm, X, y, method="analytic", statistic=statistic)
    permuted = wm.weight_significance(svm, X, y, statistic=statistic, n_permutations=4000)
    assert analytic.support_share == 1
    assert abs(analytic.pvalues - permuted.pvalues).mean() < 0.01  # sampling error is about 0.005
    assert permuted.pvalues_fdr[0] == pytest.approx(false_discovery_control(permuted.pvalues[0]))
    assert (analytic.pvalues_fwer >= analytic.pvalues).all()


def test_the_analytic_method_warns_where_its_assumption_fails():
    with pytest.warns(UserWarning, match="every row on the margin"):
        found = wm.weight_significance(SVM, *gaussian(60, 70), method="analytic")
    assert 0.6 < found.support_share < 0.8


@pytest.mark.parametrize(
    ("svm", "shape", "options", "message"),
    [
        (SVM, (20, 99), {"groups": np.arange(20) % 2}, "wrong with groups"),
        (SVM, (20, 99), {"blocks": np.arange(20)}, "wrong with blocks"),
        (wm.LinearSVM(fit_intercept=False), (20, 99), {}, "wrong with fit_intercept=False"),
        (SVM, (20, 5), {}, "independent rows"),
    ],
)
def test_the_analytic_method_refuses_what_it_does_not_describe(svm, shape, options, message):
    with pytest.raises(ValueError, match=message):
        wm.weight_significance(svm, *gaussian(*shape), method="analytic", **options)


@pytest.mark.parametrize("method", ["permutation", "analytic"])
def test_a_constant_column_is_never_significant(method):
    X, y = gaussian(20, 900)
    X[:, 3] = 0.7
    assert wm.weight_significance(SVM, X, y, method=method).pvalues[0, 3] == 1


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_the_pattern_is_the_covariance_times_the_weights(storage):
    X, y = gaussian(50, 30, classes=3, factors=2)
    X[:, :5] += 1e6
    model = wm.LinearSVM().fit(storage(X), y)
    pattern = wm.activation_pattern(model, storage(X))
    assert pattern == pytest.approx(model.coef_ @ np.cov(X.T), abs=1e-8)


def test_every_form_of_neighbourhood_gives_the_same_map():
    X, y = gaussian(40, 6)
    sets = [[0, 1], [2, 5], [3, 4]]
    mask = np.array([np.isin(np.arange(6), own) for own in sets])
    expected = [wm.cross_validate(SVM, X[:, own], y).score for own in sets]
    forms = sets, np.array(sets), map(set, sets), mask, list(mask), 1.0 * mask, sp.lil_matrix(mask)
    for form in forms:
        assert wm.searchlight(SVM, X, y, neighborhoods=form).tolist() == expected


@pytest.mark.parametrize("sets", [[], [[]], [[0], [6]], [[-1]], [[0.5]], [0, 1], sp.eye(5)])
def test_bad_neighbourhoods_are_refused(sets):
    with pytest.raises(ValueError, match="neighborhoods"):
        wm.searchlight(SVM, *gaussian(20, 6), neighborhoods=sets)


@pytest.mark.parametrize(
    "options", [{"n_features": 0}, {"n_features": 7}, {"step": 0}, {"step": 1.5}]
)
def test_bad_steps_of_elimination_are_refused(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))}=.* is not valid"):
        wm.eliminate_features(SVM, *gaussian(20, 6), **{"n_features": 2} | options)
