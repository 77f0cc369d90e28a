"""The Newton equations, reduced to the weights.

An entry's multiplier changes by shift - curvature d_slack, where d_slack = d_level - x . dW_c.
A row's changes sum to 0, which gives its d_level. What is left is one equation for each weight.
In its matrix, a row adds x x' to the block of each pair of the classes that it lists.

Adding one vector to every class changes no margin. So the last class is held still, and the step's
mean over the classes is taken off afterwards.
"""

from typing import NamedTuple

import numpy as np

from ....machine import blas
from ....machine.arrays import Array
from ....machine.compiled import compiled, inlined
from . import in_rows
from .in_rows import RowFactors
from .lists import Data, Point, add_row, largest, score

# The share of the intercepts' largest diagonal entry that is added to each. It keeps the step short
# for an intercept that no row ties down.
INTERCEPT_DAMPING = 1e-15
# A class of a few rows can drop out of every list, and then nothing would stop its intercept. So
# its gradient over this is added too, which keeps that step to about so many margins.
INTERCEPT_REACH = 10.0
SPARSE_SHARE = 1 / 3  # of a row's values. If fewer are not 0, their products are added one by one
FEW_UNKNOWNS = 170  # whose factor costs less than the calls of BLAS for each class in `in_rows`
UNKNOWNS_PER_ROW = 1.25  # below which the rows save little, and the weights finish more surely


def are_solved_in_rows(n: int, k: int, width: int) -> bool:
    return (k - 1) * width > max(UNKNOWNS_PER_ROW * n, FEW_UNKNOWNS)


class Equations(NamedTuple):
    gradient: Array  # (k, width): W - beta X
    curvatures: Array  # of the entries
    shifts: Array
    stiffest: Array  # each row's entry with the most curvature
    outer: Array  # the upper triangle of one x x', packed
    places: Array  # of its non-zeros, if only those are kept
    nonzeros: Array  # the columns in which that x has any
    blocks: Array  # x x', summed for each pair of classes
    H: Array
    diagonal: Array  # that is added to H
    R: Array  # the factor of their sum
    in_rows: RowFactors  # if it has room for any, H and R are in the rows too

    @classmethod
    def empty(cls, n: int, k: int, width: int) -> "Equations":
        by_rows = are_solved_in_rows(n, k, width)
        size = n if by_rows else (k - 1) * width
        packed = 0 if by_rows else width * (width + 1) // 2
        return cls(
            gradient=np.empty((k, width)),
            curvatures=np.empty(n * k),
            shifts=np.empty(n * k),
            stiffest=np.empty(n, np.uint32),
            outer=np.empty(packed),
            places=np.empty(packed, np.uint32),
            nonzeros=np.empty(width, np.uint32),
            blocks=np.empty((k * (k + 1) // 2, packed)),
            H=np.empty((size, size)),
            diagonal=np.empty(k * width),
            R=np.empty((size, size)),
            in_rows=RowFactors.empty(n if by_rows else 0, k, width),
        )


class Step(NamedTuple):
    W: Array
    multipliers: Array
    slacks: Array
    flat_W: Array  # a view

    @classmethod
    def empty(cls, n: int, k: int, width: int) -> "Step":
        W = np.empty((k, width))
        return cls(W, np.empty(n * k), np.empty(n * k), W.ravel())


@inlined
def _pair(a: int, c: int) -> int:
    """The place of two classes' block."""
    high = max(a, c)
    return high * (high + 1) // 2 + min(a, c)


@compiled
def find_gradient(data: Data, point: Point, gradient: Array) -> None:
    k, width = gradient.shape
    for c in range(k):
        for j in range(width):
            gradient[c, j] = data.penalty[j] * point.W[c, j]
    for i in range(len(data.X)):
        own_beta = 0.0
        for e in range(point.starts[i], point.starts[i + 1]):
            if point.classes[e] != data.codes[i] and point.multipliers[e] != 0:
                own_beta += point.multipliers[e]
                add_row(data.X, i, point.multipliers[e], gradient, point.classes[e])
        if own_beta != 0:
            add_row(data.X, i, -own_beta, gradient, data.codes[i])


@inlined
def _fill_outer(x: Array, equations: Equations) -> int:
    """Returns how many products it kept: all of them, unless x is sparse."""
    outer, nonzeros = equations.outer, equations.nonzeros
    n_nonzero = 0
    for j in range(len(x)):
        nonzeros[n_nonzero] = j
        n_nonzero += x[j] != 0
    if n_nonzero > SPARSE_SHARE * len(x):
        for j in range(len(x)):
            column = outer[j * (j + 1) // 2 :]
            for row in range(j + 1):
                column[row] = x[row] * x[j]
        return len(outer)
    count = 0
    for later in range(n_nonzero):
        j = nonzeros[later]
        for earlier in range(later + 1):
            row = nonzeros[earlier]
            outer[count] = x[row] * x[j]
            equations.places[count] = j * (j + 1) // 2 + row
            count += 1
    return count


@inlined
def _sum_blocks(X: Array, point: Point, equations: Equations) -> None:
    curvatures, outer, blocks = equations.curvatures, equations.outer, equations.blocks
    for pair in range(len(blocks)):
        for place in range(len(outer)):
            blocks[pair, place] = 0.0
    for i in range(len(X)):
        first, last = point.starts[i], point.starts[i + 1]
        total = 0.0
        n_curved = 0
        for e in range(first, last):
            total += curvatures[e]
            n_curved += curvatures[e] > 0
        if n_curved < 2:
            continue
        count = _fill_outer(X[i], equations)
        for e in range(first, last):
            share = curvatures[e] / total
            for other in range(first, e):
                weight = share * curvatures[other]
                if weight > 0:
                    block = blocks[_pair(point.classes[e], point.classes[other])]
                    if count == len(outer):
                        for place in range(count):
                            block[place] += weight * outer[place]
                    else:
                        for place in range(count):
                            block[equations.places[place]] += weight * outer[place]
    for a in range(len(point.W)):  # a class's own block is minus the sum of its pairs'
        own = blocks[_pair(a, a)]
        for c in range(len(point.W)):
            if c != a:
                block = blocks[_pair(a, c)]
                for place in range(len(outer)):
                    own[place] -= block[place]


@inlined
def _fill_matrix(data: Data, point: Point, equations: Equations) -> float:
    """Returns the intercepts' largest diagonal entry."""
    k, width = point.W.shape
    H = equations.H
    _sum_blocks(data.X, point, equations)
    for a in range(k - 1):
        for c in range(a, k - 1):
            block = equations.blocks[_pair(a, c)]
            corner = H[a * width :, c * width :]
            for j in range(width):
                column = block[j * (j + 1) // 2 :]
                for row in range(j + 1):
                    corner[row, j] = -column[row]
                    corner[j, row] = -column[row]
                corner[j, j] -= data.penalty[j] / k  # the penalty is on the step less its mean

    stiffest_intercept = 0.0
    for row in range(width - 1, len(H), width):
        stiffest_intercept = max(stiffest_intercept, H[row, row])
    return stiffest_intercept


@inlined
def _fill_diagonal(data: Data, stiffest_intercept: float, equations: Equations) -> None:
    k, width = equations.gradient.shape
    damping = INTERCEPT_DAMPING * stiffest_intercept if stiffest_intercept > 0 else 1.0
    for c in range(k):
        for j in range(width):
            restraint = abs(equations.gradient[c, j]) / INTERCEPT_REACH
            equations.diagonal[c * width + j] = data.penalty[j] or damping + restraint
    if data.penalty[-1] == 0:  # this holds the last class's intercept still, in the rows
        equations.diagonal[-1] += stiffest_intercept


@compiled
def factorise(data: Data, point: Point, equations: Equations) -> None:
    curvatures, H, R = equations.curvatures, equations.H, equations.R
    for i in range(len(data.X)):
        equations.stiffest[i] = largest(curvatures, point.starts[i], point.starts[i + 1])
    if len(equations.in_rows.rows):
        _fill_diagonal(data, in_rows.find_curved(point, curvatures, equations.in_rows), equations)
        in_rows.factorise(data.X, equations.diagonal, equations.in_rows, H, R)
    else:
        _fill_diagonal(data, _fill_matrix(data, point, equations), equations)
        blas.factorise_sum(H, 1.0, len(H), equations.diagonal, R)


@compiled
def solve(X: Array, point: Point, equations: Equations, step: Step) -> None:
    """A row's stiffest entry takes the balance of the others: its own formula rounds the most."""
    curvatures, shifts, dW = equations.curvatures, equations.shifts, step.W
    k, width = dW.shape
    for c in range(k):
        for j in range(width):
            dW[c, j] = -equations.gradient[c, j]
    for i in range(len(X)):
        first, last = point.starts[i], point.starts[i + 1]
        if last <= first + 1:
            continue
        total_curvature = 0.0
        total_shift = 0.0
        for e in range(first, last):
            total_curvature += curvatures[e]
            total_shift += shifts[e]
        d_level = total_shift / total_curvature  # if W stood still
        balance = 0.0
        for e in range(first, last):
            if e != equations.stiffest[i]:
                change = shifts[e] - curvatures[e] * d_level
                balance += change
                add_row(X, i, -change, dW, point.classes[e])
        add_row(X, i, balance, dW, point.classes[equations.stiffest[i]])

    if len(equations.in_rows.rows):
        in_rows.solve(X, point, curvatures, equations.in_rows, equations.R, dW)
    else:
        blas.solve_factored(equations.R, len(equations.R), step.flat_W)
        for j in range(width):
            dW[k - 1, j] = 0.0
    for j in range(width):
        mean = 0.0
        for c in range(k):
            mean += dW[c, j] / k
        for c in range(k):
            dW[c, j] -= mean

    for i in range(len(X)):
        first, last = point.starts[i], point.starts[i + 1]
        if last == first:
            continue
        stiffest = equations.stiffest[i]
        common = score(X, i, dW, point.classes[stiffest]) if last > first + 1 else 0.0
        total_curvature = 0.0
        total_shift = 0.0
        for e in range(first, last):
            d_lead = score(X, i, dW, point.classes[e]) - common if e != stiffest else 0.0
            step.slacks[e] = -d_lead
            total_curvature += curvatures[e]
            total_shift += shifts[e] + curvatures[e] * d_lead
        d_level = total_shift / total_curvature
        balance = 0.0
        for e in range(first, last):
            step.slacks[e] += d_level
            step.multipliers[e] = shifts[e] - curvatures[e] * step.slacks[e]
            balance += step.multipliers[e] if e != stiffest else 0.0
        step.multipliers[stiffest] = -balance


@compiled
def copy(source: Step, target: Step, n_entries: int) -> None:
    for place in range(len(source.flat_W)):
        target.flat_W[place] = source.flat_W[place]
    for e in range(n_entries):
        target.multipliers[e] = source.multipliers[e]
        target.slacks[e] = source.slacks[e]
