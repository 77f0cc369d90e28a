"""The rows' share of the logistic objective: its derivatives, and the best step along a line.

The multipliers are alpha = costs / (1 + exp(y f)). A step's size is the most that it moves a score.
"""

import math
from typing import NamedTuple

import numpy as np

from ...machine.arrays import Array
from ...machine.compiled import compiled, inlined
from ...problem.problem import Problem
from ...problem.solution import Candidate
from ..newton.line_search import best_length

QUADRATIC_STEP = 1e-4  # below this size the loss is as good as quadratic: a search sees rounding


class LogisticRows(NamedTuple):
    """An entry for each row. For many problems, all but `costs` have a row of those for each."""

    costs: Array
    y: Array
    margins: Array
    beta: Array
    # Both are as the last call of `_derivatives` left them, and a move ends with one.
    trial_beta: Array
    curvature: Array

    @classmethod
    def at(cls, costs: Array, y: Array, scores: Array) -> "LogisticRows":
        rows = cls(costs, y, *np.zeros((4, *y.shape)))
        for k in np.ndindex(y.shape[:-1]):  # each problem, or the only one
            one_of(rows, k).set_scores(scores[k])
        return rows

    def set_scores(self, scores: Array) -> None:
        np.multiply(self.y, scores, out=self.margins)
        self.move(scores, 0.0)

    # The methods of `newton.lagrangian.SmoothedRows` that a loss without kinks needs

    def rise(self, df: Array, t: float) -> float:
        return _derivatives(self, df, t)[0]

    def best_length(self, df: Array, slope: float, bend: float) -> float:
        bend = np.float64(bend)  # which the search may divide by, even if it is 0
        return best_length(_derivatives, self, df, slope, bend, 1.0)

    def move(self, df: Array, t: float) -> None:
        _derivatives(self, df, t)
        _accept_trial(self, df, t)


@inlined
def one_of(rows: LogisticRows, k: int | tuple[int, ...]) -> LogisticRows:
    costs, y, margins, beta, trial_beta, curvature = rows
    return LogisticRows(costs, y[k], margins[k], beta[k], trial_beta[k], curvature[k])


def starting_weights(problem: Problem, start: Candidate | None) -> tuple[Array, float]:
    """The w and b to begin with: the start's, or the best constant model's."""
    if start is not None:
        return start.w, start.b
    return np.zeros(problem.design.shape[1]), problem.constant_intercept(0.0)


@inlined
def likelihoods(margin: float) -> tuple[float, float]:
    """The probabilities of the wrong label and of the right one."""
    odds = math.exp(-abs(margin))  # against the likelier label, which cannot overflow
    likelier = 1 / (1 + odds)
    if margin > 0:
        return odds * likelier, likelier
    return likelier, odds * likelier


@compiled
def _derivatives(rows: LogisticRows, df: Array, t: float) -> tuple[float, float]:
    """See `best_length`. It keeps beta and the curvature at f + t df, as exponentials are dear."""
    costs, y, margins, beta, trial_beta, curvature = rows
    rise = 0.0
    bend = 0.0
    for i in range(len(df)):
        wrong, right = likelihoods(margins[i] + t * y[i] * df[i])
        trial_beta[i] = y[i] * costs[i] * wrong
        curvature[i] = costs[i] * wrong * right
        rise += (beta[i] - trial_beta[i]) * df[i]
        bend += curvature[i] * df[i] * df[i]
    return rise, bend


@compiled
def _accept_trial(rows: LogisticRows, df: Array, t: float) -> None:
    for i in range(len(df)):
        rows.margins[i] += t * rows.y[i] * df[i]
        rows.beta[i] = rows.trial_beta[i]


@compiled
def take_best_step(rows: LogisticRows, df: Array, slope: float, bend: float) -> tuple[float, float]:
    """Move the rows as far as is best along a direction. Returns the length, and the step's size.

    The direction moves the scores by df. `slope` is the objective's, and `bend` is |dw|^2.
    """
    second_derivative = bend
    largest = 0.0
    for i in range(len(df)):
        second_derivative += rows.curvature[i] * df[i] * df[i]
        largest = max(largest, abs(df[i]))
    t = -slope / second_derivative
    if not 0 < t < math.inf:
        t = 1.0
    if t * largest > QUADRATIC_STEP:
        t = best_length(_derivatives, rows, df, slope, bend, t)
    else:
        _derivatives(rows, df, t)
    _accept_trial(rows, df, t)
    return t, t * largest
