"""The duality gap on a given kernel K, where the model is beta itself and its scores are K beta."""

import math

import numpy as np

from ...design import as_design
from ...machine.arrays import EPSILON, Array
from ..problem import Problem
from ..solution import Candidate
from .gap import Evidence, evidence_from, precise_products


def _evidence(problem: Problem, point: Candidate, margins: Array, products: Array) -> Evidence:
    """All that the objectives need of w, and of X' beta, is their length."""
    length = np.array([math.sqrt(abs(np.vdot(point.beta, products)))])
    return evidence_from(problem, point._replace(w=length), margins, v=length)


def certify_on_kernel(problem: Problem, K: Array, point: Candidate) -> Evidence:
    """The worse of the gaps with K beta in float64, and in twice its precision."""
    design = as_design(K)
    products = design.dot(point.beta)
    plain = _evidence(problem, point, problem.margins(products.copy(), point.b), products)
    margins, exact_products = precise_products(problem, design, point._replace(w=point.beta))
    worst_margins = margins - EPSILON * abs(margins)  # 1 - 1e-17 is rounded to 1
    precise = _evidence(problem, point, worst_margins, exact_products)
    worse = max(plain, precise, key=lambda evidence: evidence.gap)
    if problem.admits(point.beta, point.b):
        return worse
    return worse._replace(gap=math.inf, dual=-math.inf)
