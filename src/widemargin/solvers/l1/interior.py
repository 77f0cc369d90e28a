"""Mehrotra's interior point method, for a `BoxDual` whose support is large.

Pivots change the support a column at a time, and sweeps crawl once it nearly spans the rows. This
takes some tens of factorisations, however hard the problem. It starts where the first rounds gave
up, and its answer starts the last ones. Each step has a predictor and correctors (Nocedal and
Wright, Numerical Optimization; Gondzio, 1996).

Only the rows near the margin and the columns near their thresholds take part. A step need not
start from a point that meets the equations, so others can join between any two.
"""

from collections.abc import Callable

import numpy as np

from ...machine.arrays import Array
from ...problem.problem import Problem
from ...problem.solution import Candidate
from ..budget import Budget
from ..cholesky import MOST_FACTORED
from .barrier import Barrier, Point
from .margins import row_gains

MOST_STEPS = 100
FINISHED_GAP = 1e-11  # the sum of the products, over that of |beta|
SMALL_GAP = 1e-9  # below this, a step that leaves the next share of the gap has met the rounding
STALLED = 0.8
TO_THE_BOUNDARY = 0.99  # the share of the way that a step goes

# Gondzio's correctors each aim for a longer step, on which no product is far from their mean.
MOST_CORRECTORS = 3
LONGER_BY = 0.2
PRODUCT_RANGE = 10

FIRST_ROOM = 0.1  # see `Barrier.point_near`
# So many steps in a row that are so short have jammed.
MOST_SHORT_STEPS = 3
SHORT_STEP = 0.02

NEAR = 0.1  # within which a row or a column takes part: in units of the margin, or of l1
LEAST_JOINING = 500  # rows or columns that may join at once, however few take part


def _longest(point: Point, step: Point) -> float:
    """The length, up to 1, at which a slack or a multiplier reaches 0."""
    slacks_fall = (-step.slacks / point.slacks).max()
    multipliers_fall = (-step.multipliers / point.multipliers).max()
    return 1 / max(1.0, slacks_fall, multipliers_fall)


def _next_point(point: Point, step_to: Callable[[Array], Point]) -> tuple[Point, float]:
    """And the length of the step to it."""
    predictor = step_to(np.zeros(len(point.slacks)))
    predicted_gap = point.moved(predictor, _longest(point, predictor)).gap
    goal = (predicted_gap / point.gap) ** 3 * point.gap / len(point.slacks)
    products = goal - predictor.slacks * predictor.multipliers
    step = step_to(products)
    length = _longest(point, step)
    for _ in range(MOST_CORRECTORS):
        if length >= TO_THE_BOUNDARY:
            break
        farther = point.moved(step, min(1.0, length + LONGER_BY))
        reached = farther.slacks * farther.multipliers
        correction = np.clip(reached, goal / PRODUCT_RANGE, goal * PRODUCT_RANGE) - reached
        products = products + np.maximum(correction, -goal * PRODUCT_RANGE)
        corrected = step_to(products)
        if not _longest(point, corrected) > length:
            break
        step, length = corrected, _longest(point, corrected)
    return point.moved(step, TO_THE_BOUNDARY * length), length


def _violations(problem: Problem, point: Candidate) -> tuple[Array, Array]:
    """Of each row and each column. A negative one says how firmly it is held out."""
    upward, downward = row_gains(problem.dual, point.beta, problem.design.dot(point.w) + point.b)
    of_columns = abs(problem.design.tdot(point.beta)) / problem.penalty.l1 - 1
    return np.maximum(upward, downward), of_columns


def _with_nearest(members: Array, violations: Array) -> Array:
    """These, and the others that are near to a violation, up to as many again."""
    others = np.setdiff1d(np.flatnonzero(violations > -NEAR), members, assume_unique=True)
    nearest_first = others[np.argsort(-violations[others])]
    return np.union1d(members, nearest_first[: max(len(members), LEAST_JOINING)])


def _from(barrier: Barrier, point: Point, budget: Budget, may_jam: bool) -> Candidate | None:
    """None if the steps jam, and `may_jam`."""
    problem = barrier.whole
    short_steps = 0
    for _ in range(MOST_STEPS):
        if barrier.equations.n_dense > MOST_FACTORED or not budget.allows():
            break
        following, length = _next_point(point, barrier.newton_steps(point))
        budget.spend(1)
        if not np.isfinite(following.gap + following.w.sum()):
            break
        current = barrier.candidate(following)
        gap = following.gap / abs(current.beta).sum()
        has_stalled = gap <= SMALL_GAP and following.gap > STALLED * point.gap
        point = following
        short_steps = short_steps + 1 if length < SHORT_STEP else 0
        if short_steps == MOST_SHORT_STEPS and gap > SMALL_GAP and may_jam:
            return None
        of_rows, of_columns = _violations(problem, current)
        of_rows[barrier.rows] = of_columns[barrier.columns] = -np.inf
        if max(of_rows.max(), of_columns.max()) > 0:
            rows = _with_nearest(barrier.rows, of_rows)
            columns = _with_nearest(barrier.columns, of_columns)
            old, barrier = barrier, Barrier(problem, rows, columns, current.beta)
            point = barrier.carried_over(old, point, room=min(FIRST_ROOM, gap**0.5))
        elif has_stalled or gap <= FINISHED_GAP:
            break
    return barrier.rounded(point)


def solve(problem: Problem, start: Candidate, budget: Budget) -> Candidate:
    """The costs must be finite."""
    budget.begin("interior point")
    n, d = problem.design.shape
    of_rows, of_columns = _violations(problem, start)
    rows = np.flatnonzero(of_rows > -NEAR)
    columns = _with_nearest(np.flatnonzero(start.w), of_columns)
    if len(rows) and start.w.any():
        barrier = Barrier(problem, rows, columns, start.beta)
        if barrier.equations.n_dense > MOST_FACTORED:
            return start
        found = _from(barrier, barrier.point_near(start, FIRST_ROOM), budget, may_jam=True)
        if found is not None:
            return found
    # The optimum is far from the start, as where a few rows' betas must grow a thousandfold.
    size = d if n <= MOST_FACTORED else len(columns) + LEAST_JOINING
    barrier = Barrier(problem, np.arange(n), np.sort(np.argsort(-of_columns)[:size]), start.beta)
    return _from(barrier, barrier.middle(), budget, may_jam=False) or start
