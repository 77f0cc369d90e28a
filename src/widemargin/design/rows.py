"""Rows as compiled code reaches them: through `dot` and `axpy`, alike if dense or sparse."""

from typing import Any, NamedTuple

import numpy as np

from ..machine.arrays import Array, read_only
from ..machine.compiled import by_type, inlined
from ..machine.prefetch import prefetch

# Empty arrays stand for "no change". None would have each function compiled for every combination.
ALL_ROWS = read_only(np.empty(0, np.intp))  # as `chosen`
UNCHANGED = read_only(np.empty(0))  # as both `centre` and `scale`
ROWS_AHEAD = 3  # that a sweep fetches. That makes it 1.2 to 1.7 times as quick on text


class DenseRows(NamedTuple):
    """Row i is (values[chosen[i]] - centre) * scale. `values` is row-major float64 or float32."""

    values: Array
    chosen: Array
    centre: Array
    scale: Array


class SparseRows(NamedTuple):
    """The same in CSR form, with unsigned indices. Only a column that is full has a centre."""

    values: Array
    chosen: Array
    centre: Array
    scale: Array
    indices: Array
    indptr: Array


Rows = DenseRows | SparseRows


@by_type
def line(rows: Any, i: Any) -> Any:
    """Row i's stored values, and what `column` needs to place them."""

    def dense(rows: Any, i: Any) -> Any:
        stored_row = rows.chosen[i] if len(rows.chosen) else i
        return rows.values[stored_row], None

    def sparse(rows: Any, i: Any) -> Any:
        stored_row = rows.chosen[i] if len(rows.chosen) else i
        first = rows.indptr[stored_row]
        last = rows.indptr[stored_row + 1]
        return rows.values[first:last], rows.indices[first:last]

    return dense if rows.instance_class is DenseRows else sparse


@by_type
def column(columns: Any, position: Any) -> Any:
    """The column of a row's stored value."""
    is_dense = columns.name == "none"
    if is_dense:
        return lambda columns, position: position
    return lambda columns, position: columns[position]


@inlined
def entry(rows: Rows, value: float, j: int) -> float:
    """A stored value of column j, centred and scaled, in float64."""
    return (value - rows.centre[j]) * rows.scale[j] if len(rows.scale) else value


@inlined
def dot(rows: Rows, i: int, w: Array) -> float:
    """Row i times w."""
    values, columns = line(rows, i)
    total = 0.0
    for p in range(len(values)):
        j = column(columns, p)
        total += entry(rows, values[p], j) * w[j]
    return total


@inlined
def axpy(rows: Rows, i: int, factor: float, out: Array) -> None:
    """Add factor times row i to out."""
    values, columns = line(rows, i)
    for p in range(len(values)):
        j = column(columns, p)
        out[j] += factor * entry(rows, values[p], j)


@by_type
def fetch_row(rows: Any, i: Any) -> Any:
    """Start to bring the front of a sparse row into cache. The processor follows a longer one."""

    def dense(rows: Any, i: Any) -> None:
        pass

    def sparse(rows: Any, i: Any) -> None:
        values, columns = line(rows, i)
        for place in (0, 8, 16):  # a line of cache holds 8 values, or 16 columns
            prefetch(values, place)
        for place in (0, 16):
            prefetch(columns, place)

    return dense if rows.instance_class is DenseRows else sparse
