"""Scores that are pooled over folds of one class, or of one target, are not dragged down."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import gaussian, measurements
from scipy.stats import pearsonr
from sklearn import metrics
from sklearn.model_selection import (
    LeaveOneGroupOut,
    LeaveOneOut,
    TimeSeriesSplit,
    cross_val_predict,
)

import widemargin as wm

y = np.arange(24) % 2
WEAK = wm.LinearSVM(1e-4)


def noise(seed):
    return np.random.default_rng(seed).standard_normal((24, 200))


@pytest.mark.parametrize("scoring", ["roc_auc", "balanced_accuracy"])
@pytest.mark.parametrize(
    "folds", [{"cv": LeaveOneOut()}, {"cv": LeaveOneGroupOut(), "groups": np.arange(24) % 12}]
)
def test_noise_scores_at_chance(folds, scoring):
    scores = [
        wm.cross_validate(WEAK, noise(k), y, scoring=scoring, **folds).score for k in range(40)
    ]
    assert np.mean(scores) == pytest.approx(0.5, abs=0.06)
    plain = wm.cross_validate(WEAK, noise(0), y, scoring=scoring, rebalance=False, **folds)
    assert (plain.score, plain.rebalanced) == (0, False)


def test_a_signal_is_not_hidden_and_C_is_chosen_by_it():
    X = noise(0) + 0.8 * np.outer(y, np.arange(200) < 40)
    assert wm.leave_one_out(WEAK, X, y, scoring="roc_auc").score > 0.9
    search = wm.LinearSVMCV([1e-4, 1.0], cv=LeaveOneOut(), scoring="roc_auc")
    assert search.fit(X, y).cv_results_["mean_test_score"].min() > 0.9
    assert search.set_params(rebalance=False).fit(X, y).cv_results_["mean_test_score"][0] == 0


@pytest.mark.parametrize(("scoring", "rebalance"), [("f1_macro", None), ("accuracy", True)])
def test_every_value_comes_from_folds_with_the_same_class_counts(scoring, rebalance):
    X, y = gaussian(24, 60, classes=3)
    settings = {"scoring": scoring, "rebalance": rebalance}
    svm = wm.LinearSVM(loss="logistic")  # under which every training row has a multiplier
    found = wm.cross_validate(svm, X, y, cv=LeaveOneOut(), return_models=True, **settings)
    assert found.rebalanced
    assert {model.alpha_.shape[1] for model in found.models} == {24 - 3}
    values = [model.decision_function(X[[i]])[0] for i, model in enumerate(found.models)]
    assert_allclose(found.decision_values, values, atol=1e-7)
    assert_allclose(wm.leave_one_out(svm, X, y, **settings).decision_values, values, atol=1e-7)


def test_rows_that_are_no_support_vectors_are_skipped_rightly():
    X, y = gaussian(80, 3)
    expected = wm.cross_validate(wm.LinearSVM(), X, y, cv=LeaveOneOut(), scoring="roc_auc")
    found = wm.leave_one_out(wm.LinearSVM(), X, y, scoring="roc_auc")
    assert_allclose(found.decision_values, expected.decision_values, atol=1e-7)


def test_accuracy_and_growing_folds_stay_as_they_are():
    assert not wm.leave_one_out(WEAK, noise(0), y).rebalanced
    growing = TimeSeriesSplit(20, test_size=1)
    assert not wm.cross_validate(WEAK, noise(0), y, cv=growing, scoring="roc_auc").rebalanced


def test_a_curve_of_plain_folds_of_one_class_is_warned_of():
    from matplotlib.figure import Figure

    found = wm.cross_validate(WEAK, noise(0), y, cv=LeaveOneOut())
    with pytest.warns(UserWarning, match="too low.*turn on rebalance"):
        wm.plots.roc_curve(found, ax=Figure().add_subplot())


def correlation(y, predictions):
    return pearsonr(y, predictions)[0]


def test_a_pooled_correlation_of_noise_is_about_zero():
    model = wm.LinearSVR(1e-4, loss="squared_epsilon_insensitive")
    targets = np.random.default_rng(99).standard_normal(24)
    scoring = metrics.make_scorer(correlation)
    scores = [wm.leave_one_out(model, noise(k), targets, scoring=scoring).score for k in range(40)]
    assert np.mean(scores) == pytest.approx(0, abs=0.12)
    assert wm.leave_one_out(model, noise(0), targets, scoring=scoring, rebalance=False).score < -0.9


def test_only_a_correlation_loses_each_folds_training_mean():
    X, y = measurements(30, 4)
    model = wm.LinearSVR(epsilon=0.5)
    centred = []
    for train, test in LeaveOneOut().split(X):
        predictions = model.fit(X[train], y[train]).predict(X)
        centred.append(predictions[test][0] - predictions[train].mean())
    plain = cross_val_predict(model, X, y, cv=LeaveOneOut())
    expected = {
        metrics.make_scorer(correlation): correlation(y, centred),
        "explained_variance": metrics.explained_variance_score(y, plain),
    }
    for scoring, score in expected.items():
        left_out = wm.leave_one_out(model, X, y, scoring=scoring)
        for found in left_out, wm.cross_validate(model, X, y, cv=LeaveOneOut(), scoring=scoring):
            assert found.score == pytest.approx(score)
            assert_allclose(found.predictions, plain)


def test_a_regression_has_no_classes_to_even_out():
    with pytest.raises(ValueError, match=r"rebalance evens.*regression"):
        wm.cross_validate(wm.LinearSVR(), *measurements(30, 4), rebalance=True)
