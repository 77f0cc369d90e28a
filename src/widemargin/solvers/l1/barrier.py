"""The dual on some of the rows and columns, as the interior point method sees it.

Its variables each lie within bounds. A row has one variable, alpha, for each side of 0 that its
beta may take. A column has one, xi, from -l1 to l1, with X' beta = xi + l2 w. Each bound has a
slack and a multiplier, whose product is 0 at the optimum. The other rows keep their beta, and the
other columns have no weight.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from ...machine.arrays import Array, scattered
from ...problem.problem import Problem
from ...problem.solution import Candidate
from . import equations

MOST_FIRST_EXCESS = 1e5  # X' beta over the penalty's slope; from much farther no step gets going
LEAST_SLACK = 1e-13  # of a variable's size, so that rounding leaves it inside its bound


class Point(NamedTuple):
    """Or a step between two."""

    w: Array
    b: float
    variables: Array  # the alphas, and then the xis
    slacks: Array  # of each bound
    multipliers: Array  # of each bound

    def moved(self, step: "Point", length: float) -> "Point":
        fields: Iterable[tuple[Any, Any]] = zip(self, step, strict=True)
        return Point._make(old + length * change for old, change in fields)

    @property
    def gap(self) -> float:
        return float(self.slacks @ self.multipliers)


def _usual(values: Array) -> float:
    """The mean size of those that are not 0."""
    return float(abs(values).sum() / max(1, np.count_nonzero(values))) or 1.0


def _shared(numbers: Array, old_numbers: Array) -> tuple[Array, Array]:
    """Where those that are in both stand in each."""
    _, places, old_places = np.intersect1d(numbers, old_numbers, True, return_indices=True)
    return places, old_places


class Barrier:
    def __init__(self, whole: Problem, rows: Array, columns: Array, beta: Array) -> None:
        """`beta` is that of all the rows."""
        n = len(whole.y)
        self.whole = whole
        self.rows = rows
        self.columns = columns
        self.fixed_beta = beta.copy()
        self.fixed_beta[rows] = 0
        self.fixed_v = whole.design.tdot(self.fixed_beta)[columns]
        self.dual = dual = whole.dual.take(rows)
        self.design = whole.design.rows(rows).columns(columns).fetched()
        self.equations = equations.cheapest(self.design, whole.fit_intercept)

        positive, negative = np.flatnonzero(dual.high > 0), np.flatnonzero(dual.low < 0)
        self.owners = np.concatenate([positive, negative])  # each alpha's row
        self.signs = np.repeat([1.0, -1.0], [len(positive), len(negative)])
        self.ridge = dual.ridge[self.owners]
        self.n_alphas = len(self.owners)
        l1 = np.full(len(columns), whole.penalty.l1)
        self.lows = np.concatenate([np.zeros(self.n_alphas), -l1])
        self.highs = np.concatenate([dual.high[positive], -dual.low[negative], l1])
        capped = np.flatnonzero(self.highs < np.inf)
        self.bounded = np.concatenate([np.arange(len(self.lows)), capped])  # each bound's variable
        self.sides = np.repeat([1.0, -1.0], [len(self.lows), len(capped)])
        self.bounds = np.concatenate([self.lows, self.highs[capped]])
        # The variables and the bounds have the same numbers under any choice of rows and columns.
        self.numbers = np.concatenate([rows[positive], n + rows[negative], 2 * n + columns])
        self.bound_numbers = 2 * self.numbers[self.bounded] + (self.sides < 0)

    def _by_row(self, values: Array) -> Array:
        """The sums over each row's alphas."""
        return np.bincount(self.owners, values, minlength=len(self.rows))

    def _by_variable(self, values: Array) -> tuple[Array, Array]:
        """The sums over each alpha's bounds, and over each xi's."""
        sums = np.bincount(self.bounded, values)
        return sums[: self.n_alphas], sums[self.n_alphas :]

    def _beta(self, point: Point) -> Array:
        return self._by_row(self.signs * point.variables[: self.n_alphas])

    def _alpha_gradient(self, w: Array, b: float, alpha: Array) -> Array:
        residuals = self.dual.target - self.design.dot(w) - b
        return self.signs * residuals[self.owners] - self.dual.epsilon - self.ridge * alpha

    def candidate(self, point: Point) -> Candidate:
        """On all the rows and columns."""
        n, d = self.whole.design.shape
        beta = self.fixed_beta + scattered(self._beta(point), self.rows, n)
        return Candidate(scattered(point.w, self.columns, d), float(point.b), beta)

    def _units(self, beta: Array, w: Array) -> tuple[Array, Array]:
        """For each variable, the usual sizes of its slacks and of its multipliers."""
        sizes = self.n_alphas, len(w)
        l1 = self.whole.penalty.l1
        limits = self.whole.penalty.beta_limits(self.whole.costs[self.rows], w)
        usual_beta = min(_usual(beta), limits.max())
        of_slacks = np.minimum(self.highs, np.repeat([usual_beta, l1], sizes))
        return of_slacks, np.repeat([1.0, _usual(w)], sizes)

    def point_near(self, start: Candidate, room: float) -> Point:
        """The start, with each slack and each nearer bound's multiplier at least `room` units.

        Where the start is far from meeting an equation they get more, so that a step has room too.
        """
        w = start.w[self.columns]
        beta = start.beta[self.rows]
        alpha = np.maximum(0, self.signs * beta[self.owners])
        v = self.fixed_v + self.design.tdot(beta) - self.whole.penalty.l2 * w
        variables = np.concatenate([alpha, v])
        gradient = np.concatenate([self._alpha_gradient(w, start.b, alpha), w])
        is_low = variables - self.lows <= self.highs - variables
        nearer_bounds = np.where(is_low, self.lows, self.highs)
        slack_units, multiplier_units = self._units(beta, w)
        half_widths = (self.highs - self.lows) / 2
        slacks = np.maximum(abs(variables - nearer_bounds), room * slack_units)
        slacks = np.clip(slacks, LEAST_SLACK * abs(nearer_bounds), half_widths)
        products = slacks * np.maximum(abs(gradient), room * multiplier_units)
        variables = nearer_bounds + np.where(is_low, slacks, -slacks)
        slacks = abs(variables[self.bounded] - self.bounds)
        return Point(w, start.b, variables, slacks, products[self.bounded] / slacks)

    def middle(self) -> Point:
        """A point that favours no bound. The costs must be finite."""
        penalty = self.whole.penalty
        alpha = self.whole.costs[self.rows[self.owners]] / 2
        v = self.design.tdot(self._by_row(self.signs * alpha))
        penalty_slope = penalty.l1 + penalty.l2 / np.sqrt(self.design.longest())
        alpha /= max(1.0, abs(v).max() / (MOST_FIRST_EXCESS * penalty_slope))
        w = np.zeros(len(self.columns))
        variables = np.concatenate([alpha, w])
        slacks = abs(variables[self.bounded] - self.bounds)
        return Point(w, 0.0, variables, slacks, multipliers=alpha.mean() / slacks)

    def carried_over(self, old: "Barrier", old_point: Point, room: float) -> Point:
        """The same point, with the variables that have joined since."""
        point = self.point_near(old.candidate(old_point), room)
        places, old_places = _shared(self.numbers, old.numbers)
        point.variables[places] = old_point.variables[old_places]
        places, old_places = _shared(self.bound_numbers, old.bound_numbers)
        point.slacks[places] = old_point.slacks[old_places]
        point.multipliers[places] = old_point.multipliers[old_places]
        return point

    def newton_steps(self, point: Point) -> Callable[[Array], Point]:
        """The function from the products that are wanted to the step towards them."""
        l2 = self.whole.penalty.l2
        alpha, xi = np.split(point.variables, [self.n_alphas])
        beta = self._beta(point)
        total = beta.sum() + self.fixed_beta.sum()
        g = xi + l2 * point.w - self.design.tdot(beta) - self.fixed_v
        alpha_gradient = self._alpha_gradient(point.w, point.b, alpha)
        alpha_curvature, xi_curvature = self._by_variable(point.multipliers / point.slacks)
        alpha_curvature += self.ridge
        h = self._by_row(1 / alpha_curvature)
        solve_equations = self.equations.factorised(h, l2 + 1 / xi_curvature)

        def step_to(products: Array) -> Point:
            alpha_barrier, xi_barrier = self._by_variable(self.sides * products / point.slacks)
            d_alpha = (alpha_gradient + alpha_barrier) / alpha_curvature  # if no score moved
            d_xi = (point.w + xi_barrier) / xi_curvature  # and if no weight did
            d_beta = self._by_row(self.signs * d_alpha)
            dw, db, df = solve_equations(g + d_xi, -total, d_beta / h)
            d_alpha -= self.signs * df[self.owners] / alpha_curvature
            d_xi += dw / xi_curvature
            d_variables = np.concatenate([d_alpha, d_xi])
            d_slacks = self.sides * d_variables[self.bounded]
            multipliers = (products - point.multipliers * d_slacks) / point.slacks
            return Point(dw, db, d_variables, d_slacks, multipliers - point.multipliers)

        return step_to

    def rounded(self, point: Point) -> Candidate:
        """A bound is active if its multiplier outweighs its slack."""
        units = np.divide(*self._units(self._beta(point), point.w))
        is_active = point.multipliers * units[self.bounded] > point.slacks
        variables = point.variables.copy()
        variables[self.bounded[is_active]] = self.bounds[is_active]
        _, has_weight = self._by_variable(is_active)
        w = np.where(has_weight, point.w, 0.0)
        found = self.candidate(point._replace(w=w, variables=variables))
        return found._replace(beta=np.clip(found.beta, *self.whole.bounds))
