"""C and the calibration are found on folds that each select for themselves."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import gaussian
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.feature_selection import RFE
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict

import widemargin as wm

FOLDS = KFold(3, shuffle=True, random_state=0)
CS = [0.003, 0.03, 3.0]


def platt(scores, y):
    """The map from scores to probabilities, for labels softened by their classes' sizes."""
    is_binary = scores.ndim == 1
    sizes = np.bincount(y)
    own = ((sizes + 1) / (sizes + 2))[y, None]
    targets = np.where(y[:, None] == np.arange(len(sizes)), own, (1 - own) / (len(sizes) - 1))

    def probabilities(point, values):
        slope, offset = point
        logits = np.c_[0 * values, slope * values + offset] if is_binary else slope * values
        return softmax(logits, axis=1)

    def loss(point):
        return -(targets * np.log(probabilities(point, scores))).sum()

    best = minimize(loss, [1, 0], method="Nelder-Mead", options={"xatol": 1e-9, "fatol": 1e-13}).x
    return lambda values: probabilities(best, values)


@pytest.mark.parametrize(("classes", "multi_class"), [(2, "ovr"), (3, "ovr"), (3, "ovo")])
def test_against_a_search_around_scikit_learns_elimination(classes, multi_class):
    X, y = gaussian(120, 10, classes=classes, noise=1)
    train, test = np.arange(90), np.arange(90, 120)
    eliminating = RFE(wm.LinearSVM(multi_class=multi_class), n_features_to_select=6)
    search = GridSearchCV(eliminating, {"estimator__C": CS}, cv=FOLDS).fit(X[train], y[train])
    best = search.best_estimator_
    unseen = cross_val_predict(best, X[train], y[train], cv=FOLDS, method="decision_function")
    expected = platt(unseen, y[train])(best.decision_function(X[test]))

    svm = wm.LinearSVMCV(CS, cv=FOLDS, probability=True, multi_class=multi_class)
    keywords = {"cv": [(train, test)], "n_features": 6, "scoring": "neg_log_loss"}
    found = wm.cross_validate(svm, X, y, return_models=True, **keywords)
    (model,) = found.models
    assert_allclose(model.cv_results_["mean_test_score"], search.cv_results_["mean_test_score"])
    assert model.coef_.any(axis=0).tolist() == best.support_.tolist()
    assert_allclose(model.predict_proba(X[test]), expected, atol=1e-6)
    assert found.score == pytest.approx(np.log(expected[np.arange(30), y[test]]).mean(), abs=1e-6)


def test_noise_gives_no_confidence():
    X = np.random.default_rng(0).standard_normal((60, 300))
    svm = wm.LinearSVMCV([1.0], probability=True)
    found = wm.cross_validate(svm, X, np.arange(60) % 2, n_features=20, scoring="neg_log_loss")
    assert found.score > -0.8  # even odds give -0.69
