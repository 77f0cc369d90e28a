"""Prediction sets and intervals, from a model's errors on rows that it did not see.

If a new row's error is exchangeable with n known ones, it is at most the i-th smallest of them with
a chance of i / (n + 1). So each known error comes with the coverage that it vouches for. A
regression's error is its absolute residual. A classifier's is minus the logarithm of the true
class's probability, or of the least among several true labels'.

The rows of a group, and the copies of a row that a weight stands for, are one unit. The new row
then weighs as much as a unit does (Lee, Barber and Willett's hierarchical conformal prediction).
"""

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ..machine.arrays import Array
from ..problem.coding import Coding
from .calibration import Calibration

# Only the errors that answer for these coverages are kept, so that a model does not grow with its
# rows. Any other coverage gets the answer of the next above it.
KEPT_COVERAGES = np.concatenate(
    [np.arange(1, 200) / 200, 1 - np.outer([1e-3, 1e-4, 1e-5, 1e-6], [4, 3, 2, 1, 0.5]).ravel()]
)
ROUNDING = 1e-9  # coverages, and logarithms of probabilities, that are this close are equal


def check_coverage(coverage: Any) -> None:
    if not (isinstance(coverage, Real) and 0 < float(coverage) < 1):
        raise ValueError(
            f"The coverage is {coverage!r}. Give a number between 0 and 1, such as 0.9."
        )


class Conformal(NamedTuple):
    """The fields are in model files. They say nothing of which row had which error."""

    errors: Array  # in rising order
    coverages: Array  # the share of new rows whose error is at most each of those
    n_units: float  # the independent rows or groups behind them; fewer if their weights differ
    unit: str  # what to call those: "rows" or "groups"

    @classmethod
    def of(cls, errors: Array, weights: Array, units: Array, unit: str) -> "Conformal":
        """Each error has a positive weight, and the number of its unit."""
        shares = weights / weights.sum()
        share_of_a_unit = float((np.bincount(units, shares) ** 2).sum())  # as Kish has it
        order = errors.argsort()
        coverages = shares[order].cumsum() / (1 + share_of_a_unit)
        answers = coverages.searchsorted(KEPT_COVERAGES - ROUNDING)
        kept = np.unique(np.append(answers, len(errors)).clip(max=len(errors) - 1))
        return cls(errors[order[kept]], coverages[kept], 1 / share_of_a_unit, unit)

    @property
    def is_valid(self) -> bool:
        errors, coverages = self.errors, self.coverages
        if not (errors.ndim == 1 and errors.shape == coverages.shape and len(errors) > 0):
            return False
        are_rising = (errors[:-1] <= errors[1:]).all() and (coverages[:-1] <= coverages[1:]).all()
        return bool(are_rising and errors[0] >= 0 and 0 <= coverages[0] <= coverages[-1] < 1)

    def largest_error(self, coverage: Any) -> float:
        """The least that this share of new rows stay within."""
        check_coverage(coverage)
        place = int(self.coverages.searchsorted(coverage - ROUNDING))
        if place == len(self.errors):
            raise self._too_few_error(float(coverage))
        return float(self.errors[place])

    def _too_few_error(self, coverage: float) -> ValueError:
        needed = math.ceil(coverage / (1 - coverage) * (1 - ROUNDING))
        are_alike = math.isclose(self.n_units, round(self.n_units))
        tested = f"{self.n_units:,.0f}"
        if not are_alike:
            tested = f"as good as {_floor(self.n_units, 1):,}, as their sizes or weights differ"
        return ValueError(
            f"A coverage of {coverage:g} needs at least {needed:,} {self.unit}, and the model's "
            f"folds tested {tested}. Ask for at most {_floor(self.coverages[-1], 4):g}, or fit it "
            f"on more {self.unit}."
        )


def _floor(value: float, digits: int) -> float:
    return math.floor(value * 10**digits + ROUNDING) / 10**digits


def class_errors(coding: Coding, scores: Array, calibration: Calibration | None) -> Array:
    """(classes or labels, n): each row's error, if that class is true of it.

    The arguments are those of `probabilities`. Any class weights stay in, so that the classes come
    in the order in which `predict` prefers them.
    """
    from .probabilities import probabilities  # which loads much of SciPy

    weighted = None if calibration is None else calibration._replace(log_weights=None)
    with np.errstate(all="ignore"):  # of a class that a fold never saw
        errors = -np.log(probabilities(coding, scores, weighted))
    return np.where(np.isnan(errors), np.inf, abs(errors))


def prediction_sets(
    coding: Coding, calibration: Calibration | None, largest_error: float, scores: Array
) -> Array:
    """(n, classes or labels), from scores of (n, problems). Each holds what is predicted."""
    is_plausible = class_errors(coding, scores.T, calibration) <= largest_error + ROUNDING
    chosen = coding.chosen(scores.T)
    is_chosen = chosen if coding.multilabel else chosen == np.arange(coding.n_classes)[:, None]
    return (is_plausible | is_chosen).T


def prediction_intervals(largest_error: float, scores: Array) -> Array:
    """(n, 2), from a regression's scores of (n, 1)."""
    return scores + np.array([-largest_error, largest_error])
