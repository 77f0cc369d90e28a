"""Among equal optima, the one with the least |w|_2.

Without an L2 part many w can be optimal: two columns may be equal, or equal on the rows that
matter, as rare words often are. Which one a solver reaches depends on its start and on rounding.
The least is unique, and is where the elastic net ends as its L2 part vanishes.

Any optimal beta describes all the optima. Only a column with |X' beta| = l1 may have a weight, and
only of that sign. A free row keeps its score, and any other stays on its side of the margin. One
factorisation shows which weights those equations leave free to move, and mostly there are none.
The method of multipliers finds the least values of the others.
"""

from typing import NamedTuple

import numpy as np

from ...design import Design
from ...machine.arrays import Array, scattered
from ...machine.threads import checkpoint
from ...problem.problem import Problem
from ...problem.solution import Candidate
from ..cholesky import MOST_FACTORED
from ..newton.line_search import best_length
from .equations import InColumns
from .margins import row_gains, snapped
from .working_set import must_stay_in_place

TIED = 1e-9  # how near to l1 a column's |X' beta| must be, as a share. The gap may rise by as much

RIDGE = 1e-12  # of each column's squares, in the search for the weights that can move
MOST_PROJECTIONS = 10  # each of which keeps all of a move that is free, and little of any other
LEAST_MOVE = 1e-6  # that a weight keeps of its random one, if it is free
MOST_RESIDUAL = 1e-11  # that a free move leaves in a score

# The penalty on a broken limit, over that on |w|. It grows until rounding would hide the latter.
SIGMAS = (1e3, 1e6, 1e9, 1e12, 1e12, 1e12, 1e12, 1e12)
MOST_STEPS = 50  # at each of those
LEAST_CURVATURE = 1e-20  # of a row within its limits, over sigma, so that b always has some
NO_WEIGHT = 1e-13  # a share of the largest, that is the rounding of 0
ROUNDING = 1e-14  # in a score, over the largest that the weights give
MOST_BROKEN = 1e-12  # by how much a limit may be in the end, in the same units
LARGEST_SCORE = 100  # that counts for those units. Larger terms cancel each other


class _Limits(NamedTuple):
    """On the changes in the rows' scores, and then in the weights."""

    low: Array
    high: Array

    def excess(self, changes: Array) -> Array:
        return changes - np.clip(changes, self.low, self.high)


def _chosen(design: Design, columns: Array) -> tuple[Design, Array]:
    """A design that has these columns, and the numbers of all that it has. Any others are 0."""
    d = design.shape[1]
    if must_stay_in_place(design, len(columns)):
        return design.scaled(scattered(np.ones(len(columns)), columns, d)), np.arange(d)
    return design.columns(columns).fetched(), columns


def _score_limits(problem: Problem, point: Candidate, scores: Array) -> _Limits:
    if not problem.has_box_dual:
        return _Limits(*np.zeros((2, len(scores))))
    beta, is_free = snapped(problem, point.w, point.beta)
    upward, downward = row_gains(problem.dual, beta, scores)
    low = np.where(is_free, 0, np.minimum(upward, 0))
    return _Limits(low, np.where(is_free, 0, np.maximum(-downward, 0)))


def _movable(design: Design, fit_intercept: bool) -> tuple[Array, bool]:
    """A mask of the weights that can move while no score does, and whether b can."""
    n, d = design.shape
    if n == 0:
        return np.ones(d, bool), fit_intercept
    equations = InColumns(design, fit_intercept)
    if equations.n_dense > MOST_FACTORED:
        return np.zeros(d, bool), False
    squares = design.column_squares(np.ones(n))
    squares[squares == 0] = 1
    solve = equations.for_weights(np.ones(n), RIDGE * squares)
    sizes = np.sqrt(squares)
    dw, db = np.random.default_rng(0).standard_normal(d) / sizes, 0.0
    for _ in range(MOST_PROJECTIONS):
        dw, db = solve(-RIDGE * squares * dw, 0.0)
        is_movable = abs(dw) * sizes > LEAST_MOVE
        if not is_movable.any():
            break
        if abs(design.dot(dw) + db).max() <= MOST_RESIDUAL:
            return is_movable, abs(db) * n**0.5 > LEAST_MOVE
    return np.zeros(d, bool), False  # even if the columns are nearly dependent


class _LeastNorm:
    """Minimises |w + dw|^2 / 2 within limits that dw = 0 and db = 0 keep to."""

    def __init__(self, equations: InColumns, w: Array, limits: _Limits) -> None:
        self.equations = equations
        self.design = equations.design
        n, d = self.design.shape
        self.w = w
        self.limits = limits
        self.db = 0.0
        self.changes = np.zeros(n + d)
        self.multipliers = np.zeros(n + d)
        column_size = float(np.sqrt(self.design.column_squares(np.ones(n)).max()))
        largest_w = float(abs(w).max())
        self.units = np.repeat([min(column_size * largest_w, LARGEST_SCORE), largest_w], [n, d])
        self.weights = np.repeat([column_size**-2, 1.0], [n, d])  # of the changes' penalties

    @property
    def dw(self) -> Array:
        return self.changes[self.design.shape[0] :]

    def broken_by(self, changes: Array) -> float:
        return float(abs(self.limits.excess(changes) / self.units).max())

    def _step(self, sigmas: Array) -> bool:
        """Newton's. True if it has reached the minimum."""
        design, limits = self.design, self.limits
        n = design.shape[0]
        shifted = self.changes + self.multipliers / sigmas
        excess = limits.excess(shifted)
        is_held = (shifted <= limits.low) | (shifted >= limits.high)
        slopes = sigmas * excess
        curvature = sigmas * np.where(is_held, 1, LEAST_CURVATURE)
        g = self.w + self.dw + slopes[n:] + design.tdot(slopes[:n])
        g_b = float(slopes[:n].sum())
        dw, db = self.equations.for_weights(curvature[:n], 1 + curvature[n:])(g, g_b)
        step = np.concatenate([design.dot(dw) + db, dw])
        slope = float(g @ dw) + g_b * db
        if not (slope < 0 and abs(step / self.units).max() > ROUNDING):
            return True

        def derivatives(_: None, step: Array, t: float) -> tuple[float, float]:
            new_excess = limits.excess(shifted + t * step)
            return (sigmas * step) @ (new_excess - excess), (sigmas * step**2) @ (new_excess != 0)

        t = best_length(derivatives, None, step, slope, float(dw @ dw), 1.0)
        self.changes += t * step
        self.db += t * db
        is_held_after = limits.excess(shifted + t * step) != 0
        return t == 1 and np.array_equal(is_held, is_held_after | (limits.low == limits.high))

    def solve(self) -> None:
        for sigma in SIGMAS:
            sigmas = sigma * self.weights
            for _ in range(MOST_STEPS):
                checkpoint()
                if self._step(sigmas):
                    break
            multipliers = sigmas * self.limits.excess(self.changes + self.multipliers / sigmas)
            violations = (multipliers - self.multipliers) / sigmas
            self.multipliers = multipliers
            if abs(violations / self.units).max() <= ROUNDING:
                return


def _least_norm(
    design: Design, w: Array, signs: Array, of_scores: _Limits, moves_b: bool
) -> tuple[Array, float] | None:
    """The new w and the change in b, unless they are too hard to find."""
    rows = np.arange(design.shape[0]) if moves_b else np.flatnonzero(design.squared_norms())
    design = design.rows(rows)
    equations = InColumns(design, moves_b)
    if equations.n_dense > MOST_FACTORED:
        return None
    low = np.concatenate([of_scores.low[rows], np.where(signs > 0, -w, -np.inf)])
    high = np.concatenate([of_scores.high[rows], np.where(signs < 0, -w, np.inf)])
    search = _LeastNorm(equations, w, _Limits(low, high))
    search.solve()
    least = w + search.dw
    least[least * signs <= NO_WEIGHT * abs(w).max()] = 0
    changes = np.concatenate([design.dot(least - w) + search.db, least - w])
    return (least, search.db) if search.broken_by(changes) <= MOST_BROKEN else None


def shortest_optimum(problem: Problem, point: Candidate) -> Candidate:
    """From any optimum."""
    l1 = problem.penalty.l1
    if problem.penalty.fixes_w or not point.w.any():
        return point
    v = problem.design.tdot(point.beta)
    is_tied = (abs(v) >= (1 - TIED) * l1) | (point.w != 0)
    design, columns = _chosen(problem.design, np.flatnonzero(is_tied))
    of_scores = _score_limits(problem, point, design.dot(point.w[columns]) + point.b)
    fixed_rows = np.flatnonzero(of_scores.low == of_scores.high)
    is_movable, moves_b = _movable(design.rows(fixed_rows), problem.fit_intercept)
    movable = columns[is_movable & is_tied[columns]]
    if not point.w[movable].any():
        return point

    design, places = _chosen(design, np.searchsorted(columns, movable))
    columns = columns[places]
    old = scattered(point.w[movable], movable, len(v))[columns]
    found = _least_norm(design, old, np.sign(v[columns]), of_scores, moves_b)
    if found is None:
        return point
    w = point.w.copy()
    least, db = found
    w[movable] = least[np.searchsorted(columns, movable)]
    # A point that only meets a loose `tol` has weights on columns that are not tied.
    rise = l1 * (abs(w).sum() - abs(point.w).sum()) - v @ (w - point.w)
    if rise > 2 * TIED * abs(point.beta).sum():
        return point
    return point._replace(w=w, b=point.b + db)
