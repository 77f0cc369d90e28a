"""The caller's data, checked once. Every fit and every study starts from this object."""

from typing import Any, NamedTuple

import numpy as np

from ..machine.arrays import Array
from ..problem.coding import Coding, Targets
from ..problem.weighting import Weighting
from . import labels, matrix_checks, targets, weights
from .kernels import KernelMatrix
from .matrix import Matrix


class CheckedData(NamedTuple):
    """All the rows, with or without weight. At least two classes have weight.

    For regression, the `classes` are the distinct targets, and at least one row has weight.
    """

    X: Matrix
    classes: Array
    codes: Array  # each row's place in `classes`
    weighting: Weighting
    # (1, n), or (labels, n): sample weights times class weights. None if neither was given.
    weights: Array | None

    @property
    def coding(self) -> Coding:
        return self.weighting.coding


def _training_matrix(estimator: Any, X: Any, is_kernel: bool) -> Matrix:
    matrix = matrix_checks.check_matrix(estimator, X, reset=True)
    return KernelMatrix(matrix) if is_kernel else matrix


def _one_class_error(where: str, classes: Array) -> ValueError:
    return ValueError(
        f"{where} only one class, {classes.tolist()[0]!r}. A classifier needs rows of at least "
        "two classes."
    )


def _row_weights(weighting: Weighting, classes: Array, codes: Array) -> Array | None:
    if weighting.sample_weight is None and not weighting.weighs_classes:
        return None
    one_fit = codes[None]
    sample_weights = weighting.sample_weights(one_fit, counts=np.ones(one_fit.shape))
    totals = weighting.class_totals(one_fit, sample_weights)
    weighted_classes = classes[totals[0] > 0]
    if len(weighted_classes) == 0:
        raise ValueError(
            "All weights are zero, so there is nothing to fit. Give rows of at least two "
            "classes a positive sample_weight and class_weight."
        )
    if len(weighted_classes) == 1:
        raise _one_class_error("The rows with positive weight hold", weighted_classes)
    return weighting.times_class_weights(one_fit, sample_weights, totals)[0]


def check_data(
    estimator: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    class_weight: Any = None,
    multi_class: str = "ovr",
    multilabel: bool = True,
    is_kernel: bool = False,
    if_auto: str = "auto",
) -> CheckedData:
    """Check all but the values of X, and record its columns on `estimator`.

    A plain fit meets any NaN in its own first pass. Other work calls `X.require_finite`.
    `if_auto` is what the other settings make of a `multi_class` of "auto".
    """
    matrix = _training_matrix(estimator, X, is_kernel)
    n_samples = matrix.shape[0]
    classes, codes = labels.encode(labels.label_array(y, n_samples, multilabel))
    coding = Coding.of(classes, if_auto if multi_class == "auto" else multi_class)
    if coding.multilabel and multi_class not in ("auto", "ovr"):
        raise ValueError(
            f"The coding {multi_class!r} needs one label for each row, and y has "
            f"{classes.shape[1]} columns. Set multi_class to 'ovr' for multilabel targets."
        )
    if len(classes) < 2:
        raise _one_class_error("y holds", classes)
    weighting = weights.weighting(sample_weight, class_weight, classes, coding, n_samples)
    return CheckedData(matrix, classes, codes, weighting, _row_weights(weighting, classes, codes))


def check_regression_data(
    estimator: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    for_one_fit: bool = False,
    is_kernel: bool = False,
) -> CheckedData:
    """As `check_data`. One fit need not know which targets are equal, and is spared the sort."""
    matrix = _training_matrix(estimator, X, is_kernel)
    n_samples = matrix.shape[0]
    values = targets.target_array(y, n_samples)
    codes = np.arange(n_samples)
    if not for_one_fit:
        values, codes = np.unique(values, return_inverse=True)
    coding = Targets.among_values(values)
    weighting = weights.weighting(sample_weight, None, values, coding, n_samples)
    given = weighting.sample_weight
    if given is not None and not given.any():
        raise ValueError(
            "All weights are zero, so there is nothing to fit. Give some rows a positive "
            "sample_weight."
        )
    return CheckedData(matrix, values, codes, weighting, None if given is None else given[None])
