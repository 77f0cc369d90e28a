"""What `predict --coverage` adds: each row's set of classes, or its interval."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..io.messages import InputError
from ..machine.arrays import Array
from ..model.model import Model
from ..scoring import intervals
from ..scoring.intervals import Sample
from . import scores, summaries
from .wording import Facts


def largest_error(model: Model, coverage: float) -> float:
    """The out-of-fold error that this share of new rows stay within."""
    if model.conformal is None:
        estimator = "LinearSVRCV" if model.coding.is_regression else "LinearSVMCV(probability=True)"
        raise InputError(
            "--coverage needs the errors of folds of the training rows, and the model holds none. "
            f"Fit it again with --conformal; or in Python, fit a {estimator}."
        )
    return model.conformal.largest_error(coverage)


def set_columns(names: Sequence[Any], sets: Array) -> list[tuple[str, Array]]:
    """As one text to read, and as a column of 0 and 1 for each class, which no name can confuse."""
    by_class = summaries.columns_by_class("in_set", names, sets.astype(np.uint8))
    return [
        ("set", summaries.joined_labels(names, sets)),
        ("set_size", sets.sum(axis=1)),
        *by_class,
    ]


def covered(is_covered: Array, sample: Sample) -> Facts:
    """Of the rows whose targets are known."""
    return scores.as_facts({"covered": intervals.share(is_covered, sample)})
