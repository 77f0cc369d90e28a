"""Dual coordinate descent with shrinking (Hsieh et al., 2008) and `momentum`.

A sweep minimises the dual over one beta at a time, while keeping w = X' beta. Shrinking passes over
the rows that sit firmly at a breakpoint. The intercept is the multiplier of sum(beta) = 0 in an
augmented Lagrangian with the parameter sigma. A sweep costs at most two passes over the non-zeros.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from ...design.base import GramRoot
from ...design.passes import combinations
from ...design.rows import ROWS_AHEAD, axpy, dot, fetch_row
from ...machine.arrays import Array
from ...machine.compiled import compiled, inlined
from ...problem.dual import BoxDual, best_gain, clip, shrink
from ...problem.solution import Candidate
from . import momentum
from .order import shuffle
from .partition import Partition
from .working_set import WorkingSet

FIRM_SHARE = 0.3  # of the last sweep's largest move: a row held by more than this is shrunk
SIGMA_SHARE = 0.02  # of a row's usual squared length. More would slow the steps, and less b.
SAMPLED_ROWS = 64  # from which that length is taken
LEAST_CURVATURE = 1e-300  # that of an empty row, whose beta goes straight to a bound
FORCING_TERM = 0.03  # the share of its first sweep's largest move at which a round ends
BISECTIONS = 50  # which place b to rounding


class _Progress(NamedTuple):
    """What one sweep hands on to the next."""

    multiplier: float  # the change in b is this, plus sigma times the total
    total: float  # sum(beta)
    total_before: float  # the last sweep
    worst: float  # the most that an update of the last sweep moved its own row's residual
    friction: float
    least_energy: float
    active: int  # how many rows, at the front of the order, are still being swept
    seed: int


class _State(NamedTuple):
    """Of a round. It solves for the change in w, which is in the root's columns."""

    root: GramRoot
    dual: BoxDual  # whose ridge includes the root's diagonal
    curvature: Array  # of the augmented dual, along each beta
    sigma: float
    band: float  # a row that is held by less is never shrunk
    beta: Array
    w: Array
    beta_before: Array  # the last sweep
    w_before: Array
    order: Array


@inlined
def _best_beta(dual: BoxDual, i: int, beta: float, residual: float, curvature: float) -> float:
    inverse = 1 / curvature
    best = shrink(beta + residual * inverse, dual.epsilon * inverse)
    return clip(best, dual.low[i], dual.high[i])


@inlined
def _sweep(state: _State, last: _Progress) -> _Progress:
    root, dual, curvature, sigma, band, beta, w, beta_before, w_before, order = state
    seed = shuffle(order, last.active, last.seed)
    share = 1 - last.friction
    for j in range(len(w)):
        w[j], w_before[j] = w[j] + share * (w[j] - w_before[j]), w[j]
    total = last.total + share * (last.total - last.total_before)
    firm = max(band, FIRM_SHARE * last.worst)
    worst = 0.0
    energy = 0.0
    agreement = 0.0
    kept = 0
    for place in range(last.active):
        i = order[place]
        fetch_row(root.left, order[min(place + ROWS_AHEAD, last.active - 1)])
        old = beta[i]
        ahead = old + share * (old - beta_before[i])  # as w has it. It may lie outside the box
        score = dot(root.left, i, w) + last.multiplier + sigma * total
        residual = dual.target[i] - score - dual.ridge[i] * ahead
        new = _best_beta(dual, i, ahead, residual, curvature[i])
        beta_before[i] = old
        beta[i] = new
        change = new - ahead
        if change != 0:
            axpy(root.right, i, change, w)
            total += change
            move = change * curvature[i]
            worst = max(worst, abs(move))
            energy += move * change
            agreement += move * (new - old)
        if new != old or best_gain(dual, i, residual, new) >= -firm:
            order[place] = order[kept]
            order[kept] = i
            kept += 1
    multiplier = momentum.next_multiplier(last.multiplier, sigma * total, last.friction)
    friction = momentum.next_friction(last.friction, energy, last.least_energy, agreement)
    least_energy = min(energy, last.least_energy)
    worst = max(worst, abs(sigma * total)) if energy > 0 else 0.0
    return _Progress(multiplier, total, last.total, worst, friction, least_energy, kept, seed)


@compiled
def _sweeps(
    state: _State, progress: _Progress, goal: float, limit: int
) -> tuple[tuple[float, float, float, float, float, float, int, int], int]:
    """Until no move is above `goal`. Returns the fields of the progress, and how many it took."""
    taken = 0
    while taken < limit and progress.worst > goal:
        progress = _sweep(state, progress)
        taken += 1
    return progress[:], taken


@compiled
def _balancing_shift(dual: BoxDual, beta: Array, residuals: Array, curvature: Array) -> float:
    """The change in b under which the rows' own updates, made all at once, would sum to 0."""
    most = 0.0
    for i in range(len(beta)):
        most = max(most, abs(residuals[i]) + abs(beta[i]) * curvature[i])
    least = -most
    for _ in range(BISECTIONS):
        shift = (least + most) / 2
        total = 0.0
        for i in range(len(beta)):
            total += _best_beta(dual, i, beta[i], residuals[i] - shift, curvature[i])
        least, most = (shift, most) if total > 0 else (least, shift)
    return (least + most) / 2


def intercept_sigma(curvatures: Array) -> float:
    """From each row's curvature in the dual."""
    sample = np.sort(curvatures[:: 1 + len(curvatures) // SAMPLED_ROWS])
    return SIGMA_SHARE * float(sample[len(sample) // 2] or curvatures.mean() or 1)


class Sweeps:
    """Rounds of them, on one working set after another. The momentum carries over."""

    def __init__(self, working_set: WorkingSet) -> None:
        self.working_set = working_set
        self.descent = descent = working_set.descent
        problem, norms = descent.problem, descent.norms
        curvature = norms + problem.dual.ridge
        self._sigma = intercept_sigma(curvature) if problem.fit_intercept else 0.0
        self._curvature = np.maximum(curvature + self._sigma, LEAST_CURVATURE)
        self._seed = descent.budget.settings.seed
        self._friction = 1.0
        self._last_step = np.zeros(len(norms))

    def stand_still(self) -> None:
        """For when something else has moved the point."""
        self._last_step[:] = 0

    def still_needed(self, partition: Partition) -> float:
        """About how many sweeps would meet the KKT conditions, at their present rate."""
        return momentum.sweeps_needed(self._friction, partition.violation, partition.tolerance)

    def shift_intercept(self, partition: Partition) -> None:
        """For when the free rows are too few to take up sum(beta). Sweeps would creep there."""
        descent = self.descent
        dual, residuals = descent.problem.dual, partition.residuals
        descent.b += _balancing_shift(dual, descent.beta, residuals, self._curvature)

    def _pose(self, partition: Partition) -> tuple[_State, _Progress]:
        order = self.working_set.choose(partition)
        root, rows, dual = self.working_set.root, self.working_set.rows, self.working_set.dual
        beta = self.descent.beta[rows]
        ridge = dual.ridge + root.diagonal
        dual = dual._replace(target=partition.residuals[rows] + ridge * beta, ridge=ridge)
        sigma = self._sigma

        step = np.zeros(len(rows))
        step[order] = self._last_step[rows[order]]
        w, w_before = np.zeros((2, root.width))
        combinations(root.right, 0, len(rows), len(rows), -step[None], w_before[None])
        curvature = self._curvature[rows]
        state = _State(
            root, dual, curvature, sigma, partition.band, beta, w, beta - step, w_before, order
        )
        progress = _Progress(
            multiplier=-sigma * partition.total,
            total=partition.total,
            total_before=partition.total - float(step.sum()),
            worst=math.inf,
            friction=self._friction,
            least_energy=math.inf,
            active=len(order),
            seed=self._seed,
        )
        return state, progress

    def _point_at(self, state: _State, progress: _Progress) -> Candidate:
        db = progress.multiplier + state.sigma * progress.total
        return self.working_set.point_at(state.beta, db)

    def _sweep(self, state: _State, progress: _Progress, goal: float, most: int) -> _Progress:
        problem, budget = self.descent.problem, self.descent.budget
        while most > 0 and progress.worst > goal and budget.allows():
            limit = budget.allows(min(most, self.working_set.passes_between_checks))
            fields, taken = _sweeps(state, progress, goal, limit)
            progress = _Progress(*fields)
            budget.spend(taken)
            most -= taken
            budget.report(problem, partial(self._point_at, state, progress))
        return progress

    def run_round(self, partition: Partition, enough: float, most: int) -> None:
        """It ends once the moves are far smaller than its first, or else below `enough`."""
        state, progress = self._pose(partition)
        progress = self._sweep(state, progress, 0.0, most=1)
        goal = max(FORCING_TERM * progress.worst, min(enough, progress.worst) / 2)
        progress = self._sweep(state, progress, goal, most - 1)
        self._friction, self._seed = progress.friction, progress.seed
        self.stand_still()
        self._last_step[self.working_set.rows] = state.beta - state.beta_before
        self.descent.move_to(self._point_at(state, progress))
