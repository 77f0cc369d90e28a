"""Rows as compiled code reaches them: through `dot` and `axpy`, alike for both storages."""

from typing import Any, NamedTuple

from numba import types
from numba.extending import overload

from ..machine.arrays import Array
from ..machine.compiled import INLINE, inlined


class DenseRows(NamedTuple):
    """Row i is (values[chosen[i]] - centre) * scale. An empty array stands for "no change"."""

    values: Array
    chosen: Array
    centre: Array
    scale: Array


class SparseRows(NamedTuple):
    """The same in CSR form, with unsigned indices. Only a column without gaps has a centre."""

    values: Array
    chosen: Array
    centre: Array
    scale: Array
    indices: Array
    indptr: Array


Rows = DenseRows | SparseRows


def line(rows: Rows, i: int) -> tuple[Array, Any]:
    """Row i's stored values, and what `column` needs to place them. For compiled code only."""
    raise NotImplementedError


def column(columns: Any, position: int) -> int:
    """The column of a row's stored value. For compiled code only."""
    raise NotImplementedError


@overload(line, jit_options=INLINE, strict=False)
def _line(rows: Any, i: Any) -> Any:
    def dense(rows: Any, i: Any) -> Any:
        return rows.values[rows.chosen[i] if len(rows.chosen) else i], None

    def sparse(rows: Any, i: Any) -> Any:
        k = rows.chosen[i] if len(rows.chosen) else i
        first, last = rows.indptr[k], rows.indptr[k + 1]
        return rows.values[first:last], rows.indices[first:last]

    return dense if rows.instance_class is DenseRows else sparse


@overload(column, jit_options=INLINE, strict=False)
def _column(columns: Any, position: Any) -> Any:
    if isinstance(columns, types.NoneType):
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
