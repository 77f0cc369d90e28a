"""What the instruments on a user's data share: checked rows, the exact SVM, and angles."""

import math
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg import norm

from ..design import Design
from ..estimators.linear import LinearClassifier
from ..estimators.linear_svm import LinearSVM
from ..estimators.min_norm import MinNormClassifier
from ..inputs import options
from ..inputs.data import check_data
from ..inputs.matrix import Matrix
from ..inputs.training import Training, training_set
from ..machine.arrays import Array
from ..problem.solution import NotSeparableError


def checked(X: Any, y: Any, sample_weight: Any = None) -> tuple[Matrix, Training]:
    """X as a fit would take it, and the training set that a fit would make of it."""
    data = check_data(LinearClassifier(), X, y, sample_weight, multilabel=False)
    data.X.require_finite()
    return data.X, training_set(data, keep_empty_columns=True)


def signs(data: Training, caller: str) -> Array:
    """The labels as +1 and -1. There must be two classes."""
    if len(data.classes) > 2:
        raise ValueError(
            f"{caller} is for two classes, and y holds {len(data.classes)}. Pass two of them, or "
            "one against the rest, as y == label."
        )
    return data.targets()[0]


def through_origin(X: Any, y: Any, fit_intercept: bool, caller: str) -> tuple[Any, Array]:
    """The rows, with a column of ones if there is an intercept, and labels of +1 and -1."""
    options.check_flag("fit_intercept", fit_intercept)
    X, data = checked(X, y)
    X = X.in_memory(caller)
    if fit_intercept:
        ones = np.ones((X.shape[0], 1))
        X = sp.hstack([X, ones], format="csr") if sp.issparse(X) else np.hstack([X, ones])
    return X, signs(data, caller)


def split_intercept(w: Array, fit_intercept: bool) -> tuple[Array, float]:
    """The coefficients and the intercept, from weights on the columns of `through_origin`."""
    if fit_intercept:
        return w[:-1], float(w[-1])
    return w, 0.0


def well_scaled(design: Design, fit_intercept: bool) -> Design:
    """The same geometry, of a size that cannot overflow, and centred if an intercept allows it."""
    design, _centre = design.centred(fit_intercept)
    return design.scaled(2.0 ** design.unit_exponent())


def hard_margin(X: Any, y: Array, fit_intercept: bool) -> LinearSVM | None:
    """The fitted hard-margin SVM, or None if the classes are inseparable."""
    try:
        return LinearSVM(math.inf, fit_intercept=fit_intercept, multi_class="ovr").fit(X, y)
    except NotSeparableError:
        return None


def interpolator_weights(X: Any, y: Array, fit_intercept: bool) -> Array:
    """Those of the minimum-norm least-squares fit, with a row for each binary problem."""
    return MinNormClassifier(fit_intercept=fit_intercept).fit(X, y).coef_


def geometric_margin(margins: Array, w: Array) -> float:
    """The least of the rows' margins y f, over |w|. For w = 0 it is 0."""
    if not w.any():
        return 0.0
    return float(margins.min() / norm(w))


def angle(u: Array, v: Array) -> float:
    """In degrees, and accurate near 0, where an arc cosine is not. NaN if either is zero."""
    if not (u.any() and v.any()):
        return math.nan
    u_unit = u / norm(u)
    v_unit = v / norm(v)
    half_angle = math.atan2(norm(u_unit - v_unit), norm(u_unit + v_unit))
    return math.degrees(2 * half_angle)
