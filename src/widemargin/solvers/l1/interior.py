"""Mehrotra's interior point method, for a `BoxDual` whose support is large.

Pivots change the support a column at a time, and sweeps crawl once it nearly spans the rows. This
takes some tens of factorisations, however hard the problem. Its answer starts the last rounds.

Its unknowns are multipliers, each within bounds. A row has one, alpha, for each side of 0 that its
beta may take. A column has one, xi, from -l1 to l1, with X' beta = xi + l2 w. Each bound has a
distance and a price, and the method drives their products to 0 together.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ...machine.arrays import Array
from ...problem.problem import Problem
from ...problem.solution import Candidate
from ..budget import Budget
from .normal_equations import NormalEquations

MOST_STEPS = 80
FINISHED_GAP = 1e-11  # the sum of the products, over that of |beta|
SMALL_GAP = 1e-7  # below this, a step that leaves the next share of the gap has met the rounding
STALLED = 0.8
MOST_FIRST_PULL = 1e5  # X' beta over the penalty's slope; from much farther no step gets going
TO_THE_BOUNDARY = 0.99  # the share of the way that a step goes


class _Point(NamedTuple):
    """Or a step between two."""

    w: Array
    b: float
    multipliers: Array  # the alphas, and then the xis
    distances: Array  # of each bound from its multiplier
    prices: Array

    def moved(self, step: "_Point", length: float) -> "_Point":
        fields: Iterable[tuple[Any, Any]] = zip(self, step, strict=True)
        return _Point._make(old + length * change for old, change in fields)

    @property
    def gap(self) -> float:
        return float(self.distances @ self.prices)


def _longest(point: _Point, step: _Point) -> float:
    """The length, up to 1, at which a distance or a price reaches 0."""
    fall = max((-step.distances / point.distances).max(), (-step.prices / point.prices).max())
    return 1 / max(1.0, fall)


class _Method:
    def __init__(self, problem: Problem) -> None:
        dual = problem.dual
        d = problem.design.shape[1]
        self.problem = problem
        rising, falling = np.flatnonzero(dual.high > 0), np.flatnonzero(dual.low < 0)
        self.rows = np.concatenate([rising, falling])  # of each alpha
        self.signs = np.repeat([1.0, -1.0], [len(rising), len(falling)])
        self.ridge = dual.ridge[self.rows]
        self.n_alphas = len(self.rows)
        l1 = np.full(d, problem.penalty.l1)
        lows = np.concatenate([np.zeros(self.n_alphas), -l1])
        self.highs = np.concatenate([dual.high[rising], -dual.low[falling], l1])
        capped = np.flatnonzero(self.highs < np.inf)
        self.owners = np.concatenate([np.arange(len(lows)), capped])  # of each bound
        self.sides = np.repeat([1.0, -1.0], [len(lows), len(capped)])
        self.bounds = np.concatenate([lows, self.highs[capped]])

    def first_point(self) -> _Point:
        problem = self.problem
        w, b = problem.origin()
        alpha = problem.costs[self.rows] / 2
        pull = abs(problem.design.tdot(self._by_row(self.signs * alpha))).max()
        penalty = problem.penalty
        bearable = MOST_FIRST_PULL * (penalty.l1 + penalty.l2 / np.sqrt(problem.design.longest()))
        alpha /= max(1.0, pull / bearable)
        multipliers = np.concatenate([alpha, np.zeros(len(w))])
        distances = abs(multipliers[self.owners] - self.bounds)
        return _Point(w, b, multipliers, distances, prices=alpha.mean() / distances)

    def _by_row(self, values: Array) -> Array:
        return np.bincount(self.rows, values, minlength=len(self.problem.y))

    def _by_multiplier(self, values: Array) -> tuple[Array, Array]:
        """The sums over each alpha's bounds, and over each xi's."""
        sums = np.bincount(self.owners, values)
        return sums[: self.n_alphas], sums[self.n_alphas :]

    def beta(self, point: _Point) -> Array:
        return self._by_row(self.signs * point.multipliers[: self.n_alphas])

    def next_point(self, point: _Point) -> _Point:
        problem = self.problem
        design, dual, l2 = problem.design, problem.dual, problem.penalty.l2
        alpha, xi = np.split(point.multipliers, [self.n_alphas])
        beta = self.beta(point)
        mismatch = design.tdot(beta) - xi - l2 * point.w
        residuals = dual.target - design.dot(point.w) - point.b
        alpha_pull = self.signs * residuals[self.rows] - dual.epsilon - self.ridge * alpha
        alpha_stiffness, xi_stiffness = self._by_multiplier(point.prices / point.distances)
        alpha_stiffness += self.ridge
        curvature = self._by_row(1 / alpha_stiffness)
        equations = NormalEquations(design, curvature, l2 + 1 / xi_stiffness, problem.fit_intercept)

        def step_to(products: Array) -> _Point:
            """Newton's, towards these products of the distances and the prices."""
            alpha_push, xi_push = self._by_multiplier(self.sides * products / point.distances)
            d_alpha = (alpha_pull + alpha_push) / alpha_stiffness  # if no score moved
            d_xi = (point.w + xi_push) / xi_stiffness  # and if no weight did
            pushed = self._by_row(self.signs * d_alpha)
            dw, db, df = equations.solve(mismatch - d_xi, beta.sum(), pushed)
            d_alpha -= self.signs * df[self.rows] / alpha_stiffness
            d_xi += dw / xi_stiffness
            d_multipliers = np.concatenate([d_alpha, d_xi])
            d_distances = self.sides * d_multipliers[self.owners]
            new_prices = (products - point.prices * d_distances) / point.distances
            return _Point(dw, db, d_multipliers, d_distances, new_prices - point.prices)

        forecast = step_to(np.zeros(len(self.owners)))
        progress = point.moved(forecast, _longest(point, forecast)).gap / point.gap
        usual_product = progress**3 * point.gap / len(self.owners)
        step = step_to(usual_product - forecast.distances * forecast.prices)
        return point.moved(step, TO_THE_BOUNDARY * _longest(point, step))

    def rounded(self, point: _Point) -> Candidate:
        """A bound holds if its price, in units of the margin, outweighs its distance."""
        problem = self.problem
        n = len(problem.y)
        usual_beta = abs(self.beta(point)).mean()
        alpha_units = np.minimum(self.highs[: self.n_alphas], usual_beta)
        column_sizes = np.sqrt(problem.design.column_squares(np.full(n, 1 / n)))
        xi_units = problem.penalty.l1 * column_sizes + problem.penalty.l2
        units = np.concatenate([alpha_units, xi_units])
        holds = point.prices * units[self.owners] > point.distances
        multipliers = point.multipliers.copy()
        multipliers[self.owners[holds]] = self.bounds[holds]
        _, has_weight = self._by_multiplier(holds)
        beta = np.clip(self.beta(point._replace(multipliers=multipliers)), *problem.bounds)
        return Candidate(np.where(has_weight, point.w, 0.0), float(point.b), beta)


def solve(problem: Problem, budget: Budget) -> Candidate:
    """The costs must be finite."""
    budget.begin("interior point")
    method = _Method(problem)
    point = method.first_point()
    for _ in range(MOST_STEPS):
        relative_gap = point.gap / abs(method.beta(point)).sum()
        if relative_gap <= FINISHED_GAP or not budget.allows():
            break
        following = method.next_point(point)
        budget.spend(1)
        has_stalled = relative_gap <= SMALL_GAP and following.gap > STALLED * point.gap
        if has_stalled or not np.isfinite(following.gap + following.w.sum()):
            break
        point = following
    return method.rounded(point)
