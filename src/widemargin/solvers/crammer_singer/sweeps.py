"""Sweeps over the dual, a row at a time (Keerthi et al., 2008): the cheap start of a fit.

A class's lead is its score, plus 1 if it is a rival. At the optimum the free classes of a row share
the largest lead. Few classes ever contend for a row, so the sweeps visit only a short list of them,
which a scan of all the scores renews now and then. As in `coordinate.sweeps`, rows that sit firmly
at a corner are passed over, and the intercepts are the multipliers of an augmented Lagrangian.
"""

import math
from typing import NamedTuple

import numpy as np

from ...design.rows import Rows, axpy, dot
from ...machine.arrays import Array
from ...machine.compiled import compiled, inlined
from ...problem.crammer_singer import CrammerSingerProblem
from ...problem.solution import Candidate
from ..budget import Budget
from ..coordinate.order import shuffle
from ..coordinate.sweeps import LEAST_CURVATURE, intercept_sigma
from .simplex import project

FIRM_SHARE = 0.5  # of the last sweep's worst violation: a row held by more than this is shrunk
MOST_JOINING = 3  # rivals that one scan may add to a row's list
NEAR_LEAD = 0.05  # a rival that trails the free classes by less is listed too
SWEEPS_BETWEEN_SCANS = 10  # at most. The first scans come sooner, while the lists change fast


class _State(NamedTuple):
    codes: Array
    costs: Array
    norms: Array
    beta: Array  # (n, k)
    W: Array
    b: Array
    totals: Array  # each class's sum of beta
    lists: Array  # (n, k): each row's contending classes, its own first
    lengths: Array  # of the lists
    order: Array


class _Scratch(NamedTuple):
    """For one row: an entry for each class on its list."""

    leads: Array
    z: Array
    beta: Array
    free: Array


@inlined
def _is_free(state: _State, i: int, c: int) -> bool:
    return state.beta[i, c] < (state.costs[i] if c == state.codes[i] else 0.0)


@inlined
def _renew_list(state: _State, i: int, leads: Array) -> float:
    """Returns the row's violation. The leads are overwritten."""
    own, listed = state.codes[i], state.lists[i]
    listed[0] = own
    length = 1
    best = -math.inf
    least_free = math.inf
    for c in range(len(leads)):
        best = max(best, leads[c])
        if _is_free(state, i, c):
            least_free = min(least_free, leads[c])
            leads[c] = -math.inf  # it is not to be listed twice
            if c != own:
                listed[length] = c
                length += 1
    leads[own] = -math.inf
    for _ in range(MOST_JOINING):
        leader = 0
        for c in range(len(leads)):
            if leads[c] > leads[leader]:
                leader = c
        if not leads[leader] > least_free - NEAR_LEAD:
            break
        listed[length] = leader
        length += 1
        leads[leader] = -math.inf
    state.lengths[i] = length
    return best - least_free


@compiled
def _scan(state: _State, products: Array, leads: Array) -> tuple[int, float]:
    """Renew the lists from W X', and put the rows that have a rival at the front of the order.

    Returns how many those are, and the worst violation.
    """
    active = 0
    worst = 0.0
    for i in range(len(state.codes)):
        for c in range(len(leads)):
            leads[c] = products[c, i] + state.b[c] + (0.0 if c == state.codes[i] else 1.0)
        worst = max(worst, _renew_list(state, i, leads))
        if state.lengths[i] > 1:
            state.order[active] = i
            active += 1
    return active, worst


@inlined
def _rank_leads(rows: Rows, state: _State, i: int, leads: Array) -> tuple[float, float, float]:
    """Fill in the leads. Returns the largest, the second largest, and the least that is free."""
    best = -math.inf
    second = -math.inf
    least_free = math.inf
    for place in range(state.lengths[i]):
        c = state.lists[i, place]
        lead = dot(rows, i, state.W[c]) + state.b[c] + (1.0 if place > 0 else 0.0)
        leads[place] = lead
        second = max(second, min(best, lead))
        best = max(best, lead)
        if _is_free(state, i, c):
            least_free = min(least_free, lead)
    return best, second, least_free


@inlined
def _update_row(
    rows: Rows, state: _State, scratch: _Scratch, i: int, best_lead: float, sigma: float
) -> None:
    """Minimise over the multipliers on row i's list."""
    length, listed, beta = state.lengths[i], state.lists[i], state.beta[i]
    curvature = max(state.norms[i] + sigma, LEAST_CURVATURE)
    for place in range(length):
        scratch.z[place] = beta[listed[place]] - (scratch.leads[place] - best_lead) / curvature
    project(scratch.z[:length], 0, state.costs[i], scratch.free, scratch.beta)
    for place in range(length):
        c = listed[place]
        change = scratch.beta[place] - beta[c]
        if change != 0:
            beta[c] = scratch.beta[place]
            axpy(rows, i, change, state.W[c])
            state.totals[c] += change
            state.b[c] += sigma * change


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
        best, second, least_free = _rank_leads(rows, state, i, scratch.leads)
        violates = least_free < best
        if violates or best - second <= firm:
            order[kept] = i
            kept += 1
        if violates:
            worst = max(worst, best - least_free)
            _update_row(rows, state, scratch, i, best, sigma)
    for c in range(len(state.b)):
        state.b[c] += sigma * state.totals[c]
        worst = max(worst, abs(sigma * state.totals[c]))
    return kept, worst


class CrammerSingerDescent:
    """A point that sweeps improve."""

    def __init__(
        self, problem: CrammerSingerProblem, start: Candidate | None, budget: Budget, norms: Array
    ) -> None:
        k, n = problem.y.shape
        self.problem = problem
        self.budget = budget
        W, b = problem.origin()
        beta = np.zeros((k, n))
        if start is not None:
            W, b, beta = problem.design.tdot(start.beta), np.array(start.b, float), start.beta
        self._state = _State(
            problem.codes,
            problem.costs,
            norms,
            beta=beta.T.copy(),
            W=W,
            b=b,
            totals=beta.sum(axis=1),
            lists=np.empty((n, k), np.int32),
            lengths=np.empty(n, np.intp),
            order=np.arange(n),
        )
        leads, z, row_beta = np.zeros((3, k))
        self._scratch = _Scratch(leads, z, row_beta, np.empty(k, bool))
        self._sigma = intercept_sigma(norms) if problem.fit_intercept else 0.0
        self._seed = budget.settings.seed
        self._scans = 0

    def point(self) -> Candidate:
        state = self._state
        return Candidate(state.W.copy(), state.b.copy(), state.beta.T.copy())

    def sweep(self, goal: float, most: int) -> float:
        """Until no violation is above `goal`, or at most so many times. Returns the worst."""
        state, scratch, budget = self._state, self._scratch, self.budget
        design = self.problem.design
        rows = design.local()
        worst = math.inf
        while most > 0 and budget.allows():
            active, worst = _scan(state, design.dot(state.W), scratch.leads)
            if worst <= goal:
                break
            self._scans += 1
            for _ in range(min(self._scans, SWEEPS_BETWEEN_SCANS, most)):
                if worst <= goal / 2 or not budget.allows():
                    break
                self._seed = shuffle(state.order, active, self._seed)
                firm = FIRM_SHARE * worst
                active, worst = _sweep(rows, state, scratch, active, firm, self._sigma)
                most -= 1
                budget.spend(1)
                budget.report(self.problem, self.point)
        return worst
