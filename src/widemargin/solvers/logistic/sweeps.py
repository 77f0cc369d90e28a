"""Dual coordinate descent (Yu, Huang and Lin, 2011): the route for large sparse data.

Each row keeps the margin that its alpha stands for, and an update brings that to the margin which
the row then has. The intercept and the momentum are as in `coordinate.sweeps`. No row ever reaches
a bound, so a model's problems can go in step, as `design.lanes`. For the same reason the sweeps
converge at a steady rate, which tells whether Newton's method would be the quicker.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ...design.base import GramRoot
from ...design.lanes import axpy_each, dot_each
from ...design.passes import combinations
from ...design.rows import ROWS_AHEAD, fetch_row
from ...machine.arrays import Array, aligned
from ...machine.compiled import compiled, inlined
from ...machine.prefetch import prefetch
from ...machine.simd_sums import LANES
from ...machine.threads import available
from ...problem.solution import Candidate
from ..budget import Job
from ..coordinate import momentum
from ..coordinate.order import shuffle
from ..coordinate.sweeps import intercept_sigma
from ..each_problem import for_each
from .exponential import exp_of_negative

FINISHED_MOVE = 1e-10  # of any row's margin, in a sweep
MOST_SWEEPS = 600  # which cost about what Newton's method does, where they are so slow
FEWEST_SWEEPS = 50  # before their rate is judged
NO_ALPHA = 750.0  # a margin whose alpha is 0 in float64
SMALL_MOVE = 0.3  # of a row's margin: after so small a Newton step, little error is left
MOST_MOVES = 60  # in one row's update. Far from the root each is about 1 long
LANES_COST = 2  # of a sweep of LANES problems, in sweeps of one
MOST_IN_STEP = 40  # problems. In eights a fit takes 1.3 times as long


class _Rows(NamedTuple):
    """The first two have an entry for each row, and the others a row of lanes for each."""

    costs: Array
    norms: Array  # the rows' squared lengths
    y: Array
    implied: Array  # the margin at which the row's alpha would be right
    alpha: Array
    alpha_before: Array  # the last sweep


class _Lanes(NamedTuple):
    """An entry for each problem."""

    multiplier: Array  # b is this, plus sigma times the total
    total: Array  # sum(beta)
    total_before: Array
    friction: Array
    least_energy: Array
    # Of the last sweep
    worst: Array  # the largest move of an implied margin
    energy: Array
    agreement: Array
    # Of the row at hand
    offset: Array  # its margin, less what its own alpha adds
    ahead: Array  # its alpha, as the weights have it
    implied_before: Array
    change: Array


@inlined
def _move(
    count: int, implied: Array, alpha: Array, offset: Array, cost: float, curvature: float
) -> bool:
    """A Newton step on implied = offset + curvature alpha. Returns whether any lane's was large.

    Alpha is convex in the margin on one side of 0, and concave on the other. So the steps converge,
    if none leaps over 0.
    """
    large = 0
    per_cost = 1 / cost
    for k in range(count):
        excess = implied[k] - offset[k] - curvature * alpha[k]
        move = -excess / (1 + curvature * alpha[k] * (1 - alpha[k] * per_cost))
        leaps = implied[k] * (implied[k] + move) < 0
        margin = 0.0 if leaps else implied[k] + move
        odds = exp_of_negative(-abs(margin))  # against the likelier label
        implied[k] = margin
        alpha[k] = cost * (odds if margin > 0 else 1.0) / (1 + odds)
        large += abs(move) >= SMALL_MOVE
    return large > 0


@inlined
def _update(
    count: int, root: GramRoot, rows: _Rows, lanes: _Lanes, sigma: float, i: int, W: Array
) -> None:
    y, implied, alpha, before = rows.y[i], rows.implied[i], rows.alpha[i], rows.alpha_before[i]
    offset, ahead, change = lanes.offset, lanes.ahead, lanes.change
    curvature = rows.norms[i] + sigma
    in_root = curvature - root.diagonal[i]
    dot_each(root.left, i, W, offset)
    for k in range(count):
        ahead[k] = alpha[k] + (1 - lanes.friction[k]) * (alpha[k] - before[k])
        before[k] = alpha[k]
    for k in range(count):
        score = offset[k] + lanes.multiplier[k] + sigma * lanes.total[k]
        offset[k] = y[k] * score - in_root * ahead[k]
        lanes.implied_before[k] = implied[k]
    for _ in range(MOST_MOVES):
        if not _move(count, implied, alpha, offset, rows.costs[i], curvature):
            break
    for k in range(count):
        change[k] = y[k] * (alpha[k] - ahead[k])
        lanes.total[k] += change[k]
    axpy_each(root.right, i, change, W)
    for k in range(count):
        lanes.energy[k] += curvature * change[k] * change[k]
        lanes.agreement[k] += curvature * change[k] * y[k] * (alpha[k] - before[k])
    for k in range(count):
        lanes.worst[k] = max(lanes.worst[k], abs(implied[k] - lanes.implied_before[k]))


@compiled
def _sweep(
    root: GramRoot,
    rows: _Rows,
    lanes: _Lanes,
    sigma: float,
    order: Array,
    W: Array,
    W_before: Array,
) -> None:
    count = len(lanes.total)
    for first in range(0, len(W), count):
        w, before = W[first : first + count], W_before[first : first + count]
        for k in range(count):
            w[k], before[k] = w[k] + (1 - lanes.friction[k]) * (w[k] - before[k]), w[k]
    for k in range(count):
        step = lanes.total[k] - lanes.total_before[k]
        lanes.total_before[k] = lanes.total[k]
        lanes.total[k] += (1 - lanes.friction[k]) * step
        lanes.worst[k] = lanes.energy[k] = lanes.agreement[k] = 0.0
    for place, i in enumerate(order):
        soon = order[min(place + ROWS_AHEAD, len(order) - 1)]
        fetch_row(root.left, soon)
        for array in (rows.y, rows.implied, rows.alpha, rows.alpha_before):
            for first in range(0, count, LANES):
                prefetch(array, soon * count + first)
        if count == 1:  # as a constant, which compiles the loops over the lanes away
            _update(1, root, rows, lanes, sigma, i, W)
        else:
            _update(count, root, rows, lanes, sigma, i, W)
    for k in range(count):
        imbalance, friction = sigma * lanes.total[k], lanes.friction[k]
        energy, least_energy, agreement = lanes.energy[k], lanes.least_energy[k], lanes.agreement[k]
        lanes.multiplier[k] = momentum.next_multiplier(lanes.multiplier[k], imbalance, friction)
        lanes.worst[k] = max(lanes.worst[k], abs(imbalance))
        lanes.friction[k] = momentum.next_friction(friction, energy, least_energy, agreement)
        lanes.least_energy[k] = min(energy, least_energy)


class _InStep:
    """One problem, or several. Any spare lane repeats the last."""

    def __init__(self, jobs: Sequence[Job], norms: Array, root: GramRoot) -> None:
        problem = jobs[0].problem
        n, costs = len(norms), problem.costs
        self.jobs, self.root = jobs, root
        count = 1 if len(jobs) == 1 else LANES * math.ceil(len(jobs) / LANES)
        in_lanes = [jobs[min(k, len(jobs) - 1)] for k in range(count)]
        beta = np.array([job.start.beta if job.start else np.zeros(n) for job in in_lanes])
        y, implied, alpha, alpha_before = aligned((4, n, count))
        y.T[:] = [job.problem.y for job in in_lanes]
        alpha[:] = alpha_before[:] = abs(beta).T
        implied[:] = np.clip(np.log(costs[:, None] - alpha) - np.log(alpha), -NO_ALPHA, NO_ALPHA)
        self.rows = _Rows(costs, norms, y, implied, alpha, alpha_before)

        W = np.zeros((count, root.width))
        combinations(root.right, 0, n, n, beta, W)
        self.W, self.W_before = aligned((W.size,)), aligned((W.size,))
        self.W[:] = self.W_before[:] = W.T.ravel()
        least_curvature = norms + 1 / (problem.loss.step_curvature * costs)
        self.sigma = intercept_sigma(least_curvature) if problem.fit_intercept else 0.0
        fields = aligned((len(_Lanes._fields), count))
        fields[:] = 0
        self.lanes = lanes = _Lanes(*fields)
        lanes.multiplier[:] = [_starting_intercept(job) for job in in_lanes]
        lanes.total[:] = lanes.total_before[:] = beta.sum(axis=1)
        lanes.friction[:] = 1.0
        lanes.least_energy[:] = np.inf

    def point(self, k: int) -> Candidate:
        beta = self.rows.y[:, k] * self.rows.alpha[:, k]
        return Candidate(
            self.jobs[k].problem.design.tdot(beta), float(self.lanes.multiplier[k]), beta
        )

    def _is_finished(self, k: int) -> bool:
        problem, _, budget = self.jobs[k]
        move = self.lanes.worst[k]
        worth_a_look = move**2 <= budget.early_gap
        return move <= FINISHED_MOVE or (worth_a_look and budget.may_end_at(problem, self.point(k)))

    def _is_too_slow(self, k: int) -> bool:
        spent, move = self.jobs[k].budget.iterations, self.lanes.worst[k]
        needed = momentum.sweeps_needed(self.lanes.friction[k], move, FINISHED_MOVE)
        is_promising = needed < MOST_SWEEPS and spent < 2 * MOST_SWEEPS
        return spent >= FEWEST_SWEEPS and not is_promising

    def run(self) -> list[Candidate]:
        jobs = self.jobs
        order = np.arange(len(self.rows.y))
        seed = jobs[0].budget.settings.seed
        found = {k: self.point(k) for k, job in enumerate(jobs) if not job.budget.allows()}
        while len(found) < len(jobs):
            seed = shuffle(order, len(order), seed)
            _sweep(self.root, self.rows, self.lanes, self.sigma, order, self.W, self.W_before)
            for k, (problem, _, budget) in enumerate(jobs):
                if k in found:
                    continue
                budget.spend(1)
                budget.report(problem, partial(self.point, k))
                is_finished = self._is_finished(k)
                if is_finished or self._is_too_slow(k) or not budget.allows():
                    found[k] = self.point(k)._replace(finished=bool(is_finished))
        return [found[k] for k in range(len(jobs))]


def _starting_intercept(job: Job) -> float:
    return float(job.start.b if job.start else job.problem.constant_intercept(0.0))


def _groups(jobs: Sequence[Job]) -> list[Sequence[Job]]:
    """Those that go in step. A few problems are quicker each by itself, on the threads."""
    if len(jobs) <= LANES_COST * available():
        return [[job] for job in jobs]
    count = available() * math.ceil(len(jobs) / (available() * MOST_IN_STEP))
    size = LANES * math.ceil(len(jobs) / (count * LANES))
    return [jobs[first : first + size] for first in range(0, len(jobs), size)]


def solve(jobs: Sequence[Job], norms: Array) -> list[Candidate]:
    """The problems differ only in their labels. `norms` holds the rows' squared lengths."""
    design = jobs[0].problem.design
    root = design.gram_root()
    for job in jobs:
        job.budget.begin("coordinate descent")
    found = for_each(design, lambda group: _InStep(group, norms, root).run(), _groups(jobs))
    return [point for points in found for point in points]
