"""95% confidence intervals of the common scores. `bootstrap` serves any other.

A share has Wilson's interval and a ROC AUC has Newcombe's (2006). The errors of a regression have
the delta method's on their logarithm, and its correlation on Fisher's z. All use Student's t on
the independent units, which are the groups or else the rows, and all multiply their variance by
the groups' design effect. A row that is tested again adds nothing to what the rows can show.

`predict` uses this module, so it loads neither scikit-learn nor the solvers.
"""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ..machine.arrays import Array

CONFIDENCE = 0.95
GAUSSIAN_CRITICAL_VALUE = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
# Folds share training rows, so their errors covary. At worst that about doubles the variance.
SHARED_TRAINING_ROWS = 2.0
BISECTIONS = 52  # of the range from 0 to 1, which leave only float64's rounding
NO_VARIATION = 1e-20  # the influences' share of the weights' squares that is only rounding
# For Gaussian errors, n times the variance of the logarithm of their mean size and mean square.
# A small sample often lacks the large errors that would show as much, so these are the least.
GAUSSIAN_ABSOLUTE = math.pi / 2 - 1
GAUSSIAN_SQUARED = 2.0
CONSTANT_PREDICTION = 8.0  # n^2 times the variance of its R^2's error, which is 2 chi^2 / n
FISHER_ROWS = 3  # that a correlation's z loses: its variance is 1 / (n - 3)


class Estimate(NamedTuple):
    """The ends are NaN if there is only one unit."""

    value: float
    low: float
    high: float


class Sample(NamedTuple):
    """Where tested values come from. Each array has a number from 0 up for each value."""

    rows: Array
    units: Array  # the row's group, or the row itself
    parts: Array  # the score is a mean over these, such as folds
    inflation: float  # of the variance

    @classmethod
    def of_one_model(cls, units: Array) -> "Sample":
        """New rows, each tested once."""
        return cls(np.arange(len(units)), units, np.zeros_like(units), inflation=1.0)

    def take(self, chosen: Array) -> "Sample":
        return Sample(self.rows[chosen], self.units[chosen], self.parts[chosen], self.inflation)

    def pooled(self) -> "Sample":
        return self._replace(parts=np.zeros_like(self.parts))

    @property
    def n_units(self) -> int:
        return int(np.count_nonzero(np.bincount(self.units)))

    @property
    def critical_value(self) -> float:
        """How many standard errors of independent values the interval reaches to either side."""
        from scipy.special import stdtrit  # which takes longer to load than a small prediction

        student = stdtrit(self.n_units - 1, (1 + CONFIDENCE) / 2)
        return float(student * math.sqrt(self.inflation))

    @property
    def critical_value_of_shares(self) -> float:
        """One model's hits on independent rows are binomial, and no variance is estimated."""
        is_binomial = self.inflation == 1 and self.n_units == len(self.rows)
        return GAUSSIAN_CRITICAL_VALUE if is_binomial else self.critical_value

    def weights(self) -> Array:
        """Each value's share in a mean over the parts of their own means."""
        sizes = np.bincount(self.parts)
        return 1 / (np.count_nonzero(sizes) * sizes[self.parts])

    def row_squares(self, terms: Array) -> float:
        """The variance of a sum of centred terms, if the rows are independent."""
        return float((np.bincount(self.rows, terms) ** 2).sum())

    def unit_squares(self, terms: Array) -> float:
        """The same, if only the units are."""
        return float((np.bincount(self.units, terms) ** 2).sum())

    def design_effect(self, influences: Array, weights: Array) -> float:
        """The units' variance over the rows', from 1 up to the size of a group."""
        group_size = self.unit_squares(weights) / self.row_squares(weights)
        of_rows = self.row_squares(influences)
        if of_rows <= NO_VARIATION * self.row_squares(weights):  # nothing shows that it is less
            return group_size
        n_rows = np.count_nonzero(np.bincount(self.rows))
        lost_to_centring = (1 - 1 / n_rows) / (1 - 1 / max(2, self.n_units))
        of_units = lost_to_centring * self.unit_squares(influences)
        return min(max(1.0, of_units / of_rows), group_size)


def _score_interval(value: float, variance: Callable[[float], float], critical: float) -> Estimate:
    """The true values, from 0 to 1, within so many of their own standard errors of `value`."""
    if math.isnan(critical):
        return Estimate(value, math.nan, math.nan)

    def end_towards(outside: float) -> float:
        inside = value
        for _ in range(BISECTIONS):
            middle = (inside + outside) / 2
            if (middle - value) ** 2 <= critical**2 * variance(middle):
                inside = middle
            else:
                outside = middle
        return inside

    return Estimate(value, end_towards(0.0), end_towards(1.0))


def _share_of(hits: Array, weights: Array) -> float:
    return float(np.average(hits, weights=weights / weights.max()))  # exact, if they are equal


def _wilson(value: float, n_rows: float, critical: float) -> Estimate:
    return _score_interval(value, lambda p: p * (1 - p) / n_rows, critical)


def share(hits: Array, sample: Sample) -> Estimate:
    """Of an accuracy; or on the values of one class, of a sensitivity or a specificity."""
    weights = sample.weights()
    value = _share_of(hits, weights)
    design_effect = sample.design_effect(weights * (hits - value), weights)
    effective_rows = 1 / (design_effect * sample.row_squares(weights))
    return _wilson(value, effective_rows, sample.critical_value_of_shares)


def _balancing_weights(classes: Array, parts: Array) -> Array:
    """Those that give each part one share, and each of its classes an equal share of that."""
    cells = parts * (classes.max() + 1) + classes
    _, first_values, cell_of_value, cell_sizes = np.unique(
        cells, return_index=True, return_inverse=True, return_counts=True
    )
    classes_in_part = np.bincount(parts[first_values])
    n_parts = np.count_nonzero(classes_in_part)
    return 1 / (n_parts * classes_in_part[parts] * cell_sizes[cell_of_value])


def balanced_accuracy(hits: Array, classes: Array, sample: Sample) -> Estimate:
    """The wider of two: as one weighted share, and from the intervals of the classes' recalls.

    The first is too narrow if a rare class has the lowest recall, and the second if classes are
    many and small.
    """
    _, classes = np.unique(classes, return_inverse=True)
    weights = _balancing_weights(classes, sample.parts)
    value = _share_of(hits, weights)
    recalls = np.bincount(classes, hits) / np.bincount(classes)
    design_effect = sample.design_effect(weights * (hits - recalls[classes]), weights)
    critical = sample.critical_value_of_shares * math.sqrt(design_effect)
    as_one_share = _wilson(value, 1 / sample.row_squares(weights), critical)

    below = []
    above = []
    for code, recall in enumerate(recalls):
        own = sample.take(classes == code).pooled()
        found = _wilson(recall, 1 / own.row_squares(own.weights()), critical)
        below.append((recall - found.low) / len(recalls))
        above.append((found.high - recall) / len(recalls))
    low = np.minimum(as_one_share.low, value - math.hypot(*below))
    high = np.maximum(as_one_share.high, value + math.hypot(*above))
    return Estimate(value, float(low.clip(0, 1)), float(high.clip(0, 1)))


def _placements(values: Array, is_positive: Array) -> Array:
    """For each value, the share of its pairs with the other class that are in the right order."""
    placements = np.empty(len(values))
    for side, sign in ((is_positive, 1), (~is_positive, -1)):
        others = np.sort(sign * values[~side])
        own = sign * values[side]
        twice_beaten = others.searchsorted(own, "left") + others.searchsorted(own, "right")
        placements[side] = twice_beaten / (2 * len(others))  # a tie counts as a half
    return placements


def _newcombe_variance(auc: float, positives: Array, negatives: Array) -> Array:
    shared_rows = (1 - auc) / (2 - auc) + auc / (1 + auc)
    dependence = ((positives + negatives) / 2 - 1) * shared_rows
    return auc * (1 - auc) * (1 + dependence) / (positives * negatives)


def _dependence_of_aucs(values: Array, is_positive: Array, sample: Sample) -> float:
    """The groups' design effect, times what several curves' sharing their rows adds."""
    positives = is_positive.sum(axis=1, keepdims=True)
    weights = 1 / np.where(is_positive, positives, is_positive.shape[1] - positives)
    placements = np.array([_placements(*curve) for curve in zip(values, is_positive, strict=True)])
    influences = weights * (placements - placements.mean(axis=1, keepdims=True))
    apart = sum(sample.row_squares(own) for own in influences)
    together = sample.row_squares(influences.sum(axis=0))
    between_curves = max(1.0, together / apart) if apart > 0 else len(values)
    return between_curves * sample.design_effect(influences.sum(axis=0), weights.sum(axis=0))


def roc_auc(values: Array, is_positive: Array, sample: Sample) -> Estimate:
    """The mean over the parts and over the curves, each of which is a row of both arrays.

    Every part holds both sides of every curve.
    """
    areas = []
    sizes = []
    for part in np.unique(sample.parts):
        own = sample.parts == part
        for curve, sides in zip(values[:, own], is_positive[:, own], strict=True):
            areas.append(_placements(curve, sides).mean())
            sizes.append((sides.sum(), (~sides).sum()))
    positives, negatives = np.array(sizes, float).T
    times_tested = sample.row_squares(np.ones(len(sample.rows))) / len(sample.rows)
    factor = times_tested * _dependence_of_aucs(values, is_positive, sample) / len(areas) ** 2

    def variance(auc: float) -> float:
        return factor * float(_newcombe_variance(auc, positives, negatives).sum())

    return _score_interval(float(np.mean(areas)), variance, sample.critical_value_of_shares)


def _half_width(influences: Array, gaussian_variance: float, sample: Sample) -> float:
    """By the delta method. One row's influence is taken to have at least `gaussian_variance`."""
    weights = sample.weights()
    terms = weights * influences
    variance = max(sample.row_squares(terms), gaussian_variance * sample.row_squares(weights))
    return sample.critical_value * math.sqrt(variance * sample.design_effect(terms, weights))


def _around_logarithm(value: float, half_width: float) -> Estimate:
    return Estimate(value, value * math.exp(-half_width), value * math.exp(half_width))


def _relative(losses: Array, weights: Array) -> Array:
    """Each one's influence on the logarithm of their mean."""
    mean = weights @ losses
    return losses / mean - 1 if mean > 0 else np.zeros(len(losses))


def _part_means(values: Array, sample: Sample) -> Array:
    """For each value, the mean of its part."""
    return np.bincount(sample.parts, values)[sample.parts] / np.bincount(sample.parts)[sample.parts]


def _mean_loss(losses: Array, gaussian_variance: float, sample: Sample) -> Estimate:
    """Skewed losses put the truth far above more often, so that end has Johnson's correction."""
    weights = sample.weights()
    influences = _relative(losses, weights)
    half_width = _half_width(influences, gaussian_variance, sample)
    value, low, high = _around_logarithm(float(weights @ losses), half_width)
    variance = weights @ influences**2
    skew = max(0.0, weights @ influences**3 / variance**1.5) if variance > 0 else 0.0
    z = GAUSSIAN_CRITICAL_VALUE
    lengthening = skew * (2 * z * z + 1) / (6 * z * math.sqrt(sample.n_units))
    return Estimate(value, low, high * math.exp(lengthening * half_width))


def mean_absolute_error(y: Array, predictions: Array, sample: Sample) -> Estimate:
    return _mean_loss(abs(y - predictions), GAUSSIAN_ABSOLUTE, sample)


def mean_squared_error(y: Array, predictions: Array, sample: Sample) -> Estimate:
    return _mean_loss((y - predictions) ** 2, GAUSSIAN_SQUARED, sample)


def root_mean_squared_error(y: Array, predictions: Array, sample: Sample) -> Estimate:
    """The mean of the parts' roots is below the root of all, and the interval holds both."""
    value = float(sample.weights() @ np.sqrt(_part_means((y - predictions) ** 2, sample)))
    _, low, high = np.sqrt(mean_squared_error(y, predictions, sample)).tolist()
    return Estimate(value, min(low, value), high)


def r2(y: Array, predictions: Array, sample: Sample) -> Estimate:
    """On the logarithm of 1 - R^2. The targets of each part must vary."""
    weights = sample.weights()
    squares = (y - predictions) ** 2
    deviations = (y - _part_means(y, sample)) ** 2
    unexplained = float(weights @ (_part_means(squares, sample) / _part_means(deviations, sample)))
    influences = _relative(squares, weights) - _relative(deviations, weights)
    # For Gaussian values it is 4 (1 - c^2), where c is the errors' correlation with the targets.
    # Then c^2 is `unexplained` for calibrated predictions, and its reciprocal for mere noise.
    gaussian_variance = 4 * abs(1 - unexplained) / max(1, unexplained)
    gaussian_variance += CONSTANT_PREDICTION / sample.n_units
    half_width = _half_width(influences, gaussian_variance, sample)
    _, least, most = _around_logarithm(unexplained, half_width)
    return Estimate(1 - unexplained, 1 - most, 1 - least)


def correlation(y: Array, predictions: Array, sample: Sample) -> Estimate:
    """Pearson's, of all the values together. Both must vary."""
    sample = sample.pooled()
    u = (y - y.mean()) / y.std()
    v = (predictions - predictions.mean()) / predictions.std()
    value = float(np.clip(np.mean(u * v), -1, 1))
    n_rows = np.count_nonzero(np.bincount(sample.rows))
    if n_rows <= FISHER_ROWS:
        return Estimate(value, -1.0, 1.0)
    if abs(value) == 1:
        return Estimate(value, value, value)
    influences = (u * v - value * (u * u + v * v) / 2) / (1 - value**2)
    half_width = _half_width(influences, n_rows / (n_rows - FISHER_ROWS), sample)
    z = math.atanh(value)
    return Estimate(value, math.tanh(z - half_width), math.tanh(z + half_width))


OF_REGRESSION = {  # by the names of scikit-learn's metrics
    "mean_absolute_error": mean_absolute_error,
    "mean_squared_error": mean_squared_error,
    "r2_score": r2,
    "root_mean_squared_error": root_mean_squared_error,
}
