"""Probabilities that rise with the scores and agree with `predict`.

Scores have shape (problems, n), and probabilities have shape (classes, n) or (labels, n).
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, log_softmax, logsumexp, softmax

from ..machine.arrays import Array
from ..problem.coding import Coding

LEAST_SLOPE = 1e-3  # of the log-odds against the score


class Calibration(NamedTuple):
    """Log-odds of slope * score + offset: a pair for each label, or one pair for all classes."""

    slope: Array
    offset: Array


def _platt(scores: Array, member: Array, weights: Array, free: Array | None) -> tuple[float, float]:
    """(slope, offset) for softmax(slope * scores + offset * free), by Platt's (1999) method.

    The targets are softened by the classes' sizes, so that separable scores have an optimum.
    """
    finite = scores > -np.inf
    scores = np.where(finite, scores - scores.max(axis=0), 0)
    sure = 1 - 1 / (2 + (member @ weights) @ member)
    targets = np.where(member, sure, (1 - sure) / (finite.sum(axis=0) - 1)) * finite
    shift = np.zeros((len(scores), 1)) if free is None else free
    centre = 0.0 if free is None else float(np.average(scores[1] - scores[0], weights=weights))
    scores = scores - centre * shift
    unit = float(np.sqrt(np.average(np.ptp(scores, axis=0) ** 2, weights=weights))) or 1.0
    features, share = np.array(np.broadcast_arrays(scores / unit, shift)), weights / weights.sum()

    def loss(point: Array) -> tuple[float, Array]:
        logs = log_softmax(np.where(finite, np.tensordot(point, features, 1), -np.inf), axis=0)
        slopes = (features * (np.exp(logs) - targets)).sum(axis=1) @ share
        return -float((targets * np.where(finite, logs, 0)).sum(axis=0) @ share), slopes

    bounds, options = [(LEAST_SLOPE * min(unit, 1), None), (None, None)], {"ftol": 0, "gtol": 1e-12}
    slope, offset = minimize(loss, [1, 0], jac=True, bounds=bounds, options=options).x
    return slope / unit, offset - slope / unit * centre


def calibrate(coding: Coding, scores: Array, codes: Array, weights: Array) -> Calibration:
    """From scores of rows that their models did not see."""
    if coding.kind in ("binary", "multilabel"):
        found = []
        for f, y in zip(scores, coding.signs(codes), strict=True):
            known = np.isfinite(f)
            pair, member = np.outer([0, 1], f[known]), np.array([y < 0, y > 0])[:, known]
            found.append(_platt(pair, member, weights[known], np.array([[0.0], [1.0]])))
    else:
        decisions, member = coding.decisions(scores), codes == np.arange(coding.n_classes)[:, None]
        known = np.isfinite(decisions[codes, np.arange(len(codes))])
        found = [_platt(decisions[:, known], member[:, known], weights[known], None)]
    return Calibration(*np.transpose(found))


def _each_label(scores: Array, calibration: Calibration | None) -> Array:
    odds = scores
    if calibration is not None:
        odds, least = (
            calibration.slope[:, None] * scores + calibration.offset[:, None],
            LEAST_SLOPE * scores,
        )
        # Between the calibrated boundary and the model's own, stay just on the model's side.
        odds = np.where(scores > 0, np.maximum(odds, least), np.minimum(odds, least))
    return np.where(scores > 0, np.maximum(odds, 1e-15), odds)


def _coupled(coding: Coding, scores: Array) -> Array:
    """Log-weights of the classes from their pairs' log-odds (Price et al., 1994)."""
    signs = coding.signs(np.arange(coding.n_classes))
    against = [-own[own != 0, None] * scores[own != 0] for own in signs.T]
    return -np.logaddexp(0, [logsumexp(odds, axis=0) for odds in against])


def probabilities(coding: Coding, scores: Array, calibration: Calibration | None) -> Array:
    """Without a calibration, the scores are a logistic model's log-odds."""
    if coding.kind in ("binary", "multilabel"):
        odds = _each_label(scores, calibration)
        return expit(odds if coding.multilabel else np.vstack([-odds, odds]))
    decisions = coding.decisions(scores)
    if calibration is not None:
        logs = calibration.slope * decisions
    else:
        logs = _coupled(coding, scores) if coding.kind == "ovo" else log_expit(scores)
    # Votes and coupling can disagree, and rounding can tie: the order is always the decisions'.
    ranked, found = -np.sort(-softmax(logs, axis=0), axis=0), np.empty(logs.shape)
    ranked[0] = np.maximum(ranked[0], np.nextafter(ranked[1], 1))
    np.put_along_axis(found, np.argsort(-decisions, axis=0, kind="stable"), ranked, axis=0)
    return found
