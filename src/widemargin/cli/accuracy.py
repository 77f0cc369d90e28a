"""How good some predictions are, with 95% intervals. It does not load scikit-learn."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..io.data.labels.categories import KnownLabels
from ..io.messages import InputError, listed
from ..machine.arrays import Array
from ..scoring import intervals
from ..scoring.intervals import Estimate, Sample
from .display import Facts

MOST_TABULATED_CLASSES = 200  # beyond which a table is too large to read, and is left out
UNKNOWN = -1  # the code of a label that is no class of the model
ROUNDING = 1e-13  # predictions that differ by this share of their size are all the same


class Tested(NamedTuple):
    """An entry for each time that a row was tested."""

    classes: Sequence[Any]
    true: Array  # places in `classes`, or UNKNOWN
    predicted: Array
    decisions: Array  # (classes, entries); or for two classes, one row that speaks for the later
    sample: Sample  # whose parts are the folds

    def speaking_for(self, code: int) -> Array:
        if len(self.decisions) > 1:
            return self.decisions[code]
        return self.decisions[0] if code == 1 else -self.decisions[0]


def positive_class(given: str | None, classes: Sequence[Any]) -> int | None:
    """Its place among the classes. Of more than two, none is positive unless it is named."""
    if given is None:
        return 1 if len(classes) == 2 else None
    position = KnownLabels(classes).position(given)
    if position is None:
        raise InputError(f"--positive is {given!r}. Give one of {listed(list(map(str, classes)))}.")
    return position


def _share(hits: Array, among: Array, sample: Sample) -> Estimate | None:
    return intervals.share(hits[among], sample.take(among).pooled()) if among.any() else None


def _roc_auc(tested: Tested, codes: Sequence[int]) -> Estimate | None:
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


def _balanced_accuracy(tested: Tested) -> Estimate | None:
    is_known = tested.true != UNKNOWN
    true = tested.true[is_known]
    if len(np.unique(true)) < 2:
        return None
    hits = tested.predicted[is_known] == true
    return intervals.balanced_accuracy(hits, true, tested.sample.take(is_known).pooled())


def _rates(tested: Tested, code: int) -> dict[str, Estimate | None]:
    """Of one class against all the others."""
    has_it = tested.true == code
    is_right = (tested.predicted == code) == has_it
    return {
        "sensitivity": _share(is_right, has_it, tested.sample),
        "specificity": _share(is_right, ~has_it, tested.sample),
    }


def as_facts(estimates: dict[str, Estimate | None]) -> Facts:
    facts: Facts = {}
    for name, estimate in estimates.items():
        has_ends = estimate is not None and not math.isnan(estimate.low)
        facts[name] = None if estimate is None else estimate.value
        facts[f"{name}_interval"] = estimate[1:] if estimate and has_ends else None
    return facts


def rates(tested: Tested, positive: int | None) -> Facts:
    """The positive class, if there is one, with its sensitivity and specificity."""
    if positive is None:
        return {}
    return {"positive": tested.classes[positive]} | as_facts(_rates(tested, positive))


def measures(tested: Tested, positive: int | None, rebalanced: Tested | None = None) -> Facts:
    """What is undefined, because a class has no rows, is None.

    The scores that compare the classes come from `rebalanced`, if it is given.
    """
    facts = as_facts({"accuracy": intervals.share(tested.true == tested.predicted, tested.sample)})
    codes = range(len(tested.classes))
    if len(codes) > MOST_TABULATED_CLASSES:
        return facts
    compared = rebalanced or tested
    facts |= as_facts(
        {
            "balanced_accuracy": _balanced_accuracy(compared),
            "roc_auc": _roc_auc(compared, codes if positive is None else [positive]),
        }
    )
    facts |= rates(tested, positive)
    if len(codes) > 2:
        facts["by_class"] = [
            {"class": tested.classes[code]}
            | as_facts({"roc_auc": _roc_auc(compared, [code])} | _rates(tested, code))
            for code in codes
        ]
    return facts


def errors(y: Array, predictions: Array, sample: Sample, centred: Array | None = None) -> Facts:
    """Of a regression, over all the values together. What is undefined is None.

    The correlation is that of the `centred` predictions, if they are given.
    """
    sample = sample.pooled()
    correlated = predictions if centred is None else centred
    targets_vary = np.ptp(y) > 0
    both_vary = targets_vary and np.ptp(correlated) > ROUNDING * abs(correlated).max()
    return as_facts(
        {
            "mean_absolute_error": intervals.mean_absolute_error(y, predictions, sample),
            "root_mean_squared_error": intervals.root_mean_squared_error(y, predictions, sample),
            "r2": intervals.r2(y, predictions, sample) if targets_vary else None,
            "correlation": intervals.correlation(y, correlated, sample) if both_vary else None,
        }
    )


def apart(errors: Facts) -> Facts:
    """The values, and then their intervals, as the commands print them."""
    values = {name: errors[name] for name in errors if not name.endswith("_interval")}
    return {"errors": values, "intervals": {name: errors[f"{name}_interval"] for name in values}}


def confusion(tested: Tested) -> list[Facts]:
    """For each true class, how many of its rows got each prediction."""
    classes = tested.classes
    if len(classes) > MOST_TABULATED_CLASSES:
        return []
    is_known = tested.true != UNKNOWN
    counts = np.zeros((len(classes), len(classes)), int)
    np.add.at(counts, (tested.true[is_known], tested.predicted[is_known]), 1)
    return [
        {"true_class": label, "predicted": dict(zip(classes, row, strict=True))}
        for label, row in zip(classes, counts, strict=True)
    ]


def confusion_of_labels(names: Sequence[str], Y: Array, predictions: Array) -> list[Facts]:
    """For multilabel targets."""
    return [
        {
            "label": name,
            "both": (is_true & is_predicted).sum(),
            "missed": (is_true & ~is_predicted).sum(),
            "added": (~is_true & is_predicted).sum(),
            "neither": (~is_true & ~is_predicted).sum(),
        }
        for name, is_true, is_predicted in zip(names, Y.T == 1, predictions.T == 1, strict=True)
    ]
