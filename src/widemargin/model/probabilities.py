"""Probabilities that rise with the scores and agree with `predict`.

Scores have shape (problems, n), and probabilities have shape (classes, n) or (labels, n).
"""

import numpy as np
from scipy.special import expit, log_expit, logsumexp, softmax

from ..machine.arrays import Array
from ..problem.coding import Coding
from .calibration import Calibration

LEAST_ODDS = 1e-15  # the log-odds that float64 can just tell from a probability of one half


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
    scores = np.ascontiguousarray(scores)  # on which sums over a few classes are far quicker
    decisions = coding.decisions(scores)
    if calibration is not None:
        logits = calibration.slope * decisions
    elif coding.kind == "ovo":
        logits = _coupled(coding, scores)
    elif coding.is_multinomial:
        logits = scores
    else:
        logits = log_expit(scores)
    weighted = softmax(logits, axis=0)
    if coding.is_one_vs_one:
        weighted = _in_order_of(decisions, weighted)
    else:  # they rise with the scores, so only a tie for the first place needs mending
        is_tied = np.count_nonzero(weighted == weighted.max(axis=0), axis=0) > 1
        if is_tied.any():
            weighted[:, is_tied] = _in_order_of(decisions[:, is_tied], weighted[:, is_tied])
    if calibration is None or calibration.log_weights is None:
        return weighted
    unweighted = weighted * np.exp(-calibration.log_weights[:, None])
    return unweighted / unweighted.sum(axis=0)
