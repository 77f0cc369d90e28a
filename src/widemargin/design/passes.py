"""Compiled passes over a block of rows of either storage.

The block's rows are numbered from 0; in arrays with one entry per row they are `start` to `stop`.
"""

from ..machine.arrays import Array
from ..machine.compiled import compiled, inlined
from .rows import Rows, axpy, column, dot, entry, line


@compiled
def products(rows: Rows, start: int, stop: int, run: int, W: Array, out: Array) -> None:
    """`run` rows at a time meet all the vectors, while they are in cache."""
    for first in range(0, stop - start, run):
        for k in range(len(W)):
            w, scores = W[k], out[k, start:stop]
            for i in range(first, min(first + run, stop - start)):
                scores[i] = dot(rows, i, w)


@compiled
def combinations(rows: Rows, start: int, stop: int, run: int, B: Array, out: Array) -> None:
    for first in range(0, stop - start, run):
        for k in range(len(B)):
            beta, total = B[k, start:stop], out[k]
            for i in range(first, min(first + run, stop - start)):
                if beta[i] != 0:
                    axpy(rows, i, beta[i], total)


@inlined
def ramp(margin: float, low: float, high: float) -> float:
    return min(max((high - margin) / (high - low), 0.0), 1.0)


@compiled
def scan(
    rows: Rows,
    start: int,
    stop: int,
    w: Array,
    settings: tuple[float, float, float],
    y: Array,
    costs: Array,
    margins: Array,
    out: Array,
) -> None:
    """Fill the margins, and add to out[class] the weighted rows and, last, their weights."""
    b, low, high = settings
    # Short runs: the products stream without a branch, and the sums find their rows in cache.
    for first in range(start, stop, 64):
        last = min(first + 64, stop)
        for i in range(first, last):
            margins[i] = y[i] * (dot(rows, i - start, w) + b)
        for i in range(first, last):
            if margins[i] < high:
                weight, total = costs[i] * ramp(margins[i], low, high), out[int(y[i] > 0)]
                axpy(rows, i - start, weight, total)
                total[-1] += weight


@compiled
def on_bend(margins: Array, costs: Array, low: float, high: float, out: Array) -> tuple[float, int]:
    """The rounded hinge's sum, and the count of rows on its bend. `out` gets an even sample."""
    total, count, seen, taken = 0.0, 0, 0, 0
    for i in range(len(margins)):
        share = ramp(margins[i], low, high)
        total += costs[i] * share * (high - margins[i] - share * (high - low) / 2)
        count += (margins[i] > low) & (margins[i] < high)
    size = min(count, len(out))
    for i in range(len(margins)):
        seen += (margins[i] > low) & (margins[i] < high)
        if taken < size and seen * size > taken * count:
            out[taken] = i
            taken += 1
    return total, count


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
    """Over the stored values of each column: minus the least, the greatest, and their count."""
    below, above, count = out[0], out[1], out[2]
    for i in range(stop - start):
        values, columns = line(rows, i)
        for p in range(len(values)):
            j = column(columns, p)
            value = entry(rows, values[p], j)
            below[j] = max(below[j], -value)
            above[j] = max(above[j], value)
            count[j] += 1


@compiled
def squares(rows: Rows, start: int, stop: int, weights: Array, about: Array, out: Array) -> None:
    """Over the stored values of each column: the weighted sums of 1, (x - about) and its square."""
    mass, first, second = out[0], out[1], out[2]
    for i in range(stop - start):
        weight = weights[start + i]
        if weight != 0:
            values, columns = line(rows, i)
            for p in range(len(values)):
                j = column(columns, p)
                value = entry(rows, values[p], j) - about[j]
                mass[j] += weight
                first[j] += weight * value
                second[j] += weight * value * value


@compiled
def middle(three: Array, out: Array) -> tuple[int, float, float]:
    """The median of three rows: a point inside the data that one wild row cannot move.

    Returns the columns in which it is far from 0 beside the rows' spread, and the squared lengths
    of the median and of that spread.
    """
    far, length, spread = 0, 0.0, 0.0
    for j in range(len(out)):
        a, b, c = three[0, j], three[1, j], three[2, j]
        median, width = max(min(a, b), min(max(a, b), c)), abs(a - b) + abs(b - c)
        out[j] = median
        far += abs(median) > 30 * width
        length += median * median
        spread += width * width
    return far, length, spread
