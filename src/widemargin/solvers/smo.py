"""Sequential minimal optimisation on the dual (see `face`), to guess the support set.

Each update takes the most misplaced row and the partner with which it gains most (the
second-order rule of Fan, Chen and Lin, 2005), at the cost of a few vectorised passes over n
numbers. It is quick to a margin error of about 1e-2 and slow after that, so pivoting ends the job.
"""

import math

import numpy as np

from ..machine.arrays import Array
from ..machine.compiled import compiled, inlined
from .face import Dual, push

_INDEX = 2**20 - 1


@inlined
def _tagged(score: float, i: int) -> int:
    """A score >= 0 with its row in the low bits: an integer maximum vectorises, an argmax not."""
    return (np.float64(score).view(np.int64) & ~_INDEX) | i  # type: ignore[return-value]


@compiled
def _extremes(dual: Dual, b: float) -> tuple[int, float, int, float]:
    """The row that most wants beta up and by how much; then the same for down."""
    up, down, residual, beta, low, high = 0, 0, dual.residual, dual.beta, dual.low, dual.high
    for i in range(len(beta)):
        pull = residual[i] - b
        up = max(up, _tagged(pull if (pull > 0) & (beta[i] < high[i]) else 0.0, i))
        down = max(down, _tagged(-pull if (pull < 0) & (beta[i] > low[i]) else 0.0, i))
    i, j = up & _INDEX, down & _INDEX
    return i, residual[i] - b if up > _INDEX else 0.0, j, b - residual[j] if down > _INDEX else 0.0


@compiled
def _partner(dual: Dual, curvature: Array, i: int, sign: float) -> int:
    best, residual, beta, row = 0, dual.residual, dual.beta, dual.K[i]
    bound, own, own_curvature = dual.low if sign > 0 else dual.high, residual[i], curvature[i]
    for j in range(len(beta)):
        pull = sign * (own - residual[j])
        gain = pull * pull / abs(own_curvature + curvature[j] - 2 * row[j])
        best = max(best, _tagged(gain if (pull > 0) & (beta[j] != bound[j]) else 0.0, j))
    return best & _INDEX if best > _INDEX else -1


@compiled
def sweep(dual: Dual, curvature: Array, b: float, updates: int, goal: float) -> tuple[float, float]:
    """Update until no row is misplaced by more than `goal`. Returns (b, that misplacement).

    `curvature` is the diagonal of K + diag(dual.diagonal).
    """
    beta, residual, worst = dual.beta, dual.residual, math.inf
    for _ in range(updates):
        rising, up, falling, down = _extremes(dual, b)
        worst = max(up, down)
        if worst <= goal:
            break
        i, sign = (rising, 1.0) if up > down else (falling, -1.0)
        end = dual.high[i] if sign > 0 else dual.low[i]
        room = abs(end - beta[i])
        if dual.shift == 0:
            length = min(worst / curvature[i], room)
        else:
            j = _partner(dual, curvature, i, sign)
            if j < 0:  # the row is content, and b was off
                b = residual[i]
                continue
            b += (up - down) / 2
            other_end = dual.low[j] if sign > 0 else dual.high[j]
            other_room = abs(other_end - beta[j])
            bend = abs(curvature[i] + curvature[j] - 2 * dual.K[i, j])
            length = min(abs(residual[i] - residual[j]) / bend, room, other_room)
            beta[j] = other_end if length == other_room else beta[j] - sign * length
            push(dual, j, -sign * length)
        beta[i] = end if length == room else beta[i] + sign * length
        push(dual, i, sign * length)
    return b, worst
