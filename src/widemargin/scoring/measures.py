"""The usual scores of some predictions, each with its 95% interval. It loads no scikit-learn."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..machine.arrays import Array
from . import intervals
from .intervals import Estimate, Sample

UNKNOWN = -1  # the code of a label that is no class of the model
ROUNDING = 1e-13  # predictions that differ by this share of their size are all the same

Estimates = dict[str, Estimate | None]  # None for one that is undefined, as without a class's rows


class Predictions(NamedTuple):
    """An entry for each time that a row was tested."""

    n_classes: int
    true: Array  # places among the classes, or UNKNOWN
    predicted: Array
    decisions: Array  # (classes, entries); or for two classes, one row that speaks for the later
    sample: Sample  # whose parts are the folds

    def speaking_for(self, code: int) -> Array:
        if len(self.decisions) > 1:
            return self.decisions[code]
        return self.decisions[0] if code == 1 else -self.decisions[0]


def _share(hits: Array, among: Array, sample: Sample) -> Estimate | None:
    return intervals.share(hits[among], sample.take(among).pooled()) if among.any() else None


def roc_auc(tested: Predictions, codes: Sequence[int]) -> Estimate | None:
    """The mean of these classes against the rest: in each fold, if all the folds have both."""
    codes = [code for code in codes if 0 < np.mean(tested.true == code) < 1]
    if not codes:
        return None
    is_positive = np.array([tested.true == code for code in codes])
    sample = tested.sample
    fold_sizes = np.bincount(sample.parts)
    positives = np.array([np.bincount(sample.parts, own) for own in is_positive])
    if not ((positives > 0) & (positives < fold_sizes)).all():
        sample = sample.pooled()
    values = np.array([tested.speaking_for(code) for code in codes])
    return intervals.roc_auc(values, is_positive, sample)


def _balanced_accuracy(tested: Predictions) -> Estimate | None:
    is_known = tested.true != UNKNOWN
    true = tested.true[is_known]
    if len(np.unique(true)) < 2:
        return None
    hits = tested.predicted[is_known] == true
    return intervals.balanced_accuracy(hits, true, tested.sample.take(is_known).pooled())


def accuracy(tested: Predictions) -> Estimates:
    return {"accuracy": intervals.share(tested.true == tested.predicted, tested.sample)}


def rates(tested: Predictions, code: int) -> Estimates:
    """Of one class against all the others."""
    has_it = tested.true == code
    is_right = (tested.predicted == code) == has_it
    return {
        "sensitivity": _share(is_right, has_it, tested.sample),
        "specificity": _share(is_right, ~has_it, tested.sample),
    }


def predictive_values(tested: Predictions, code: int) -> Estimates:
    """How often it is right to predict this class, and to predict any other."""
    is_predicted = tested.predicted == code
    is_right = (tested.true == code) == is_predicted
    return {
        "positive_predictive_value": _share(is_right, is_predicted, tested.sample),
        "negative_predictive_value": _share(is_right, ~is_predicted, tested.sample),
    }


def of_classes(
    tested: Predictions, positive: int | None, compared: Predictions | None
) -> Estimates:
    """The scores that compare the classes come from `compared`, and are undefined without it."""
    estimates = accuracy(tested) | {"balanced_accuracy": None, "roc_auc": None}
    if compared is not None:
        codes = range(tested.n_classes) if positive is None else [positive]
        estimates["balanced_accuracy"] = _balanced_accuracy(compared)
        estimates["roc_auc"] = roc_auc(compared, codes)
    if positive is None:
        return estimates
    return estimates | rates(tested, positive) | predictive_values(tested, positive)


def errors(y: Array, predictions: Array, sample: Sample, correlated: Array) -> Estimates:
    """Of a regression, over all the values together. The correlation is that of `correlated`."""
    sample = sample.pooled()
    targets_vary = np.ptp(y) > 0
    both_vary = targets_vary and np.ptp(correlated) > ROUNDING * abs(correlated).max()
    return {
        "mean_absolute_error": intervals.mean_absolute_error(y, predictions, sample),
        "root_mean_squared_error": intervals.root_mean_squared_error(y, predictions, sample),
        "r2": intervals.r2(y, predictions, sample) if targets_vary else None,
        "correlation": intervals.correlation(y, correlated, sample) if both_vary else None,
    }


def confusion(true: Array, predicted: Array, n_classes: int) -> Array:
    """How often a row of class i was predicted as class j."""
    is_known = true != UNKNOWN
    cells = n_classes * true[is_known].astype(np.intp) + predicted[is_known]
    return np.bincount(cells, minlength=n_classes**2).reshape(n_classes, n_classes)
