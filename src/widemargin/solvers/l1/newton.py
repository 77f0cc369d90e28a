"""Proximal Newton steps for a smooth loss on a working set of columns.

A step minimises the penalty plus a quadratic model of the loss, which is a `Lasso`. Besides that it
costs two products with the working set, and a line search.

Rows off the margin have no curvature, so the quadratic model can promise far too much. A damping
on its diagonal keeps the steps short enough: it rises when a step is cut, and falls when not.
"""

from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from ...design import Design
from ...machine.arrays import EPSILON, Array
from ...problem.problem import Problem
from ..budget import Budget
from ..logistic.rows import LogisticRows
from ..newton.box_rows import BoxRows
from .lasso import Lasso
from .steps import StepSolver

MOST_STEPS = 50  # in a round

# The damping is in units of sum(|beta|) times a column's mean square.
FIRST_DAMPING = 1e-2
FIRST_DAMPING_IF_STARTED = 1e-4
FIRST_DAMPING_IF_CLOSE = 1e-9
LEAST_DAMPING = 1e-30
DAMPING_FALL = 5
MOST_DAMPING_RISE = 10
# Sweeps crawl under too little damping. So after a cut it leaps to this share of the damping under
# which the step would have been whole.
SHARE_MADE_UP = 0.03
MOST_CUTS = 4  # of exact steps on sparse columns, after which an interior point is quicker

# The proof needs |X' beta| <= l1 in spite of rounding. So each threshold is lowered by this many
# roundings of its column's sum, which adds as many of a score to the gap.
ROUNDINGS_SPARED = 12
SPENT_GAP = 3e-9  # the most that this may add: a third of the default tol
# Up to this share of l1 nothing is spared. Unequal thresholds break ties, by so little that the
# steps are slow to follow.
HARMLESS_EXCESS = 3e-11

# Under a huge C, rows that contradict each other have huge betas, and need a huge sigma. So in the
# last rounds, if one is so many times the usual beta, no row's sigma is over so many times its own.
UNEVEN = 1e3
MOST_SIGMA = 1e8

# Errors, as in `L1Outcome`
FINISHED_ERROR = 4 * EPSILON
ROUGH_ERROR = 1e-13  # that is left when sweeps give the steps, since each digit costs them as much
PIVOTS_ERROR = 1e-4  # below this the support is nearly right, and few pivots are left to make
FAR_ERROR = 1e-3  # above this every round scans for columns that must join

NO_SCORE = 1e-12  # a column that adds no more to any score may have a weight that is only rounding


class Stage(Enum):
    FIRST = auto()  # whose rounds may give way to the interior point method
    LAST = auto()  # after it, from close to the optimum
    ONLY = auto()  # where that method is of no use


class L1Outcome(NamedTuple):
    """Of a round."""

    steps: int
    error: float  # the worst violation of a column's KKT condition, as a share of its `sum_sizes`
    violation: float  # the same of a row's, in units of the margin
    is_rough: bool  # whether sweeps gave the last step
    is_too_hard: bool = False  # whether it was given up, for the interior point method

    @property
    def is_stationary(self) -> bool:
        return self.error <= (ROUGH_ERROR if self.is_rough else FINISHED_ERROR)

    @property
    def is_far(self) -> bool:
        return max(self.error, self.violation) > FAR_ERROR


def _smooth_rows(problem: Problem, beta: Array) -> BoxRows | LogisticRows:
    """The logistic loss is smooth as it is. The others start from the multipliers `beta`."""
    n = len(problem.y)
    if problem.has_box_dual:
        return BoxRows.of(problem.dual, np.ones(n), beta)
    return LogisticRows.at(problem.costs, problem.y, np.zeros(n))


class ProximalNewton:
    def __init__(
        self, problem: Problem, beta: Array, budget: Budget, stage: Stage, shares: Array | float
    ) -> None:
        """`shares` are as in `Magnitudes`."""
        self.problem = problem
        self.stage = stage
        self.shares = shares
        self.rows = _smooth_rows(problem, beta)
        self.budget = budget
        self.fit_intercept = problem.fit_intercept
        self.l1 = problem.penalty.l1
        self.l2 = problem.penalty.l2
        self.damping = FIRST_DAMPING_IF_STARTED if beta.any() else FIRST_DAMPING
        if stage is Stage.LAST:
            self.damping = FIRST_DAMPING_IF_CLOSE
        self.may_give_up = problem.has_box_dual and stage is Stage.FIRST
        self.step_solver = StepSolver(is_close=stage is Stage.LAST)
        self.cuts = 0  # the exact steps on sparse columns that the line search has cut short

    def adopt(self, design: Design, w: Array, b: float, offsets: Array) -> None:
        """Work on these columns from now on."""
        n, size = design.shape
        self.design = design
        self.has_new_columns = True
        self.step_solver.adopt(design)
        self.point = np.append(w, b)  # in every such array, b's entry comes last
        self.offsets = np.append(abs(offsets), 0)
        self.ridges = np.append(np.full(size, self.l2), 0)
        mean_squares = np.append(design.column_squares(self.shares * np.full(n, 1 / n)), 1)
        self.mean_squares = np.where(mean_squares > 0, mean_squares, 1)

    @property
    def w(self) -> Array:
        return self.point[:-1]

    @property
    def b(self) -> float:
        return float(self.point[-1])

    def refresh(self) -> None:
        """Recompute the scores from w, without the rounding that steps have left in them."""
        self.rows.set_scores(self.design.dot(self.w) + self.b)

    def w_without_rounding(self) -> Array:
        """A column can meet its threshold and still have a weight of 0, but for rounding."""
        sizes = abs(self.w)
        moves_no_score = sizes * np.sqrt(self.mean_squares[:-1]) <= NO_SCORE
        moves_no_slope = self.l2 * sizes <= NO_SCORE * self.sum_sizes[:-1]
        return np.where(moves_no_score & moves_no_slope, 0.0, self.w)

    def _set_thresholds(self) -> None:
        """Each column's l1, lowered for rounding. Also `sum_sizes`: bounds on |X|' |beta|."""
        sizes = abs(self.rows.beta)
        self.mass = float(sizes.sum()) or self.l1  # sum(|beta|)
        of_columns = self.mass * np.sqrt(self.design.column_squares(sizes / self.mass))
        self.sum_sizes = np.append(np.maximum(of_columns, self.l1), self.mass)
        self.rounding = FINISHED_ERROR / 2 * self.sum_sizes
        uncentred_sizes = self.sum_sizes + self.mass * self.offsets  # on which the proof works
        needed = ROUNDINGS_SPARED * EPSILON * uncentred_sizes - HARMLESS_EXCESS * self.l1
        lowering = np.clip(needed, 0, self.l1 / 2)
        added_gap = float(lowering[:-1] @ abs(self.w)) / self.mass  # which is about the objective
        self.thresholds = self.l1 - lowering / max(1.0, added_gap / SPENT_GAP)
        self.thresholds[-1] = 0 if self.fit_intercept else np.inf

    def _differentiate(self) -> None:
        beta = self.rows.beta
        self.gradient = self.ridges * self.point
        self.gradient[:-1] -= self.design.tdot(beta)
        self.gradient[-1] = -beta.sum()

    def _error(self) -> float:
        """See `L1Outcome`."""
        on_support = abs(self.gradient + np.copysign(self.thresholds, self.point))
        violations = np.where(self.point != 0, on_support, abs(self.gradient) - self.thresholds)
        return float((violations / self.sum_sizes).max(initial=0, where=violations > 0))

    def _direction(self, error: float) -> Array:
        diagonal = self.ridges + self.damping * self.mass * self.mean_squares
        lasso = Lasso(
            self.point, self.gradient, self.rows.curvature, diagonal, self.thresholds, self.rounding
        )
        return self.step_solver.solve(lasso, error)

    def _first_slope(self, step: Array) -> float:
        """Of the objective along the step, with the L1 part replaced by its chord.

        The chord lies above that part and has no kinks. Its slope is written so that it keeps its
        digits as the step tends to 0.
        """
        w, dw = self.w, step[:-1]
        signs = np.sign(w + dw)
        growth = signs * dw + (signs * w - abs(w))  # |w + dw| - |w|
        return float(self.gradient @ step + self.thresholds[:-1] @ growth)

    def _move(self, step: Array, is_predicted: bool) -> tuple[float, float]:
        """Go along the step. Returns the length, and the slope at the start.

        Only the whole step sets weights to exactly 0, so it is taken if it lowers the objective.
        """
        rows = self.rows
        df = self.design.dot(step[:-1]) + step[-1]
        slope = self._first_slope(step)
        bend = self.l2 * float(step[:-1] @ step[:-1]) if self.l2 else 0.0

        def slope_at(t: float) -> float:
            return slope + t * bend + rows.rise(df, t)

        true_slope = slope_at(0.0) if is_predicted else slope
        last_slope = slope_at(1.0)
        if last_slope <= self.rounding @ abs(step):
            t = 1.0
        elif not (slope < 0 and true_slope < 0):
            t = 0.0
        elif slope_at(0.5) + last_slope < 0:  # their mean bounds the whole step's change
            t = 1.0
        else:
            t = rows.best_length(df, slope, bend)
        rows.move(df, t)
        self.point = self.point + t * step
        return t, true_slope

    def _shares_of_sigma(self, sigma: float) -> Array:
        """A row whose beta is small gets less, or its rounding would swamp that beta."""
        costs, sizes = self.problem.costs, abs(self.rows.beta)
        largest_beta = min(float(sizes.max()) or sigma, costs.max())
        shares = np.minimum(1, costs / largest_beta)
        if self.stage is not Stage.LAST:
            return shares
        usual_betas = self.problem.penalty.beta_limits(costs, self.w)
        if not sizes.max() > UNEVEN * usual_betas.max():
            return shares
        share_per_beta = MOST_SIGMA / sigma
        if self.problem.loss.piecewise_linear:  # whose huge betas are there from the first round
            share_per_beta = min(share_per_beta, 1 / sizes.max())
        return np.minimum(shares, share_per_beta * np.maximum(sizes, usual_betas))

    def _begin_round(self, sigma: float) -> bool:
        """Smooth the loss anew, if it has kinks. True if beta is now a prediction."""
        rows = self.rows
        if isinstance(rows, LogisticRows):
            return False
        rows.weights[:] = self.shares * self._shares_of_sigma(sigma)
        predict = bool(rows.free.any())
        rows.begin_round(sigma, predict)
        return predict

    def _needs_interior_point(self, error: float) -> bool:
        solver = self.step_solver
        if not (self.may_give_up and solver.suits_interior_point):
            return False
        return self.cuts >= MOST_CUTS if solver.sweeps else error > PIVOTS_ERROR

    def _adapt_damping(self, step: Array, t: float, slope: float) -> None:
        if t == 1:
            self.damping = max(LEAST_DAMPING, self.damping / DAMPING_FALL)
            return
        self.damping /= max(t, 1 / MOST_DAMPING_RISE)
        if t > 0 and self.step_solver.sweeps:
            if not self.step_solver.is_rough:
                self.cuts += 1
            missing_curvature = -slope * (1 / t - 1)
            making_up = missing_curvature / (self.mass * (self.mean_squares @ step**2))
            self.damping = max(self.damping, SHARE_MADE_UP * making_up)

    def minimise(self, sigma: float, forcing_term: float) -> L1Outcome:
        """One round. It ends once a step gains less than `forcing_term` of what the round has."""
        is_predicted = self._begin_round(sigma)
        if self.has_new_columns:
            self._set_thresholds()
        self.has_new_columns = False
        self._differentiate()
        gained = 0.0
        steps = 0
        while steps < MOST_STEPS:
            error = self._error()
            is_rough = steps > 0 and self.step_solver.is_rough
            if not is_predicted and error <= (ROUGH_ERROR if is_rough else FINISHED_ERROR):
                break
            if not self.budget.allows():
                break
            if self._needs_interior_point(error):
                return L1Outcome(steps, error, 0.0, is_rough=False, is_too_hard=True)
            step = self._direction(error)
            t, slope = self._move(step, is_predicted)
            self._differentiate()
            self.budget.spend(1)
            steps += 1
            gained -= t * slope
            if t == 1 or not is_predicted:
                self._adapt_damping(step, t, slope)
            if t > 0 and -slope <= forcing_term * gained:
                break
            is_predicted = False
        self._set_thresholds()
        violation = self.rows.violation(sigma) if isinstance(self.rows, BoxRows) else 0.0
        return L1Outcome(steps, self._error(), violation, self.step_solver.is_rough)
