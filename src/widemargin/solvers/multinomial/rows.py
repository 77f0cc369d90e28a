"""The rows' share of the multinomial objective: its derivatives, and the best step along a line.

A change of the scores counts only beside that of the row's own class. So it is taken relative to
that class, which keeps its digits where the other classes' probabilities are tiny.
"""

import math
from typing import NamedTuple

import numpy as np

from ...machine.arrays import Array
from ...machine.compiled import compiled, inlined
from ..logistic.rows import QUADRATIC_STEP
from ..newton.line_search import best_length


class SoftmaxRows(NamedTuple):
    """The first two have an entry for each row, and the others one for each class and row."""

    costs: Array
    codes: Array
    scores: Array
    beta: Array
    curvature: Array  # the diagonal of the row's second derivative in its scores
    probabilities: Array  # as the last call of `_derivatives` left them, and a move ends with one
    spare: Array  # an entry for each row

    @classmethod
    def blank(cls, costs: Array, codes: Array, k: int) -> "SoftmaxRows":
        n = len(costs)
        scores, beta, curvature, probabilities = np.zeros((4, k, n))
        return cls(costs, codes, scores, beta, curvature, probabilities, np.empty(n))


@compiled
def _derivatives(rows: SoftmaxRows, df: Array, t: float) -> tuple[float, float]:
    """See `best_length`. It keeps the probabilities at f + t df, as exponentials are dear."""
    k, n = df.shape
    p = rows.probabilities
    rise = 0.0
    bend = 0.0
    for i in range(n):
        if rows.costs[i] == 0:
            continue
        best = -math.inf
        for c in range(k):
            p[c, i] = rows.scores[c, i] + t * df[c, i]
            best = max(best, p[c, i])
        total = 0.0
        for c in range(k):
            p[c, i] = math.exp(p[c, i] - best)
            total += p[c, i]
        factor = 1 / total
        mean = 0.0
        mean_square = 0.0
        first_slope = 0.0
        for c in range(k):
            p[c, i] *= factor
            mean += p[c, i] * df[c, i]
            mean_square += p[c, i] * df[c, i] * df[c, i]
            first_slope -= rows.beta[c, i] * df[c, i]
        rise += rows.costs[i] * mean - first_slope
        bend += rows.costs[i] * max(0.0, mean_square - mean * mean)
    return rise, bend


@compiled
def _accept_trial(rows: SoftmaxRows, df: Array, t: float) -> None:
    k, n = df.shape
    costs, codes, scores, beta, curvature, p, rivals = rows
    for i in range(n):
        rivals[i] = 0.0
    for c in range(k):
        for i in range(n):
            scores[c, i] += t * df[c, i]
            beta[c, i] = -costs[i] * p[c, i]
            curvature[c, i] = costs[i] * p[c, i] * (1 - p[c, i])
            rivals[i] += 0.0 if codes[i] == c else p[c, i]
    for i in range(n):
        own = codes[i]
        beta[own, i] = costs[i] * min(1.0, rivals[i])  # 1 - p would lose a small one
        curvature[own, i] = beta[own, i] * p[own, i]


@compiled
def _relative_to_own_class(rows: SoftmaxRows, df: Array) -> None:
    k, n = df.shape
    own = rows.spare
    for i in range(n):
        own[i] = df[rows.codes[i], i]
    for c in range(k):
        for i in range(n):
            df[c, i] -= own[i]


@inlined
def begin_at(rows: SoftmaxRows, scores: Array) -> None:
    """For rows whose own scores are 0. The given ones are overwritten."""
    _relative_to_own_class(rows, scores)
    _derivatives(rows, scores, 1.0)
    _accept_trial(rows, scores, 1.0)


@compiled
def times_curvature(rows: SoftmaxRows, df: Array) -> None:
    """Overwrite a change of the scores with the loss's second derivative times it."""
    _relative_to_own_class(rows, df)
    k, n = df.shape
    p = rows.probabilities
    mean = rows.spare
    for i in range(n):
        mean[i] = 0.0
    for c in range(k):
        for i in range(n):
            mean[i] += p[c, i] * df[c, i]
    for c in range(k):
        for i in range(n):
            df[c, i] = rows.costs[i] * p[c, i] * (df[c, i] - mean[i])


@compiled
def take_best_step(rows: SoftmaxRows, df: Array, slope: float, bend: float) -> tuple[float, float]:
    """Move the rows as far as is best along a Newton step. Returns the length, and its size.

    The step moves the scores by df. `slope` is the objective's, and `bend` is |dW|^2.
    """
    _relative_to_own_class(rows, df)
    largest = 0.0
    for change in df.flat:
        largest = max(largest, abs(change))
    t = 1.0
    if largest > QUADRATIC_STEP:
        t = best_length(_derivatives, rows, df, slope, bend, t)
    else:
        _derivatives(rows, df, t)
    _accept_trial(rows, df, t)
    return t, t * largest
