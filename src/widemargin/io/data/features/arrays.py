"""NumPy's .npy and .npz, and SciPy's sparse .npz. Nothing is unpickled."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from ....machine.arrays import Array
from ...messages import InputError, listed
from ..cells.names import Names, column_by_number
from ..cells.numerals import not_a_number
from ..labels.keys import FIRST_CELLS, Shortlist
from ..tables.table import Table, stacked

BLOCK = 2**20  # entries


def _features(arrays: dict[str, Any], wanted: list[str]) -> Any:
    names = [name for name, array in arrays.items() if array.ndim == 2 and name not in wanted]
    chosen = [name for name in names if name.lower() == "x"] or names
    if len(chosen) != 1:
        shapes = listed([f"{name} {array.shape}" for name, array in arrays.items()])
        raise InputError(f"It needs one array X of samples by features, and holds {shapes}.")
    X = arrays.pop(chosen[0])
    if X.dtype.kind not in "fiub" or 0 in X.shape:
        raise InputError(f"Its array has type {X.dtype} and shape {X.shape}. It needs numbers.")
    return X


def _check_finite(X: Any) -> None:
    step = max(1, BLOCK * X.shape[0] // max(1, X.size))
    for first in range(0, X.shape[0], step):
        block = X[first : first + step]
        stored = block.data if sp.issparse(block) else block
        if not np.isfinite(stored).all():
            entries = sp.coo_array(block)
            k = np.isfinite(entries.data).argmin()
            place = f"row {first + entries.row[k] + 1}, column {entries.col[k] + 1}"
            raise not_a_number(str(entries.data[k]), place)


def without_columns(X: Any, dropped: set[int]) -> Any:
    kept = np.delete(np.arange(X.shape[1]), list(dropped))
    if len(kept) and kept[-1] - kept[0] + 1 == len(kept):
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


def _column(X: Any, j: int) -> Array:
    return X[:, [j]].toarray()[:, 0] if sp.issparse(X) else np.array(X[:, j])


def _shortlisted(X: Any, shortlist: Shortlist, dropped: set[int]) -> dict[str, Array]:
    """The columns of a dense X that might be ids, under their numbers."""
    if sp.issparse(X) or X.dtype == bool or not shortlist.ids:
        return {}
    top = X[:FIRST_CELLS]
    whole = np.flatnonzero((top == top.round()).all(axis=0)).tolist()
    return {
        str(j + 1): _column(X, j)
        for j in whole
        if j not in dropped and shortlist.holds(list(map(str, top[:, j])))
    }


def read(
    arrays: dict[str, Any], wanted: Wanted, transposed: bool, shortlist: Shortlist | None
) -> tuple[Table, list[str]]:
    """The table, and the number in the file of each column that is left in X."""
    X = _features(arrays, [*wanted.required, *wanted.ids, *wanted.optional])
    _check_finite(X)
    if transposed:
        X = X.T
    n, d = X.shape
    names = Names(list(arrays))
    present = [name for name in [*wanted.optional, *wanted.model_ids] if names.matches(name)]
    present += [n for n in wanted.ids if names.matches(n) or column_by_number(n, d) is not None]
    numbered_ids = [name for name in wanted.model_ids if column_by_number(name, d) is not None]
    numbered = {
        column_by_number(name, d) for name in [*wanted.required, *wanted.ids, *numbered_ids]
    } - {None}
    if d - len(numbered) == wanted.model_width:
        present += numbered_ids

    columns: dict[str, Array] = {}
    dropped = set()
    for name in [*wanted.required, *present]:
        j = None if names.matches(name) else column_by_number(name, d)
        if j is not None:
            dropped.add(j)
            columns[name] = _column(X, j)
        elif not arrays:
            raise InputError(f"Its columns are numbered 1 to {d}, so none is called {name!r}.")
        else:
            columns[name] = arrays[names.names[names.find(name, "array")]]
            if columns[name].shape[:1] != (n,):
                raise InputError(f"{name!r} has shape {columns[name].shape}, and X has {n} rows.")
    candidates = {}
    if shortlist:
        candidates = {name: array for name, array in arrays.items() if array.shape == (n,)}
        if d - len(dropped) != wanted.model_width:
            candidates |= _shortlisted(X, shortlist, dropped)
    numbers = [str(j + 1) for j in range(d) if j not in dropped] if candidates else []
    if dropped:
        X = without_columns(X, dropped)
    return Table(X, None, columns, lambda k: f"row {k + 1}", candidates=candidates), numbers
