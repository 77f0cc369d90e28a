"""The one answer among the equally good ones of Crammer and Singer's problem."""

import numpy as np

from ...machine.arrays import Array
from ...machine.threads import checkpoint
from ...problem.crammer_singer import CrammerSingerProblem, all_tied
from ...problem.dual import AT_BREAKPOINT, ROUNDING_BETA
from ...problem.solution import Candidate

SAME_CLASS = 1e-9  # two classes' weights that differ by less, beside the largest, are equal


def _middle_intercepts(problem: CrammerSingerProblem, point: Candidate, free: Array) -> Array:
    """Each row keeps its free classes in the lead, which bounds the intercepts' differences.

    Raising or lowering one class as far as it goes gives 2 k corners of that region. Their mean is
    taken, which for two classes would be the midpoint.
    """
    is_rival = problem.y < 0
    leads = problem.design.dot(point.w) + point.b[:, None] + is_rival
    k = len(leads)
    rises = np.empty((k, k))  # rises[a, c] is how far b_c may rise against b_a
    for a, rows in enumerate(free):
        rises[a] = (leads[a, rows] - leads[:, rows]).min(axis=1, initial=np.inf)
    rises = rises.clip(0)
    for via in range(k):  # Floyd and Warshall's shortest paths
        checkpoint()
        rises = np.minimum(rises, rises[:, via, None] + rises[via])
    return point.b + (rises - rises.T).mean(axis=0) / 2


def _with_exact_ties(w: Array, b: Array) -> tuple[Array, Array]:
    """On few columns the optimum often gives two classes the same w and b.

    They must then tie exactly, or the rounding would choose between them.
    """
    sizes = abs(w).max(axis=1)
    weight_rounding = SAME_CLASS * sizes.max()
    may_tie = abs(sizes - sizes[:, None]) <= weight_rounding
    may_tie &= abs(b - b[:, None]) <= SAME_CLASS
    pairs = np.argwhere(np.triu(may_tie, 1))
    if len(pairs) == 0:
        return w, b
    w, b = w.copy(), b.copy()
    for first, second in pairs:
        if abs(w[first] - w[second]).max() <= weight_rounding:
            w[second] = w[first]
            b[second] = b[first]
    return w, b


def polished(problem: CrammerSingerProblem, point: Candidate) -> Candidate:
    costs = problem.costs
    sizes = np.minimum(costs, problem.gain(point.beta) / len(costs))  # usual for each row's beta
    beta = problem.completed(np.where(abs(point.beta) > ROUNDING_BETA * sizes, point.beta, 0))
    b = point.b
    if point.finished and problem.fit_intercept:
        own_is_free = beta < (1 - AT_BREAKPOINT) * costs
        rival_is_free = -beta > AT_BREAKPOINT * sizes
        free = np.where(problem.y > 0, own_is_free, rival_is_free)
        if not all_tied(free):
            middle = _middle_intercepts(problem, point, free)
            b = middle if np.isfinite(middle).all() else b
    w, b = _with_exact_ties(point.w, b)
    return point._replace(w=w, b=b - b.mean(), beta=problem.balanced(beta))
