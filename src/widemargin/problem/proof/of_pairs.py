"""The proof of `gap` for all of one-vs-one's problems at once, on the caller's data."""

from typing import NamedTuple

import numpy as np

from ...machine.arrays import EPSILON, Array
from ..losses import BoxLoss
from ..pairs import PairProblems
from ..problem import ADMITTED_TOTAL
from ..solution import Candidate
from .gap import LEAST_OBJECTIVE


class PairEvidence(NamedTuple):
    """An entry for each pair."""

    gaps: Array  # infinite where beta is not admissible
    primal: Array
    dual: Array
    doubts: Array  # how much more of a gap rounding could hide
    spreads: Array  # of the scores


def _losses(problems: PairProblems, margins: Array) -> Array:
    """Under a hard margin, infinite if any row has slack."""
    values = problems.loss.value(margins)
    return problems.pairs.sums(np.where(values == 0, 0, problems.costs * values))


def score_errors(problems: PairProblems, point: Candidate, radius: float) -> Array:
    """As in `rounding.could_hide`. No row is longer than `radius`."""
    U = problems.penalty.standardised(point.w)
    lengths = np.sqrt(np.vecdot(U, U))
    return EPSILON * (1 + abs(point.b) + lengths * radius)


def certify_pairs(problems: PairProblems, point: Candidate, radius: float) -> PairEvidence:
    """The point has a w and a b for each pair, and a beta for each entry."""
    design, pairs, costs, loss, fit_intercept, penalty = problems
    W, b, beta, _ = point
    assert isinstance(loss, BoxLoss)
    box = loss.dual(pairs.y, costs, fit_intercept)
    scores = pairs.dot(design, W) + pairs.repeated(b)
    margins = pairs.y * scores
    losses = _losses(problems, margins)
    U = penalty.standardised(W)
    primal = np.vecdot(U, U) / 2 + losses
    gains = pairs.sums(beta * (box.target - box.ridge * beta / 2) - box.epsilon * abs(beta))
    V = penalty.per_scale(pairs.tdot(design, beta))
    dual = gains - np.vecdot(V, V) / 2

    mass = pairs.sums(abs(beta))
    in_box = ~pairs.maxima((beta < box.low) | (beta > box.high))
    balanced = abs(pairs.sums(beta)) <= ADMITTED_TOTAL * mass if fit_intercept else b == 0
    is_admitted = in_box & balanced & (primal > LEAST_OBJECTIVE)
    gaps = np.where(is_admitted, abs(primal - dual) / primal, np.inf)

    errors = score_errors(problems, point, radius)
    primal_errors = _losses(problems, margins - pairs.repeated(errors)) - losses
    dual_errors = 2 * mass * errors + (EPSILON * mass * radius) ** 2
    doubts = (primal_errors + dual_errors) / primal
    spreads = pairs.maxima(scores) + pairs.maxima(-scores)
    return PairEvidence(gaps, primal, dual, doubts, spreads)
