"""Compiled work on dense rows, through panels that are centred, scaled and sized for cache."""

import math

from ...machine.arrays import Array
from ...machine.blas import add_column_products
from ...machine.compiled import compiled, inlined
from ..rows import DenseRows, entry, line

COMBINED_COLUMNS = 384  # at a time, so that those of all the results stay in the nearest cache


@inlined
def _from_column(rows: DenseRows, first: int, last: int) -> DenseRows:
    """The rows, for `entry`, with columns first to last numbered from 0."""
    return DenseRows(rows.values, rows.chosen, rows.centre[first:last], rows.scale[first:last])


@inlined
def _copy_row(rows: DenseRows, i: int, first: int, last: int, factor: float, out: Array) -> None:
    part = _from_column(rows, first, last)
    whole_row, _ = line(rows, i)
    values = whole_row[first:last]
    for j in range(len(values)):
        out[j] = factor * entry(part, values[j], j)


@compiled
def fill(rows: DenseRows, n: int, first: int, last: int, out: Array) -> None:
    """Copy columns first to last into out, and clear any columns that are left over."""
    for i in range(n):
        _copy_row(rows, i, first, last, 1.0, out[i])
        for j in range(last - first, out.shape[1]):
            out[i, j] = 0


@compiled
def combine(rows: DenseRows, first: int, last: int, B: Array, out: Array) -> None:
    """Add columns first to last of B X to out's. X is read once for all of B."""
    for left in range(first, last, COMBINED_COLUMNS):
        right = min(left + COMBINED_COLUMNS, last)
        part = _from_column(rows, left, right)
        for i in range(B.shape[1]):
            whole_row, _ = line(rows, i)
            values = whole_row[left:right]
            for k in range(len(B)):
                factor = B[k, i]
                if factor != 0:
                    total = out[k, left:right]
                    for j in range(len(values)):
                        total[j] += factor * entry(part, values[j], j)


@compiled
def moments(
    rows: DenseRows, start: int, stop: int, weights: Array, panel: Array, out: Array
) -> None:
    """Add [X 1]' diag(weights) [X 1] to the upper triangle of out.

    `rows` is the block from start to stop, numbered from 0, and `weights` is for all of X.
    The panel is scratch with d + 1 columns. It collects rows times the roots of their weights, and
    goes to BLAS when it is full. A negative weight takes out a row that was added before. A root
    has no sign, so the positive and the negative weights take a turn each.
    """
    d = len(out) - 1
    count = stop - start
    for sign in (1.0, -1.0):
        held = 0
        for i in range(count):
            weight = sign * weights[start + i]
            if weight > 0:
                root = math.sqrt(weight)
                _copy_row(rows, i, 0, d, root, panel[held])
                panel[held, d] = root
                held += 1
            is_last_row = i == count - 1
            if held == len(panel) or (is_last_row and held > 0):
                add_column_products(panel[:held], sign, out)
                held = 0
