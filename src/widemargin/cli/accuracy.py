"""How well classes were predicted, with 95% intervals. It loads neither scikit-learn nor SciPy."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from ..io.data.labels.categories import KnownLabels
from ..io.messages import InputError, listed
from ..machine.arrays import Array
from .display import Facts

Z = NormalDist().inv_cdf(0.975)
GRID = np.linspace(0, 1, 10_001)  # on which the ends of an AUC's interval are sought
MOST_TABULATED_CLASSES = 200  # beyond which a table is too large to read, and is left out
UNKNOWN = -1  # the code of a label that is no class of the model


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class Tested(NamedTuple):
    """An entry for each time that a row was tested."""

    classes: Sequence[Any]
    true: Array  # places in `classes`, or UNKNOWN
    predicted: Array
    decisions: Array  # (classes, entries); or for two classes, one row that speaks for the later
    repeats: int = 1  # how often each row was tested, which adds nothing to what the rows can show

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


def _share(hits: Array, repeats: int) -> Estimate | None:
    """With Wilson's interval."""
    n = len(hits) / repeats
    if n == 0:
        return None
    share = float(hits.mean())
    centre = (n * share + Z * Z / 2) / (n + Z * Z)
    half_width = Z * math.sqrt(n * share * (1 - share) + Z * Z / 4) / (n + Z * Z)
    return Estimate(share, max(0.0, centre - half_width), min(1.0, centre + half_width))


def _auc(values: Array, is_positive: Array, repeats: int) -> Estimate | None:
    """With Newcombe's (2006) score interval, which has a width even where the AUC is 1."""
    positives, negatives = values[is_positive], np.sort(values[~is_positive])
    if not (len(positives) and len(negatives)):
        return None
    below = negatives.searchsorted(positives, "left") + negatives.searchsorted(positives, "right")
    auc = float(below.mean() / 2 / len(negatives))  # a tie counts as a half
    m, n = len(positives) / repeats, len(negatives) / repeats
    dependence = ((m + n) / 2 - 1) * ((1 - GRID) / (2 - GRID) + GRID / (1 + GRID))
    variance = GRID * (1 - GRID) * (1 + dependence) / (m * n)
    credible = GRID[(GRID - auc) ** 2 <= Z * Z * variance]
    return Estimate(auc, float(credible.min(initial=auc)), float(credible.max(initial=auc)))


def _mean(estimates: Sequence[Estimate | None]) -> Estimate | None:
    """Of those that exist. The distances to each end add as independent errors do."""
    known = np.array([estimate for estimate in estimates if estimate is not None])
    if len(known) < 2:
        return None
    values, lows, highs = known.T
    below = np.linalg.norm(values - lows) / len(known)
    above = np.linalg.norm(highs - values) / len(known)
    return Estimate(values.mean(), values.mean() - below, values.mean() + above)


def _of_class(tested: Tested, code: int) -> dict[str, Estimate | None]:
    """Against all the others."""
    has_it = tested.true == code
    is_predicted = tested.predicted == code
    return {
        "roc_auc": _auc(tested.speaking_for(code), has_it, tested.repeats),
        "sensitivity": _share(is_predicted[has_it], tested.repeats),
        "specificity": _share(~is_predicted[~has_it], tested.repeats),
    }


def _as_facts(estimates: dict[str, Estimate | None]) -> Facts:
    facts: Facts = {}
    for name, estimate in estimates.items():
        facts[name] = None if estimate is None else estimate.value
        facts[f"{name}_interval"] = None if estimate is None else estimate[1:]
    return facts


def measures(tested: Tested, positive: int | None) -> Facts:
    """What is undefined, because a class has no rows, is None."""
    estimates = {"accuracy": _share(tested.true == tested.predicted, tested.repeats)}
    if len(tested.classes) > MOST_TABULATED_CLASSES:
        return _as_facts(estimates)
    by_class = [_of_class(tested, code) for code in range(len(tested.classes))]
    estimates["balanced_accuracy"] = _mean([own["sensitivity"] for own in by_class])
    if positive is None:
        facts = _as_facts(estimates | {"roc_auc": _mean([own["roc_auc"] for own in by_class])})
    else:
        facts = {"positive": tested.classes[positive]} | _as_facts(estimates | by_class[positive])
    if len(by_class) > 2:
        pairs = zip(tested.classes, by_class, strict=True)
        facts["by_class"] = [{"class": label} | _as_facts(own) for label, own in pairs]
    return facts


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
