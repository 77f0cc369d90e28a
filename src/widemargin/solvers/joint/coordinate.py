"""Sweeps over the joint dual, a row at a time (Keerthi et al., 2008): a cheap start for Newton.

As in the binary sweeps, rows that sit firmly at a corner are passed over, and the intercepts are
the multipliers of an augmented Lagrangian.
"""

import math
from typing import NamedTuple

import numpy as np

from ...design.rows import Rows, column, entry, line
from ...machine.arrays import Array
from ...machine.compiled import compiled
from ...problem.certificate import Candidate
from ...problem.joint import JointProblem
from ..budget import Budget
from ..coordinate import shuffle
from .simplex import project

HANDOVER = 0.01  # the margin error at which the sweeps end
SWEEPS = 100  # or their count


class _State(NamedTuple):
    codes: Array
    costs: Array
    norms: Array
    beta: Array  # (n, k)
    W: Array  # (d, k), so that an entry of X meets all its weights together
    order: Array
    work: Array  # b, the sums of beta, and room for one row's scores, z and beta
    free: Array


@compiled
def _sweep(rows: Rows, state: _State, count: int, firm: float, penalty: float) -> tuple[int, float]:
    """One pass over the first rows of the order. Returns (those to keep, the largest error)."""
    codes, costs, norms, beta, W, order, work, free = state
    b, excess, f, z, new = work[0], work[1], work[2], work[3], work[4]
    k, kept, worst = len(b), 0, 0.0
    for place in range(count):
        i = order[place]
        (values, columns), old, own = line(rows, i), beta[i], codes[i]
        for c in range(k):
            f[c] = b[c] + (c != own)
        for p in range(len(values)):
            j = column(columns, p)
            value, weights = entry(rows, values[p], j), W[j]
            for c in range(k):
                f[c] += value * weights[c]
        best, second, least = -math.inf, -math.inf, math.inf
        for c in range(k):
            best, second = max(best, f[c]), max(second, min(best, f[c]))
            least = min(least, f[c]) if old[c] < (costs[i] if c == own else 0.0) else least
        if least < best or best - second <= firm:
            order[place], order[kept] = order[kept], i
            kept += 1
        if least < best:
            worst = max(worst, best - least)
            for c in range(k):
                z[c] = old[c] - (f[c] - best) / max(norms[i] + penalty, 1e-300)
            project(z, own, costs[i], free, new)
            for c in range(k):
                z[c], old[c] = new[c] - old[c], new[c]
                excess[c] += z[c]
                b[c] += penalty * z[c]
            for p in range(len(values)):
                j = column(columns, p)
                value, weights = entry(rows, values[p], j), W[j]
                for c in range(k):
                    weights[c] += value * z[c]
    for c in range(k):
        b[c] += penalty * excess[c]
        worst = max(worst, abs(penalty * excess[c]))
    return kept, worst


def descend(problem: JointProblem, budget: Budget, norms: Array) -> tuple[Candidate, float]:
    """A rough point, and its margin error."""
    (k, n), rows = problem.y.shape, problem.design.local()
    blank = np.zeros((n, k)), np.zeros((problem.design.shape[1], k)), np.arange(n), np.zeros((5, k))
    state = _State(problem.codes, problem.costs, norms, *blank, np.empty(k, bool))
    penalty = 0.02 * float(np.median(norms) or norms.mean() or 1) * problem.fit_intercept
    count, worst, seed = n, math.inf, budget.settings.seed

    def point() -> Candidate:
        return Candidate(state.W.T.copy(), state.work[0].copy(), abs(state.beta.T))

    budget.begin("coordinate descent")
    for _ in range(SWEEPS):
        if not budget.allows():
            break
        seed, whole = shuffle(state.order, count, seed), count == n
        count, worst = _sweep(rows, state, count, 0.5 * worst, penalty)
        budget.spend(1)
        budget.report(problem, point)
        if worst <= HANDOVER:
            if whole:
                break
            count = n
    return point(), worst
