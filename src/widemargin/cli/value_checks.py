"""Finds the values that have no logarithm, and the samples that have no values."""

import warnings
from typing import Any

import numpy as np

from ..io.data.dataset import Dataset
from ..io.messages import InputError, listed
from ..model.steps import Log

REMEDY_FOR_NEGATIVES = (
    "The data may be logged, centred or corrected for its background already. Leave out --log2, "
    "or first raise such values to 0."
)


def checked_log2(data: Dataset, remedy: str = REMEDY_FOR_NEGATIVES) -> Any:
    """log2(X + 1). `remedy` ends the error for a value that has no logarithm."""
    X = data.X
    if isinstance(X, np.ndarray):
        rows, columns = (X <= -1).nonzero()
    else:
        entries = X.tocoo()
        is_bad = entries.data <= -1
        rows, columns = entries.row[is_bad], entries.col[is_bad]
    if len(rows):
        row, j = int(rows[0]), int(columns[0])
        count = f" ({len(rows):,} such values in all)" if len(rows) > 1 else ""
        raise InputError(
            f"--log2 takes log2(x + 1), which needs values above -1, and the value at "
            f"{data.place(row, j)} is {X[row, j]:g}{count}. {remedy}"
        )
    return Log(2.0, X.shape[1]).apply(X.astype(np.float64))


def warn_of_empty_samples(data: Dataset) -> None:
    """Filling makes each of them the training mean."""
    rows = np.flatnonzero(np.isnan(data.X).all(axis=1)).tolist()
    if rows:
        places = listed([data.table.place_of_row(row) for row in rows])
        warnings.warn(
            f"These samples have no values, so they are filled in whole, and what is predicted "
            f"for them means nothing: {places}. Remove them.",
            stacklevel=2,
        )
