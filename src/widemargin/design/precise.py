"""Products with twice float64's precision, for a certificate that rounding leaves in doubt.

Each product and sum is split into its float64 value and its exact error (Ogita, Rump and Oishi,
2005). The pass is laid out as those of `passes` are.
"""

from typing import Any

import numpy as np

from ..machine.arrays import Array
from ..machine.compiled import intrinsic, strict
from .rows import Rows, column, entry, line


@intrinsic
def _fused_multiply_add(x: Any, y: Any, z: Any) -> Any:
    """x y + z, rounded once."""
    from numba import types

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.fma(*values)

    return types.float64(types.float64, types.float64, types.float64), generate


@strict
def _add_product(total: float, error: float, x: float, y: float) -> tuple[float, float]:
    """(total + error) + x y, as a new total and a new error."""
    product = x * y
    new_total = total + product
    part_added = new_total - total
    lost_of_total = total - (new_total - part_added)
    lost_of_product = product - part_added
    error_of_product = _fused_multiply_add(x, y, -product)
    return new_total, error + lost_of_total + lost_of_product + error_of_product


@strict
def products(
    rows: Rows, start: int, stop: int, w: Array, beta: Array, scores: Array, combination: Array
) -> None:
    """Fill scores[0] with X w and add X' beta to combination[0]. The second rows get the errors."""
    sums, errors = combination[0], combination[1]
    for i in range(stop - start):
        values, columns = line(rows, i)
        score = 0.0
        error = 0.0
        for p in range(len(values)):
            j = column(columns, p)
            value = entry(rows, values[p], j)
            score, error = _add_product(score, error, value, w[j])
            sums[j], errors[j] = _add_product(sums[j], errors[j], value, beta[start + i])
        scores[0, start + i] = score
        scores[1, start + i] = error


def added(first: Array, second: Array) -> Array:
    """The sum of two arrays that each hold a row of values and a row of errors."""
    first_values, first_errors = first
    second_values, second_errors = second
    values = first_values + second_values
    part_added = values - first_values
    lost = (first_values - (values - part_added)) + (second_values - part_added)
    return np.array([values, first_errors + second_errors + lost])
