"""One round of the augmented Lagrangian method: Newton steps on a loss that has been smoothed.

What is the same for every kind of problem is here. `box` and `crammer_singer` supply the smoothed
loss, and the solver of its Newton equations.
"""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Protocol

import numpy as np

from ...machine.arrays import Array, squared_length
from ...machine.compiled import inlined
from ...problem.problem import Problem
from ...problem.solution import Candidate
from ..budget import Budget
from . import rotation

SAMPLED_ROWS = 64  # from which a median is taken
MANY_UNKNOWNS = 200  # beyond this, Newton steps under a sharp hinge crawl
SPARE_STEPS = 100  # that a round may take, besides two for each unknown
FULL_STEP_TOLERANCE = 1e-3  # a step whose length is this close to 1 is Newton's full step
MOST_QUIET_STEPS = 4  # in a row with no row changing sides. After so many, only rounding is left
# A step has changed nothing unless it moves the multipliers by this share, or the scores by this.
MULTIPLIER_ROUNDING = 1e-15
SCORE_ROUNDING = 1e-13


class Direction(NamedTuple):
    dw: Array
    db: Any
    slope: float  # of the Lagrangian along it


class Move(NamedTuple):
    """What a step did to the rows."""

    length: float
    crossed: int  # the rows that changed sides
    changed: bool  # whether it did more than rounding
    progress: float  # how far beta now is from where the round began, in units of the objective

    @property
    def reached_minimum(self) -> bool:
        """A full step within one quadratic piece does, and so does one that has nowhere to go."""
        if self.crossed == 0 and abs(self.length - 1) < FULL_STEP_TOLERANCE:
            return True
        was_rejected = self.length == 0  # a predicted step that turned out to go uphill
        return not (was_rejected or self.changed)


class SmoothedRows(Protocol):
    """The rows' loss as a smooth function of their scores, whose slope is -beta."""

    def begin_round(self, sigma: float, predict: bool) -> None:
        """Smooth it anew, around the current beta.

        To `predict` is to keep the last partition for one step, ignoring the bounds: a larger
        sigma throws out many rows that the step would only bring back. That saves up to a
        quarter of the steps.
        """

    def rise(self, df: Array, t: float) -> float:
        """How far the derivative along df, at the scores f + t df, exceeds that under beta."""

    def best_length(self, df: Array, slope: float, bend: float) -> float:
        """See `line_search.best_length`."""

    def move(self, df: Array, t: float) -> Move:
        """Add t df to the scores."""

    def violation(self, sigma: float) -> float:
        """The largest of the KKT conditions of the true loss, in units of the margin."""


class System(Protocol):
    """What solves the Newton equations."""

    inexact: bool  # whether the last step had an error that a larger sigma would magnify
    imprecise: bool  # whether wide data has outrun the precision of its Gram matrix


@inlined
def is_a_change(beta_moved: float, mass: float, squared_score_moves: float, n: int) -> bool:
    return beta_moved > MULTIPLIER_ROUNDING * mass or squared_score_moves > SCORE_ROUNDING**2 * n


class Lagrangian(ABC):
    """A point and its multipliers. A row's own sigma is the round's times its weight."""

    rows: SmoothedRows
    system: System
    gradient: Array  # in w
    smooth_loss = False  # whether the loss has curvature of its own, and so no bound on beta

    def __init__(self, problem: Problem, start: Candidate | None, budget: Budget) -> None:
        n, d = problem.design.shape
        self.problem = problem
        self.budget = budget
        sample = np.sort(problem.costs[:: 1 + n // SAMPLED_ROWS])
        self.median_cost = float(sample[len(sample) // 2])
        self.weights = np.ones(n) if problem.hard else problem.costs / self.median_cost
        self.w, self.b = problem.origin() if start is None else (start.w, start.b)
        self.most_steps = SPARE_STEPS + 2 * min(n, d, MANY_UNKNOWNS)

    @property
    def has_many_unknowns(self) -> bool:
        return min(self.problem.design.shape) > MANY_UNKNOWNS

    @property
    def _is_wide_and_large(self) -> bool:
        """Whether nearly any labels could be fitted, so that only contradictory rows have slack."""
        unknowns = self.w.size
        return unknowns > MANY_UNKNOWNS and len(self.weights) < 3 * unknowns

    @property
    def lost_precision(self) -> bool:
        """Whether rounding spoils the Newton steps, and `rotation` could do better."""
        return self.system.imprecise and rotation.affordable(self.problem.design)

    @property
    @abstractmethod
    def beta(self) -> Array:
        """A copy of the multipliers."""

    @property
    @abstractmethod
    def residuals(self) -> Array:
        """Each row's target less its score."""

    @abstractmethod
    def margins(self) -> Array:
        """As `Problem.margins` has them."""

    @abstractmethod
    def refresh(self) -> None:
        """Recompute the residuals from w. Late on, their rounding times sigma would swamp beta."""

    @abstractmethod
    def mismatch(self) -> float:
        """How far w and b are from what beta asks, relative to sum(|beta|)."""

    @abstractmethod
    def _scores(self, w: Array, b: Any) -> Array:
        """In the form that the rows take."""

    @abstractmethod
    def _change_in_v(self) -> Array:
        """The last change in v = X' beta. A round's beginning counts as a change from beta = 0."""

    @abstractmethod
    def _direction(self, sigma: float) -> Direction:
        """Newton's."""

    def _take_step(self, direction: Direction, predict: bool) -> Move:
        """As far as is best. A predicted step is refused if it goes uphill under the true beta."""
        dw, db, slope = direction
        df = self._scores(dw, db)
        is_downhill = slope < 0 and (not predict or slope + self.rows.rise(df, 0.0) < 0)
        length = self.rows.best_length(df, slope, squared_length(dw)) if is_downhill else 0.0
        move = self.rows.move(df, length)
        dw = length * dw
        self.w = self.w + dw
        self.b = self.b + length * db
        self.gradient += dw - self._change_in_v()
        return move

    def _most_gain(self) -> float:
        """The most that counts as the round's gain so far.

        The multipliers of two equal rows with opposite labels can grow for ever, and cancel in w.
        That is no progress, so no more is counted than w itself accounts for.
        """
        return squared_length(self.w) if self._is_wide_and_large else np.inf

    def minimise(self, sigma: float, forcing_term: float, predict: bool) -> tuple[int, bool]:
        """One round of Newton steps on the loss that sigma smooths.

        It may end early, once a step gains less than `forcing_term` times the round's gain so far.
        With `predict`, the first step keeps the last round's partition: see `SmoothedRows`.
        Returns the number of steps, and whether they reached the minimum.
        """
        can_step = bool(self.budget.allows())  # a predicted beta is infeasible until a step follows
        self.rows.begin_round(sigma, predict and can_step)
        self.gradient = self.w - self._change_in_v()
        steps = 0
        quiet_steps = 0
        while steps < self.most_steps and self.budget.allows() and not self.lost_precision:
            direction = self._direction(sigma)
            if not (direction.slope < 0 or predict):
                return steps, direction.slope == 0
            most_gain = self._most_gain()
            move = self._take_step(direction, predict)
            self.budget.spend(1)
            steps += 1
            if move.reached_minimum:
                return steps, True
            quiet_steps = 0 if move.crossed else quiet_steps + 1
            gained_little = -direction.slope <= forcing_term * min(move.progress, most_gain)
            if quiet_steps == MOST_QUIET_STEPS or (gained_little and not predict):
                break
            predict = False
        return steps, False
