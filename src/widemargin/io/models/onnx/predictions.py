"""A model's scores, labels and probabilities, as nodes.

They follow `problem/coding.py` and `model/probabilities.py`, but with a row for each sample.
"""

import numpy as np

from ....machine.arrays import Array
from ....model.calibration import Calibration
from ....model.model import Model
from ....model.probabilities import LEAST_ODDS
from ....problem.coding import Coding
from . import steps
from .graph import INT64, Value


def scores_of(model: Model, X: Value) -> Value:
    """(rows, problems)"""
    X = steps.applied(model.steps, X, model.inputs.width)
    if model.used is not None:
        X = X.columns(model.used.places)
    return X @ model.coef.T + model.predicting_intercept.astype(np.float64)


def _pairs_of_classes(coding: Coding) -> tuple[Array, Array]:
    """Both are (classes, rivals): the problems of each class's pairs, and its sign in those."""
    by_class = coding.targets(np.arange(coding.n_classes)).T
    problems = np.array([np.flatnonzero(signs) for signs in by_class])
    return problems, np.take_along_axis(by_class, problems, axis=1)


def decisions_of(coding: Coding, scores: Value) -> Value:
    """The scores, or under "ovo" each class's votes, with its summed scores to break ties."""
    if not coding.is_one_vs_one:
        return scores
    problems, signs = _pairs_of_classes(coding)
    own = scores.columns(problems)
    is_positive = (signs > 0).astype(np.float64)
    votes = (own > 0.0).where(is_positive, 1 - is_positive).reduced("ReduceSum")
    total = (own * signs).reduced("ReduceSum")
    return votes + total / ((abs(total) + 1.0) * 3.0)


def labels_of(coding: Coding, classes: Array, decisions: Value) -> Value:
    if coding.multilabel:
        return (decisions > 0.0).cast(INT64)
    if coding.is_binary:
        chosen = (decisions.columns(0) > 0.0).cast(INT64)
    else:
        chosen = decisions.through("ArgMax", axis=1, keepdims=0)
    return decisions.graph.one("Gather", classes, chosen)


def _log_odds(scores: Value, calibration: Calibration | None) -> Value:
    weighted = scores if calibration is None else scores * calibration.slope
    weighted = (scores > 0.0).where(weighted.through("Max", LEAST_ODDS), weighted)
    return weighted if calibration is None else weighted - calibration.lean


def _expit(odds: Value) -> Value:
    """ONNX Runtime's Sigmoid rounds a small probability to 0."""
    return odds.graph.one("Div", 1.0, (-odds).through("Exp") + 1.0)


def _coupled(coding: Coding, scores: Value) -> Value:
    problems, signs = _pairs_of_classes(coding)
    against = scores.columns(problems) * -signs
    return -against.reduced("ReduceLogSumExp").softplus()


def _in_order_of(decisions: Value, shares: Value, n_classes: int) -> Value:
    """The shares dealt out by rank, since votes and coupling can disagree."""
    everything = np.array([n_classes], np.int64)
    ranked, _ = shares.graph.several(2, "TopK", shares, everything, axis=1)
    _, places = shares.graph.several(2, "TopK", decisions, everything, axis=1)
    return shares.through("ScatterElements", places, ranked, axis=1)


def probabilities_of(model: Model, scores: Value, decisions: Value) -> Value:
    coding, calibration = model.coding, model.calibration
    if coding.is_binary or coding.multilabel:
        odds = _log_odds(scores, calibration)
        return _expit(odds if coding.multilabel else (-odds).beside(odds))
    if calibration is not None:
        logits = decisions * calibration.slope
    elif coding.is_one_vs_one:
        logits = _coupled(coding, scores)
    elif coding.is_multinomial:
        logits = scores
    else:
        logits = -(-scores).softplus()
    weighted = logits.through("Softmax", axis=1)
    if coding.is_one_vs_one:
        weighted = _in_order_of(decisions, weighted, coding.n_classes)
    if calibration is None or calibration.log_weights is None:
        return weighted
    unweighted = weighted * np.exp(-calibration.log_weights)
    return unweighted / unweighted.reduced("ReduceSum", keepdims=True)
