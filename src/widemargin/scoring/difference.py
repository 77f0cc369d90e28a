"""A 95% interval and a p-value for the difference of two models' scores on the same folds.

Its variance comes from resampling the units, with the same draws for both models. As for one score,
it is doubled for the folds' shared training rows, and Student's t counts the units.

Resampling shows no doubt about disagreements that it never saw, and two like models have few. So
the variance also has that of one more row, which only one of them has right.
"""

import math
import warnings
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from ..machine.arrays import Array
from .bootstrap import DRAWS, MANY_UNITS, Resampling
from .intervals import CONFIDENCE, Sample
from .pooled_model import FoldModelError
from .tested_rows import TestedRows

SLOW_DRAWS = 200  # where they are costly. The standard error is then known to about 5%
SAME_SCORE = 1e-7  # two exact fits of one problem may differ by this share of their score


class Difference(NamedTuple):
    value: float
    standard_error: float
    degrees_of_freedom: int

    @property
    def interval(self) -> tuple[float, float]:
        half_width = self.standard_error * stdtrit(self.degrees_of_freedom, (1 + CONFIDENCE) / 2)
        return float(self.value - half_width), float(self.value + half_width)

    @property
    def pvalue(self) -> float:
        """Two-sided."""
        if self.value == 0:
            return 1.0
        return float(2 * stdtr(self.degrees_of_freedom, -abs(self.value) / self.standard_error))


def _errors(tested: TestedRows) -> Array:
    """Of each value, with a size of about 1."""
    if not tested.coding.is_regression:
        return 1.0 - tested.hits
    (targets,) = tested.coding.targets(tested.true_codes)
    return abs(targets - tested.values.scores[0]) / (targets.std() or 1)


def _rows_of_one_disagreement(first: TestedRows, second: TestedRows) -> float:
    """How many come at once, as the rows of a group may."""
    sample = first.sample
    weights = sample.weights()
    disagreements = _errors(first) - _errors(second)
    return sample.design_effect(weights * (disagreements - weights @ disagreements), weights)


def _resampling(tested: TestedRows, sample: Sample) -> Resampling:
    return Resampling(tested.scorer(), tested.scored_values, tested.codes, sample)


def _variance_of_draws(first: Resampling, second: Resampling) -> float:
    n_units = first.sample.n_units
    count = DRAWS if first.is_quick and n_units < MANY_UNITS else SLOW_DRAWS
    differences = first.scores(count) - second.scores(count)
    return float(np.var(differences, ddof=1) * first.lost_to_centring)


def _resampled_variance(first: TestedRows, second: TestedRows) -> float:
    sample = first.sample
    both = [_resampling(own, sample) for own in (first, second)]
    variance = _variance_of_draws(*both)
    if both[0].compares_small_classes:
        pooled = [own.pooled_by_class() for own in both]
        variance = max(variance, _variance_of_draws(*pooled))
    worth_of_a_row = max(own.worth_of_a_row() for own in both)
    return variance + (_rows_of_one_disagreement(first, second) * worth_of_a_row) ** 2


def _variance_of_folds(differences: Array, sample: Sample) -> tuple[float, int]:
    """Also its degrees of freedom. Folds that test the same rows again add nothing."""
    if len(differences) < 2:
        raise ValueError(
            "This `scoring` needs each fold's own model, so only the spread of the folds' scores "
            "can show their error, and there is one fold. Use more folds."
        )
    share_tested = len(sample.rows) / len(differences) / len(np.unique(sample.rows))
    return float(np.var(differences, ddof=1) * share_tested), max(1, round(1 / share_tested) - 1)


def difference_of(first: TestedRows, second: TestedRows, scores: Array) -> Difference:
    """`scores` has a row for each model, and a column for each fold or pooled repeat."""
    first.require_an_interval()
    sample = first.sample
    try:
        # A draw may lack a class, which the metrics remark on.
        with warnings.catch_warnings(action="ignore"):
            variance, degrees_of_freedom = _resampled_variance(first, second), sample.n_units - 1
    except FoldModelError:
        variance, degrees_of_freedom = _variance_of_folds(scores[0] - scores[1], sample)
    first_score, second_score = (float(own.mean()) for own in scores)
    rounding = SAME_SCORE * max(abs(first_score), abs(second_score))
    standard_error = math.sqrt(sample.inflation * variance) + rounding
    return Difference(first_score - second_score, standard_error, degrees_of_freedom)
