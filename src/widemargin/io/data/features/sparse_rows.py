"""X from the index:value pairs of LIBSVM text."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from ...messages import InputError, notice
from ..formats.contents import SparseRows

FEWEST_KERNEL_ROWS = 3  # fewer may be numbered by chance


def _are_kernel_rows(lines: SparseRows) -> bool:
    """In LIBSVM's file of a kernel, index 0 holds each row's own number among the columns."""
    numbers = lines.values[lines.indices == 0]
    if not FEWEST_KERNEL_ROWS <= len(np.unique(numbers)) == len(lines.row_lengths):
        return False
    return bool(
        (numbers % 1 == 0).all() and 1 <= numbers.min() <= numbers.max() <= lines.indices.max()
    )


def matrix(lines: SparseRows, base: int | None, width: int | None) -> tuple[Any, int]:
    """X, and its index base. A `width` is a model's, which gives later features no weight."""
    indices = lines.indices
    indptr = np.append(0, lines.row_lengths.cumsum())
    has_index_zero = indices.min(initial=1) == 0
    if base not in (None, 0, 1):
        raise InputError(f"--index-base is {base}, and must be 0 or 1.")
    if base == 1 and has_index_zero:
        row = np.searchsorted(indptr, indices.argmin(), "right") - 1
        line = lines.line_numbers[row]
        raise InputError(
            f"Line {line} has index 0, and the features are numbered from 1. If this file numbers "
            "them from 0, pass --index-base 0. If the training file did too, pass that to fit."
        )
    if base is None and _are_kernel_rows(lines):
        raise InputError(
            "Index 0 numbers its lines, as in LIBSVM's file of a precomputed kernel. The commands "
            "take features: fit a kernel in Python, with LinearSVM(kernel='precomputed'). If these "
            "are features, pass --index-base 0."
        )
    if base is None:
        base = 0 if has_index_zero else 1
    indices -= base
    d = int(indices.max(initial=-1)) + 1
    if not (d or width):
        raise InputError("No line has a feature. Each needs index:value after its label.")
    if len(indices) <= np.iinfo(np.int32).max:
        indptr = indptr.astype(np.int32)  # or SciPy would widen the indices to match
    shape = len(lines.row_lengths), max(d, width or 0)
    X = sp.csr_array((lines.values, indices, indptr), shape=shape)
    if width is not None and d > width:
        notice(f"The model's last feature is {width + base - 1}. Later ones have no weight.")
        X = X[:, :width]
    return X, base
