"""The small problem that screening solves in place of a tall one."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ...machine.compiled import compiled
from ...problem.dual import BoxDual, best_gain
from ...problem.problem import Problem
from ...problem.solution import Candidate

SCORE_ROUNDING = 1e-13  # a screened row's violation that is only the rounding of its score
SIDES = np.array([-1.0, 1.0])  # the signs of beta in the two merged rows


class RoughSolution(NamedTuple):
    """A rough solution, from which a working set is chosen."""

    point: Candidate
    residuals: Array  # target - f
    error: float  # about how far they may still move
    sigma: float  # for Newton's rounds to go on with
    sums: Array | None = None  # (2, d + 1): each class's rows times |beta|, and last sum(|beta|)


@compiled
def mark_near(dual: BoxDual, residuals: Array, beta: Array, band: float, near: Array) -> None:
    """A row is near unless its beta is at a breakpoint, and is held there by more than `band`."""
    for i in range(len(near)):
        near[i] = not best_gain(dual, i, residuals[i], beta[i]) < -band


@compiled
def _count_violators(dual: BoxDual, products: Array, b: float, merged: Array, near: Array) -> int:
    """Turn the products X w into residuals, and count the screened rows that they contradict."""
    count = 0
    for i in range(len(products)):
        residual = dual.target[i] - (products[i] + b)
        products[i] = residual
        count += (not near[i]) & (best_gain(dual, i, residual, merged[i]) > SCORE_ROUNDING)
    return count


@compiled
def _merge(near: Array, beta: Array, merged: Array, changed: Array, before: Array) -> int:
    """Merge the rows that are not near. List those that change, and return how many."""
    count = 0
    for i in range(len(near)):
        new = 0.0 if near[i] else beta[i]
        # Every row is written, and only one that changed is kept: that needs no branch.
        changed[count] = i
        before[count] = merged[i]
        count += new != merged[i]
        merged[i] = new
    return count


@compiled
def violations(dual: BoxDual, residuals: Array, beta: Array, out: Array) -> None:
    """Each row's violation of the KKT conditions, or 0 if it is not at a breakpoint."""
    for i in range(len(beta)):
        at_breakpoint = (beta[i] == 0) | (beta[i] == dual.low[i]) | (beta[i] == dual.high[i])
        out[i] = best_gain(dual, i, residuals[i], beta[i]) if at_breakpoint else 0.0


def _by_side(beta: Array) -> Array:
    """(2, rows): each row's weight in the two merged rows."""
    return np.maximum(np.outer(SIDES, beta), 0)


class WorkingSet:
    """The near rows, and then the weighted mean of the other rows on each side of beta = 0."""

    def __init__(self, problem: Problem, estimate: RoughSolution) -> None:
        n, d = problem.design.shape
        self.whole = problem
        self._is_near = np.empty(n, bool)
        if estimate.sums is None:
            self._merged = np.zeros(n)  # the beta with which each row is in the sums
            self._sums = np.zeros((2, d + 1))
        else:
            self._merged = estimate.point.beta.copy()
            self._sums = estimate.sums
        self._target_sums = SIDES * self._sums[:, -1]

    def choose(self, point: Candidate, residuals: Array, band: float) -> bool:
        """Choose the rows that are near. False if they are too many to be worth a copy."""
        mark_near(self.whole.dual, residuals, point.beta, band, self._is_near)
        self.near = np.flatnonzero(self._is_near)
        return len(self.near) <= min(len(residuals) / 2, self.whole.design.row_copy_limit)

    def _update_sums(self, beta: Array, near_design: Design) -> None:
        n = len(beta)
        changed, before = np.empty(n, np.intp), np.empty(n)  # mostly never touched
        count = _merge(self._is_near, beta, self._merged, changed, before)
        changed, before = changed[:count], before[:count]
        if self._is_near[changed].all():  # which spares remote data a second trip
            rows = near_design.rows(np.searchsorted(self.near, changed))
        else:
            rows = self.whole.design.rows(changed)
        weights = _by_side(self._merged[changed]) - _by_side(before)
        self._sums[:, :-1] += rows.tdot(weights)
        self._sums[:, -1] += weights.sum(axis=1)
        self._target_sums += (weights * self.whole.y[changed]).sum(axis=1)

    def pose(self, point: Candidate) -> tuple[Problem, Candidate]:
        """The working problem, and the point as a start for it."""
        near = self.whole.rows(self.near)
        near_design = near.design.fetched()
        self._update_sums(point.beta, near_design)
        has_rows = [self._merged.min() < 0, self._merged.max() > 0]  # for each of SIDES
        self._sides = np.flatnonzero(has_rows)
        sums = self._sums[self._sides]
        costs = sums[:, -1]
        self._merged_beta = SIDES[self._sides] * costs
        problem = replace(
            self.whole,
            design=near_design.gathered(sums[:, :-1] / costs[:, None]),
            y=np.append(near.y, self._target_sums[self._sides] / costs),
            costs=np.append(near.costs, costs),
        )
        return problem, point._replace(beta=np.append(point.beta[self.near], self._merged_beta))

    def check(self, point: Candidate) -> tuple[Array, int]:
        """The residuals of all rows, and how many screened rows violate the KKT conditions."""
        residuals = self.whole.design.dot(point.w)
        count = _count_violators(self.whole.dual, residuals, point.b, self._merged, self._is_near)
        return residuals, count

    def expand(self, point: Candidate) -> Candidate:
        """A working problem's point, with a beta for every row."""
        count = len(self.near)
        beta = self._merged.copy()
        for at_bound, found in zip(self._merged_beta, point.beta[count:], strict=True):
            if found != at_bound:
                beta[self._merged * np.sign(at_bound) > 0] *= found / at_bound
        beta[self.near] = point.beta[:count]
        return point._replace(beta=beta)
