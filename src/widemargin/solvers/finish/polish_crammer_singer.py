"""The one answer among the equally good ones of Crammer and Singer's problem.

The first axis of the arrays runs over T problems, of which a plain fit has one.
"""

import numpy as np

from ...machine.arrays import Array
from ...machine.compiled import compiled
from ...machine.threads import checkpoint
from ...problem.crammer_singer import CrammerSingerProblem, all_tied
from ...problem.dual import AT_BREAKPOINT, ROUNDING_BETA
from ...problem.solution import Candidate

SAME_CLASS = 1e-9  # two classes' weights that differ by less, beside the largest, are equal


def _usual_sizes(beta: Array, is_own: Array, costs: Array) -> Array:
    """Of each row's beta: (T, 1, n)."""
    gains = beta.sum(axis=(1, 2), where=is_own)
    return np.minimum(costs, gains[:, None] / costs.shape[1])[:, None]


def free_entries(beta: Array, is_own: Array, costs: Array) -> Array:
    """The mask of the multipliers that are clearly off their bounds. The costs are (T, n)."""
    own_is_free = beta < (1 - AT_BREAKPOINT) * costs[:, None]
    rival_is_free = -beta > AT_BREAKPOINT * _usual_sizes(beta, is_own, costs)
    return np.where(is_own, own_is_free, rival_is_free)


def middle_intercepts(products: Array, b: Array, is_own: Array, free: Array) -> Array:
    """Each row keeps its free classes in the lead, which bounds the intercepts' differences.

    Raising or lowering one class as far as it goes gives 2 k corners of that region. Their mean is
    taken, which for two classes would be the midpoint. `products` holds the scores less b.
    """
    leads = products + b[..., None] - is_own
    T, k = b.shape
    rises = np.empty((T, k, k))  # rises[t, a, c] is how far b_c may rise against b_a
    for a in range(k):
        rows = np.flatnonzero(free[:, a].any(axis=0))
        their_leads = leads.take(rows, axis=2)
        is_free = free[:, a].take(rows, axis=1)[:, None]
        trails = their_leads[:, a, None] - their_leads
        rises[:, a] = trails.min(axis=2, where=is_free, initial=np.inf)
    rises = rises.clip(0)
    for via in range(k):  # Floyd and Warshall's shortest paths
        checkpoint()
        rises = np.minimum(rises, rises[:, :, via, None] + rises[:, None, via])
    middle = b + (rises - rises.mT).mean(axis=1) / 2
    return np.where(np.isfinite(middle).all(axis=1, keepdims=True), middle, b)


@compiled
def _find_first_equals(W: Array, b: Array, roundings: Array, out: Array) -> None:
    T, k, d = W.shape
    for t in range(T):
        for c in range(k):
            out[t, c] = c
            for earlier in range(c):
                is_equal = abs(b[t, earlier] - b[t, c]) <= SAME_CLASS
                j = 0
                while is_equal and j < d:
                    is_equal = abs(W[t, earlier, j] - W[t, c, j]) <= roundings[t]
                    j += 1
                if is_equal:
                    out[t, c] = out[t, earlier]
                    break


def first_equals(W: Array, b: Array) -> Array:
    """For each class, the first that has the same weights and intercept but for rounding.

    On few columns the optimum often has such classes. They must tie exactly, or the rounding would
    choose between them.
    """
    out = np.empty(b.shape, np.intp)
    roundings = SAME_CLASS * abs(W).max(axis=(1, 2))
    _find_first_equals(np.ascontiguousarray(W), np.ascontiguousarray(b), roundings, out)
    return out


def polished(problem: CrammerSingerProblem, point: Candidate) -> Candidate:
    is_own, costs = problem.y[None] > 0, problem.costs[None]
    (sizes,) = _usual_sizes(point.beta[None], is_own, costs)
    beta = problem.completed(np.where(abs(point.beta) > ROUNDING_BETA * sizes, point.beta, 0))
    w, b = point.w, point.b
    if point.finished and problem.fit_intercept:
        free = free_entries(beta[None], is_own, costs)
        if not all_tied(free).all():
            (b,) = middle_intercepts(problem.design.dot(w)[None], b[None], is_own, free)
    (equals,) = first_equals(w[None], b[None])
    w, b = w[equals], b[equals]
    return point._replace(w=w, b=b - b.mean(), beta=problem.balanced(beta))
