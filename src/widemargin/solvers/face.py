"""The dual on a Gram matrix, and the KKT equations on one of its faces.

With beta = y alpha the dual minimises beta' (K + diag(diagonal)) beta / 2 - y . beta over
low <= beta <= high, with sum(beta) = 0 if there is an intercept. At the optimum the residual
y - (K + diag(diagonal)) beta equals b on the free rows, and elsewhere points out of the box.

A face is a set F of m free rows, with the Cholesky factor of its block. Making the factor costs
m^3 / 3; adding a row, removing one, or solving costs m^2.
"""

import math
from typing import NamedTuple

import numpy as np

from ..machine import blas
from ..machine.arrays import Array
from ..machine.compiled import compiled
from ..machine.lanes import add_rows


class Dual(NamedTuple):
    K: Array
    diagonal: Array  # the loss's ridge, and a trace more that keeps dependent rows factorable
    shift: float  # added to all of K, which sum(beta) = 0 makes harmless; 0 without an intercept
    low: Array
    high: Array
    beta: Array
    residual: Array


class Face(NamedTuple):
    R: Array
    members: Array  # the free rows, in the factor's order
    size: Array  # one element, so that a kernel can change it
    free: Array  # a mask over all rows
    step: Array  # the last solution, in the factor's order
    spare: Array
    listed: Array  # room for a list of rows

    @classmethod
    def empty(cls, n: int) -> "Face":
        members, listed = np.empty((2, n), np.intp)
        size, free = np.zeros(1, np.intp), np.zeros(n, bool)
        return cls(np.empty((n, n)), members, size, free, np.empty(n), np.empty(n), listed)


@compiled
def push(dual: Dual, i: int, change: float) -> None:
    """Bring the residual up to date with a change in beta_i."""
    row, residual = dual.K[i], dual.residual
    for j in range(len(row)):
        residual[j] -= change * row[j]
    residual[i] -= change * dual.diagonal[i]


@compiled
def push_all(dual: Dual, face: Face, changes: Array) -> None:
    """The same for a change in any of the betas. It leaves `changes` all zero."""
    n, count, rows, factors = len(changes), 0, face.listed, face.spare
    for i in range(n):
        rows[np.uintp(count)], factors[np.uintp(count)] = i, -changes[i]
        count += changes[i] != 0
        dual.residual[i] -= changes[i] * dual.diagonal[i]
        changes[i] = 0
    for first in range(0, count, 16):  # no more streams than the processor can fetch ahead
        last = min(first + 16, count)
        add_rows(dual.K, rows[first:last], factors[first:last], 0, n, dual.residual)


@compiled
def violation(dual: Dual, i: int, b: float) -> float:
    """How far row i is, in units of the margin, from being content where it is."""
    pull = dual.residual[i] - b
    up = pull if dual.beta[i] < dual.high[i] else 0.0
    down = -pull if dual.beta[i] > dual.low[i] else 0.0
    return max(up, down)


@compiled
def load(dual: Dual, face: Face) -> int:
    """Put the block of the rows marked free where its factor belongs, and return their count."""
    members, m = face.members, 0
    for i in range(len(face.free)):
        if face.free[i]:
            members[m] = i
            m += 1
    face.size[0] = m
    for p in range(m):
        source, target, later = dual.K[members[p]], face.R[p, p:m], members[p:m]
        for q in range(m - p):
            target[q] = source[np.uintp(later[q])] + dual.shift
        target[0] += dual.diagonal[members[p]]
    return m


@compiled
def refactor(dual: Dual, face: Face) -> bool:
    """Factor the rows marked free, from scratch."""
    return blas.factorise(face.R, load(dual, face))


@compiled
def add(dual: Dual, face: Face, i: int) -> None:
    """Free row i. If it depends on the others, the next step is a long one along that line."""
    m, R, column, source = face.size[0], face.R, face.spare, dual.K[i]
    for p in range(m):
        column[p] = source[face.members[p]] + dual.shift
    blas.solve_forward(R, m, column)
    pivot = source[i] + dual.shift + dual.diagonal[i]
    for p in range(m):
        R[p, m] = column[p]
        pivot -= column[p] * column[p]
    R[m, m] = math.sqrt(max(pivot, dual.diagonal[i]))
    face.members[m], face.free[i], face.size[0] = i, True, m + 1


@compiled
def remove(face: Face, position: int) -> None:
    """Fix a member: delete its column of R, and rotate what is left back into a triangle."""
    m, R, carried = face.size[0] - 1, face.R, face.spare
    face.free[face.members[position]], face.size[0] = False, m
    for p in range(position + 1):
        source = R[p, position + 1 : m + 1]
        for q in range(len(source)):
            carried[q] = source[q]
        target = R[p, position:m]
        for q in range(len(source)):
            target[q] = carried[q]
    for p in range(position, m):
        face.members[p] = face.members[p + 1]
        upper, lower, target = carried[p - position :], R[p + 1, p + 1 : m + 1], R[p, p:m]
        length = math.sqrt(upper[0] * upper[0] + lower[0] * lower[0])
        cosine, sine = upper[0] / length, lower[0] / length
        for q in range(m - p):
            above, below = upper[q], lower[q]
            target[q], upper[q] = cosine * above + sine * below, cosine * below - sine * above


@compiled
def solve(dual: Dual, face: Face, residual: Array) -> None:
    """Set `face.step` to the change in the free betas that levels their residuals."""
    m, step, ones = face.size[0], face.step, face.spare
    for p in range(m):
        step[p], ones[p] = residual[face.members[p]], 1.0
    blas.solve_forward(face.R, m, step)
    if dual.shift > 0:
        blas.solve_forward(face.R, m, ones)
        along, length = 0.0, 0.0
        for i in range(len(dual.beta)):
            along += dual.beta[i]
        for p in range(m):
            along += ones[p] * step[p]
            length += ones[p] * ones[p]
        for p in range(m):
            step[p] -= along / length * ones[p]
    blas.solve_backward(face.R, m, step)


@compiled
def intercept(dual: Dual, face: Face) -> float:
    """The free rows' residual, or with none free the middle of what the others allow."""
    m, total, least, most = face.size[0], 0.0, -math.inf, math.inf
    if dual.shift == 0:
        return 0.0
    if m > 0:
        for p in range(m):
            total += dual.residual[face.members[p]]
        return total / m
    for i in range(len(dual.beta)):
        if dual.beta[i] < dual.high[i]:
            least = max(least, dual.residual[i])
        if dual.beta[i] > dual.low[i]:
            most = min(most, dual.residual[i])
    return (least + most) / 2
