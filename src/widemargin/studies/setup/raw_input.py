"""The caller's X, which under a Pipeline need not be a matrix of numbers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from ...design.foreign_arrays import is_dask, is_device_array
from ...inputs.matrix_checks import REAL_KINDS
from ...machine.arrays import Array
from ...steps.from_sklearn.unfitted import has_shortcut, parts_of


class RawInput(NamedTuple):
    """What the caller passed."""

    estimator: Any  # which may be a Pipeline
    X: Any
    is_opaque: bool = False  # whether X is for the steps alone to read, as a table or text may be


def _is_numeric_matrix(X: Any) -> bool:
    if isinstance(X, np.ndarray):
        return X.ndim == 2 and X.dtype.kind in REAL_KINDS
    return sp.issparse(X) or is_dask(X) or is_device_array(X)


def as_source(X: Any) -> Any:
    """X in a form whose rows and columns scikit-learn can pick."""
    if sp.issparse(X):
        return X.tocsr()
    is_list_of_rows = isinstance(X, list) and all(isinstance(row, list | tuple) for row in X)
    if is_list_of_rows and len({len(row) for row in X}) == 1:
        return np.array(X, dtype=None if np.asarray(X).dtype.kind in REAL_KINDS else object)
    return X


def _numbers_of(X: Any) -> Array:
    """An opaque X, for the confounds to be regressed out of."""
    try:
        values = np.asarray(X, np.float64)
    except (TypeError, ValueError):
        raise ValueError(
            "confounds are regressed out of X before any step, so X must hold only numbers. Encode "
            "its text or categories first."
        ) from None
    return values.reshape(len(values), -1)


def take_in(estimator: Any, X: Any, has_confounds: bool) -> tuple[RawInput, Any]:
    """Also the matrix that stands for X. For an opaque X it is empty, and has only its shape."""
    transformers = parts_of(estimator).transformers
    if all(map(has_shortcut, transformers)) or _is_numeric_matrix(as_source(X)):
        return RawInput(estimator, X), X
    if has_confounds:
        return RawInput(estimator, X), _numbers_of(X)
    source = as_source(X)
    shape: Sequence[int] = getattr(source, "shape", None) or [len(source)]
    empty = sp.csr_array((shape[0], shape[1] if len(shape) == 2 else 1))
    return RawInput(estimator, source, is_opaque=True), empty
