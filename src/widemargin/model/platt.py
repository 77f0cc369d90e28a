"""Fits a calibration to scores of rows that their models did not see (Platt, 1999)."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from ..machine.arrays import Array
from ..problem.coding import Coding
from .calibration import Calibration

# Of the log-odds against the score. They never stop rising, and even odds lie at a moderate score.
LEAST_SLOPE = 0.1
MEAN_ROUNDING = 1e-14  # the share of their mean by which equal scores can seem to differ from it
PLATT_OPTIONS = {"ftol": 0, "gtol": 1e-12}  # two unknowns are cheap to solve to rounding


def _platt_targets(member: Array, possible: Array, weights: Array) -> Array:
    """Labels softened by their classes' sizes, so that separable scores have an optimum."""
    own_class_size = (member @ weights) @ member
    own = 1 - 1 / (2 + own_class_size)
    rivals = (1 - own) / (possible.sum(axis=0) - 1)
    return np.where(member, own, rivals) * possible


def _platt(
    scores: Array, member: Array, weights: Array, shifted: Array, prior: Array | float = 0.0
) -> tuple[float, float]:
    """(slope, offset) for softmax(slope * scores + offset * shifted + prior), after Platt (1999).

    `scores` and the mask `member` have a row for each class. `shifted` is a column of 0 and 1.
    """
    possible = scores > -np.inf
    targets = _platt_targets(member, possible, weights)
    shares = weights / weights.sum()

    # The optimiser sees scores with a mean of 0 and a spread of 1.
    scores = np.where(possible, scores - scores.max(axis=0), 0)
    centre = float((scores[1] - scores[0]) @ shares) if shifted.any() else 0.0
    scores = scores - centre * shifted
    unit = float(np.sqrt(np.ptp(scores, axis=0) ** 2 @ shares))
    if unit <= MEAN_ROUNDING * abs(centre):  # every row has the same score
        scores = np.zeros_like(scores)
        unit = 1.0
    features = np.array(np.broadcast_arrays(scores / unit, shifted))

    def cross_entropy(point: Array) -> tuple[float, Array]:
        logits = np.tensordot(point, features, 1) + prior
        logs = log_softmax(np.where(possible, logits, -np.inf), axis=0)
        value = -(targets * np.where(possible, logs, 0)).sum(axis=0) @ shares
        gradient = (features * (np.exp(logs) - targets)).sum(axis=1) @ shares
        return float(value), gradient

    bounds = [(LEAST_SLOPE * min(unit, 1), None), (None, None)]
    slope, offset = minimize(
        cross_entropy, [1, 0], jac=True, bounds=bounds, options=PLATT_OPTIONS
    ).x
    return slope / unit, offset - slope / unit * centre


def _calibrate_label(scores: Array, y: Array, weights: Array) -> tuple[float, float]:
    known = np.isfinite(scores)
    both_sides = np.outer([0, 1], scores[known])
    member = np.array([y < 0, y > 0])[:, known]
    return _platt(both_sides, member, weights[known], shifted=np.array([[0.0], [1.0]]))


def calibrate(
    coding: Coding, scores: Array, codes: Array, weights: Array, log_weights: Array | None
) -> Calibration:
    """From scores of rows that their models did not see, and those rows' sample weights."""
    if coding.kind in ("binary", "multilabel"):
        problems = zip(scores, coding.targets(codes), strict=True)
        slopes, offsets = np.transpose([_calibrate_label(f, y, weights) for f, y in problems])
        return Calibration(slopes, offsets, log_weights)
    decisions = coding.decisions(scores)
    member = codes == np.arange(coding.n_classes)[:, None]
    known = np.isfinite(decisions[codes, np.arange(len(codes))])
    no_class = np.zeros((coding.n_classes, 1))
    prior = 0.0 if log_weights is None else -log_weights[:, None]
    slope, offset = _platt(decisions[:, known], member[:, known], weights[known], no_class, prior)
    return Calibration(np.array([slope]), np.array([offset]), log_weights)
