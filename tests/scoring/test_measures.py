"""The usual scores of a cross-validation, against scikit-learn's and against a known truth."""

import numpy as np
import pytest
from samples import gaussian
from scipy.stats import norm
from sklearn import metrics
from sklearn.model_selection import KFold

import widemargin as wm
from widemargin.scoring import measures
from widemargin.scoring.intervals import Sample

X, y = gaussian(120, 8, noise=1)
WORDS = np.array(["ill", "well"])[y]
FOLDS = KFold(4, shuffle=True, random_state=0)


def values_of(estimates):
    assert all(own.low < own.value < own.high for own in estimates.values())
    return {name: own.value for name, own in estimates.items()}


@pytest.mark.parametrize(("positive", "other"), [(None, "ill"), ("ill", "well")])
def test_of_two_classes(positive, other):
    found = wm.cross_validate(wm.LinearSVM(), X, WORDS, cv=FOLDS)
    areas = [
        metrics.roc_auc_score(y[test], found.decision_values[test]) for _, test in FOLDS.split(X)
    ]
    pair = WORDS, found.predictions
    assert values_of(found.measures(positive)) == pytest.approx(
        {
            "accuracy": found.score,
            "balanced_accuracy": metrics.balanced_accuracy_score(*pair),
            "roc_auc": np.mean(areas),
            "sensitivity": metrics.recall_score(*pair, pos_label=positive or "well"),
            "specificity": metrics.recall_score(*pair, pos_label=other),
            "positive_predictive_value": metrics.precision_score(
                *pair, pos_label=positive or "well"
            ),
            "negative_predictive_value": metrics.precision_score(*pair, pos_label=other),
        }
    )
    assert found.measures()["accuracy"][1:] == pytest.approx(found.interval)


def test_of_a_regression():
    targets = X[:, 0] + np.sin(np.arange(120))
    found = wm.leave_one_out(wm.LinearSVR(), X, targets, rebalance=False)
    pair = targets, found.predictions
    assert values_of(found.measures()) == pytest.approx(
        {
            "mean_absolute_error": metrics.mean_absolute_error(*pair),
            "root_mean_squared_error": metrics.root_mean_squared_error(*pair),
            "r2": metrics.r2_score(*pair),
            "correlation": np.corrcoef(*pair)[0, 1],
        }
    )


def test_of_more_classes_and_of_several_labels():
    three = wm.cross_validate(wm.LinearSVM(), *gaussian(90, 8, classes=3, noise=2))
    assert list(three.measures()) == ["accuracy", "balanced_accuracy", "roc_auc"]
    assert (
        three.measures(2)["sensitivity"].value == three.confusion[2, 2] / three.confusion[2].sum()
    )
    several = wm.cross_validate(wm.LinearSVM(), X, X[:, :2] + X[::-1, :2] > 0, cv=FOLDS)
    assert values_of(several.measures()) == pytest.approx({"accuracy": several.score})
    with pytest.raises(ValueError, match=r"positive=3 is not one of the classes, \[0, 1, 2\]"):
        three.measures(3)


def test_folds_that_lean_away_from_their_class_give_no_roc_auc():
    assert wm.leave_one_out(wm.LinearSVM(), X, y).measures()["roc_auc"] is None
    rebalanced = wm.leave_one_out(wm.LinearSVM(), X, y, scoring="roc_auc")
    assert rebalanced.measures()["roc_auc"].value == pytest.approx(rebalanced.score)


def test_the_intervals_of_an_auc_and_a_balanced_accuracy_cover_the_truth():
    rng = np.random.default_rng(0)
    true = 1 * (np.arange(40) < 14)
    truths = {"roc_auc": norm.cdf(1.5 / 2**0.5), "balanced_accuracy": norm.cdf(0.75)}
    covered = dict.fromkeys(truths, 0)
    for values in rng.standard_normal((400, 40)) + 1.5 * (true - 0.5):
        sample = Sample.of_one_model(np.arange(40))
        tested = measures.Predictions(2, true, 1 * (values > 0), values[None], sample)
        found = measures.of_classes(tested, positive=1, compared=tested)
        for name, truth in truths.items():
            covered[name] += found[name].low <= truth <= found[name].high
    assert all(0.92 <= count / 400 <= 0.99 for count in covered.values())
