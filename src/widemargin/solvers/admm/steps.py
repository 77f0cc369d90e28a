"""Each row's step in ADMM, from where a point leaves it.

A row that will end up free is best served by a huge step, and any other by none: an iteration is
then a Newton step. As in an interior point method, the evidence is the ratio of two distances: of
the row's beta from a breakpoint, and of its residual from the margin.
"""

from typing import Any

import numpy as np

from ...machine.arrays import Array
from ...machine.compiled import compiled
from ...problem.dual import BoxDual, best_gain
from ...problem.problem import Problem
from ...problem.solution import Candidate

STEP_PER_RATIO = 1.5  # anything from 1 to 3 does about as well
LEAST_RESIDUAL = 1e-4  # in units of the margin, for the usual one of rows that are all fitted


@compiled
def _measure(dual: BoxDual, scores: Array, beta: Array, room: Array, gains: Array) -> None:
    for i in range(len(beta)):
        room[i] = min(abs(beta[i]), beta[i] - dual.low[i], dual.high[i] - beta[i])
        residual = dual.target[i] - scores[i] - dual.ridge[i] * beta[i]
        gains[i] = best_gain(dual, i, residual, beta[i])


class Distances:
    """A row's room and step are counted for each unit of its weight."""

    def __init__(self, problem: Problem, weights: Array, point: Candidate) -> None:
        self.weights = weights
        self.ridge = float(problem.dual.ridge[0] * weights[0])  # the same for all rows
        self.room, gains = np.empty((2, len(weights)))  # of beta, which only a free row has
        scores = problem.design.dot(point.w) + point.b
        _measure(problem.dual, scores, point.beta, self.room, gains)
        self.room /= weights
        self.clearance = np.maximum(-gains, 0)  # of the residual, which no free row or violator has
        free = self.room > 0
        self.free_rows = int(np.count_nonzero(free))
        if self.free_rows:
            self.usual_room = float(np.median(self.room[free]))
        else:
            self.usual_room = float(abs(point.beta / weights).mean())
        self.usual_residual = max(float(abs(gains).mean()), LEAST_RESIDUAL)

    @property
    def ratio(self) -> float:
        """The usual one, in the units of a step."""
        return self.usual_room / self.usual_residual

    def _step_for(self, ratio: Any) -> Any:
        """Under a ridge, a free row's own curvature is the best step, and so the largest."""
        step = STEP_PER_RATIO * ratio
        return step / (1 + step * self.ridge)

    def usual_step(self) -> float:
        return float(self._step_for(self.ratio))

    def own_steps(self, doubt: float, near_share: float) -> tuple[float, Array]:
        """The step that all rows share, and the extras, as a `Matrix` takes them.

        Both distances are raised by `doubt` times their usual size. Of the rows with clearance,
        only the nearest have an extra: `near_share` of all the rows.
        """
        room = self.room + doubt * self.usual_room
        clearance = self.clearance + doubt * self.usual_residual
        steps = self._step_for(room / clearance)
        count = np.count_nonzero(self.clearance == 0) + int(near_share * len(steps))
        far = np.argsort(self.clearance)[count:]
        shared_step = float(np.median(steps[far]) if len(far) else steps.min())
        extras = np.maximum(steps - shared_step, 0) * self.weights
        extras[far] = 0
        return shared_step, extras
