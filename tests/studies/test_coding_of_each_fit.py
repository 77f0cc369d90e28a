"""Under `multi_class="auto"` each of many fits has the coding that a plain fit would."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from samples import clusters
from sklearn.decomposition import PCA
from sklearn.feature_selection import RFE, SelectKBest
from sklearn.model_selection import (
    KFold,
    LeaveOneGroupOut,
    LeaveOneOut,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import widemargin as wm
from widemargin import LinearSVM

FOLDS = KFold(3, shuffle=True, random_state=0)
X, y = clusters(36, 24, classes=3)  # the border is at 18 columns


def plain_values(model, X, y, cv=FOLDS):
    return cross_val_predict(model, X, y, cv=cv, method="decision_function")


@pytest.mark.parametrize(
    ("loss", "columns", "coding"),
    [("hinge", 17, "crammer_singer"), ("hinge", 18, "ovr"), ("logistic", 17, "multinomial")],
)
def test_every_result_names_its_coding(loss, columns, coding):
    arguments = LinearSVM(5, loss=loss), X[:, :columns], y
    results = [
        wm.cross_validate(*arguments),
        wm.leave_one_out(*arguments),
        wm.permutation_test(*arguments, n_permutations=3),
        wm.regularization_path(*arguments, Cs=[1, 5]),
        wm.weight_significance(*arguments, n_permutations=3),
    ]
    assert [result.multi_class for result in results] == [coding] * len(results)
    assert_allclose(results[1].decision_values, plain_values(*arguments, LeaveOneOut()), atol=1e-7)


def test_two_classes_are_binary_and_a_regression_has_no_coding():
    assert wm.cross_validate(LinearSVM(5), X, y == 0).multi_class == "binary"
    assert wm.cross_validate(wm.LinearSVR(), X, X[:, 0]).multi_class is None


@pytest.mark.parametrize(
    ("steps", "coding"),
    [
        ([PCA(17)], "crammer_singer"),
        ([PCA(18)], "ovr"),
        ([SelectKBest(k=17)], "crammer_singer"),
        ([StandardScaler(), SelectKBest(k=17)], "crammer_singer"),
        ([SelectKBest(k=18)], "ovr"),
    ],
    ids=str,
)
@pytest.mark.parametrize("standardize", [False, True])
def test_the_columns_are_those_that_the_steps_leave(steps, coding, standardize):
    pipeline = make_pipeline(*steps, LinearSVM(5, standardize=standardize))
    result = wm.cross_validate(pipeline, X, y, cv=FOLDS, return_models=True)
    assert result.multi_class == coding
    assert [model[-1].multi_class_ for model in result.models] == [coding] * 3
    assert_allclose(result.decision_values, plain_values(pipeline, X, y), atol=1e-7)


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_an_elimination_crosses_the_border_as_scikit_learns_does(storage):
    theirs = RFE(LinearSVM(5), n_features_to_select=12, step=0.1)
    ours = wm.eliminate_features(LinearSVM(5), storage(X), y, n_features=12)
    assert_array_equal(ours.ranking, theirs.fit(X, y).ranking_)
    result = wm.cross_validate(
        LinearSVM(5), storage(X), y, cv=FOLDS, n_features=12, return_models=True
    )
    assert result.multi_class == "crammer_singer"
    assert [model.multi_class_ for model in result.models] == ["crammer_singer"] * 3
    assert_allclose(result.decision_values, plain_values(theirs, X, y), atol=1e-7)


def test_each_sphere_has_its_own_coding():
    spheres = [list(range(size)) for size in (6, 17, 18, 24)]
    new_y = np.random.default_rng(0).permutation(y)  # so that the codings' scores differ
    ours = wm.searchlight(LinearSVM(50), X, new_y, neighborhoods=spheres, cv=FOLDS)
    plain = [cross_val_score(LinearSVM(50), X[:, own], new_y, cv=FOLDS).mean() for own in spheres]
    assert_allclose(ours, plain)


def test_a_fold_that_lacks_a_class_may_have_another_coding():
    X, y = clusters(40, 20, classes=4)
    groups = np.where(y == 3, 0, np.arange(40) % 3)
    cv = LeaveOneGroupOut()
    result = wm.cross_validate(LinearSVM(5), X, y, groups=groups, cv=cv, return_models=True)
    assert result.multi_class == "mixed"
    assert [model.multi_class_ for model in result.models] == ["ovr", *["crammer_singer"] * 2]
    for train, test in cv.split(X, y, groups):
        plain = LinearSVM(5).fit(X[train], y[train])
        values = result.decision_values[test][:, plain.classes_]
        assert_allclose(values, plain.decision_function(X[test]), atol=1e-7)


def test_a_path_reaches_the_hard_margin_of_its_own_coding():
    Cs = [1, 1e3, 1e5, np.inf]
    path = wm.regularization_path(LinearSVM(), X[:, :17], y, Cs=Cs)
    assert_allclose(path.coefs, [LinearSVM(C).fit(X[:, :17], y).coef_ for C in Cs], atol=1e-6)


@pytest.mark.filterwarnings("ignore:method='analytic' assumes")
def test_the_analytic_test_takes_it_for_one_vs_rest():
    X, y = clusters(15, 17, classes=3)
    pipeline = make_pipeline(StandardScaler(), LinearSVM())
    result = wm.weight_significance(pipeline, X, y, method="analytic", statistic="margin")
    assert (pipeline[-1].multi_class, result.multi_class) == ("auto", "ovr")
    pipeline[-1].set_params(multi_class="ovr")
    named = wm.weight_significance(pipeline, X, y, method="analytic", statistic="margin")
    assert_array_equal(result.pvalues, named.pvalues)
