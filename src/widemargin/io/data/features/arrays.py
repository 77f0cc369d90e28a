"""Picks X and the other columns out of named arrays. X's columns are known by their numbers."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from ....machine.arrays import Array
from ...messages import InputError, listed
from ..cells.names import Names, column_by_number
from ..cells.numerals import Keeps, not_a_feature, not_a_number
from ..formats.contents import NamedArrays
from ..labels.keys import FIRST_CELLS, Shortlist
from ..tables.table import BLOCK, Table, counted_from_one, without_columns
from .request import DataFile, Request, Source


def _pop_features(arrays: NamedArrays, wanted: list[str]) -> Any:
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


def _column(X: Any, j: int) -> Array:
    return X[:, [j]].toarray()[:, 0] if sp.issparse(X) else np.array(X[:, j])


def _is_column(name: str, X: Any) -> bool:
    return column_by_number(name, X.shape[1]) is not None


def _id_columns_of_model(X: Any, others: list[str], request: Request) -> list[str]:
    """Those that the model remembers, if without them and the `others` X has the model's width."""
    ids = [name for name in request.remembered.ids if _is_column(name, X)]
    not_features = {column_by_number(name, X.shape[1]) for name in [*others, *ids]} - {None}
    return ids if X.shape[1] - len(not_features) == request.model_width else []


def _array(arrays: NamedArrays, name: str, X: Any) -> Array:
    n, d = X.shape
    if not arrays:
        raise InputError(f"Its columns are numbered 1 to {d}, so none is called {name!r}.")
    array = arrays[Names(list(arrays)).as_written(name, "array")]
    if array.shape[:1] != (n,):
        raise InputError(f"{name!r} has shape {array.shape}, and X has {n} rows.")
    return array


def _candidates(
    arrays: NamedArrays, X: Any, dropped: set[int], request: Request
) -> dict[str, Array]:
    """The arrays that might join a file of labels, and such columns under their numbers."""
    if request.labels is None:
        return {}
    n, d = X.shape
    candidates = {name: array for name, array in arrays.items() if array.shape == (n,)}
    fits_model = d - len(dropped) == request.model_width
    shortlist = Shortlist(request.labels.candidates)
    if fits_model or sp.issparse(X) or X.dtype == bool or not shortlist.ids:
        return candidates
    top = X[:FIRST_CELLS]
    has_whole_numbers = (top == top.round()).all(axis=0)
    for j in np.flatnonzero(has_whole_numbers).tolist():
        if j not in dropped and shortlist.holds(list(map(str, top[:, j]))):
            candidates[str(j + 1)] = _column(X, j)
    return candidates


def read(arrays: NamedArrays, request: Request) -> DataFile:
    """An option names an array, or gives the number of a column of X."""
    options = request.columns
    ids_of_labels = request.labels.ids if request.labels else ()
    named = [*request.wanted, *request.ids, *options.ignore]
    optional = [*request.optional, *ids_of_labels, *([] if options.target else ["y"])]
    X = _pop_features(arrays, [*named, *optional])
    _check_finite(X, request.keeps)
    if request.layout.samples_as_columns:
        X = X.T

    array_names = Names(list(arrays))
    absent_ids = []
    if request.labels:  # the join may then find another id
        absent_ids = [name for name in array_names.lacking(request.ids) if not _is_column(name, X)]
    names = [name for name in named if name not in absent_ids]
    names += [name for name in [*optional, *request.remembered.ids] if array_names.matches(name)]
    names += _id_columns_of_model(X, named, request)

    columns: dict[str, Array] = {}
    dropped = set()
    for name in names:
        j = None if array_names.matches(name) else column_by_number(name, X.shape[1])
        if j is None:
            columns[name] = _array(arrays, name, X)
        else:
            columns[name] = _column(X, j)
            dropped.add(j)

    candidates = _candidates(arrays, X, dropped, request)
    numbers = [str(j + 1) for j in range(X.shape[1]) if j not in dropped] if candidates else []
    ids = [name for name in options.id or request.remembered.ids if name in columns]
    table = Table(without_columns(X, dropped), None, columns, counted_from_one, ids, candidates)
    return DataFile(table, Source(target=["y"]), numbers, absent_ids)
