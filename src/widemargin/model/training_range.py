"""What a model remembers of its features' values, and whether new ones lie far from those."""

import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..machine.arrays import Array
from .steps import Fill

SAMPLED_ROWS = 10_000  # which show a cohort's range and spread well enough
VALUES_AT_ONCE = 2**20
# New values are far from the training ones if this share of them lies outside their range. Of a
# like cohort 2 / (n + 1) does, so it takes some training rows to tell.
FAR_SHARE = 0.5
FEWEST_TRAINING_ROWS = 10
# They are also far if their usual spread is so many times larger or smaller.
FAR_SPREAD = 10
FEWEST_NEW_ROWS = 5


class TrainingRange(NamedTuple):
    """Of each feature that the model needs, after any logarithm. The fields are in model files."""

    means: Array
    deviations: Array
    lows: Array
    highs: Array
    n_samples: int

    @classmethod
    def of(cls, X: Array, features: Array) -> "TrainingRange":
        """X may be a file that is too large to copy."""
        means = X.mean(axis=0, dtype=np.float64)[features]
        has_missing = np.isnan(means)
        means[has_missing] = Fill.with_averages(X[:, features[has_missing]]).values
        spreads = [_spread(band) for _, band in _sampled_bands(X, features)]
        deviations, lows, highs = np.hstack(spreads)
        return cls(means, deviations, lows, highs, len(X))


def _sampled_bands(X: Array, features: Array) -> Iterator[tuple[slice, Array]]:
    """Some of these features at a time, and their values in a sample of the rows."""
    sample = X[:: 1 + len(X) // SAMPLED_ROWS]
    width = 1 + VALUES_AT_ONCE // len(sample)
    for start in range(0, len(features), width):
        places = slice(start, start + width)
        yield places, sample[:, features[places]]


def _spread(X: Array) -> Array:
    """The columns' deviations, lows and highs."""
    with warnings.catch_warnings(action="ignore"):  # of a column without values
        return np.array([np.nanstd(X, axis=0), np.nanmin(X, axis=0), np.nanmax(X, axis=0)], float)


class Shift(NamedTuple):
    share_outside: float  # of the new values, that lie outside their feature's training range
    spread_ratio: float  # the median of the features' new deviations over their training ones

    @property
    def is_far(self) -> bool:
        has_like_spread = 1 / FAR_SPREAD < self.spread_ratio < FAR_SPREAD
        return self.share_outside > FAR_SHARE or not has_like_spread


def shift_from(training: TrainingRange, X: Array) -> Shift:
    """X has the same features. Too few rows show no shift."""
    if training.n_samples < FEWEST_TRAINING_ROWS:
        return Shift(0.0, 1.0)
    n_outside = n_values = 0
    deviations = np.empty(X.shape[1])
    for places, band in _sampled_bands(X, np.arange(X.shape[1])):
        is_outside = (band < training.lows[places]) | (band > training.highs[places])
        n_outside += int(is_outside.sum())
        n_values += int((~np.isnan(band)).sum())
        deviations[places] = _spread(band)[0]
    share = n_outside / max(1, n_values)
    both_vary = (deviations > 0) & (training.deviations > 0)
    ratio = 1.0
    if len(X) >= FEWEST_NEW_ROWS and both_vary.any():
        ratio = float(np.median(deviations[both_vary] / training.deviations[both_vary]))
    return Shift(share, ratio)
