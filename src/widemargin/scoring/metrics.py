"""The common scores, for a whole batch of fits at once and with no call to scikit-learn.

Each takes scores (T, k, n), class codes (T, n) and the rows' weights (T, n), which are 0 outside
a test set. It returns T scores, with NaN where one is undefined.
"""

import numpy as np

from ..machine.arrays import Array
from ..problem.coding import Coding


def accuracy(coding: Coding, scores: Array, codes: Array, weights: Array) -> Array:
    right = coding.is_right(scores, codes)
    return np.where(right, weights, 0).sum(axis=1) / weights.sum(axis=1)


def _ratio(numerators: Array, denominators: Array) -> Array:
    return numerators / np.where(denominators > 0, denominators, np.nan)


def _mean_of_defined(of_classes: list[Array]) -> Array:
    return _ratio(np.nansum(of_classes, axis=0), np.isfinite(of_classes).sum(axis=0))


def balanced_accuracy(coding: Coding, scores: Array, codes: Array, weights: Array) -> Array:
    """The mean recall of the classes that the test rows hold."""
    right = coding.chosen(scores) == codes
    recalls = []
    for code in range(coding.n_classes):
        in_class = codes == code
        recalls.append(_ratio(np.vecdot(weights, in_class & right), np.vecdot(weights, in_class)))
    return _mean_of_defined(recalls)


def _area_under_curve(values: Array, is_positive: Array, weights: Array) -> Array:
    """Mann and Whitney's statistic: the share of pairs that the positive row wins, ties halved."""
    values = np.where(weights > 0, values, np.inf)  # rows outside the test set go last
    order = values.argsort(axis=1)
    values = np.take_along_axis(values, order, axis=1)
    positives = np.take_along_axis(np.where(is_positive, weights, 0), order, axis=1)
    negatives = np.take_along_axis(np.where(is_positive, 0, weights), order, axis=1)

    # A run of equal values shares the negatives below its first row, and those up to its last.
    up_to = negatives.cumsum(axis=1, dtype=float)
    below = up_to - negatives
    tied = values[:, 1:] == values[:, :-1]
    below[:, 1:][tied] = 0  # and then filled in from the first row of the run
    below = np.maximum.accumulate(below, axis=1)
    up_to[:, :-1][tied] = np.inf  # and then filled in from its last row
    up_to = np.minimum.accumulate(up_to[:, ::-1], axis=1)[:, ::-1]

    wins = (positives * (below + up_to)).sum(axis=1) / 2
    pairs = positives.sum(axis=1) * negatives.sum(axis=1)
    return _ratio(wins, pairs)


def roc_auc(coding: Coding, scores: Array, codes: Array, weights: Array) -> Array:
    """Of several classes, the mean of each that the test rows hold against the rest."""
    if coding.kind == "binary":
        return _area_under_curve(scores[:, 0], codes == 1, weights)
    decisions = coding.decisions(scores)
    classes = range(coding.n_classes)
    areas = [_area_under_curve(decisions[:, code], codes == code, weights) for code in classes]
    return _mean_of_defined(areas)


def negative_error(
    coding: Coding, scores: Array, codes: Array, weights: Array, power: int
) -> Array:
    """Minus the mean absolute error of a regression, or with a power of 2 the mean squared one."""
    errors = abs(coding.targets(codes)[:, 0] - scores[:, 0]) ** power
    return -np.vecdot(weights, errors) / weights.sum(axis=1)


def r2(coding: Coding, scores: Array, codes: Array, weights: Array) -> Array:
    """The share of the test rows' variance that a regression explains."""
    y = coding.targets(codes)[:, 0]
    squared_errors = np.vecdot(weights, (y - scores[:, 0]) ** 2)
    # About one tested target, so that equal targets have a variance of exactly 0.
    shifted = y - np.take_along_axis(y, weights.argmax(axis=1, keepdims=True), axis=1)
    means = np.vecdot(weights, shifted) / weights.sum(axis=1)
    squared_deviations = np.vecdot(weights, (shifted - means[:, None]) ** 2)
    return 1 - _ratio(squared_errors, squared_deviations)
