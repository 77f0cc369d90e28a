"""Solves a `Lasso` exactly, by pivots on its Hessian.

On the support, with its signs fixed, the minimum solves a linear system. Go towards it until a
weight reaches 0, and drop that one. Once it is reached, add the columns that most violate their
thresholds. A pivot updates the support's Cholesky factor, and costs the square of its size.
"""

import math
from typing import NamedTuple

import numpy as np

from ...design import Design
from ...machine import blas
from ...machine.arrays import Array
from ...machine.compiled import compiled, inlined
from ...machine.interrupts import checkpoint
from ..gram.face import Face, extend, remove
from ..newton.factored import moments_of
from .lasso import Lasso

# The diagonal is raised by this share, so that dependent columns have a factor. The step along
# their dependence is then a long one, which ends where one of them drops out.
LEAST_DAMPING = 1e-14
MOST_FACES_PER_COLUMN = 3  # by when only rounding can be going round in circles
SUPPORT_PER_ADDED = 25  # columns are added several at a time, to spread the cost of the gradient
NO_COLUMN = -1


class _State(NamedTuple):
    hessian: Array
    step: Array
    gradient: Array  # after all but the pending part of the step
    pending: Array
    downhill: Array  # on the support, after all the step: minus the objective's slope
    signs: Array  # of the support's weights
    added: Array  # the columns that have just joined it


@compiled
def _add(state: _State, support: Face, j: int) -> None:
    extend(support, j, state.hessian[j], 0.0, 0.0, LEAST_DAMPING * state.hessian[j, j])


@compiled
def _factor(lasso: Lasso, state: _State, support: Face) -> None:
    """Make the support that of the point."""
    members = support.members
    size = 0
    for j in range(len(lasso.point)):
        state.signs[j] = np.sign(lasso.point[j])
        if lasso.point[j] != 0 or lasso.thresholds[j] == 0:
            members[size] = j
            support.free[j] = True
            size += 1
    for p in range(size):
        source = state.hessian[members[p]]
        for q in range(p, size):
            support.R[p, q] = source[np.uintp(members[q])]
    if blas.factorise(support.R, size):
        support.size[0] = size
        return
    for p in range(size):  # which mends the pivots that rounding has made negative
        _add(state, support, members[p])


@inlined
def _first_to_vanish(lasso: Lasso, state: _State, support: Face) -> tuple[float, int]:
    """How much of `support.step` keeps every sign, and the place of the weight that ends it."""
    length = 1.0
    place = NO_COLUMN
    for p in range(support.size[0]):
        j = support.members[p]
        fall = -support.step[p] * state.signs[j]
        room = max(0.0, (lasso.point[j] + state.step[j]) * state.signs[j])
        if lasso.thresholds[j] > 0 and fall * length > room:
            length = room / fall
            place = p
    return length, place


@compiled
def _descend(lasso: Lasso, state: _State, support: Face) -> None:
    """Go to the minimum on the support, and drop the columns that reach 0 on the way."""
    step, pending, downhill = state.step, state.pending, state.downhill
    for j in support.members[: support.size[0]]:
        downhill[j] = -(state.gradient[j] + lasso.thresholds[j] * state.signs[j])
    while True:
        checkpoint()
        members = support.members[: support.size[0]]
        for p, j in enumerate(members):
            support.step[p] = downhill[j]
        blas.solve_factored(support.R, len(members), support.step)
        length, place = _first_to_vanish(lasso, state, support)
        for p, j in enumerate(members):
            step[j] += length * support.step[p]
            pending[j] += length * support.step[p]
            downhill[j] *= 1 - length
        if place == NO_COLUMN:
            return
        step[members[place]] = -lasso.point[members[place]]
        remove(support, place)


@compiled
def _update_gradient(state: _State) -> None:
    gradient = state.gradient
    for j, change in enumerate(state.pending):
        if change != 0:
            source = state.hessian[j]
            for k in range(len(gradient)):
                gradient[k] += change * source[k]
    state.pending[:] = 0


@inlined
def _worst_violator(lasso: Lasso, state: _State, support: Face) -> int:
    """The column outside the support that would gain most by itself."""
    worst = NO_COLUMN
    most = 0.0
    for j in range(len(lasso.point)):
        excess = abs(state.gradient[j]) - lasso.thresholds[j]
        if excess > lasso.rounding[j] and not support.free[j]:
            gain = excess / math.sqrt(state.hessian[j, j])
            if gain > most:
                worst, most = j, gain
    return worst


@compiled
def _pivot(lasso: Lasso, state: _State, support: Face) -> None:
    for j in range(len(lasso.point)):
        state.hessian[j, j] = (state.hessian[j, j] + lasso.diagonal[j]) * (1 + LEAST_DAMPING)
    blas.mirror(state.hessian)
    _factor(lasso, state, support)
    _descend(lasso, state, support)
    for _ in range(MOST_FACES_PER_COLUMN * len(lasso.point)):
        _update_gradient(state)
        count = 0
        for _ in range(1 + support.size[0] // SUPPORT_PER_ADDED):
            j = _worst_violator(lasso, state, support)
            if j == NO_COLUMN:
                break
            state.signs[j] = -np.sign(state.gradient[j])
            _add(state, support, j)
            state.added[count] = j
            count += 1
        _descend(lasso, state, support)
        have_moved = False  # none does if there were none, or if their violations were rounding
        for j in state.added[:count]:
            have_moved |= state.pending[j] != 0
        if not have_moved:
            return


def solve(design: Design, lasso: Lasso) -> Array:
    unknowns = len(lasso.point)
    hessian = moments_of(design, lasso.curvature)
    step, pending, downhill, signs = np.zeros((4, unknowns))
    added = np.empty(unknowns, np.intp)
    state = _State(hessian, step, lasso.gradient.copy(), pending, downhill, signs, added)
    _pivot(lasso, state, Face.empty(unknowns))
    return state.step
