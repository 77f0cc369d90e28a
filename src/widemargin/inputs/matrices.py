"""Checks the caller's X: its type, its shape, its columns' names, and that it is finite."""

import math
from typing import Any, NamedTuple, NoReturn

import numpy as np
import scipy.sparse as sp
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from ..design import Design, as_design
from ..design.kinds import is_dask, is_device_array

BLOCK = 2**22  # entries examined at a time
REAL_KINDS = "fiub"  # NumPy's letters for floats, signed and unsigned integers, and booleans


class _Entry(NamedTuple):
    row: int
    column: int
    value: float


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


def _frame_as_array(frame: Any, keep_partitions: bool) -> Any:
    from ..design.chunked import frames

    text = [name for name, dtype in frame.dtypes.items() if dtype.kind not in REAL_KINDS]
    if text:
        raise ValueError(f"These columns of X are not numbers: {text}. Encode or drop them.")
    _check_shape((math.nan, len(frame.columns)))
    all_single = all(dtype == np.float32 for dtype in frame.dtypes)
    numbers = frame.astype("float32" if all_single else "float64")
    return frames.aligned_array(numbers) if keep_partitions else frames.optimised_array(numbers)


def lazy_array(estimator: Any, X: Any, reset: bool, keep_partitions: bool = False) -> Any:
    """A Dask array or DataFrame as a Dask array of real numbers. Nothing is computed.

    With `keep_partitions`, the array has a chunk for each of the DataFrame's partitions.
    """
    if not hasattr(type(X), "ndim") or X.ndim != 2:
        raise ValueError(
            f"X is a Dask {type(X).__name__} without two axes. Pass a DataFrame, or an array of "
            "samples by features."
        )
    if hasattr(X, "columns"):
        array = _frame_as_array(X, keep_partitions)
        _check_columns(estimator, X.dtypes.to_frame().T, reset)
        return array
    _check_shape(X.shape)
    if X.dtype.kind not in REAL_KINDS:
        raise ValueError(f"X has type {X.dtype}, and needs real numbers. Use X.astype(float).")
    _check_columns(estimator, np.empty((0, X.shape[1])), reset)
    return X


def _is_real_matrix(X: Any) -> bool:
    """Whether X is a NumPy array or a CSR matrix that can be used as it is."""
    is_csr = sp.issparse(X) and X.format == "csr"
    if type(X) is not np.ndarray and not is_csr:
        return False
    return X.ndim == 2 and X.dtype.kind in REAL_KINDS and 0 not in X.shape


def matrix(estimator: Any, X: Any, reset: bool) -> Any:
    """X as a real array or CSR matrix, copied only if it is neither. Its values are not read.

    Data on a cluster or a device comes back as a `Design`.
    """
    named = hasattr(estimator, "feature_names_in_")
    if _is_real_matrix(X) and not named and (reset or X.shape[1] == estimator.n_features_in_):
        estimator.n_features_in_ = X.shape[1]  # scikit-learn's checks take longer than a small fit
        return X
    if is_dask(X):
        design = as_design(lazy_array(estimator, X, reset))
        _check_shape(design.shape)
        return design
    if isinstance(X, Design) or is_device_array(X):
        _check_shape(X.shape)
        _check_columns(estimator, np.empty((0, X.shape[1])), reset)
        return as_design(X)
    if np.ma.is_masked(X):
        raise ValueError("X has masked entries. Fill them in, or drop their rows or columns.")
    options = {"accept_sparse": "csr", "ensure_all_finite": False, "estimator": estimator}
    array = check_array(X, input_name="X", **options)
    if not sp.issparse(array) and array.dtype.kind not in REAL_KINDS:  # a list that holds None, say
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


def _non_finite(X: Any) -> tuple[_Entry | None, int]:
    """The first such entry, if there is one, and their count."""
    if sp.issparse(X):
        entries = X.tocoo()
        bad = np.flatnonzero(~np.isfinite(entries.data))
        if len(bad) == 0:
            return None, 0
        return _Entry(entries.row[bad[0]], entries.col[bad[0]], entries.data[bad[0]]), len(bad)
    first = None
    count = 0
    rows_per_block = max(1, BLOCK // X.shape[1])
    for top in range(0, len(X), rows_per_block):
        block = X[top : top + rows_per_block]
        places = np.argwhere(~np.isfinite(block))
        if first is None and len(places):
            row, column = places[0]
            first = _Entry(top + row, column, block[row, column])
        count += len(places)
    return first, count


def refuse_non_finite(X: Any, origin: tuple[float, int] | None = None) -> NoReturn:
    """`origin` is where X begins, if it is one chunk of the caller's. Its row may be NaN."""
    fetched_rows = None
    counted_all = origin is None
    if isinstance(X, Design):
        bad_rows = np.flatnonzero(~np.isfinite(X.scaled(0.0).squared_norms()))
        fetched_rows = bad_rows[: max(1, BLOCK // X.shape[1])]
        counted_all = counted_all and len(fetched_rows) == len(bad_rows)
        X = X.rows(fetched_rows).array()
    first, count = _non_finite(X)
    if first is None:
        raise ValueError("X holds a value too large for float64. Rescale it.")
    top, left = origin or (0, 0)
    row = first.row if fetched_rows is None else fetched_rows[first.row]
    place = f"{row} of a partition" if math.isnan(top) else row + int(top)
    what = "NaN" if np.isnan(first.value) else "infinity"
    values = "1 such value" if count == 1 else f"{count} such values"
    how_many = f"{values} in all" if counted_all else f"at least {values}"
    raise ValueError(
        f"X contains {what} at row {place}, column {first.column + left} ({how_many}). Every value "
        "must be finite: impute them, or drop their rows or columns."
    )


def require_finite(X: Any, design: Design) -> None:
    if not design.is_finite():
        refuse_non_finite(X)
