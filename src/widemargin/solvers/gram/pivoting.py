"""The active-set method: from face to face of the dual, and exact when it ends.

It minimises on the current face, fixing each row that reaches a bound, and then frees the rows that
most violate the KKT conditions. So it stays feasible and never goes uphill. A pivot is one row that
is fixed or freed. It updates the factor at m^2 for m free rows, and the residuals at m n.
"""

import numpy as np

from ...machine.arrays import EPSILON, Array
from ...machine.compiled import compiled, inlined
from ...machine.interrupts import checkpoint
from ...machine.simd_sums import add_rows
from ...problem.dual import BoxDual, clip, middle_intercept, violation
from . import face as faces
from .face import Face
from .state import State, switch_sides

MOST_ADDED = 12  # rows freed between two updates of all the residuals
ADDED_SHARE = 1 / 8  # of the worst violation, below which a row waits for the next update
LONG_FACE = 1000  # rows from which a pivot takes long enough to look for Ctrl-C after it
STREAMS = 16  # rows of K that the processor can fetch ahead at once


@inlined
def most_pivots(rows: int) -> int:
    """Several times what a problem that is not cycling takes."""
    return 200 + 6 * rows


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
def _minimise_on_face(state: State, face: Face) -> tuple[int, bool]:
    """Go to the face's minimum, fixing each row that reaches a bound on the way.

    Returns how many were fixed, and whether beta moved. The free rows' residuals shrink in
    proportion along a step, so they are followed without a product with K.
    """
    residual = state.scratch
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
            state.pending[i] += new - state.beta[i]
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
def _push_pending(state: State, face: Face) -> None:
    """`push` for all the pending changes, in few passes over the residuals."""
    pending = state.pending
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
def _intercept_of_both_sides(state: State, face: Face, dual: BoxDual) -> float:
    """With no row free, b must also allow for the side of 0 that each row is not held to."""
    if dual.epsilon == 0 or face.size[0] > 0 or not dual.zero_total:
        return faces.intercept(state, face)
    residuals = state.scratch
    for i in range(len(residuals)):
        residuals[i] = state.residual[i] + dual.target[i] - state.target[i]
    return middle_intercept(residuals, state.beta, dual.low, dual.high, dual.epsilon)


@compiled
def active_set(state: State, face: Face, dual: BoxDual, limit: int) -> tuple[int, bool]:
    """From a factored face and a feasible beta, pivot until the dual is solved or `limit` is spent.

    Returns the number of pivots, and whether it is solved.
    """
    violations = state.scratch
    pivots = 0
    added = 0
    while True:
        fixed, moved = _minimise_on_face(state, face)
        pivots += fixed
        if len(violations) > 2 * LONG_FACE:
            checkpoint()
        _push_pending(state, face)
        if added and not moved:  # only rounding made those rows look like violators
            return pivots, True
        b = _intercept_of_both_sides(state, face, dual)
        switch_sides(state, dual, face.free, b)
        rounding = _measure_violations(state, face, violations)
        if pivots >= limit:
            return pivots, _worst_row(violations, rounding) < 0
        added = _free_worst_rows(state, face, violations, rounding)
        if added == 0:
            return pivots, True
        pivots += added
