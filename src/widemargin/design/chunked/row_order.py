"""Notices a chunk whose rows come in another order each time that it is computed.

They may after a shuffle or a merge, and each pass over X would then see another matrix.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp

from ...machine.arrays import Array
from ..foreign_arrays import moved_rows_error
from ..unchunked import unchunked_design

# A chunk is known by about so many evenly spaced rows and, if it is dense, columns.
SAMPLED_ROWS = 64
SAMPLED_COLUMNS = 1024
# Two computations may round differently. Rows that have moved differ by about the spread of their
# marks, which a column with a large offset makes far smaller than their size.
SHARE_OF_SPREAD = 1e-4
SHARE_OF_SIZE = 1e-12


def _marks(chunk: Any) -> Array:
    """One number from each sampled row, by which it can be told from the others."""
    n, d = chunk.shape
    row_stride = 1 + n // SAMPLED_ROWS
    column_stride = 1 + d // SAMPLED_COLUMNS
    sample = chunk[::row_stride, :]
    if not sp.issparse(sample):
        sample = sample[:, ::column_stride]
    unequal_weights = 2 + np.cos(np.arange(sample.shape[1]))
    with np.errstate(all="ignore"):
        return unchunked_design(sample).dot(unequal_weights)


class OrderCheck:
    """Remembers the order of a chunk's rows, from the first time that it is shown the chunk."""

    def __init__(self) -> None:
        self._first_marks: Array | None = None

    def check(self, chunk: Any) -> None:
        """Raise ValueError if the rows have moved since the first call."""
        if 0 in chunk.shape:
            return
        marks = _marks(chunk)
        if self._first_marks is None:
            self._first_marks = marks
        finite = np.isfinite(self._first_marks)  # the fit itself refuses the others
        if not finite.any():
            return
        expected = self._first_marks[finite]
        with np.errstate(over="ignore"):
            tolerance = SHARE_OF_SPREAD * np.ptp(expected) + SHARE_OF_SIZE * abs(expected).max()
            if not (abs(marks[finite] - expected) <= tolerance).all():
                raise moved_rows_error("X")
