"""The rows' loss as a smooth function of the scores f, with the slope -beta.

The logistic loss is smooth as it is. A `BoxDual` is smoothed by the augmented Lagrangian. With
last round's multipliers a, beta is a + sigma (target - f), shrunk by sigma epsilon and clipped.
"""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from ...machine.arrays import Array
from ...machine.compiled import compiled
from ...problem.dual import clip
from ...problem.problem import Problem
from ..logistic import rows as logistic


class SmoothRows(ABC):
    beta: Array
    curvature: Array

    @abstractmethod
    def reset(self, scores: Array) -> None:
        """Take the scores afresh, without the rounding that steps have left in them."""

    @abstractmethod
    def try_step(self, df: Array, t: float) -> None:
        """Set beta and the curvature to those at the scores f + t df."""

    @abstractmethod
    def take_step(self, df: Array, t: float) -> None:
        """Move the scores there too."""

    def begin_round(self, sigma: float) -> bool:
        """Whether beta and the curvature are now a forecast, and not the true ones."""
        return False

    def violation(self) -> float:
        """By how much a score would have to move for beta to be the true loss's slope."""
        return 0.0


class LogisticRows(SmoothRows):
    def __init__(self, problem: Problem) -> None:
        self.state = logistic.Rows(problem.costs, problem.y, *np.zeros((3, len(problem.y))))
        self.beta = self.state.beta
        self.curvature = self.state.curvature

    def reset(self, scores: Array) -> None:
        np.multiply(self.state.y, scores, out=self.state.margins)
        self.try_step(scores, 0.0)

    def try_step(self, df: Array, t: float) -> None:
        logistic.differentiate(self.state, df, t)
        self._tried = t

    def take_step(self, df: Array, t: float) -> None:
        if t != self._tried:
            self.try_step(df, t)
        self.state.margins[:] += t * self.state.y * df
        self._tried = math.nan


class _Box(NamedTuple):
    """Each edge of the tube has its own residual, which so keeps its digits as it tends to 0."""

    low: Array
    high: Array
    above: Array  # target - f - epsilon
    below: Array  # target - f + epsilon
    sharpness: Array  # sigma, damped by any ridge
    upper: Array  # a + sigma above: beta, if that is positive and within the box
    lower: Array  # a + sigma below: the same if it is negative
    beta: Array
    curvature: Array


@compiled
def _differentiate(box: _Box, df: Array, t: float) -> None:
    low, high, _, _, sharpness, upper, lower, beta, curvature = box
    for i in range(len(df)):
        fall = t * sharpness[i] * df[i]
        shrunk = max(upper[i] - fall, 0.0) + min(lower[i] - fall, 0.0)
        beta[i] = clip(shrunk, low[i], high[i])
        is_free = (shrunk > low[i]) & (shrunk < high[i]) & (shrunk != 0)
        curvature[i] = sharpness[i] if is_free else 0.0


@compiled
def _move(box: _Box, df: Array, t: float) -> None:
    _, _, above, below, sharpness, upper, lower, _, _ = box
    for i in range(len(df)):
        above[i] -= t * df[i]
        below[i] -= t * df[i]
        upper[i] -= t * sharpness[i] * df[i]
        lower[i] -= t * sharpness[i] * df[i]
    _differentiate(box, df, 0.0)


@compiled
def _begin(box: _Box, sigmas: Array, ridge: Array) -> None:
    """The forecast is that the free rows stay free, and that the others stay where they are."""
    _, _, above, below, sharpness, upper, lower, beta, curvature = box
    for i in range(len(beta)):
        sharpness[i] = 1 / (1 / sigmas[i] + ridge[i])
        anchor = beta[i] * (sharpness[i] / sigmas[i])
        upper[i] = anchor + sharpness[i] * above[i]
        lower[i] = anchor + sharpness[i] * below[i]
        if curvature[i] > 0:
            curvature[i] = sharpness[i]
            beta[i] = upper[i] if beta[i] > 0 else lower[i]


class BoxRows(SmoothRows):
    def __init__(self, problem: Problem, beta: Array) -> None:
        dual = problem.dual
        n = len(problem.y)
        self.dual = dual
        self.costs = problem.costs
        self.sigmas = np.ones(n)
        self.box = _Box(dual.low, dual.high, *np.zeros((7, n)))
        self.beta = self.box.beta
        self.curvature = self.box.curvature
        self.beta[:] = beta
        self.curvature[:] = (dual.low < beta) & (beta < dual.high) & (beta != 0)
        self.anchor = self.beta.copy()

    def reset(self, scores: Array) -> None:
        residuals = self.dual.target - scores
        np.subtract(residuals, self.dual.epsilon, out=self.box.above)
        np.add(residuals, self.dual.epsilon, out=self.box.below)

    def begin_round(self, sigma: float) -> bool:
        # A row whose cost keeps its beta small gets a sigma in proportion.
        largest_beta = min(float(abs(self.beta).max()) or sigma, self.costs.max())
        self.sigmas = sigma * np.minimum(1, self.costs / largest_beta)
        self.anchor = self.beta.copy()
        _begin(self.box, self.sigmas, self.dual.ridge)
        if self.curvature.any():
            return True
        self.try_step(self.anchor, 0.0)
        return False

    def try_step(self, df: Array, t: float) -> None:
        _differentiate(self.box, df, t)

    def take_step(self, df: Array, t: float) -> None:
        _move(self.box, df, t)

    def violation(self) -> float:
        return float((abs(self.beta - self.anchor) / self.sigmas).max())


def smoothed(problem: Problem, beta: Array) -> SmoothRows:
    """`beta` is the first round's multipliers."""
    return BoxRows(problem, beta) if problem.has_box_dual else LogisticRows(problem)
