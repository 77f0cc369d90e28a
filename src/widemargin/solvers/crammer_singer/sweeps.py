"""Sweeps over the joint dual, a row at a time (Keerthi et al., 2008): a cheap start for Newton.

As in `coordinate.sweeps`, rows that sit firmly at a corner are passed over, and the intercepts are
the multipliers of an augmented Lagrangian. A class's lead is its score, plus 1 if it is a rival.
At the optimum the free classes of a row share the largest lead.
"""

import math
from typing import NamedTuple

import numpy as np

from ...design.rows import Rows, column, entry, line
from ...machine.arrays import Array
from ...machine.compiled import compiled, inlined
from ...problem.joint import JointProblem
from ...problem.solution import Candidate
from ..budget import Budget
from ..coordinate.order import shuffle
from ..coordinate.sweeps import LEAST_CURVATURE, SIGMA_SHARE
from .simplex import project

HANDOVER = 0.01  # the violation, in units of the margin, at which the sweeps end
MOST_SWEEPS = 100
FIRM_SHARE = 0.5  # of the last sweep's worst violation: a row held by more than this is shrunk


class _State(NamedTuple):
    codes: Array
    costs: Array
    norms: Array
    beta: Array  # (n, k)
    W: Array  # (d, k), so that an entry of X meets all its weights together
    b: Array
    totals: Array  # each class's sum of beta
    order: Array


class _Scratch(NamedTuple):
    """For one row: an entry for each class."""

    leads: Array
    z: Array
    beta: Array
    change: Array
    free: Array


@inlined
def _find_leads(rows: Rows, state: _State, i: int, leads: Array) -> None:
    values, columns = line(rows, i)
    for c in range(len(leads)):
        leads[c] = state.b[c] + (0.0 if c == state.codes[i] else 1.0)
    for p in range(len(values)):
        j = column(columns, p)
        value, weights = entry(rows, values[p], j), state.W[j]
        for c in range(len(leads)):
            leads[c] += value * weights[c]


@inlined
def _add_to_weights(rows: Rows, i: int, change: Array, W: Array) -> None:
    values, columns = line(rows, i)
    for p in range(len(values)):
        j = column(columns, p)
        value, weights = entry(rows, values[p], j), W[j]
        for c in range(len(change)):
            weights[c] += value * change[c]


@inlined
def _rank_leads(state: _State, i: int, leads: Array) -> tuple[float, float, float]:
    """The largest lead, the second largest, and the least among the free classes."""
    best = -math.inf
    second = -math.inf
    least_free = math.inf
    for c in range(len(leads)):
        second = max(second, min(best, leads[c]))
        best = max(best, leads[c])
        bound = state.costs[i] if c == state.codes[i] else 0.0
        if state.beta[i, c] < bound:
            least_free = min(least_free, leads[c])
    return best, second, least_free


@inlined
def _update_row(state: _State, scratch: _Scratch, i: int, best_lead: float, sigma: float) -> None:
    """Minimise over row i's multipliers, and leave their change in the scratch."""
    beta = state.beta[i]
    curvature = max(state.norms[i] + sigma, LEAST_CURVATURE)
    for c in range(len(beta)):
        scratch.z[c] = beta[c] - (scratch.leads[c] - best_lead) / curvature
    project(scratch.z, state.codes[i], state.costs[i], scratch.free, scratch.beta)
    for c in range(len(beta)):
        scratch.change[c] = scratch.beta[c] - beta[c]
        beta[c] = scratch.beta[c]
        state.totals[c] += scratch.change[c]
        state.b[c] += sigma * scratch.change[c]


@compiled
def _sweep(
    rows: Rows, state: _State, scratch: _Scratch, active: int, firm: float, sigma: float
) -> tuple[int, float]:
    """One pass over the first rows of the order. Returns those to keep, and the worst violation."""
    order = state.order
    kept = 0
    worst = 0.0
    for place in range(active):
        i = order[place]
        _find_leads(rows, state, i, scratch.leads)
        best, second, least_free = _rank_leads(state, i, scratch.leads)
        violates = least_free < best
        if violates or best - second <= firm:
            order[place] = order[kept]
            order[kept] = i
            kept += 1
        if violates:
            worst = max(worst, best - least_free)
            _update_row(state, scratch, i, best, sigma)
            _add_to_weights(rows, i, scratch.change, state.W)
    for c in range(len(state.b)):
        state.b[c] += sigma * state.totals[c]
        worst = max(worst, abs(sigma * state.totals[c]))
    return kept, worst


def descend(problem: JointProblem, budget: Budget, norms: Array) -> tuple[Candidate, float]:
    """A rough point, and its largest violation."""
    k = len(problem.y)
    n, d = problem.design.shape
    rows = problem.design.local()
    state = _State(
        problem.codes,
        problem.costs,
        norms,
        beta=np.zeros((n, k)),
        W=np.zeros((d, k)),
        b=np.zeros(k),
        totals=np.zeros(k),
        order=np.arange(n),
    )
    scratch = _Scratch(*np.zeros((4, k)), np.empty(k, bool))  # type: ignore[call-arg]
    usual_norm = float(np.median(norms) or norms.mean() or 1)
    sigma = SIGMA_SHARE * usual_norm if problem.fit_intercept else 0.0

    def point() -> Candidate:
        return Candidate(state.W.T.copy(), state.b.copy(), state.beta.T.copy())

    active = n
    worst = math.inf
    seed = budget.settings.seed
    budget.begin("coordinate descent")
    for _ in range(MOST_SWEEPS):
        if not budget.allows():
            break
        saw_all_rows = active == n
        seed = shuffle(state.order, active, seed)
        active, worst = _sweep(rows, state, scratch, active, FIRM_SHARE * worst, sigma)
        budget.spend(1)
        budget.report(problem, point)
        if worst <= HANDOVER:
            if saw_all_rows:
                break
            active = n
    return point(), worst
