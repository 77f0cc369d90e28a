"""NumPy's .npy and .npz, and SciPy's sparse .npz. Nothing is unpickled."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..machine.arrays import Array
from .files import compressed, opened
from .names import Names
from .numerals import refusal
from .request import InputError, listed
from .sheet import Table, stacked

BLOCK = 2**20  # entries


def load(path: Path) -> dict[str, Any]:
    """A file's arrays by name. A lone one is X, and is mapped and not read."""
    with opened(path) as file:
        lone = file.read(6) == np.lib.format.MAGIC_PREFIX
        file.seek(0)
        if lone:
            return {"X": np.load(file) if compressed(path) else np.load(path, mmap_mode="r")}
        with np.lib.npyio.NpzFile(file) as bundle:
            if {"format", "data", "shape"} <= set(bundle):
                file.seek(0)
                return {"X": sp.csr_array(sp.load_npz(file))}
            return dict(bundle)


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


def _column(name: str, d: int) -> int | None:
    number = int(name) if re.fullmatch(r"-?\d+", name) else 0
    return (number - (number > 0)) % d if 0 < abs(number) <= d else None


def _check_finite(X: Any) -> None:
    step = max(1, BLOCK * X.shape[0] // max(1, X.size))
    for first in range(0, X.shape[0], step):
        block = X[first : first + step]
        if not np.isfinite(block.data if sp.issparse(block) else block).all():
            entries = sp.coo_array(block)
            k = np.isfinite(entries.data).argmin()
            place = f"row {first + entries.row[k] + 1}, column {entries.col[k] + 1}"
            raise refusal(str(entries.data[k]), place)


def _without(X: Any, dropped: set[int]) -> Any:
    kept = np.delete(np.arange(X.shape[1]), list(dropped))
    if len(kept) and kept[-1] - kept[0] + 1 == len(kept):
        return X[:, kept[0] : kept[-1] + 1]
    if sp.issparse(X):
        return X[:, kept]
    step = max(1, BLOCK // X.shape[1])
    return stacked(X[first : first + step, kept] for first in range(0, len(X), step))


def read(path: Path, wanted: list[str], optional: list[str], transposed: bool) -> Table:
    """A name is that of an array, or is the number of a column of X: 1 the first, -1 the last."""
    arrays = load(path)
    X = _features(arrays, wanted + optional)
    _check_finite(X)
    X = X.T if transposed else X
    names, (n, d) = Names(list(arrays)), X.shape
    columns: dict[str, Array] = {}
    dropped = set()
    for name in wanted + [name for name in optional if names.matches(name)]:
        if not names.matches(name) and (j := _column(name, d)) is not None:
            dropped.add(j)
            columns[name] = X[:, [j]].toarray()[:, 0] if sp.issparse(X) else np.array(X[:, j])
        elif not arrays:
            raise InputError(f"Its columns are numbered 1 to {d}, so none is called {name!r}.")
        else:
            columns[name] = arrays[names.names[names.find(name, "array")]]
            if columns[name].shape[:1] != (n,):
                raise InputError(f"{name!r} has shape {columns[name].shape}, and X has {n} rows.")
    return Table(_without(X, dropped) if dropped else X, None, columns, lambda k: f"row {k + 1}")
