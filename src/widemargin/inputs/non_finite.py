"""Finds the first NaN or infinity in X, and words the error."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from ..design import Design
from ..machine.arrays import Array

BLOCK_ENTRIES = 2**22  # examined at a time, so that a large X is never copied whole


class Origin(NamedTuple):
    """Where one chunk begins in the caller's X."""

    row: float  # NaN in a DataFrame whose partitions have unknown lengths
    column: int


def rows_per_block(n_columns: int) -> int:
    return max(1, BLOCK_ENTRIES // max(1, n_columns))


def _faults(X: Any) -> Iterator[tuple[Array, Array, Array]]:
    """The rows, columns and values of the entries that are not finite, a block at a time."""
    if sp.issparse(X):
        entries = X.tocoo()
        is_bad = ~np.isfinite(entries.data)
        yield entries.row[is_bad], entries.col[is_bad], entries.data[is_bad]
        return
    step = rows_per_block(X.shape[1])
    for top in range(0, len(X), step):
        block = X[top : top + step]
        rows, columns = np.nonzero(~np.isfinite(block))
        yield top + rows, columns, block[rows, columns]


def error_in_array(X: Any, origin: Origin | None, bad_rows: Array | None = None) -> ValueError:
    """With `bad_rows`, X holds only the first of those rows."""
    count = 0
    for rows, columns, values in _faults(X):
        if count == 0 and len(rows) > 0:
            row, column, value = rows[0], columns[0], values[0]
        count += len(rows)
    if count == 0:
        return ValueError("X holds a value too large for float64. Rescale it.")
    is_whole_count = origin is None
    if bad_rows is not None:
        row = bad_rows[row]
        is_whole_count &= len(bad_rows) == X.shape[0]
    top, left = origin or Origin(0, 0)
    place = f"{row} of a partition" if math.isnan(top) else row + int(top)
    what = "NaN" if np.isnan(value) else "infinity"
    such_values = "1 such value" if count == 1 else f"{count} such values"
    how_many = f"{such_values} in all" if is_whole_count else f"at least {such_values}"
    return ValueError(
        f"X contains {what} at row {place}, column {column + left} ({how_many}). Every value "
        "must be finite: impute them, or drop their rows or columns."
    )


def error_in_design(design: Design, origin: Origin | None) -> ValueError:
    """Only the first of the rows at fault are fetched."""
    # Times 0, a finite value is 0 and any other is NaN.
    bad_rows = np.flatnonzero(~np.isfinite(design.scaled(0.0).squared_norms()))
    fetched = design.rows(bad_rows[: rows_per_block(design.shape[1])]).array()
    return error_in_array(fetched, origin, bad_rows)
