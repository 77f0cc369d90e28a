"""The duality gap: by weak duality, it bounds how far any (w, b) can be from the optimum."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ...design import Design
from ...machine.arrays import Array, stacked
from ..certificate import Certificate, Status
from ..problem import Problem
from ..solution import Candidate

LEAST_OBJECTIVE = 1e-300  # a smaller one has too few digits left to divide by


class Evidence(NamedTuple):
    """A candidate's objectives, and the margins that they rest on."""

    gap: float
    primal: float
    dual: float
    margins: Array

    def certificate(self, tol: float, otherwise: Status, route: str) -> Certificate:
        status = "optimal" if self.gap <= tol else otherwise
        return Certificate(status, self.gap, self.primal, self.dual, route)


def relative_gap(primal: float, dual: float) -> float:
    """A dual above the primal is rounding, and is evidence of just as much doubt."""
    return abs(primal - dual) / primal if primal > LEAST_OBJECTIVE else math.inf


def evidence_from(problem: Problem, point: Candidate, margins: Array, v: Array) -> Evidence:
    """The gap, given the two products with X: the margins, and v = X' beta."""
    primal = problem.objective(point.w, margins)
    dual = problem.dual_objective(point.beta, v)
    gap = relative_gap(primal, dual)
    if problem.hard:
        gap = max(gap, 1 - float(margins.min()))
    return Evidence(gap if math.isfinite(gap) else math.inf, primal, dual, margins)


def certify_all(problems: Sequence[Problem], points: Sequence[Candidate]) -> list[Evidence]:
    """Judge a candidate for each of some problems on one design, in shared passes over it."""
    design = problems[0].design
    n, d = design.shape
    W = stacked([point.w for point in points])
    B = stacked([point.beta for point in points])
    if problems[0].penalty.is_sparse and not design.has_costly_passes:
        products, V = design.sparse_dot(W), design.tdot(B)
    else:
        products, V = design.products(W.reshape(-1, d), B.reshape(-1, n))
    products, V = products.reshape(B.shape), V.reshape(W.shape)
    found = []
    for k, (problem, point) in enumerate(zip(problems, points, strict=True)):
        evidence = evidence_from(problem, point, problem.margins(products[k], point.b), V[k])
        if not problem.admits(point.beta, point.b):
            evidence = evidence._replace(gap=math.inf, dual=-math.inf)
        found.append(evidence)
    return found


def certify(problem: Problem, point: Candidate) -> Evidence:
    return certify_all([problem], [point])[0]


def certify_on_the_way(problem: Problem, point: Candidate) -> Evidence:
    """For a point that a solver has not finished with, whose beta need not be feasible."""
    return certify(problem, point._replace(beta=problem.feasible(point.beta)))


def best_of(
    points: Iterable[Candidate], judge: Callable[[Candidate], Evidence], goal: float
) -> tuple[Candidate, Evidence]:
    """The first point whose gap is at most `goal`, or else the one with the least."""
    tried = []
    for point in points:
        evidence = judge(point)
        tried.append((point, evidence))
        if evidence.gap <= goal:
            break
    return min(tried, key=lambda pair: pair[1].gap)


def precise_products(problem: Problem, design: Design, point: Candidate) -> tuple[Array, Array]:
    """The margins and X' beta for this X, free of the rounding in their sums."""
    n, d = design.shape
    centre = problem.target_centre
    each_class = zip(
        point.w.reshape(-1, d), np.ravel(point.b) - centre, point.beta.reshape(-1, n), strict=True
    )
    scores, v = zip(*(design.precisely(*line) for line in each_class), strict=True)
    centred_scores = np.reshape(scores, point.beta.shape)
    if centre:  # put back what rounding took from b - centre
        centred_scores += math.fsum([point.b, -centre, centre - point.b])
    margins = problem.margins(centred_scores, centre)
    return problem.margins_at_worst(margins), np.reshape(v, point.w.shape)
