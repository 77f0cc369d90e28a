"""Two ways from face to face of the dual (see `face`), both exact when they end.

A block pivot moves every misplaced row at once and factors afresh. From the interpolator a few
of them usually end the matter, but they can cycle. The walk is an active-set method: it stays
feasible, never goes uphill, and updates the factor a row at a time.
"""

from ..machine.arrays import EPSILON, Array
from ..machine.compiled import compiled
from ..machine.interrupts import checkpoint
from .face import Dual, Face, add, intercept, push, push_all, refactor, remove, solve, violation

MOST_ADDED = 12  # rows freed between two updates of all the residuals
LONG = 1000  # rows from which a pivot takes long enough to look for Ctrl-C after it


@compiled
def move_to(dual: Dual, y: Array, beta: Array) -> None:
    for i in range(len(y)):
        dual.beta[i], dual.residual[i] = beta[i], y[i]
    for i in range(len(y)):
        if beta[i] != 0:
            push(dual, i, beta[i])


@compiled
def largest_violation(dual: Dual, face: Face) -> float:
    b, worst = intercept(dual, face), 0.0
    for i in range(len(dual.beta)):
        worst = max(worst, violation(dual, i, b))
    return worst


@compiled
def _repartition(dual: Dual, face: Face) -> int:
    """Fix the free rows that left the box, free the fixed ones that want in, and count both."""
    b, moved, free = intercept(dual, face), 0, face.free
    for i in range(len(free)):
        was = free[i]
        if was:
            free[i] = dual.low[i] <= dual.beta[i] <= dual.high[i]
        else:
            free[i] = violation(dual, i, b) > 1e-11
        moved += free[i] != was
    for i in range(len(free)):
        inside = min(max(dual.beta[i], dual.low[i]), dual.high[i])
        if inside != dual.beta[i]:
            push(dual, i, inside - dual.beta[i])
            dual.beta[i] = inside
    return moved


@compiled
def block_pivots(dual: Dual, face: Face, factored: bool, state: Array, limit: int) -> int:
    """Pivot from the rows marked free, at most `limit` times, and return how many.

    `state` holds the fewest rows that a pivot has moved, which is 0 once the dual is solved, and
    the pivots that may still fail to lower it.
    """
    for pivots in range(limit):
        if not (factored or refactor(dual, face)) or face.size[0] == 0:
            state[1] = -1
            return pivots
        solve(dual, face, dual.residual)
        for p in range(face.size[0]):
            dual.beta[face.members[p]] += face.step[p]
            push(dual, face.members[p], face.step[p])
        moved, factored = _repartition(dual, face), False
        state[1] -= moved >= state[0]
        state[0] = min(state[0], moved)
        if moved == 0 or state[1] < 0:
            return pivots + 1
    return limit


@compiled
def _descend(dual: Dual, face: Face, level: Array, pending: Array) -> tuple[int, bool]:
    """Go to the face's minimum, fixing each row that reaches a bound on the way.

    Returns the rows fixed, and whether beta moved. The residuals of the free rows shrink in
    proportion along a step, so `level` follows them without a product with K.
    """
    fixed, moved = 0, False
    b = intercept(dual, face)
    for p in range(face.size[0]):
        level[face.members[p]] = dual.residual[face.members[p]] - b
    while face.size[0] > 0:
        solve(dual, face, level)
        length, blocker = 1.0, -1
        for p in range(face.size[0]):
            i, step = face.members[p], face.step[p]
            room = (dual.high[i] if step > 0 else dual.low[i]) - dual.beta[i]
            if abs(room) < length * abs(step):
                length, blocker = abs(room / step), p
        for p in range(face.size[0]):
            i, step = face.members[p], face.step[p]
            new = min(max(dual.beta[i] + length * step, dual.low[i]), dual.high[i])
            if p == blocker:
                new = dual.high[i] if step > 0 else dual.low[i]
            moved |= new != dual.beta[i]
            pending[i] += new - dual.beta[i]
            dual.beta[i] = new
            level[i] *= 1 - length
        if blocker < 0:
            break
        remove(face, blocker)
        if face.size[0] > LONG:
            checkpoint()
        fixed += 1
    return fixed, moved


@compiled
def walk(dual: Dual, face: Face, work: Array, limit: int) -> tuple[int, bool]:
    """Pivot until the dual is solved or `limit` is spent. Returns (pivots, solved).

    `work` holds two rows of scratch, the second all zero. beta must be feasible.
    """
    n, pivots, level, pending = len(dual.beta), 0, work[0], work[1]
    added = 0
    while True:
        fixed, moved = _descend(dual, face, level, pending)
        pivots += fixed
        if n > 2 * LONG:
            checkpoint()
        noise = 0.0
        push_all(dual, face, pending)
        b = intercept(dual, face)
        for p in range(face.size[0]):
            noise = max(noise, abs(dual.residual[face.members[p]] - b))
        if added and not moved:  # only rounding made those rows look misplaced
            return pivots, True
        for i in range(n):
            level[i] = 0.0 if face.free[i] else violation(dual, i, b)
        floor = 2 * noise + 8 * EPSILON * (1 + abs(b))
        added = 0
        while added < min(MOST_ADDED, 2 + n // (face.size[0] + 16)):
            chosen, worst = -1, floor
            for i in range(n):
                if level[i] > worst:
                    chosen, worst = i, level[i]
            if chosen < 0:
                break
            if pivots >= limit and added == 0:
                return pivots, False
            add(dual, face, chosen)
            level[chosen], floor = 0.0, max(floor, worst / 8)
            added += 1
            pivots += 1
        if added == 0:
            return pivots, True
