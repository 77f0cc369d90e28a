"""Probabilities that rise with the scores and agree with `predict`.

Scores have shape (problems, n), and probabilities have shape (classes, n) or (labels, n).

A calibration describes the rows as they are, and its even odds need not lie on the SVM's boundary.
So a calibrated model adds `boundary_shifts` to its scores. Under class weights, `predict` then
agrees with the weighted probabilities: each class's times its weight.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, log_softmax, logsumexp, softmax

from ..machine.arrays import Array
from ..problem.coding import Coding

# Of the log-odds against the score. They never stop rising, and even odds lie at a moderate score.
LEAST_SLOPE = 0.1
LEAST_ODDS = 1e-15  # the log-odds that float64 can just tell from a probability of one half
MEAN_ROUNDING = 1e-14  # the share of their mean by which equal scores can seem to differ from it
PLATT_OPTIONS = {"ftol": 0, "gtol": 1e-12}  # two unknowns are cheap to solve to rounding


class Calibration(NamedTuple):
    """Log-odds of slope * score + offset: a pair for each label, or one pair for all classes."""

    slope: Array
    offset: Array
    # Under class weights: the logarithm of each class's weight. For two classes, and for each
    # label, that of the positive side's weight over the negative side's.
    log_weights: Array | None = None

    @property
    def lean(self) -> Array:
        """What the class weights add to the log-odds of each binary problem."""
        return np.zeros_like(self.offset) if self.log_weights is None else self.log_weights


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


def boundary_shifts(coding: Coding, calibration: Calibration | None) -> Array:
    """What is added to each problem's scores, so that 0 is where the weighted odds are even."""
    if calibration is None or coding.kind not in ("binary", "multilabel"):
        return np.zeros(1)  # one temperature for all the classes keeps their order
    return (calibration.offset + calibration.lean) / calibration.slope


def after_shifting(coding: Coding, calibration: Calibration) -> Calibration:
    """The same calibration, of a model whose intercepts have had their `boundary_shifts`."""
    if coding.kind not in ("binary", "multilabel"):
        return calibration
    return calibration._replace(offset=-calibration.lean)


def _log_odds(scores: Array, calibration: Calibration | None) -> Array:
    """Of the positive side of each problem."""
    weighted = scores if calibration is None else calibration.slope[:, None] * scores
    weighted = np.where(scores > 0, np.maximum(weighted, LEAST_ODDS), weighted)
    return weighted if calibration is None else weighted - calibration.lean[:, None]


def _coupled(coding: Coding, scores: Array) -> Array:
    """Logits of the classes from their pairs' log-odds (Price et al., 1994)."""
    against = []
    for signs in coding.targets(np.arange(coding.n_classes)).T:
        pairs = signs != 0
        against.append(logsumexp(-signs[pairs, None] * scores[pairs], axis=0))
    return -np.logaddexp(0, against)


def _in_order_of(decisions: Array, shares: Array) -> Array:
    """The shares dealt out by rank, since votes and coupling can disagree and rounding can tie."""
    ranked = -np.sort(-shares, axis=0)
    ranked[0] = np.maximum(ranked[0], np.nextafter(ranked[1], 1))
    dealt = np.empty(shares.shape)
    np.put_along_axis(dealt, np.argsort(-decisions, axis=0, kind="stable"), ranked, axis=0)
    return dealt


def probabilities(coding: Coding, scores: Array, calibration: Calibration | None) -> Array:
    """The scores have had their `boundary_shifts`. Without a calibration, they are log-odds."""
    if coding.kind in ("binary", "multilabel"):
        odds = _log_odds(scores, calibration)
        return expit(odds if coding.multilabel else np.vstack([-odds, odds]))
    decisions = coding.decisions(scores)
    if calibration is not None:
        logits = calibration.slope * decisions
    elif coding.kind == "ovo":
        logits = _coupled(coding, scores)
    else:
        logits = log_expit(scores)
    weighted = _in_order_of(decisions, softmax(logits, axis=0))
    if calibration is None or calibration.log_weights is None:
        return weighted
    unweighted = weighted * np.exp(-calibration.log_weights[:, None])
    return unweighted / unweighted.sum(axis=0)
