"""The checks of X that must wait until it is known which samples stay."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ....machine.arrays import Array
from ...messages import InputError, notice
from ..cells.markers import Markers
from ..cells.missing_codes import SURE_CODES, about_a_code, are_codes
from ..cells.numerals import missing_feature, missing_value
from ..tables.table import BLOCK, concatenated

PlaceOfValue = Callable[[int, int], str]  # from its row and column in X


def refuse_bad_values(X: Array, place: PlaceOfValue, keeps_missing: bool) -> None:
    """Of an X that was read with `Keeps.ALL`."""
    for row in np.flatnonzero(~np.isfinite(X.sum(axis=1, dtype=np.float64))).tolist():
        for j in np.flatnonzero(~np.isfinite(X[row])).tolist():
            if np.isinf(X[row, j]):
                raise InputError(
                    f"The value at {place(row, j)} is not a finite number. Correct it."
                )
            if not keeps_missing:
                raise missing_feature("", place(row, j))


def without_markers(X: Any, markers: Markers, place: PlaceOfValue, keeps_missing: bool) -> Any:
    """With NaN for each of the user's own numbers. Only a dense X can have them filled."""
    if not markers.numbers:
        return X
    if not isinstance(X, np.ndarray):
        entries = X.tocoo()
        for k in np.flatnonzero(markers.among_numbers(entries.data))[:1]:
            raise missing_value(f"{entries.data[k]:g}", place(entries.row[k], entries.col[k]))
        return X
    height = 1 + BLOCK // max(1, X.shape[1])

    def block_from(top: int) -> Array:
        block = X[top : top + height]
        is_marked = markers.among_numbers(block)
        if is_marked.any() and not keeps_missing:
            row, j = np.argwhere(is_marked)[0]
            raise missing_feature(f"{block[row, j]:g}", place(top + row, j))
        return np.where(is_marked, np.nan, block.astype(np.result_type(X, np.float32)))

    return concatenated(map(block_from, range(0, len(X), height)))


def without_codes(X: Array, place: PlaceOfValue, keeps_missing: bool) -> Array:
    """With NaN for each code such as -9999."""
    if X.dtype.kind not in "fi" or X.size == 0:
        return X
    suspects = np.flatnonzero(np.isin(np.fmin.reduce(X, axis=0), SURE_CODES)).tolist()
    rows_of = {j: np.flatnonzero(are_codes(X[:, j], SURE_CODES)) for j in suspects}
    coded = [j for j in suspects if len(rows_of[j])]
    if not coded:
        return X
    row, j = int(rows_of[coded[0]][0]), coded[0]
    about = about_a_code(X[row, j], place(row, j))
    if not keeps_missing:
        raise InputError(f"{about} --missing mean gives it its feature's training mean.")
    notice(about)
    X = X.astype(np.result_type(X, np.float32))
    for j in coded:
        X[rows_of[j], j] = np.nan
    return X
