"""The rows' loss under a `BoxDual`, smoothed by the augmented Lagrangian.

With last round's multipliers a, let z = a + sigma (target - f) for each row. The smoothed loss has
the slope -beta, where beta is z, shrunk by sigma epsilon and clipped to the box. So only the rows
that end up free have curvature. A ridge divides both a and sigma by 1 + sigma ridge.

It knows nothing of the penalty, and serves both `box` and the solver for L1.
"""

from typing import NamedTuple

import numpy as np

from ...machine.arrays import Array
from ...machine.compiled import compiled, inlined
from ...problem.dual import BoxDual, clip
from .lagrangian import Move, is_a_change
from .line_search import best_length


class BoxRows(NamedTuple):
    """The state of every row during a round."""

    target: Array
    epsilon: float
    low: Array
    high: Array
    ridge: Array
    weights: Array  # a row's own sigma is the round's times its weight
    beta: Array
    free: Array  # a mask
    # Each edge of the tube has its own residual, which so keeps its digits as it tends to 0.
    above: Array  # target - f - epsilon
    below: Array  # target - f + epsilon
    anchor: Array  # a
    damped_anchor: Array
    damped_sigmas: Array
    change: Array  # in beta, at the last move

    @classmethod
    def of(cls, dual: BoxDual, weights: Array, beta: Array) -> "BoxRows":
        """`beta` is the first round's multipliers."""
        free = (dual.low < beta) & (beta < dual.high) & (beta != 0)
        rest = np.zeros((6, len(beta)))
        fixed = dual.target, float(dual.epsilon), dual.low, dual.high, dual.ridge
        return cls(*fixed, weights, np.array(beta), free, *rest)

    @property
    def curvature(self) -> Array:
        return self.damped_sigmas * self.free

    def set_scores(self, scores: Array) -> None:
        """Take the residuals afresh, without the rounding that moves have left in them."""
        residuals = self.target - scores
        np.subtract(residuals, self.epsilon, out=self.above)
        np.add(residuals, self.epsilon, out=self.below)

    # See `lagrangian.SmoothedRows`

    def begin_round(self, sigma: float, predict: bool) -> None:
        _begin_round(self, sigma, predict)

    def rise(self, df: Array, t: float) -> float:
        return _derivatives(self, df, t)[0]

    def best_length(self, df: Array, slope: float, bend: float) -> float:
        return _best_length(self, df, slope, bend)

    def move(self, df: Array, t: float) -> Move:
        return Move(t, *_move(self, df, t))

    def violation(self, sigma: float) -> float:
        return _largest_move(self) / sigma


@inlined
def _beta_at(rows: BoxRows, i: int, df: float) -> tuple[float, bool]:
    """Row i's beta once its score has moved by df, and whether it is free."""
    upper = rows.damped_anchor[i] + rows.damped_sigmas[i] * (rows.above[i] - df)
    lower = rows.damped_anchor[i] + rows.damped_sigmas[i] * (rows.below[i] - df)
    shrunk = max(upper, 0.0) + min(lower, 0.0)
    is_outside_tube = (upper >= 0) | (lower <= 0)
    is_inside_box = (shrunk > rows.low[i]) & (shrunk < rows.high[i])
    return clip(shrunk, rows.low[i], rows.high[i]), is_outside_tube & is_inside_box


@compiled
def _begin_round(rows: BoxRows, sigma: float, predict: bool) -> None:
    beta = rows.beta
    for i in range(len(beta)):
        own_sigma = sigma * rows.weights[i]
        rows.anchor[i] = beta[i]
        rows.damped_anchor[i] = beta[i] / (1 + own_sigma * rows.ridge[i])
        rows.damped_sigmas[i] = 1 / (1 / own_sigma + rows.ridge[i])  # sigma may be infinite
    for i in range(len(beta)):
        if not predict:
            beta[i], rows.free[i] = _beta_at(rows, i, 0.0)
        elif rows.free[i]:  # it stays free, and on its side of 0
            residual = rows.above[i] if beta[i] > 0 else rows.below[i]
            beta[i] = rows.damped_anchor[i] + rows.damped_sigmas[i] * residual
        rows.change[i] = beta[i]


@compiled
def _derivatives(rows: BoxRows, df: Array, t: float) -> tuple[float, float]:
    rise = 0.0
    bend = 0.0
    for i in range(len(df)):
        new, is_free = _beta_at(rows, i, t * df[i])
        rise += (rows.beta[i] - new) * df[i]
        bend += rows.damped_sigmas[i] * df[i] * df[i] if is_free else 0.0
    return rise, bend


@compiled
def _best_length(rows: BoxRows, df: Array, slope: float, bend: float) -> float:
    return best_length(_derivatives, rows, df, slope, bend, 1.0)


@compiled
def _move(rows: BoxRows, df: Array, t: float) -> tuple[int, bool, float]:
    """Returns the fields of a `Move` after its length."""
    squared_df = 0.0
    for i in range(len(df)):
        rows.above[i] -= t * df[i]
        rows.below[i] -= t * df[i]
        squared_df += df[i] * df[i]
    crossed = 0
    progress = 0.0
    moved = 0.0
    mass = 0.0
    for i in range(len(df)):
        old = rows.beta[i]
        new, is_free = _beta_at(rows, i, 0.0)
        crossed += (is_free != rows.free[i]) | ((new != old) & (not is_free))
        progress += (new - rows.anchor[i]) ** 2 / rows.damped_sigmas[i]
        moved += abs(new - old)
        mass += abs(new)
        rows.beta[i] = new
        rows.change[i] = new - old
        rows.free[i] = is_free
    return crossed, is_a_change(moved, mass, t * t * squared_df, len(df)), progress


@compiled
def _largest_move(rows: BoxRows) -> float:
    """Of a beta in this round, over its row's weight."""
    largest = 0.0
    for i in range(len(rows.beta)):
        largest = max(largest, abs(rows.beta[i] - rows.anchor[i]) / rows.weights[i])
    return largest
