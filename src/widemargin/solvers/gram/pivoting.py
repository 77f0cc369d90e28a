"""Two ways from face to face of the dual, both exact when they end.

A block pivot moves every row that violates the KKT conditions at once, and factors afresh. From
the interpolator a few of them usually end the matter, but they can cycle. The active-set method
stays feasible, never goes uphill, and updates the factor a row at a time.
"""

from typing import NamedTuple

import numpy as np

from ...machine.arrays import EPSILON, Array
from ...machine.compiled import compiled, inlined
from ...machine.interrupts import checkpoint
from ...machine.simd_sums import add_rows
from ...problem.dual import BoxDual, clip, middle_intercept, violation
from . import face as faces
from .face import Face
from .state import State, push, switch_sides

KKT_TOLERANCE = 1e-11  # a violation, in units of the margin, that block pivots leave alone
MOST_ADDED = 12  # rows freed between two updates of all the residuals
ADDED_SHARE = 1 / 8  # of the worst violation, below which a row waits for the next update
LONG_FACE = 1000  # rows from which a pivot takes long enough to look for Ctrl-C after it
STREAMS = 16  # rows of K that the processor can fetch ahead at once


class Scratch(NamedTuple):
    """For the active-set method."""

    values: Array
    pending: Array  # changes in beta that the residuals do not show yet; 0 between calls

    @classmethod
    def for_rows(cls, n: int) -> "Scratch":
        return cls(np.empty(n), np.zeros(n))


@inlined
def most_pivots(rows: int) -> int:
    """Several times what a problem that is not cycling takes."""
    return 200 + 4 * rows


@inlined
def _violation(state: State, i: int, b: float) -> float:
    return violation(state.residual[i] - b, state.beta[i], state.low[i], state.high[i], 0.0)


@compiled
def largest_violation(state: State, face: Face) -> float:
    b = faces.intercept(state, face)
    worst = 0.0
    for i in range(len(state.beta)):
        worst = max(worst, _violation(state, i, b))
    return worst


@compiled
def block_pivot(state: State, face: Face) -> int:
    """Solve on a factored face. Then fix the rows that left the box, and free the violators.

    Returns how many rows changed sides, which is 0 at the optimum.
    """
    faces.solve(state, face, state.residual)
    for p in range(face.size[0]):
        state.beta[face.members[p]] += face.step[p]
        push(state, face.members[p], face.step[p])
    b = faces.intercept(state, face)
    moved = 0
    for i in range(len(face.free)):
        was_free = face.free[i]
        if was_free:
            face.free[i] = state.low[i] <= state.beta[i] <= state.high[i]
        else:
            face.free[i] = _violation(state, i, b) > KKT_TOLERANCE
        moved += face.free[i] != was_free
    for i in range(len(face.free)):
        inside = clip(state.beta[i], state.low[i], state.high[i])
        if inside != state.beta[i]:
            push(state, i, inside - state.beta[i])
            state.beta[i] = inside
    return moved


@compiled
def _ratio_test(state: State, face: Face) -> tuple[float, int]:
    """How much of `face.step` stays in the box, and the member that stops it, or -1."""
    length = 1.0
    blocker = -1
    for p in range(face.size[0]):
        i, step = face.members[p], face.step[p]
        distance = (state.high[i] if step > 0 else state.low[i]) - state.beta[i]
        if abs(distance) < length * abs(step):
            length = abs(distance / step)
            blocker = p
    return length, blocker


@compiled
def _minimise_on_face(state: State, face: Face, scratch: Scratch) -> tuple[int, bool]:
    """Go to the face's minimum, fixing each row that reaches a bound on the way.

    Returns how many were fixed, and whether beta moved. The free rows' residuals shrink in
    proportion along a step, so they are followed without a product with K.
    """
    residual = scratch.values
    b = faces.intercept(state, face)
    for p in range(face.size[0]):
        residual[face.members[p]] = state.residual[face.members[p]] - b
    fixed = 0
    moved = False
    while face.size[0] > 0:
        faces.solve(state, face, residual)
        length, blocker = _ratio_test(state, face)
        for p in range(face.size[0]):
            i, step = face.members[p], face.step[p]
            new = clip(state.beta[i] + length * step, state.low[i], state.high[i])
            if p == blocker:
                new = state.high[i] if step > 0 else state.low[i]
            moved |= new != state.beta[i]
            scratch.pending[i] += new - state.beta[i]
            state.beta[i] = new
            residual[i] *= 1 - length
        if blocker < 0:
            break
        faces.remove(face, blocker)
        fixed += 1
        if face.size[0] > LONG_FACE:
            checkpoint()
    return fixed, moved


@compiled
def _push_pending(state: State, face: Face, pending: Array) -> None:
    """`push` for all the pending changes, in few passes over the residuals."""
    n = len(pending)
    rows, factors = face.scratch_rows, face.scratch
    count = 0
    for i in range(n):
        # Every row is written, and only one that changed is kept: that needs no branch.
        rows[np.uintp(count)] = i
        factors[np.uintp(count)] = -pending[i]
        count += pending[i] != 0
        state.residual[i] -= pending[i] * state.diagonal[i]
        pending[i] = 0
    for first in range(0, count, STREAMS):
        last = min(first + STREAMS, count)
        add_rows(state.K, rows[first:last], factors[first:last], 0, n, state.residual)


@compiled
def _measure_violations(state: State, face: Face, out: Array) -> float:
    """Fill in those of the fixed rows, and return the size up to which they may be rounding."""
    b = faces.intercept(state, face)
    noise = 0.0  # the free rows' residuals would all be b, but for rounding
    for p in range(face.size[0]):
        noise = max(noise, abs(state.residual[face.members[p]] - b))
    for i in range(len(out)):
        out[i] = 0.0 if face.free[i] else _violation(state, i, b)
    return 2 * noise + 8 * EPSILON * (1 + abs(b))


@inlined
def _worst_row(violations: Array, least: float) -> int:
    """The row with the largest violation above `least`, or -1."""
    row = -1
    for i in range(len(violations)):
        if violations[i] > least:
            row = i
            least = violations[i]
    return row


@compiled
def _free_worst_rows(state: State, face: Face, violations: Array, least: float) -> int:
    """Returns how many were freed. The smaller the face, the more are worth adding at once."""
    n = len(violations)
    added = 0
    while added < min(MOST_ADDED, 2 + n // (face.size[0] + STREAMS)):
        row = _worst_row(violations, least)
        if row < 0:
            break
        faces.add(state, face, row)
        least = max(least, ADDED_SHARE * violations[row])
        violations[row] = 0.0
        added += 1
    return added


@compiled
def _intercept_of_both_sides(state: State, face: Face, dual: BoxDual, residuals: Array) -> float:
    """With no row free, b must also allow for the side of 0 that each row is not held to."""
    if dual.epsilon == 0 or face.size[0] > 0 or not dual.zero_total:
        return faces.intercept(state, face)
    for i in range(len(residuals)):
        residuals[i] = state.residual[i] + dual.target[i] - state.target[i]
    return middle_intercept(residuals, state.beta, dual.low, dual.high, dual.epsilon)


@compiled
def active_set(
    state: State, face: Face, dual: BoxDual, scratch: Scratch, limit: int
) -> tuple[int, bool]:
    """From a factored face and a feasible beta, pivot until the dual is solved or `limit` is spent.

    Returns the number of pivots, and whether it is solved.
    """
    violations = scratch.values
    pivots = 0
    added = 0
    while True:
        fixed, moved = _minimise_on_face(state, face, scratch)
        pivots += fixed
        if len(violations) > 2 * LONG_FACE:
            checkpoint()
        _push_pending(state, face, scratch.pending)
        if added and not moved:  # only rounding made those rows look like violators
            return pivots, True
        b = _intercept_of_both_sides(state, face, dual, scratch.values)
        switch_sides(state, dual, face.free, b)
        rounding = _measure_violations(state, face, violations)
        if pivots >= limit:
            return pivots, _worst_row(violations, rounding) < 0
        added = _free_worst_rows(state, face, violations, rounding)
        if added == 0:
            return pivots, True
        pivots += added
