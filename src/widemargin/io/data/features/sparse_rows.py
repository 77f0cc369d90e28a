"""X and the labels, from the lines of LIBSVM text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from ....machine.arrays import Array
from ...messages import InputError, notice
from ..cells.names import Names
from ..formats.contents import LibsvmLines
from ..labels.categories import distinct, indicators
from ..tables.table import Table
from .request import DataFile, Request, Source

FEWEST_KERNEL_ROWS = 3  # fewer may be numbered by chance
LARGEST_EXACT = 2**53  # beyond it, two whole numbers may be one float


def _are_kernel_rows(lines: LibsvmLines) -> bool:
    """In LIBSVM's file of a kernel, index 0 holds each row's own number among the columns."""
    numbers = lines.values[lines.indices == 0]
    n_rows = len(lines.row_lengths)
    if n_rows < FEWEST_KERNEL_ROWS or len(np.unique(numbers)) != n_rows:
        return False
    are_columns = (numbers % 1 == 0) & (numbers >= 1) & (numbers <= lines.indices.max())
    return bool(are_columns.all())


def matrix(lines: LibsvmLines, base: int | None, width: int | None) -> tuple[Any, int]:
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


def _target(labels: Array, label_names: Sequence[str] | None) -> tuple[Array, Sequence[str] | None]:
    """A number for each row; or a matrix of 0 and 1, and the names of its columns."""
    texts, codes = distinct(labels)
    is_multilabel = bool(label_names) or any("," in text for text in texts)
    if is_multilabel:
        return indicators(labels, label_names)
    numbers = np.array([float(text or "nan") for text in texts])
    if (abs(numbers) >= LARGEST_EXACT).any():
        return labels, label_names  # as text, which is exact
    return numbers[codes], label_names


def read(lines: LibsvmLines, request: Request) -> DataFile:
    layout = request.layout
    if request.columns.ignore or layout.samples_as_columns:
        raise InputError("--ignore and --samples-as-columns do not apply to LIBSVM text.")
    base = request.remembered.index_base if layout.index_base is None else layout.index_base
    X, found_base = matrix(lines, base, request.model_width)
    if request.expected and base is None and found_base == 1:
        notice("The model has no index base, so 1 is its first feature. --index-base changes that.")
    y, label_names = _target(lines.labels, request.remembered.label_names)
    columns = {"label": y, "qid": lines.qids}
    names = Names(list(columns))
    for name in [*request.wanted, *request.columns.id]:
        columns[name] = columns[names.as_written(name)]
    table = Table(
        X=X,
        features=None,
        columns=columns,
        place_of_row=lambda row: f"line {lines.line_numbers[row]}",
        ids=request.columns.id,
    )
    return DataFile(table, Source(target=["label"], label_names=label_names, index_base=found_base))
