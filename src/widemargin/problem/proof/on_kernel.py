"""The duality gap on a given kernel K, where the model is beta itself and its scores are K beta."""

import math

import numpy as np

from ...machine.arrays import EPSILON, Array, scattered
from ..problem import Problem
from ..solution import Candidate
from .gap import Evidence, evidence_from, precise_products

HIDDEN_SHARE = 1 / 100  # of tol: a gap that may be left to the rounding of K beta
ROUNDINGS = 10  # that a solver may leave in a score
NOTICED_GAP = 1e-9  # from which rounding may be what keeps a fit from the default tol


def _evidence(problem: Problem, point: Candidate, margins: Array, products: Array) -> Evidence:
    """All that the objectives need of w, and of X' beta, is their length."""
    length = np.array([math.sqrt(abs(np.vdot(point.beta, products)))])
    return evidence_from(problem, point._replace(w=length), margins, v=length)


def _doubt(problem: Problem, point: Candidate, products: Array, evidence: Evidence) -> float:
    """How much of the objective the rounding of the scores could hide."""
    errors = problem.design.kernel().score_errors(point.beta)
    errors += EPSILON * (np.abs(point.b).max() + abs(problem.y).max())
    length = np.array([math.sqrt(abs(np.vdot(point.beta, products)))])
    worst_primal = problem.objective(length, evidence.margins - 2 * errors)
    return worst_primal - evidence.primal + (abs(point.beta) @ errors).sum()


def _true_evidence(problem: Problem, point: Candidate) -> Evidence:
    """The worse of the gaps with K beta in float64, and in twice its precision."""
    design, places = problem.design.kernel().as_features()
    weights = scattered(point.beta, places, design.shape[1])
    products = design.dot(weights)
    plain = _evidence(problem, point, problem.margins(products.copy(), point.b), products)
    margins, exact_products = precise_products(problem, design, point._replace(w=weights))
    if places is not None:
        exact_products = exact_products.take(places, axis=-1)
    worst_margins = margins - EPSILON * abs(margins)  # 1 - 1e-17 is rounded to 1
    precise = _evidence(problem, point, worst_margins, exact_products)
    return max(plain, precise, key=lambda evidence: evidence.gap)


def certify_on_kernel(problem: Problem, tol: float, point: Candidate) -> Evidence:
    """A gap within `tol` is checked precisely, if rounding could have made it so."""
    products = problem.design.kernel().times(point.beta)
    evidence = _evidence(problem, point, problem.margins(products.copy(), point.b), products)
    if not problem.admits(point.beta, point.b):
        return evidence._replace(gap=math.inf, dual=-math.inf)
    room = min(HIDDEN_SHARE * tol, tol - evidence.gap) * evidence.primal
    if _doubt(problem, point, products, evidence) <= room:
        return evidence
    return _true_evidence(problem, point)


def is_lost_in_rounding(problem: Problem, point: Candidate) -> bool:
    """Whether the rounding of K beta explains the gap, and would be as large for a better beta."""
    kernel = problem.design.kernel()
    products = kernel.times(point.beta)
    evidence = _evidence(problem, point, problem.margins(products.copy(), point.b), products)
    floor = (abs(point.beta) @ kernel.score_errors(point.beta)).max()
    doubt = _doubt(problem, point, products, evidence)
    is_explained = evidence.gap * evidence.primal <= ROUNDINGS * doubt
    return bool(is_explained and floor > NOTICED_GAP * evidence.primal)
