"""Conjugate gradients on (X X' + diag(ridge)) u + b = rhs, without forming X X'.

With an intercept, sum(u) is held at a given total by projecting each direction, and b is that
constraint's multiplier. u may be confined to a box: an entry that reaches a wall stays there and
its equation is dropped. The preconditioner is the diagonal. An iteration is two passes over X.
"""

import numpy as np

from ..design import Design
from ..design.rows import Rows, axpy, dot
from ..machine.arrays import Array
from ..machine.compiled import kernel
from ..machine.threads import checkpoint


@kernel
def _multiply(rows: Rows, diagonal: Array, x: Array, w: Array, out: Array) -> None:
    for j in range(len(w)):
        w[j] = 0
    for i in range(len(x)):
        axpy(rows, i, x[i], w)
    for i in range(len(x)):
        out[i] = dot(rows, i, w) + diagonal[i] * x[i]


@kernel
def _iterate(
    rows: Rows, vectors: Array, w: Array, state: Array, intercept: bool, goal: float, limit: int
) -> tuple[int, bool]:
    """Continue from `state` = (b, the last r . z or 0). Returns (iterations, converged)."""
    diagonal, inverse, weights = vectors[0], vectors[1], vectors[2]
    u, residual, direction, image = vectors[3], vectors[4], vectors[5], vectors[6]
    low, high, m = vectors[7], vectors[8], len(u)
    for iteration in range(limit):
        if intercept:
            level, total = 0.0, 0.0
            for i in range(m):
                level += residual[i] * inverse[i]
                total += inverse[i]
            if total == 0:
                return iteration, True
            for i in range(m):
                residual[i] -= level / total
            state[0] += level / total
        size, product = 0.0, 0.0
        for i in range(m):
            size += residual[i] * residual[i] * weights[i]
            product += residual[i] * residual[i] * inverse[i]
        if not size > goal:
            return iteration, True
        memory = product / state[1] if state[1] > 0 else 0.0
        state[1] = product
        for i in range(m):
            direction[i] = residual[i] * inverse[i] + memory * direction[i]
        _multiply(rows, diagonal, direction, w, image)
        bend, gain = 0.0, 0.0
        for i in range(m):
            bend += direction[i] * image[i]
            gain += direction[i] * residual[i]
        length, outside = gain / bend, 0
        for i in range(m):
            new = u[i] + length * direction[i]
            outside += (new < low[i]) | (new > high[i])
        blocker = -1
        for i in range(m if outside else 0):
            room = (high[i] if direction[i] > 0 else low[i]) - u[i]
            if abs(room) < length * abs(direction[i]):
                length, blocker = abs(room / direction[i]), i
        for i in range(m):
            u[i] += length * direction[i]
            residual[i] -= length * image[i]
        if blocker >= 0:
            u[blocker] = high[blocker] if direction[blocker] > 0 else low[blocker]
            inverse[blocker] = weights[blocker] = state[1] = 0.0  # and start afresh
    return limit, False


class ConjugateGradients:
    """The equations on one set of rows. `ridge` must be positive."""

    def __init__(self, design: Design, ridge: Array, norms: Array, fit_intercept: bool) -> None:
        self.rows, diagonal, width = design.gram_root()
        self.fit_intercept, self.w = fit_intercept, np.empty(width)
        self.diagonal, self.inverse = diagonal + ridge, 1 / (norms + ridge)
        self.stride = 1 + 5 * 10**7 // (design.stored + len(ridge))
        self.iterations, self.converged = 0, False

    def solve(
        self,
        rhs: Array,
        total: float,
        weights: Array | float,
        goal: float,
        limit: int,
        box: tuple[Array | float, Array | float] = (-np.inf, np.inf),
    ) -> tuple[Array, float]:
        """(u, b), once sum(weights residual^2) <= goal or after `limit` iterations."""
        vectors = np.zeros((9, len(rhs)))
        vectors[0], vectors[1], vectors[2] = self.diagonal, self.inverse, weights
        vectors[7], vectors[8] = box
        u, residual, image = vectors[3], vectors[4], vectors[6]
        room = np.minimum(self.inverse, vectors[8] if total > 0 else -vectors[7])
        if total and room.any():
            u[:] = np.clip(room * (total / room.sum()), vectors[7], vectors[8])
            _multiply(self.rows, self.diagonal, u, self.w, image)
        residual[:] = rhs - image
        state, self.iterations, self.converged = np.zeros(2), 0, False
        while self.iterations < limit and not self.converged:
            checkpoint()
            stride = min(self.stride, limit - self.iterations)
            done, self.converged = _iterate(
                self.rows, vectors, self.w, state, self.fit_intercept, goal, stride
            )
            self.iterations += done
        return u, float(state[0])
