"""Sequential minimal optimisation (SMO) on the dual, to guess which rows are free.

Each update takes the row that most violates the KKT conditions, and the partner with which it gains
most (the second-order rule of Fan, Chen and Lin, 2005). That costs a few vectorised passes over n
numbers. It is quick to a violation of about 1e-2 and slow after that, so pivoting ends the job.
"""

import math

import numpy as np

from ...machine.arrays import Array
from ...machine.compiled import compiled, inlined
from .state import State, push

GUESSED = 0.02  # the violation at which SMO hands over
# A smaller one may be rounding. Between equal rows, which have no curvature, it would seem a gain.
LEAST_SLOPE = 1e-12
ROW_BITS = 2**20 - 1  # the low bits of a tagged value, which hold its row


@inlined
def _tagged(value: float, row: int) -> int:
    """A value >= 0 with its row in the low bits: an integer maximum vectorises, an argmax not."""
    return (np.float64(value).view(np.int64) & ~ROW_BITS) | row  # type: ignore[return-value]


@inlined
def _row_of(tagged: int) -> int:
    """-1 if the value was 0."""
    return tagged & ROW_BITS if tagged > ROW_BITS else -1


@compiled
def _worst_rows(state: State, b: float) -> tuple[int, int]:
    """The row that gains most as its beta rises, and the one that does as it falls; or -1."""
    residuals, beta, low, high = state.residual, state.beta, state.low, state.high
    rising = 0
    falling = 0
    for i in range(len(beta)):
        residual = residuals[i] - b
        can_rise = (residual > 0) & (beta[i] < high[i])
        can_fall = (residual < 0) & (beta[i] > low[i])
        rising = max(rising, _tagged(residual if can_rise else 0.0, i))
        falling = max(falling, _tagged(-residual if can_fall else 0.0, i))
    return _row_of(rising), _row_of(falling)


@compiled
def _partner(state: State, curvature: Array, i: int, sign: float) -> int:
    """The row that gains most by moving against row i, which moves by `sign`; or -1."""
    residuals, beta, K_i = state.residual, state.beta, state.K[i]
    bounds = state.low if sign > 0 else state.high
    own_residual, own_curvature = residuals[i], curvature[i]
    best = 0
    for j in range(len(beta)):
        slope = sign * (own_residual - residuals[j])
        gain = slope * slope / abs(own_curvature + curvature[j] - 2 * K_i[j])
        can_move = (slope > LEAST_SLOPE) & (beta[j] != bounds[j])
        best = max(best, _tagged(gain if can_move else 0.0, j))
    return _row_of(best)


@inlined
def _distance_to_bound(state: State, i: int, sign: float) -> float:
    return state.high[i] - state.beta[i] if sign > 0 else state.beta[i] - state.low[i]


@inlined
def _move(state: State, i: int, sign: float, length: float) -> None:
    if length == _distance_to_bound(state, i, sign):  # land on the bound exactly
        state.beta[i] = state.high[i] if sign > 0 else state.low[i]
    else:
        state.beta[i] += sign * length
    push(state, i, sign * length)


@compiled
def improve(state: State, b: float, updates: int, goal: float) -> tuple[float, float]:
    """Update until no violation is above `goal`. Returns b, and the largest violation."""
    curvature = state.scratch
    for i in range(len(curvature)):
        curvature[i] = state.norms[i] + state.diagonal[i]
    residuals = state.residual
    worst = math.inf
    for _ in range(updates):
        rising, falling = _worst_rows(state, b)
        up = residuals[rising] - b if rising >= 0 else 0.0
        down = b - residuals[falling] if falling >= 0 else 0.0
        worst = max(up, down)
        if worst <= goal:
            break
        i = rising if up > down else falling
        sign = 1.0 if up > down else -1.0
        most = _distance_to_bound(state, i, sign)
        if state.shift == 0:  # without an intercept a row can move alone
            _move(state, i, sign, min(worst / curvature[i], most))
            continue
        j = _partner(state, curvature, i, sign)
        if j < 0:  # the row is where it should be, and b was off
            b = residuals[i]
            continue
        b += (up - down) / 2
        pair_curvature = abs(curvature[i] + curvature[j] - 2 * state.K[i, j])
        best = abs(residuals[i] - residuals[j]) / pair_curvature
        length = min(best, most, _distance_to_bound(state, j, -sign))
        _move(state, j, -sign, length)
        _move(state, i, sign, length)
    return b, worst
