"""Checks the caller's X: its type, its shape and its columns' names. Its values are not read.

As in scikit-learn, `reset` records the columns on the estimator, and otherwise they are compared
with those recorded.
"""

import math
import sys
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from ..design import Design
from ..design.foreign_arrays import is_dask, is_device_array
from .matrix import HostMatrix, Matrix, RemoteMatrix

REAL_KINDS = "fiub"  # NumPy's letters for floats, signed and unsigned integers, and booleans


def _check_columns(estimator: Any, X: Any, reset: bool) -> None:
    try:
        validate_data(estimator, X, reset=reset, skip_check_array=True)
    except ValueError as error:
        raise ValueError(f"{error} Pass the columns that the model was fitted on.") from None


def _check_unnamed_columns(estimator: Any, n_columns: int, reset: bool) -> None:
    _check_columns(estimator, np.empty((0, n_columns)), reset)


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
        same_columns = X.dtypes.to_frame().T  # a pandas DataFrame, whose names scikit-learn reads
        _check_columns(estimator, same_columns, reset)
        return array
    _check_shape(X.shape)
    if X.dtype.kind not in REAL_KINDS:
        raise ValueError(f"X has type {X.dtype}, and needs real numbers. Use X.astype(float).")
    _check_unnamed_columns(estimator, X.shape[1], reset)
    return X


def _needs_no_conversion(X: Any) -> bool:
    """Whether X is a NumPy array or a CSR matrix that can be used as it is."""
    if type(X) is not np.ndarray and not (sp.issparse(X) and X.format == "csr"):
        return False
    return X.ndim == 2 and X.dtype.kind in REAL_KINDS and 0 not in X.shape


def _columns_plainly_match(estimator: Any, n_columns: int, reset: bool) -> bool:
    if hasattr(estimator, "feature_names_in_"):
        return False
    return reset or n_columns == estimator.n_features_in_


def _plain_frame_values(estimator: Any, X: Any) -> Any:
    """The values of a pandas DataFrame with the model's columns, in NumPy's types; or None."""
    names = getattr(estimator, "feature_names_in_", None)
    pandas = sys.modules.get("pandas")
    if names is None or pandas is None or type(X) is not pandas.DataFrame:
        return None
    has_numpy_types = all(isinstance(dtype, np.dtype) for dtype in set(X.dtypes.tolist()))
    if not (has_numpy_types and X.columns.tolist() == list(names)):
        return None
    return X.to_numpy()


def _converted(estimator: Any, X: Any) -> Any:
    """A list, a DataFrame or any other array-like, as a real NumPy array or CSR matrix."""
    if np.ma.is_masked(X):
        raise ValueError("X has masked entries. Fill them in, or drop their rows or columns.")
    options = {"accept_sparse": "csr", "ensure_all_finite": False, "estimator": estimator}
    array = check_array(X, input_name="X", **options)
    if sp.issparse(array) or array.dtype.kind in REAL_KINDS:
        return array
    # A list that holds None, say. scikit-learn converts objects only if they come in an array.
    return check_array(array.astype(object), input_name="X", **options)


def check_matrix(estimator: Any, X: Any, reset: bool) -> Matrix:
    """X, copied only if it is in this process and is neither a real array nor a CSR matrix."""
    if _needs_no_conversion(X) and _columns_plainly_match(estimator, X.shape[1], reset):
        estimator.n_features_in_ = X.shape[1]  # scikit-learn's checks take longer than a small fit
        return HostMatrix(X)
    values = None if reset else _plain_frame_values(estimator, X)
    if _needs_no_conversion(values):  # scikit-learn would take milliseconds to say so
        return HostMatrix(values)
    if isinstance(X, Matrix):
        _check_unnamed_columns(estimator, X.shape[1], reset)
        return X
    if is_dask(X):
        chunked = RemoteMatrix(lazy_array(estimator, X, reset))
        _check_shape(chunked.shape)  # a DataFrame's rows have only now been counted
        return chunked
    if is_device_array(X) or isinstance(X, Design):
        _check_shape(X.shape)
        _check_unnamed_columns(estimator, X.shape[1], reset)
        return RemoteMatrix(X)
    array = _converted(estimator, X)
    _check_columns(estimator, X if hasattr(X, "columns") else array, reset)
    return HostMatrix(array)
