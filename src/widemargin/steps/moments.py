"""Each column's mean, variance and ANOVA, in the training rows of many tasks at once.

The sums over each class are one product of X with the classes' indicators, and the sums of squares
one more. A variance that those leave too few digits is computed again from its column alone.
"""

from typing import Any, NamedTuple

import numpy as np

from ..design import Design, as_design
from ..machine.arrays import Array
from ..machine.compiled import compiled
from ..machine.lazy import lazy
from ..problem.coding import Coding
from ..tasks.tasks import Tasks

CANCELLED = 1e-4  # a variance below this share of its mean square has lost four digits
WORTH_COPIES = 4  # tasks from which copies of X and of its squares are quicker than passes
MOST_COPIED = 2**26  # entries
CONSTANT = -1.0  # in place of the explained share of a column that does not vary


class Moments(NamedTuple):
    """Each is (T, d)."""

    mean: Array
    variance: Array
    # The share of the variance that the classes or the targets explain. F rises with it.
    explained: Array


@compiled
def _from_sums(sizes: Array, sums: Array, squares: Array, out: Moments, doubtful: Array) -> None:
    """`sizes` is (T, classes), `sums` is (T, classes, d), and the others are (T, d)."""
    for t in range(len(sizes)):
        mean, variance, explained = out.mean[t], out.variance[t], out.explained[t]
        total = 0.0
        for size in sizes[t]:
            total += size
        share = 1 / total
        for j in range(len(mean)):
            mean[j] = 0.0
            explained[j] = 0.0
        for c in range(sizes.shape[1]):
            for j in range(len(mean)):
                mean[j] += share * sums[t, c, j]
        for c in range(sizes.shape[1]):
            size = sizes[t, c]
            weight = share / size if size > 0 else 0.0
            for j in range(len(mean)):
                excess = sums[t, c, j] - size * mean[j]
                explained[j] += weight * excess * excess
        for j in range(len(mean)):
            mean_square = share * squares[t, j]
            variance[j] = mean_square - mean[j] * mean[j]
            doubtful[t, j] = variance[j] < CANCELLED * mean_square
            explained[j] = explained[j] / variance[j] if variance[j] > 0 else CONSTANT


def _moments(indicators: Array, sums: Array, squares: Array) -> tuple[Moments, Array]:
    """With the mask of those that have lost their digits."""
    found = Moments(*np.empty((3, *squares.shape)))
    doubtful = np.empty(squares.shape, bool)
    _from_sums(indicators.sum(axis=2), sums, squares, found, doubtful)
    return found, doubtful


def _target_weights(Y: Array, counts: Array) -> Array:
    """Those whose product with a column is its covariance with the standardised target."""
    shares = counts / counts.sum(axis=1, keepdims=True)
    centred = Y - np.vecdot(shares, Y)[:, None]
    deviations = np.sqrt(np.vecdot(shares, centred**2))[:, None]
    return shares * centred / np.where(deviations > 0, deviations, 1)


class ColumnStatistics:
    """It makes the `Moments` of one design."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self.centred, self.centre = design.centred()

    @property
    def can_copy(self) -> bool:
        return self.design.stored <= min(MOST_COPIED, self.design.copy_limit)

    @lazy
    def values(self) -> Any:
        """A copy of the centred design, dense or sparse."""
        return self.centred.array()

    @lazy
    def _copies(self) -> tuple[Design, Design]:
        return as_design(self.values), as_design(self.values * self.values)

    def moments(self, tasks: Tasks, coding: Coding | None) -> Moments:
        """Without a coding, the labels are not read and nothing is explained."""
        T, n = tasks.counts.shape
        counts = tasks.counts.astype(float)
        indicators = counts[:, None]
        if coding is not None and not coding.is_regression:
            classes = np.arange(coding.n_classes)
            indicators = indicators * (tasks.codes[:, None] == classes[:, None])
        if T >= WORTH_COPIES and self.can_copy:
            values, squared_values = self._copies
            squares = squared_values.tdot(counts)
        else:
            values = self.centred
            squares = np.array([values.column_squares(own) for own in counts])
        sums = values.tdot(indicators.reshape(-1, n)).reshape(T, indicators.shape[1], -1)
        found, doubtful = _moments(indicators, sums, squares)
        for t in np.flatnonzero(doubtful.any(axis=1)).tolist():
            self._recompute(found, t, np.flatnonzero(doubtful[t]), indicators[t])
        if coding is not None and coding.is_regression:
            covariances = values.tdot(_target_weights(coding.targets(tasks.codes)[:, 0], counts))
            varies = found.variance > 0
            np.divide(covariances**2, found.variance, out=found.explained, where=varies)
        found.mean[:] += self.centre
        return found

    def _recompute(self, found: Moments, t: int, columns: Array, indicators: Array) -> None:
        """About one of the training rows, which makes a constant column exactly 0."""
        rows = np.flatnonzero(indicators.any(axis=0))
        indicators = indicators[None, :, rows]
        values = self.centred.rows(rows).columns(columns).panel(0, len(columns))
        shifted = values - values[0]
        again, _ = _moments(indicators, indicators @ shifted, indicators.sum(axis=1) @ shifted**2)
        found.mean[t, columns] = again.mean[0] + values[0]
        found.variance[t, columns] = again.variance[0]
        found.explained[t, columns] = again.explained[0]
