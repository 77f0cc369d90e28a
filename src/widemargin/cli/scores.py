"""The scores of some predictions, with their intervals, as the commands print them."""

import math
from collections.abc import Sequence
from typing import Any

from ..io.data.labels.categories import KnownLabels
from ..io.messages import InputError, listed
from ..machine.arrays import Array
from ..scoring import measures
from ..scoring.measures import Estimates, Predictions
from .wording import Facts

MOST_TABULATED_CLASSES = 200  # beyond which a table is too large to read, and is left out


def positive_class(given: str | None, classes: Sequence[Any]) -> int | None:
    """Its place among the classes. Of more than two, none is positive unless it is named."""
    if given is None:
        return 1 if len(classes) == 2 else None
    position = KnownLabels(classes).position(given)
    if position is None:
        raise InputError(f"--positive is {given!r}. Give one of {listed(list(map(str, classes)))}.")
    return position


def as_facts(estimates: Estimates) -> Facts:
    facts: Facts = {}
    for name, estimate in estimates.items():
        value, low, high = estimate or (None, math.nan, math.nan)
        facts[name] = value
        facts[f"{name}_interval"] = None if math.isnan(low) else (low, high)
    return facts


def of_classes(
    classes: Sequence[Any], tested: Predictions, positive: int | None, compared: Predictions
) -> Facts:
    """The scores that compare the classes come from `compared`."""
    if len(classes) > MOST_TABULATED_CLASSES:
        return as_facts(measures.accuracy(tested))
    facts = {} if positive is None else {"positive": classes[positive]}
    facts |= as_facts(measures.of_classes(tested, positive, compared))
    if len(classes) > 2:
        facts["by_class"] = [
            {"class": label}
            | as_facts({"roc_auc": measures.roc_auc(compared, [code])})
            | as_facts(measures.rates(tested, code))
            for code, label in enumerate(classes)
        ]
    return facts


def apart(errors: Facts) -> Facts:
    """The values, and then their intervals, as the commands print them."""
    values = {name: errors[name] for name in errors if not name.endswith("_interval")}
    return {"errors": values, "intervals": {name: errors[f"{name}_interval"] for name in values}}


def confusion(classes: Sequence[Any], tested: Predictions) -> list[Facts]:
    """For each true class, how many of its rows got each prediction."""
    if len(classes) > MOST_TABULATED_CLASSES:
        return []
    counts = measures.confusion(tested.true, tested.predicted, len(classes))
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
