"""The confusion matrix and models of `cross_validate`; the warning of no power."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import gaussian
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import confusion_matrix, multilabel_confusion_matrix
from sklearn.model_selection import KFold, RepeatedKFold, ShuffleSplit
from sklearn.pipeline import make_pipeline

import widemargin as wm

X, y = gaussian(120, 8, noise=1)
FOLDS = KFold(4, shuffle=True, random_state=0)
SVM = wm.LinearSVM()


@pytest.mark.parametrize(
    "cv",
    [
        FOLDS,
        RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
        ShuffleSplit(5, random_state=0),
        [(np.arange(60), np.arange(60, 90))],
    ],
)
def test_the_confusion_matrix_and_the_models_cover_every_test_row(cv):
    X, y = gaussian(90, 8, classes=3)
    names = np.array(["c", "a", "b"])[y]
    found = wm.cross_validate(SVM, X, names, cv=cv, return_models=True)
    expected = np.zeros((3, 3), int)
    folds = cv if isinstance(cv, list) else cv.split(X)
    for model, (train, test) in zip(found.models, folds, strict=True):
        plain = wm.LinearSVM().fit(X[train], names[train])
        assert_allclose(model.coef_, plain.coef_)
        expected += confusion_matrix(names[test], plain.predict(X[test]), labels=list("abc"))
    assert_array_equal(found.confusion, expected)
    assert found.interval[0] < found.score < found.interval[1]


def test_multilabel_targets_have_a_confusion_matrix_for_each_label():
    labels = np.column_stack([y, X[:, 0] > 0])
    found = wm.cross_validate(SVM, X, labels, cv=FOLDS)
    assert_array_equal(found.confusion, multilabel_confusion_matrix(labels, found.predictions))


@pytest.mark.parametrize("confounds", [None, X[:, 0] ** 2])
@pytest.mark.parametrize("n_features", [None, 3])
@pytest.mark.parametrize("steps", [[], [SelectKBest(k=6)]])
def test_the_models_hold_the_chosen_C_and_features(steps, n_features, confounds):
    search = wm.LinearSVMCV([0.01, 1.0], cv=2, standardize=True, class_weight={0: 2.0})
    svm = make_pipeline(*steps, search) if steps else search
    table = pd.DataFrame(X, columns=list("abcdefgh"))
    settings = {"groups": np.arange(120) % 6, "sample_weight": 1 + np.arange(120) % 3}
    folds = list(FOLDS.split(X))
    found = wm.cross_validate(
        svm,
        table,
        y,
        cv=folds,
        n_features=n_features,
        confounds=confounds,
        return_models=True,
        **settings,
    )
    for model, (train, test) in zip(found.models, folds, strict=True):
        tested = table.iloc[test]
        if confounds is not None:
            roots = np.sqrt(settings["sample_weight"][train])
            slopes, levels = np.polyfit(confounds[train], X[train], 1, w=roots)
            tested = tested - levels - np.outer(confounds[test], slopes)
        assert_allclose(model.decision_function(tested), found.decision_values[test], atol=1e-7)
        last = model[-1] if steps else model
        assert last.C_ in (0.01, 1.0)
        assert np.count_nonzero(last.coef_) == (n_features or last.n_features_in_)


def test_a_result_can_be_built_from_its_attributes():
    found = wm.cross_validate(SVM, X, y)
    assert type(found)(**vars(found)).interval == found.interval


@pytest.mark.parametrize("method", ["permutation", "analytic"])
def test_weights_without_power_name_the_other_statistic(method):
    X = np.random.default_rng(0).standard_normal((40, 3000))
    y = np.arange(40) % 2
    settings = {"method": method, "n_permutations": 200}
    by_weight = settings | {"statistic": "weight"}
    assert wm.weight_significance(SVM, X, y, **by_weight).pvalues_fwer.min() > 0.05  # no warning
    X[y == 1, :300] += 2
    with pytest.warns(UserWarning, match="no power.*'margin'") as caught:
        assert wm.weight_significance(SVM, X, y, **by_weight).pvalues_fwer.min() > 0.05
    assert caught[0].filename == __file__
    found = wm.weight_significance(SVM, X, y, statistic="margin", **settings)
    assert np.count_nonzero(found.pvalues_fwer[0, :300] <= 0.05) > 100
