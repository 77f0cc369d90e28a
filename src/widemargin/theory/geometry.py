"""What the instruments on a user's data share: checked rows, the exact SVM, and angles."""

import math
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg import norm

from ..estimators.linear import LinearClassifier
from ..estimators.linear_svm import LinearSVM
from ..inputs import options
from ..inputs.data import check_data
from ..inputs.matrix_kinds import Matrix
from ..inputs.training import Training, training_set
from ..machine.arrays import Array
from ..problem.solution import NotSeparableError


def checked(X: Any, y: Any, sample_weight: Any = None) -> tuple[Matrix, Training]:
    data = check_data(LinearClassifier(), X, y, sample_weight, multilabel=False)
    data.X.require_finite()
    return data.X, training_set(data, keep_empty_columns=True)


def signs(data: Training, caller: str) -> Array:
    if len(data.classes) > 2:
        raise ValueError(
            f"{caller} is for two classes, and y holds {len(data.classes)}. Pass two of them, or "
            "one against the rest, as y == label."
        )
    return data.signs()[0]


def through_origin(X: Any, y: Any, fit_intercept: bool, caller: str) -> tuple[Any, Array]:
    """The rows, with a column of ones if there is an intercept, and labels of +1 and -1."""
    options.check_flag("fit_intercept", fit_intercept)
    X, data = checked(X, y)
    X = X.in_memory(caller)
    if fit_intercept:
        ones = np.ones((X.shape[0], 1))
        X = sp.hstack([X, ones], format="csr") if sp.issparse(X) else np.hstack([X, ones])
    return X, signs(data, caller)


def hard_margin(X: Any, y: Array, fit_intercept: bool) -> LinearSVM | None:
    """None if the classes are inseparable."""
    try:
        return LinearSVM(math.inf, fit_intercept=fit_intercept).fit(X, y)
    except NotSeparableError:
        return None


def angle(u: Array, v: Array) -> float:
    """In degrees, and accurate near 0, where an arc cosine is not. NaN if either is zero."""
    if not (u.any() and v.any()):
        return math.nan
    u, v = u / norm(u), v / norm(v)
    return math.degrees(2 * math.atan2(norm(u - v), norm(u + v)))
