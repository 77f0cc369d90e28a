"""Products with twice float64's precision, for a certificate that rounding leaves in doubt.

Each product and sum is split into its float64 value and its exact error (Ogita, Rump and Oishi,
2005). The passes are laid out as in `passes`.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from ..machine.arrays import Array
from ..machine.compiled import strict
from .rows import Rows, column, entry, line


@intrinsic
def _fused(_: Any, x: Any, y: Any, z: Any) -> Any:
    """x y + z, rounded once."""
    signature = types.float64(types.float64, types.float64, types.float64)
    return signature, lambda _, builder, __, values: builder.fma(*values)


@strict
def _add(total: float, error: float, x: float, y: float) -> tuple[float, float]:
    """(total + error) + x y."""
    product = x * y
    new = total + product
    taken = new - total
    return new, error + (total - (new - taken)) + (product - taken) + _fused(x, y, -product)


@strict
def products(
    rows: Rows, start: int, stop: int, w: Array, beta: Array, scores: Array, out: Array
) -> None:
    """Fill scores[0] with X w and add X' beta to out[0]. Their errors go to the second rows."""
    for i in range(stop - start):
        (values, columns), total, error = line(rows, i), 0.0, 0.0
        for p in range(len(values)):
            j = column(columns, p)
            value = entry(rows, values[p], j)
            total, error = _add(total, error, value, w[j])
            out[0, j], out[1, j] = _add(out[0, j], out[1, j], value, beta[start + i])
        scores[0, start + i], scores[1, start + i] = total, error


def added(first: Array, second: Array) -> Array:
    """The sum of two arrays that each hold a row of values and a row of errors."""
    new = first[0] + second[0]
    taken = new - first[0]
    lost = (first[0] - (new - taken)) + (second[0] - taken)
    return np.array([new, first[1] + second[1] + lost])
