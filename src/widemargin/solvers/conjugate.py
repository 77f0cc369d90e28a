"""Conjugate gradients on a face of the dual, without forming the Gram matrix.

They solve (X X' + diag(ridge)) u + b = rhs on the free rows. With an intercept, sum(u) is held at a
given total by projecting each direction, and b is that constraint's multiplier. u is confined to a
box: an entry that reaches a wall stays there and its equation is dropped, so the dual never goes
uphill. The preconditioner is the diagonal, and an iteration is two passes over the free rows.
"""

from typing import NamedTuple

import numpy as np

from ..design import Design
from ..design.rows import Rows, axpy, dot
from ..machine.arrays import Array
from ..machine.compiled import compiled


class _Vectors(NamedTuple):
    diagonal: Array
    inverse: Array  # the preconditioner; 0 on a row that is not free
    low: Array
    high: Array
    u: Array
    residual: Array
    direction: Array
    image: Array
    w: Array
    state: Array  # b, and the last residual . preconditioned residual (0 to start afresh)


@compiled
def _multiply(rows: Rows, vectors: _Vectors, x: Array) -> None:
    w, inverse = vectors.w, vectors.inverse
    for j in range(len(w)):
        w[j] = 0
    for i in range(len(x)):
        if inverse[i] > 0:
            axpy(rows, i, x[i], w)
    for i in range(len(x)):
        vectors.image[i] = dot(rows, i, w) + vectors.diagonal[i] * x[i] if inverse[i] > 0 else 0.0


@compiled
def _iterate(
    rows: Rows, vectors: _Vectors, intercept: bool, goal: float, limit: int
) -> tuple[int, bool]:
    """Go on until no free residual is above `goal`. Returns (iterations, reached)."""
    _, inverse, low, high, u, residual, direction, image, _, state = vectors
    m = len(u)
    for iteration in range(limit):
        level, total = 0.0, 0.0
        for i in range(m):
            level += residual[i] * inverse[i]
            total += inverse[i]
        level = level / total if intercept and total > 0 else 0.0
        unmet, product = 0, 0.0
        for i in range(m):
            residual[i] -= level
            unmet += (abs(residual[i]) > goal) & (inverse[i] > 0)
            product += residual[i] * residual[i] * inverse[i]
        state[0] += level
        if unmet == 0:
            return iteration, True
        memory, state[1] = product / state[1] if state[1] > 0 else 0.0, product
        for i in range(m):
            direction[i] = residual[i] * inverse[i] + memory * direction[i]
        _multiply(rows, vectors, direction)
        bend = 0.0
        for i in range(m):
            bend += direction[i] * image[i]
        length, outside, blocker = product / bend, 0, -1
        for i in range(m):
            new = u[i] + length * direction[i]
            outside += (new < low[i]) | (new > high[i])
        for i in range(m if outside else 0):
            room = (high[i] if direction[i] > 0 else low[i]) - u[i]
            if abs(room) < length * abs(direction[i]):
                length, blocker = abs(room / direction[i]), i
        for i in range(m):
            u[i] += length * direction[i]
            residual[i] -= length * image[i]
        if blocker >= 0:
            u[blocker] = high[blocker] if direction[blocker] > 0 else low[blocker]
            inverse[blocker] = state[1] = 0.0
    return limit, False


class ConjugateGradients:
    """The equations on any subset of a design's rows."""

    def __init__(self, design: Design, ridge: Array, norms: Array, fit_intercept: bool) -> None:
        self._rows, diagonal, width = design.gram_root()
        ridge = ridge + 1e-12 * (norms + norms.mean()) + 1e-300  # for dependent rows
        self._fit_intercept, self._inverse = fit_intercept, 1 / (norms + ridge)
        vectors = diagonal + ridge, *np.zeros((7, len(ridge))), np.empty(width), np.zeros(2)
        self._vectors = _Vectors._make(vectors)
        self.stride = 1 + 5 * 10**7 // (design.stored + len(ridge))  # iterations between checks

    def pose(self, free: Array, rhs: Array, total: float, low: Array, high: Array) -> None:
        _, inverse, *box, u, residual, _, image, _, state = vectors = self._vectors
        inverse[:], box[0][:], box[1][:] = self._inverse * free, low, high
        u[:], residual[:], state[:] = 0, rhs, 0
        room = np.minimum(inverse, high if total > 0 else -low)
        if total and room.any():
            u[:] = np.minimum(np.maximum(room * (total / room.sum()), low), high)
            _multiply(self._rows, vectors, u)
            residual -= image

    def iterate(self, goal: float, limit: int) -> tuple[int, bool]:
        return _iterate(self._rows, self._vectors, self._fit_intercept, goal, limit)

    def answer(self) -> tuple[Array, float]:
        return self._vectors.u, float(self._vectors.state[0])
