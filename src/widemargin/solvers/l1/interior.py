"""Mehrotra's interior point method, for a `BoxDual` whose support is large.

Pivots change the support a column at a time, and sweeps crawl once it nearly spans the rows. This
takes some tens of factorisations in min(n, d) unknowns, however hard the problem. Its answer starts
the last rounds.

It solves the dual, whose variables each lie within bounds. A row has one variable, alpha, for each
side of 0 that its beta may take. A column has one, xi, from -l1 to l1, with X' beta = xi + l2 w.
Each bound has a slack and a multiplier, and the method drives their products to 0 together, by a
predictor step and a corrector step (Nocedal and Wright, Numerical Optimization).
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from ...machine.arrays import Array
from ...problem.problem import Problem
from ...problem.solution import Candidate
from ..budget import Budget
from ..newton.factored import ColumnFactor, RowFactor, moments_of

MOST_STEPS = 80
FINISHED_GAP = 1e-11  # the sum of the products, over that of |beta|
SMALL_GAP = 1e-7  # below this, a step that leaves the next share of the gap has met the rounding
STALLED = 0.8
MOST_FIRST_EXCESS = 1e5  # X' beta over the penalty's slope; from much farther no step gets going
TO_THE_BOUNDARY = 0.99  # the share of the way that a step goes

_Solver = Callable[[Array, float, Array], tuple[Array, float, Array]]


class _Point(NamedTuple):
    """Or a step between two."""

    w: Array
    b: float
    variables: Array  # the alphas, and then the xis
    slacks: Array  # of each bound
    multipliers: Array  # of each bound

    def moved(self, step: "_Point", length: float) -> "_Point":
        fields: Iterable[tuple[Any, Any]] = zip(self, step, strict=True)
        return _Point._make(old + length * change for old, change in fields)

    @property
    def gap(self) -> float:
        return float(self.slacks @ self.multipliers)


def _longest(point: _Point, step: _Point) -> float:
    """The length, up to 1, at which a slack or a multiplier reaches 0."""
    slacks_fall = (-step.slacks / point.slacks).max()
    multipliers_fall = (-step.multipliers / point.multipliers).max()
    return 1 / max(1.0, slacks_fall, multipliers_fall)


def _factorised(problem: Problem, h: Array, D: Array) -> _Solver:
    """Solves the equations of `newton.factored` with u = h (df - residuals), for dw, db and df."""
    design = problem.design
    n, d = design.shape
    if d <= n:
        columns = ColumnFactor(design, moments_of(design, h), D, problem.fit_intercept)

        def in_columns(g: Array, g_b: float, residuals: Array) -> tuple[Array, float, Array]:
            dw, db = columns.solve(g - design.tdot(h * residuals), g_b - h @ residuals)
            return dw, db, design.dot(dw) + db

        return in_columns

    rows = RowFactor(design, design.scaled(D**-0.5).gram(), h, problem.fit_intercept)

    def in_rows(g: Array, g_b: float, residuals: Array) -> tuple[Array, float, Array]:
        """Near the end D is tiny, and df has more digits from u than from dw."""
        u, db = rows.solve(-residuals - design.dot(g / D), g_b)
        return -(g + design.tdot(u)) / D, db, residuals + u / h

    return in_rows


class _Dual:
    """The dual's variables and their bounds."""

    def __init__(self, problem: Problem) -> None:
        dual = problem.dual
        d = problem.design.shape[1]
        self.problem = problem
        positive, negative = np.flatnonzero(dual.high > 0), np.flatnonzero(dual.low < 0)
        self.rows = np.concatenate([positive, negative])  # of each alpha
        self.signs = np.repeat([1.0, -1.0], [len(positive), len(negative)])
        self.ridge = dual.ridge[self.rows]
        self.n_alphas = len(self.rows)
        l1 = np.full(d, problem.penalty.l1)
        lows = np.concatenate([np.zeros(self.n_alphas), -l1])
        self.highs = np.concatenate([dual.high[positive], -dual.low[negative], l1])
        capped = np.flatnonzero(self.highs < np.inf)
        self.bounded = np.concatenate([np.arange(len(lows)), capped])  # each bound's variable
        self.sides = np.repeat([1.0, -1.0], [len(lows), len(capped)])
        self.bounds = np.concatenate([lows, self.highs[capped]])

    def first_point(self) -> _Point:
        problem, penalty = self.problem, self.problem.penalty
        w, b = problem.origin()
        alpha = problem.costs[self.rows] / 2
        v = problem.design.tdot(self._by_row(self.signs * alpha))
        penalty_slope = penalty.l1 + penalty.l2 / np.sqrt(problem.design.longest())
        alpha /= max(1.0, abs(v).max() / (MOST_FIRST_EXCESS * penalty_slope))
        variables = np.concatenate([alpha, np.zeros(len(w))])
        slacks = abs(variables[self.bounded] - self.bounds)
        return _Point(w, b, variables, slacks, multipliers=alpha.mean() / slacks)

    def _by_row(self, values: Array) -> Array:
        """The sums over each row's alphas."""
        return np.bincount(self.rows, values, minlength=len(self.problem.y))

    def _by_variable(self, values: Array) -> tuple[Array, Array]:
        """The sums over each alpha's bounds, and over each xi's."""
        sums = np.bincount(self.bounded, values)
        return sums[: self.n_alphas], sums[self.n_alphas :]

    def beta(self, point: _Point) -> Array:
        return self._by_row(self.signs * point.variables[: self.n_alphas])

    def next_point(self, point: _Point) -> _Point:
        problem = self.problem
        design, dual, l2 = problem.design, problem.dual, problem.penalty.l2
        alpha, xi = np.split(point.variables, [self.n_alphas])
        beta = self.beta(point)
        g = xi + l2 * point.w - design.tdot(beta)
        residuals = dual.target - design.dot(point.w) - point.b
        alpha_gradient = self.signs * residuals[self.rows] - dual.epsilon - self.ridge * alpha
        alpha_curvature, xi_curvature = self._by_variable(point.multipliers / point.slacks)
        alpha_curvature += self.ridge
        h = self._by_row(1 / alpha_curvature)
        solve_equations = _factorised(problem, h, l2 + 1 / xi_curvature)

        def step_to(products: Array) -> _Point:
            """Newton's, towards these products of the slacks and the multipliers."""
            alpha_barrier, xi_barrier = self._by_variable(self.sides * products / point.slacks)
            d_alpha = (alpha_gradient + alpha_barrier) / alpha_curvature  # if no score moved
            d_xi = (point.w + xi_barrier) / xi_curvature  # and if no weight did
            d_beta = self._by_row(self.signs * d_alpha)
            dw, db, df = solve_equations(g + d_xi, -beta.sum(), d_beta / h)
            d_alpha -= self.signs * df[self.rows] / alpha_curvature
            d_xi += dw / xi_curvature
            d_variables = np.concatenate([d_alpha, d_xi])
            d_slacks = self.sides * d_variables[self.bounded]
            multipliers = (products - point.multipliers * d_slacks) / point.slacks
            return _Point(dw, db, d_variables, d_slacks, multipliers - point.multipliers)

        predictor = step_to(np.zeros(len(self.bounds)))
        predicted_gap = point.moved(predictor, _longest(point, predictor)).gap
        centring = (predicted_gap / point.gap) ** 3
        mean_product = point.gap / len(self.bounds)
        corrector = step_to(centring * mean_product - predictor.slacks * predictor.multipliers)
        return point.moved(corrector, TO_THE_BOUNDARY * _longest(point, corrector))

    def rounded(self, point: _Point) -> Candidate:
        """A bound is active if its multiplier, in units of the margin, outweighs its slack."""
        problem = self.problem
        n = len(problem.y)
        usual_beta = abs(self.beta(point)).mean()
        alpha_units = np.minimum(self.highs[: self.n_alphas], usual_beta)
        column_sizes = np.sqrt(problem.design.column_squares(np.full(n, 1 / n)))
        xi_units = problem.penalty.l1 * column_sizes + problem.penalty.l2
        units = np.concatenate([alpha_units, xi_units])
        is_active = point.multipliers * units[self.bounded] > point.slacks
        variables = point.variables.copy()
        variables[self.bounded[is_active]] = self.bounds[is_active]
        _, has_weight = self._by_variable(is_active)
        beta = np.clip(self.beta(point._replace(variables=variables)), *problem.bounds)
        return Candidate(np.where(has_weight, point.w, 0.0), float(point.b), beta)


def solve(problem: Problem, budget: Budget) -> Candidate:
    """The costs must be finite."""
    budget.begin("interior point")
    dual = _Dual(problem)
    point = dual.first_point()
    for _ in range(MOST_STEPS):
        relative_gap = point.gap / abs(dual.beta(point)).sum()
        if relative_gap <= FINISHED_GAP or not budget.allows():
            break
        following = dual.next_point(point)
        budget.spend(1)
        has_stalled = relative_gap <= SMALL_GAP and following.gap > STALLED * point.gap
        if has_stalled or not np.isfinite(following.gap + following.w.sum()):
            break
        point = following
    return dual.rounded(point)
