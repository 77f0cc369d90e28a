"""The rows' loss in Crammer and Singer's problem, smoothed by the augmented Lagrangian.

A class's lead is its score, plus 1 if it is a rival. With last round's multipliers a, let
z = a - sigma lead for each row and class. The smoothed loss has the slopes -beta, where beta is z
projected onto the row's simplex. Only a row with two or more free classes has curvature.
"""

import math
from typing import NamedTuple

import numpy as np

from ...machine.arrays import Array
from ...machine.compiled import compiled
from ...problem.crammer_singer import CrammerSingerProblem
from ..newton.lagrangian import Move, is_a_change
from ..newton.line_search import best_length
from .simplex import project, project_on_face


class SimplexRows(NamedTuple):
    """The state of every row. The matrices have a row for each, and a column for each class."""

    codes: Array
    costs: Array
    weights: Array
    sigmas: Array  # each row's own: the round's times its weight
    anchor: Array  # a
    z: Array
    beta: Array
    leads: Array  # less any one number for each row
    change: Array  # in beta, at the last step
    free: Array
    trial_z: Array  # scratch for one row
    trial_beta: Array
    trial_free: Array

    @classmethod
    def of(cls, problem: CrammerSingerProblem, weights: Array, beta: Array) -> "SimplexRows":
        """`beta`, of shape (k, n), is the first round's multipliers."""
        k, n = beta.shape
        anchor, z, leads, change = np.zeros((4, n, k))
        matrices = anchor, z, beta.T.copy(), leads, change, np.zeros((n, k), bool)
        scratch = np.empty(k), np.empty(k), np.empty(k, bool)
        return cls(problem.codes, problem.costs, weights, np.empty(n), *matrices, *scratch)

    # See `newton.lagrangian.SmoothedRows`

    def begin_round(self, sigma: float, predict: bool) -> None:
        np.multiply(sigma, self.weights, out=self.sigmas)
        _begin_round(self, predict)

    def rise(self, dF: Array, t: float) -> float:
        return _derivatives(self, dF, t)[0]

    def best_length(self, dF: Array, slope: float, bend: float) -> float:
        return _best_length(self, dF, slope, bend)

    def move(self, dF: Array, t: float) -> Move:
        return Move(t, *_move(self, dF, t))

    def violation(self, sigma: float) -> float:
        largest_moves = abs(self.beta - self.anchor).max(axis=1)
        return float((largest_moves / self.weights).max() / sigma)


@compiled
def _begin_round(rows: SimplexRows, predict: bool) -> None:
    n, k = rows.z.shape
    for i in range(n):
        leads, z, beta = rows.leads[i], rows.z[i], rows.beta[i]
        best = -math.inf
        for c in range(k):
            best = max(best, leads[c])
        for c in range(k):
            leads[c] -= best  # the free classes' are then near 0, where they have most digits
        for c in range(k):
            rows.anchor[i, c] = beta[c]
            z[c] = beta[c] - rows.sigmas[i] * leads[c]
        if predict:
            project_on_face(z, rows.codes[i], rows.costs[i], rows.free[i], beta)
        else:
            project(z, rows.codes[i], rows.costs[i], rows.free[i], beta)
        for c in range(k):
            rows.change[i, c] = beta[c]


@compiled
def _derivatives(rows: SimplexRows, dF: Array, t: float) -> tuple[float, float]:
    z, new, free = rows.trial_z, rows.trial_beta, rows.trial_free
    rise = 0.0
    bend = 0.0
    for i in range(len(dF)):
        df, old_z, old = dF[i], rows.z[i], rows.beta[i]
        for c in range(len(df)):
            z[c] = old_z[c] - t * rows.sigmas[i] * df[c]
        count = project(z, rows.codes[i], rows.costs[i], free, new)
        total = 0.0
        squares = 0.0
        for c in range(len(df)):
            rise += (old[c] - new[c]) * df[c]
            free_df = df[c] if free[c] else 0.0
            total += free_df
            squares += free_df * free_df
        bend += rows.sigmas[i] * max(0.0, squares - total * total / count)
    return rise, bend


@compiled
def _best_length(rows: SimplexRows, dF: Array, slope: float, bend: float) -> float:
    return best_length(_derivatives, rows, dF, slope, bend, 1.0)


@compiled
def _move(rows: SimplexRows, dF: Array, t: float) -> tuple[int, bool, float]:
    """Returns the fields of a `Move` after its length."""
    n, k = dF.shape
    new, now_free = rows.trial_beta, rows.trial_free
    crossed = 0
    progress = 0.0
    moved = 0.0
    mass = 0.0
    squared_df = 0.0
    for i in range(n):
        z, beta, free, sigma = rows.z[i], rows.beta[i], rows.free[i], rows.sigmas[i]
        for c in range(k):
            rows.leads[i, c] += t * dF[i, c]
            z[c] -= t * sigma * dF[i, c]
            squared_df += dF[i, c] * dF[i, c]
        project(z, rows.codes[i], rows.costs[i], now_free, new)
        for c in range(k):
            crossed += now_free[c] != free[c]
            progress += (new[c] - rows.anchor[i, c]) ** 2 / sigma
            moved += abs(new[c] - beta[c])
            mass += abs(new[c])
            rows.change[i, c] = new[c] - beta[c]
            beta[c] = new[c]
            free[c] = now_free[c]
    return crossed, is_a_change(moved, mass, t * t * squared_df, n), progress
