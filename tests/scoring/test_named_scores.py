"""Which scores suit which targets, which are means over rows, and the edges of their meaning."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import pearsonr
from sklearn import metrics
from sklearn.model_selection import KFold, LeaveOneOut, StratifiedKFold, cross_val_score
from sklearn.svm import SVR

import widemargin as wm

y = np.arange(45) % 3
X = np.random.default_rng(0).normal(size=(45, 3)) + 1.5 * np.eye(3)[y]
TARGETS = X @ [1.0, 2.0, 0.5]


@pytest.mark.parametrize("name", ["accuracy", "f1_macro", "roc_auc", "rand_score", "neg_log_loss"])
def test_a_score_of_classes_is_refused_for_a_regression(name):
    with pytest.raises(ValueError, match=f"'{name}' is a score of classes"):
        wm.cross_validate(wm.LinearSVR(), X, y, scoring=name)
    with pytest.raises(ValueError, match="is a score of classes"):
        wm.LinearSVRCV([1.0], scoring=name).fit(X, y)


@pytest.mark.parametrize("name", ["r2", "neg_mean_absolute_error", "explained_variance"])
def test_a_score_of_a_regression_is_refused_for_named_classes(name):
    with pytest.raises(ValueError, match=f"'{name}' is a score of a regression"):
        wm.cross_validate(wm.LinearSVM(), X, y.astype(str), scoring=name)


def test_classes_that_are_numbers_may_have_such_a_score():
    found = wm.cross_validate(wm.LinearSVM(), X, y, scoring="neg_mean_absolute_error")
    assert found.score == pytest.approx(-abs(found.predictions - y).mean())


@pytest.mark.parametrize(
    ("metric", "keywords", "is_a_mean"),
    [
        (metrics.jaccard_score, {"average": "micro"}, False),
        (metrics.f1_score, {"average": "micro", "labels": [0, 1]}, False),
        (metrics.precision_score, {"average": "weighted"}, False),
        (metrics.f1_score, {"average": "micro"}, True),
        (metrics.recall_score, {"average": "weighted"}, True),
    ],
)
def test_only_a_mean_over_rows_is_left_unpooled(metric, keywords, is_a_mean):
    scoring = metrics.make_scorer(metric, zero_division=0, **keywords)
    found = wm.cross_validate(wm.LinearSVM(), X, y, cv=LeaveOneOut(), scoring=scoring)
    assert found.pooled != is_a_mean
    assert found.score == pytest.approx(metric(y, found.predictions, **keywords))


def mean_area(y, decisions):
    return np.mean([metrics.roc_auc_score(y == k, decisions[:, k]) for k in np.unique(y)])


def area_of(model, X, y):
    return mean_area(y, model.decision_function(X))


@pytest.mark.parametrize("multi_class", ["ovr", "ovo", "crammer_singer"])
def test_roc_auc_of_several_classes_is_the_mean_of_each_against_the_rest(multi_class):
    svm = wm.LinearSVM(multi_class=multi_class)
    expected = cross_val_score(svm, X, y, cv=3, scoring=area_of)
    found = wm.cross_validate(svm, X, y, cv=3, scoring="roc_auc")
    assert_allclose(found.scores, expected)
    assert 0.5 < found.interval[0] < found.score < found.interval[1] < 1
    search = wm.LinearSVMCV([1.0], cv=3, scoring="roc_auc", multi_class=multi_class).fit(X, y)
    assert_allclose(search.cv_results_["mean_test_score"], expected.mean())
    left_out = wm.leave_one_out(svm, X, y, scoring="roc_auc")
    assert left_out.score == pytest.approx(mean_area(y, left_out.decision_values))


def test_roc_auc_is_over_the_classes_that_a_fold_tests():
    order = np.argsort(y + 1.9 * (np.arange(45) >= 22), kind="stable")
    folds = [(np.setdiff1d(order, test), test) for test in (order[4:12], order[10:30])]
    expected = cross_val_score(wm.LinearSVM(), X, y, cv=folds, scoring=area_of)
    found = wm.cross_validate(wm.LinearSVM(), X, y, cv=folds, scoring="roc_auc")
    assert len(set(y[folds[0][1]])) == 2
    assert_allclose(found.scores, expected)
    assert found.interval[0] <= found.score <= found.interval[1]


@pytest.mark.parametrize("model", [wm.LinearSVM(), wm.MinNormClassifier(C=1.0)])
@pytest.mark.parametrize("cv", [KFold(3), StratifiedKFold(3)])
def test_relabellings_of_several_classes_have_their_own_roc_auc(model, cv):
    found = wm.permutation_test(model, X, y, cv=cv, scoring="roc_auc", n_permutations=4)
    for score, labels in zip(found.permutation_scores, y[found.permutations], strict=True):
        expected = cross_val_score(model, X, labels, cv=cv, scoring=area_of).mean()
        assert score == pytest.approx(expected)


def correlation(y, predictions):
    return pearsonr(y, predictions)[0]


def correlation_of(model, X, y):
    return correlation(y, model.predict(X))


@pytest.mark.filterwarnings("ignore:An input array is constant", "ignore:.*w = 0")
@pytest.mark.parametrize("level", [0, 5.3])
@pytest.mark.parametrize("scoring", [metrics.make_scorer(correlation), correlation_of])
def test_a_flat_sphere_has_a_correlation_of_0(scoring, level):
    wider = np.column_stack([X, np.full((45, 2), level)])
    study = {"neighborhoods": [[0, 1], [3, 4]], "scoring": scoring}
    reference = SVR(kernel="linear", tol=1e-7)
    expected = cross_val_score(reference, X[:, :2], TARGETS, cv=KFold(5), scoring=scoring).mean()
    found = wm.searchlight_test(
        wm.LinearSVR(), wider, TARGETS, cv=KFold(5), adjacency=np.eye(2), n_permutations=19, **study
    )
    assert_allclose(found.scores, [expected, 0], atol=1e-4)
    assert_allclose(found.pvalues, [0.05, 1])
    assert found.pvalues_fwer[0] == found.pvalues_cluster[0] == 0.05
    assert wm.searchlight(wm.LinearSVR(), wider, TARGETS, cv=LeaveOneOut(), **study)[1] == 0


@pytest.mark.filterwarnings("ignore:An input array is constant")
def test_a_search_by_correlation_passes_over_an_empty_model():
    scoring = metrics.make_scorer(correlation)
    search = wm.LinearSVRCV([1e-6, 1.0], l1_ratio=1, scoring=scoring).fit(X, TARGETS)
    assert (search.C_, search.cv_results_["mean_test_score"][0]) == (1, 0)


@pytest.mark.filterwarnings("ignore:An input array is constant", "ignore:.*w = 0")
def test_0_does_not_stand_in_where_it_would_be_a_good_score():
    scoring = metrics.make_scorer(lambda y, predictions: correlation(y, predictions) - 1)
    with pytest.raises(ValueError, match="undefined"):
        wm.cross_validate(wm.LinearSVR(), np.zeros((45, 2)), TARGETS, scoring=scoring)
