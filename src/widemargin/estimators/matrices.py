"""Checks the caller's X: its type, its shape, its columns' names, and that it is finite."""

import math
from typing import Any, NoReturn

import numpy as np
import scipy.sparse as sp
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from ..design import Design, as_design
from ..design.kinds import is_dask, is_device_array

BLOCK = 2**22  # entries examined at a time


def _check_columns(estimator: Any, X: Any, reset: bool) -> None:
    try:
        validate_data(estimator, X, reset=reset, skip_check_array=True)
    except ValueError as error:
        raise ValueError(f"{error} Pass the columns that the model was fitted on.") from None


def _check_shape(shape: tuple[float, ...]) -> None:
    if len(shape) != 2 or 0 in shape:
        raise ValueError(
            f"X has shape {tuple(shape)}. It needs two axes, of samples and of features, and at "
            "least one of each."
        )
    if math.isnan(shape[1]):
        raise ValueError("X has an unknown number of columns. Call X.compute_chunk_sizes() first.")


def lazy_array(estimator: Any, X: Any, reset: bool) -> Any:
    """A Dask array or DataFrame as a Dask array of real numbers. Nothing is computed."""
    if not hasattr(type(X), "ndim") or X.ndim != 2:
        raise ValueError(
            f"X is a Dask {type(X).__name__} without two axes. Pass a DataFrame, or an array of "
            "samples by features."
        )
    header = None
    if hasattr(X, "columns"):
        if text := [name for name, kind in X.dtypes.items() if kind.kind not in "fiub"]:
            raise ValueError(f"These columns of X are not numbers: {text}. Encode or drop them.")
        single = all(kind == np.float32 for kind in X.dtypes)
        header, X = X.dtypes.to_frame().T, X.astype("float32" if single else "float64")
        X = X.to_dask_array()
        X = X.map_blocks(np.ascontiguousarray, meta=np.empty((0, 0), X.dtype))
    _check_shape(X.shape)
    if X.dtype.kind not in "fiub":
        raise ValueError(f"X has type {X.dtype}, and needs real numbers. Use X.astype(float).")
    _check_columns(estimator, np.empty((0, X.shape[1])) if header is None else header, reset)
    return X


def matrix(estimator: Any, X: Any, reset: bool) -> Any:
    """X as a real array or CSR matrix, copied only if it is neither. Its values are not read.

    Data on a cluster or a device comes back as a `Design`.
    """
    plain = type(X) is np.ndarray or (sp.issparse(X) and X.format == "csr")
    plain = plain and X.ndim == 2 and X.dtype.kind in "fiub" and 0 not in X.shape
    named = hasattr(estimator, "feature_names_in_")
    if plain and not named and (reset or X.shape[1] == estimator.n_features_in_):
        estimator.n_features_in_ = X.shape[1]  # scikit-learn's checks take longer than a small fit
        return X
    if is_dask(X):
        _check_shape((design := as_design(lazy_array(estimator, X, reset))).shape)
        return design
    if isinstance(X, Design) or is_device_array(X):
        _check_shape(X.shape)
        _check_columns(estimator, np.empty((0, X.shape[1])), reset)
        return as_design(X)
    if np.ma.is_masked(X):
        raise ValueError("X has masked entries. Fill them in, or drop their rows or columns.")
    options = {"accept_sparse": "csr", "ensure_all_finite": False, "estimator": estimator}
    array = check_array(X, input_name="X", **options)
    if not sp.issparse(array) and array.dtype.kind not in "fiub":  # a list that holds None, say
        array = check_array(array.astype(object), input_name="X", **options)
    _check_columns(estimator, X if hasattr(X, "columns") else array, reset)
    return array


def in_memory(X: Any, caller: str) -> Any:
    """What `matrix` gave, as an array of NumPy or SciPy."""
    if not isinstance(X, Design):
        return X
    if not X.sweepable:
        raise ValueError(f"{caller} works in this process's memory. Pass X as a NumPy array.")
    return X.array()


def _non_finite(X: Any) -> tuple[list[tuple[int, int, float]], int]:
    """The first such entry, if there is one, and their count."""
    if sp.issparse(X):
        entries = X.tocoo()
        bad = np.flatnonzero(~np.isfinite(entries.data))
        return [(entries.row[k], entries.col[k], entries.data[k]) for k in bad[:1]], len(bad)
    found, count, step = [], 0, max(1, BLOCK // X.shape[1])
    for first in range(0, len(X), step):
        places = np.argwhere(~np.isfinite(block := X[first : first + step]))
        found += [(first + i, j, block[i, j]) for i, j in places[:1]]
        count += len(places)
    return found[:1], count


def refuse_non_finite(X: Any, origin: tuple[float, int] | None = None) -> NoReturn:
    """`origin` is where X begins, if it is one chunk of the caller's. Its row may be NaN."""
    rows, whole = None, origin is None
    if isinstance(X, Design):
        bad = np.flatnonzero(~np.isfinite(X.scaled(0.0).squared_norms()))
        rows = bad[: max(1, BLOCK // X.shape[1])]
        X, whole = X.rows(rows).array(), whole and len(rows) == len(bad)
    found, count = _non_finite(X)
    if not found:
        raise ValueError("X holds a value too large for float64. Rescale it.")
    (row, column, value), (top, left) = found[0], origin or (0, 0)
    row = row if rows is None else rows[row]
    place = f"{row} of a partition" if math.isnan(top) else row + int(top)
    many = f"{count} such value{'s' * (count > 1)}"
    raise ValueError(
        f"X contains {'NaN' if np.isnan(value) else 'infinity'} at row {place}, column "
        f"{column + left} ({f'{many} in all' if whole else f'at least {many}'}). Every value must "
        "be finite: impute them, or drop their rows or columns."
    )


def require_finite(X: Any, design: Design) -> None:
    if not design.is_finite():
        refuse_non_finite(X)
