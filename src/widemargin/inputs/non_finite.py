"""Finds the first NaN or infinity in X, and words the error."""

import math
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


class _Entry(NamedTuple):
    row: int
    column: int
    value: float


class _Found(NamedTuple):
    first: _Entry | None
    n_entries: int


def rows_per_block(n_columns: int) -> int:
    return max(1, BLOCK_ENTRIES // max(1, n_columns))


def _search_sparse(X: Any) -> _Found:
    entries = X.tocoo()
    bad = np.flatnonzero(~np.isfinite(entries.data))
    if len(bad) == 0:
        return _Found(None, 0)
    first = bad[0]
    return _Found(_Entry(entries.row[first], entries.col[first], entries.data[first]), len(bad))


def _search_dense(X: Array) -> _Found:
    first = None
    count = 0
    step = rows_per_block(X.shape[1])
    for top in range(0, len(X), step):
        block = X[top : top + step]
        places = np.argwhere(~np.isfinite(block))
        if first is None and len(places) > 0:
            row, column = places[0]
            first = _Entry(top + row, column, block[row, column])
        count += len(places)
    return _Found(first, count)


def _search(X: Any) -> _Found:
    return _search_sparse(X) if sp.issparse(X) else _search_dense(X)


def _error(found: _Found, origin: Origin | None, searched_all: bool) -> ValueError:
    first = found.first
    if first is None:
        return ValueError("X holds a value too large for float64. Rescale it.")
    top, left = origin or Origin(0, 0)
    row = f"{first.row} of a partition" if math.isnan(top) else first.row + int(top)
    what = "NaN" if np.isnan(first.value) else "infinity"
    values = "1 such value" if found.n_entries == 1 else f"{found.n_entries} such values"
    is_whole_count = searched_all and origin is None
    how_many = f"{values} in all" if is_whole_count else f"at least {values}"
    return ValueError(
        f"X contains {what} at row {row}, column {first.column + left} ({how_many}). Every value "
        "must be finite: impute them, or drop their rows or columns."
    )


def error_in_array(X: Any, origin: Origin | None) -> ValueError:
    return _error(_search(X), origin, searched_all=True)


def error_in_design(design: Design, origin: Origin | None) -> ValueError:
    """Only the first of the rows at fault are fetched."""
    # Times 0, a finite value is 0 and any other is NaN.
    bad_rows = np.flatnonzero(~np.isfinite(design.scaled(0.0).squared_norms()))
    fetched_rows = bad_rows[: rows_per_block(design.shape[1])]
    found = _search(design.rows(fetched_rows).array())
    if found.first is not None:
        found = found._replace(first=found.first._replace(row=fetched_rows[found.first.row]))
    return _error(found, origin, searched_all=len(fetched_rows) == len(bad_rows))
