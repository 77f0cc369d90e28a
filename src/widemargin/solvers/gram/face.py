"""A face of the dual's box: a set of m free rows, with the Cholesky factor of their block of K.

At the optimum the residual equals b on the free rows, and elsewhere points out of the box. Making
the factor costs m^3 / 3. Adding a row, removing one, or solving on it costs m^2.
"""

import math
from typing import NamedTuple

import numpy as np

from ...machine import blas
from ...machine.arrays import Array
from ...machine.compiled import compiled, inlined
from ...problem.dual import middle_intercept
from .state import State


class Face(NamedTuple):
    R: Array  # the factor, in the leading corner
    members: Array  # the free rows, in the factor's order
    size: Array  # m, as one element, so that compiled code can change it
    free: Array  # a mask over all rows
    step: Array  # the last solution, in the factor's order
    scratch: Array
    scratch_rows: Array

    @classmethod
    def empty(cls, n: int, capacity: int | None = None) -> "Face":
        """The factor has room for `capacity` of the n rows, or for all."""
        return cls(
            R=np.empty((n, n) if capacity is None else (capacity, capacity)),
            members=np.empty(n, np.intp),
            size=np.zeros(1, np.intp),
            free=np.zeros(n, bool),
            step=np.empty(n),
            scratch=np.empty(n),
            scratch_rows=np.empty(n, np.intp),
        )


@compiled
def free_the_interior(state: State, face: Face) -> None:
    """Mark the rows that lie strictly between their bounds."""
    for i in range(len(face.free)):
        face.free[i] = (state.low[i] < state.beta[i]) & (state.beta[i] < state.high[i])


@compiled
def load(state: State, face: Face) -> int:
    """Put the block of the rows marked free where its factor belongs, and return their count."""
    members = face.members
    m = 0
    for i in range(len(face.free)):
        if face.free[i]:
            members[m] = i
            m += 1
    face.size[0] = m
    for p in range(m):
        source = state.K[members[p]]
        target = face.R[p, p:m]
        later = members[p:m]
        for q in range(m - p):
            target[q] = source[np.uintp(later[q])] + state.shift
        target[0] += state.diagonal[members[p]]
    return m


@compiled
def refactor(state: State, face: Face) -> bool:
    """Factor the rows marked free, from scratch. False if their block is not definite."""
    return blas.factorise(face.R, load(state, face))


@inlined
def extend(face: Face, i: int, products: Array, shift: float, ridge: float, least: float) -> None:
    """Give the factor a column for i, from its row of the matrix. `least` bounds the pivot."""
    m = face.size[0]
    column = face.scratch
    for p in range(m):
        column[p] = products[face.members[p]] + shift
    blas.solve_forward(face.R, m, column)
    pivot = products[i] + shift + ridge
    for p in range(m):
        face.R[p, m] = column[p]
        pivot -= column[p] * column[p]
    face.R[m, m] = math.sqrt(max(pivot, least))
    face.members[m] = i
    face.free[i] = True
    face.size[0] = m + 1


@compiled
def add(state: State, face: Face, i: int) -> None:
    """Free row i. If it depends on the others, the next step is a long one along that line."""
    extend(face, i, state.K[i], state.shift, state.diagonal[i], state.diagonal[i])


@compiled
def remove(face: Face, position: int) -> None:
    """Fix a member: delete its column of R, and restore the triangle by Givens rotations."""
    R, carried = face.R, face.scratch
    m = face.size[0] - 1
    face.free[face.members[position]] = False
    face.size[0] = m
    # Close the gap in the rows down to `position`. The last of them stays in `carried`.
    for p in range(position + 1):
        source = R[p, position + 1 : m + 1]
        for q in range(len(source)):
            carried[q] = source[q]
        target = R[p, position:m]
        for q in range(len(source)):
            target[q] = carried[q]
    # Rotate the carried row against each row below it, which moves up by one.
    for p in range(position, m):
        face.members[p] = face.members[p + 1]
        upper = carried[p - position :]
        lower = R[p + 1, p + 1 : m + 1]
        target = R[p, p:m]
        length = math.sqrt(upper[0] * upper[0] + lower[0] * lower[0])
        cosine, sine = upper[0] / length, lower[0] / length
        for q in range(m - p):
            above, below = upper[q], lower[q]
            target[q] = cosine * above + sine * below
            upper[q] = cosine * below - sine * above


@compiled
def solve(state: State, face: Face, residual: Array) -> None:
    """Set `face.step` to the change in the free betas that makes their residuals equal.

    With A their block, that is A step = residual - b, where b makes sum(beta + step) = 0.
    """
    m = face.size[0]
    step, ones = face.step, face.scratch
    for p in range(m):
        step[p] = residual[face.members[p]]
        ones[p] = 1.0
    blas.solve_forward(face.R, m, step)
    if state.shift > 0:
        blas.solve_forward(face.R, m, ones)
        total = 0.0  # sum(beta + step), if b were 0
        for i in range(len(state.beta)):
            total += state.beta[i]
        total_per_b = 0.0
        for p in range(m):
            total += ones[p] * step[p]
            total_per_b += ones[p] * ones[p]
        b = total / total_per_b
        for p in range(m):
            step[p] -= b * ones[p]
    blas.solve_backward(face.R, m, step)


@compiled
def intercept(state: State, face: Face) -> float:
    """The free rows' residual, or with none free the middle of what the others allow."""
    if state.shift == 0:
        return 0.0
    m = face.size[0]
    if m == 0:
        return middle_intercept(state.residual, state.beta, state.low, state.high, 0.0)
    total = 0.0
    for p in range(m):
        total += state.residual[face.members[p]]
    return total / m
