"""Picks X and the other columns out of named arrays. X's columns are known by their numbers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from ....machine.arrays import Array
from ...messages import InputError, listed
from ..cells.names import Names, column_by_number
from ..cells.numerals import Keeps, not_a_feature, not_a_number
from ..labels.keys import FIRST_CELLS, Shortlist
from ..tables.table import Table, counted_from_one, stacked

BLOCK = 2**20  # entries that are copied or checked at once, as X may be mapped from a huge file


def _pop_features(arrays: dict[str, Any], wanted: list[str]) -> Any:
    """Remove and return the matrix called X, or else the only one that has no other part."""
    matrices = [name for name, array in arrays.items() if array.ndim == 2 and name not in wanted]
    called_X = [name for name in matrices if name.lower() == "x"]
    chosen = called_X or matrices
    if len(chosen) != 1:
        shapes = listed([f"{name} {array.shape}" for name, array in arrays.items()])
        raise InputError(f"It needs one array X of samples by features, and holds {shapes}.")
    X = arrays.pop(chosen[0])
    if X.dtype.kind not in "fiub" or 0 in X.shape:
        raise InputError(f"Its array has type {X.dtype} and shape {X.shape}. It needs numbers.")
    return X


def _check_finite(X: Any, keeps: Keeps) -> None:
    """Only a dense X can have its missing values filled."""
    is_sparse = sp.issparse(X)
    if keeps is Keeps.ALL and not is_sparse:
        return
    keeps_missing = keeps is Keeps.MISSING and not is_sparse
    n_stored = max(1, X.size)
    step = max(1, BLOCK * X.shape[0] // n_stored)

    def is_bad(values: Array) -> Array:
        return np.isinf(values) if keeps_missing else ~np.isfinite(values)

    for first in range(0, X.shape[0], step):
        block = X[first : first + step]
        if is_bad(block.data if is_sparse else block).any():
            entries = sp.coo_array(block)
            k = is_bad(entries.data).argmax()
            place = f"row {first + entries.row[k] + 1}, column {entries.col[k] + 1}"
            raise (not_a_number if is_sparse else not_a_feature)(str(entries.data[k]), place)


def without_columns(X: Any, dropped: set[int]) -> Any:
    kept = np.delete(np.arange(X.shape[1]), list(dropped))
    is_contiguous = len(kept) > 0 and kept[-1] - kept[0] + 1 == len(kept)
    if is_contiguous:
        return X[:, kept[0] : kept[-1] + 1]
    if sp.issparse(X):
        return X[:, kept]
    step = max(1, BLOCK // X.shape[1])
    return stacked(X[first : first + step, kept] for first in range(0, len(X), step))


class Wanted(NamedTuple):
    """Each name is that of an array, or is the number of a column of X."""

    required: Sequence[str]
    optional: Sequence[str]  # arrays, which are read if they are there
    ids: Sequence[str] = ()  # arrays or columns, which are read if they are there
    model_ids: Sequence[str] = ()  # columns, which are read if X is too wide for the model
    model_width: int = 0
    keeps: Keeps = Keeps.NUMBERS


def _column(X: Any, j: int) -> Array:
    return X[:, [j]].toarray()[:, 0] if sp.issparse(X) else np.array(X[:, j])


def _shortlisted(X: Any, shortlist: Shortlist, dropped: set[int]) -> dict[str, Array]:
    """The columns of a dense X that might be ids, under their numbers."""
    if sp.issparse(X) or X.dtype == bool or not shortlist.ids:
        return {}
    top = X[:FIRST_CELLS]
    has_whole_numbers = (top == top.round()).all(axis=0)
    columns = {}
    for j in np.flatnonzero(has_whole_numbers).tolist():
        cells = list(map(str, top[:, j]))
        if j not in dropped and shortlist.holds(cells):
            columns[str(j + 1)] = _column(X, j)
    return columns


def _names_to_read(wanted: Wanted, array_names: Names, width: int) -> list[str]:
    """The required names, and those of the others that this file has."""

    def is_column(name: str) -> bool:
        return column_by_number(name, width) is not None

    names = list(wanted.required)
    names += [name for name in [*wanted.optional, *wanted.model_ids] if array_names.matches(name)]
    names += [name for name in wanted.ids if array_names.matches(name) or is_column(name)]
    model_id_columns = list(filter(is_column, wanted.model_ids))
    not_features = filter(is_column, [*wanted.required, *wanted.ids, *model_id_columns])
    n_not_features = len({column_by_number(name, width) for name in not_features})
    if width - n_not_features == wanted.model_width:
        names += model_id_columns
    return names


def read(
    arrays: dict[str, Any], wanted: Wanted, transposed: bool, shortlist: Shortlist | None
) -> tuple[Table, list[str]]:
    """The table, and the number in the file of each column that is left in X."""
    X = _pop_features(arrays, [*wanted.required, *wanted.ids, *wanted.optional])
    _check_finite(X, wanted.keeps)
    if transposed:
        X = X.T
    n, d = X.shape
    array_names = Names(list(arrays))
    columns: dict[str, Array] = {}
    dropped = set()
    for name in _names_to_read(wanted, array_names, d):
        j = None if array_names.matches(name) else column_by_number(name, d)
        if j is not None:
            dropped.add(j)
            columns[name] = _column(X, j)
        elif not arrays:
            raise InputError(f"Its columns are numbered 1 to {d}, so none is called {name!r}.")
        else:
            array = arrays[array_names.as_written(name, "array")]
            if array.shape[:1] != (n,):
                raise InputError(f"{name!r} has shape {array.shape}, and X has {n} rows.")
            columns[name] = array
    candidates = {}
    if shortlist:
        candidates = {name: array for name, array in arrays.items() if array.shape == (n,)}
        fits_model = d - len(dropped) == wanted.model_width
        if not fits_model:
            candidates |= _shortlisted(X, shortlist, dropped)
    numbers = []
    if candidates:
        numbers = [str(j + 1) for j in range(d) if j not in dropped]
    if dropped:
        X = without_columns(X, dropped)
    return Table(X, None, columns, counted_from_one, candidates=candidates), numbers
