"""The KKT equations of the free rows, by conjugate gradients, without forming the Gram matrix.

They are (X X' + diag(ridge)) u + b = rhs, for the change u in beta. With an intercept, sum(u) is
held at a given total by projecting each direction, and b is that constraint's multiplier. u is
confined to a box: an entry that reaches a bound stays there and its equation is dropped, so the
dual never goes uphill. The preconditioner is the diagonal, and an iteration is two passes over
the free rows.
"""

from typing import NamedTuple

import numpy as np

from ...design.base import GramRoot
from ...design.rows import axpy, dot
from ...machine.arrays import Array
from ...machine.compiled import compiled, inlined
from ..conjugate import Vectors, conjugate_gradients, full_step

JITTER = 1e-12  # times the rows' squared lengths, added to the ridge for dependent rows
LEAST_RIDGE = 1e-300  # for rows that are all empty


class _System(NamedTuple):
    root: GramRoot  # of the matrix, with the ridge in its diagonal
    inverse: Array  # the preconditioner; 0 on a row that is not free
    low: Array
    high: Array
    w: Array  # scratch for X' u
    b: Array  # one element
    zero_total: bool
    goal: float  # the largest residual of a solved system


@compiled
def _product(system: _System, u: Array, out: Array) -> None:
    left, right, diagonal, _ = system.root
    inverse, w = system.inverse, system.w
    for j in range(len(w)):
        w[j] = 0
    for i in range(len(u)):
        if inverse[i] > 0:
            axpy(right, i, u[i], w)
    for i in range(len(u)):
        out[i] = dot(left, i, w) + diagonal[i] * u[i] if inverse[i] > 0 else 0.0


@inlined
def _multiply(system: _System, vectors: Vectors) -> None:
    _product(system, vectors.direction, vectors.image)


@inlined
def _precondition(system: _System, vectors: Vectors) -> None:
    """Move the residuals' weighted mean into b, so that the direction sums to 0."""
    inverse, residual = system.inverse, vectors.residual
    weighted_sum = 0.0
    weights = 0.0
    for i in range(len(residual)):
        weighted_sum += residual[i] * inverse[i]
        weights += inverse[i]
    mean = weighted_sum / weights if system.zero_total and weights > 0 else 0.0
    system.b[0] += mean
    for i in range(len(residual)):
        residual[i] -= mean
        vectors.preconditioned[i] = residual[i] * inverse[i]


@inlined
def _is_solved(system: _System, vectors: Vectors, _: float) -> bool:
    unmet = 0
    for i in range(len(vectors.residual)):
        unmet += (abs(vectors.residual[i]) > system.goal) & (system.inverse[i] > 0)
    return unmet == 0


@inlined
def _advance(system: _System, vectors: Vectors, length: float) -> bool:
    """Go as far as the box allows, and fix the row that stops the step."""
    u, direction = vectors.solution, vectors.direction
    low, high = system.low, system.high
    outside = 0
    for i in range(len(u)):
        new = u[i] + length * direction[i]
        outside += (new < low[i]) | (new > high[i])
    blocker = -1
    if outside:
        for i in range(len(u)):
            distance = (high[i] if direction[i] > 0 else low[i]) - u[i]
            if abs(distance) < length * abs(direction[i]):
                length = abs(distance / direction[i])
                blocker = i
    full_step(system, vectors, length)
    if blocker >= 0:
        u[blocker] = high[blocker] if direction[blocker] > 0 else low[blocker]
        system.inverse[blocker] = 0.0
    return blocker >= 0


@compiled
def _iterate(system: _System, vectors: Vectors, limit: int) -> tuple[int, bool]:
    return conjugate_gradients(
        system, vectors, limit, _precondition, _is_solved, _multiply, _advance
    )


class FreeRows:
    """The equations on any subset of a root's rows."""

    def __init__(self, root: GramRoot, ridge: Array, norms: Array, zero_total: bool) -> None:
        ridge = ridge + JITTER * (norms + norms.mean()) + LEAST_RIDGE
        self._root = root._replace(diagonal=root.diagonal + ridge)
        self._inverse = 1 / (norms + ridge)
        self._w = np.empty(root.width)
        self._zero_total = zero_total

    def pose(
        self, free: Array, rhs: Array, total: float, low: Array, high: Array, goal: float
    ) -> None:
        """Ask for u within [low, high] on the `free` rows, with sum(u) = total."""
        inverse = self._inverse * free
        b = np.zeros(1)
        self._system = _System(self._root, inverse, low, high, self._w, b, self._zero_total, goal)
        self._vectors = vectors = Vectors.starting_at_zero(rhs)
        # The directions keep the sum of u, so the start must have the total.
        room = np.minimum(inverse, high if total > 0 else -low)
        if total and room.any():
            vectors.solution[:] = np.clip(room * (total / room.sum()), low, high)
            _product(self._system, vectors.solution, vectors.image)
            vectors.residual[:] -= vectors.image

    def iterate(self, limit: int) -> tuple[int, bool]:
        """Returns the iterations taken, and whether the goal was reached."""
        return _iterate(self._system, self._vectors, limit)

    def answer(self) -> tuple[Array, float]:
        """u, and the change in b."""
        return self._vectors.solution, float(self._system.b[0])
