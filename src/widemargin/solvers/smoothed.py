"""One round of `newton`: Newton steps on the augmented Lagrangian, for either kind of problem."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from ..machine.arrays import Array, squared_length
from ..problem.certificate import Candidate
from ..problem.problem import Problem
from . import rotation
from .budget import Budget

# A step's length, the rows that changed sides, whether it changed more than rounding, and how far
# alpha now is from where the round began, in units of the objective.
Stride = tuple[float, int, bool, float]


class Smoothed(ABC):
    """The point and its multipliers. A row's penalty is sigma times its entry in `weights`."""

    ridge = 0.0
    g: Array  # the gradient in w
    system: Any  # which solves the Newton equations

    def __init__(self, problem: Problem, start: Candidate | None, budget: Budget) -> None:
        (n, d), costs = problem.design.shape, problem.costs
        self.problem, self.budget = problem, budget
        some = np.sort(costs[:: 1 + n // 64])
        self.cost = float(some[len(some) // 2])
        self.weights = np.ones(n) if problem.hard else costs / self.cost
        self.w, self.b = problem.origin() if start is None else (start.w, start.b)
        self.most_steps = 100 + 2 * min(n, d, 200)

    @property
    def beaten(self) -> bool:
        """Whether the steps have lost their precision, on data that `rotation` can take over."""
        return self.system.strained and rotation.affordable(self.problem.design)

    @property
    @abstractmethod
    def alpha(self) -> Array:
        """A copy of the multipliers."""

    @property
    @abstractmethod
    def slack(self) -> Array:
        """1 less each row's margin."""

    @abstractmethod
    def refresh(self) -> None:
        """Recompute the slacks. Late on, their rounding times the penalty would swamp alpha."""

    @abstractmethod
    def errors(self, sigma: float) -> tuple[float, float]:
        """How far the margins are from the KKT conditions, and how far w and b are from alpha."""

    @abstractmethod
    def _begin(self, sigma: float, predict: bool) -> float:
        """Start a round from the current alpha, and return the scale of its curvature.

        To `predict` is to keep the last partition for one step, ignoring the bounds: a larger
        penalty throws out many rows that the step would only bring back.
        """

    @abstractmethod
    def _pull(self) -> Array:
        """X' times the last change in alpha y."""

    @abstractmethod
    def _direction(self, scale: float) -> tuple[Array, Any, float]:
        """Newton's (dw, db), and the slope along it."""

    @abstractmethod
    def _advance(self, dw: Array, db: Any, scale: float, slope: float, predict: bool) -> Stride:
        """Move the rows by the best step along a direction."""

    def minimise(self, sigma: float, laxity: float, predict: bool) -> tuple[int, bool]:
        """One round. Returns its steps, and whether it reached the minimum exactly."""
        scale, steps, quiet = self._begin(sigma, predict and self.budget.allows() > 0), 0, 0
        self.g = self.w - self._pull()
        while steps < self.most_steps and self.budget.allows() and not self.beaten:
            dw, db, slope = self._direction(scale)
            if not (slope < 0 or predict):
                return steps, slope == 0
            t, crossed, changed, progress = self._advance(dw, db, scale, slope, predict)
            if len(self.weights) < 3 * self.w.size > 600:
                # Rows that contradict their twins make progress for ever, and move no weight.
                progress = min(progress, squared_length(self.w))
            dw *= t
            self.w, self.b = self.w + dw, self.b + t * db
            self.g += dw - self._pull()
            self.budget.spend(1)
            steps, quiet = steps + 1, 0 if crossed else quiet + 1
            exact = (crossed == 0 and abs(t - 1) < 1e-3) or not (changed or t == 0)
            if exact or quiet > 3 or (-slope <= laxity * progress and not predict):
                return steps, exact
            predict = False
        return steps, False
