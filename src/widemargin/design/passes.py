"""Compiled passes over a block of rows, dense or sparse.

The block's rows are numbered from 0; in arrays with one entry per row they are `start` to `stop`.
"""

from typing import NamedTuple

import numpy as np

from ..machine.arrays import Array
from ..machine.compiled import compiled, inlined
from .rows import Rows, axpy, column, dot, entry, line

# Rows that a scan takes at a time: their products stream without a branch, and the sums that
# follow find them in cache.
SCAN_BATCH = 64
FAR_COLUMN = 30  # a column is far from 0 if its values are this many times their spread


class Ramp(NamedTuple):
    """With intercept b, a row's weight falls from 1 at a margin of `low` to 0 at `high`."""

    b: float
    low: float
    high: float


@compiled
def products(rows: Rows, start: int, stop: int, batch: int, W: Array, out: Array) -> None:
    """Fill out with W X'. `batch` rows at a time meet all the vectors, while they are in cache."""
    count = stop - start
    for first in range(0, count, batch):
        for k in range(len(W)):
            w = W[k]
            scores = out[k, start:stop]
            for i in range(first, min(first + batch, count)):
                scores[i] = dot(rows, i, w)


@compiled
def combinations(rows: Rows, start: int, stop: int, batch: int, B: Array, out: Array) -> None:
    """Add B X to out, `batch` rows at a time as in `products`."""
    count = stop - start
    for first in range(0, count, batch):
        for k in range(len(B)):
            beta = B[k, start:stop]
            total = out[k]
            for i in range(first, min(first + batch, count)):
                if beta[i] != 0:
                    axpy(rows, i, beta[i], total)


@compiled
def moments(rows: Rows, start: int, stop: int, weights: Array, out: Array) -> None:
    """Add [X 1]' diag(weights) [X 1] to the upper triangle of out."""
    d = len(out) - 1
    for i in range(stop - start):
        weight = weights[start + i]
        if weight == 0:
            continue
        out[d, d] += weight
        values, columns = line(rows, i)
        for p in range(len(values)):
            j = column(columns, p)
            weighted = weight * entry(rows, values[p], j)
            target = out[j]
            target[d] += weighted
            for q in range(np.uintp(p), np.uintp(len(values))):  # unsigned, so never wrapped round
                k = column(columns, q)
                target[k] += weighted * entry(rows, values[q], k)


@compiled
def copy_columns(rows: Rows, start: int, stop: int, first: int, last: int, out: Array) -> None:
    """Write the stored values of columns first to last into out."""
    for i in range(stop - start):
        values, columns = line(rows, i)
        for p in range(len(values)):
            j = np.intp(column(columns, p))
            if first <= j < last:
                out[start + i, j - first] = entry(rows, values[p], column(columns, p))


@inlined
def ramp(margin: float, low: float, high: float) -> float:
    """1 up to a margin of `low`, 0 from `high`, and a straight line between."""
    return min(max((high - margin) / (high - low), 0.0), 1.0)


@compiled
def scan(
    rows: Rows,
    start: int,
    stop: int,
    w: Array,
    settings: Ramp,
    y: Array,
    costs: Array,
    margins: Array,
    out: Array,
) -> None:
    """Fill the margins, and add to out[class] the weighted rows and, last, their weights."""
    b, low, high = settings
    for first in range(start, stop, SCAN_BATCH):
        last = min(first + SCAN_BATCH, stop)
        for i in range(first, last):
            margins[i] = y[i] * (dot(rows, i - start, w) + b)
        for i in range(first, last):
            if margins[i] < high:
                weight = costs[i] * ramp(margins[i], low, high)
                class_sum = out[1 if y[i] > 0 else 0]
                axpy(rows, i - start, weight, class_sum)
                class_sum[-1] += weight


@inlined
def _is_on_bend(margin: float, low: float, high: float) -> bool:
    return (margin > low) & (margin < high)  # `and` would be a branch that is often mispredicted


@compiled
def sample_bend(
    margins: Array, costs: Array, low: float, high: float, out: Array
) -> tuple[float, int]:
    """The rounded hinge's sum, and the count of rows on its bend. `out` gets an even sample."""
    loss = 0.0
    on_bend = 0
    for i in range(len(margins)):
        slope = ramp(margins[i], low, high)
        loss += costs[i] * slope * (high - margins[i] - slope * (high - low) / 2)
        on_bend += 1 if _is_on_bend(margins[i], low, high) else 0

    wanted = min(on_bend, len(out))
    seen = 0
    taken = 0
    for i in range(len(margins)):
        seen += 1 if _is_on_bend(margins[i], low, high) else 0
        sample_is_behind = taken * on_bend < seen * wanted  # taken / wanted < seen / on_bend
        if taken < wanted and sample_is_behind:
            out[taken] = i
            taken += 1
    return loss, on_bend


@compiled
def squared_norms(rows: Rows, start: int, stop: int, out: Array) -> None:
    for i in range(stop - start):
        values, columns = line(rows, i)
        total = 0.0
        for p in range(len(values)):
            value = entry(rows, values[p], column(columns, p))
            total += value * value
        out[start + i] = total


@compiled
def ranges(rows: Rows, start: int, stop: int, out: Array) -> None:
    """Update the rows of out: each column's least and greatest stored value, and their count."""
    low, high, count = out[0], out[1], out[2]
    for i in range(stop - start):
        values, columns = line(rows, i)
        for p in range(len(values)):
            j = column(columns, p)
            value = entry(rows, values[p], j)
            low[j] = min(low[j], value)
            high[j] = max(high[j], value)
            count[j] += 1


@compiled
def column_sums(
    rows: Rows, start: int, stop: int, weights: Array, about: Array, out: Array
) -> None:
    """Add to the rows of out each column's weighted sums of 1, (x - about) and its square."""
    total_weight, linear, squares = out[0], out[1], out[2]
    for i in range(stop - start):
        weight = weights[start + i]
        if weight == 0:
            continue
        values, columns = line(rows, i)
        for p in range(len(values)):
            j = column(columns, p)
            difference = entry(rows, values[p], j) - about[j]
            total_weight[j] += weight
            linear[j] += weight * difference
            squares[j] += weight * difference * difference


@compiled
def median_of_three(three_rows: Array, out: Array) -> tuple[int, float, float]:
    """Fill out with the rows' median: a point inside the data that one wild row cannot move.

    Returns the number of columns in which it is far from 0 beside the rows' spread, and the
    squared lengths of the median and of that spread.
    """
    far_columns = 0
    squared_length = 0.0
    squared_spread = 0.0
    for j in range(len(out)):
        a, b, c = three_rows[0, j], three_rows[1, j], three_rows[2, j]
        median = max(min(a, b), min(max(a, b), c))
        spread = abs(a - b) + abs(b - c)
        out[j] = median
        far_columns += 1 if abs(median) > FAR_COLUMN * spread else 0
        squared_length += median * median
        squared_spread += spread * spread
    return far_columns, squared_length, squared_spread
