"""Block pivots on a `tableau`, for many problems in one compiled loop.

Under an epsilon each row is held to one side of 0, as in `state`, and may switch after any pivot.
"""

from typing import NamedTuple

import numpy as np

from ...machine.arrays import Array
from ...machine.compiled import compiled, inlined
from ...machine.simd_sums import LANES, add_rows
from ...problem.dual import KKT_TOLERANCE, BoxDual, one_of, one_side
from .tableau import FREE, HIGH, LOW, Guided, Tableau

MOST_PIVOTS = 12  # those that need more are cycling
# Swapped rows, and their share of all, beyond which the active-set method is the cheaper.
MOST_SWAPPED = 400
MOST_SWAPPED_SHARE = 0.6


class _Scratch(NamedTuple):
    sides: Array  # the current partition
    known: Array  # what the base partition takes as given
    image: Array  # T times that
    unknown: Array  # beta on the free rows, and -g on the others
    swapped: Array  # the rows D
    step: Array  # the right-hand side of T_DD, and then its solution
    changed: Array  # the rows whose known value has changed
    factors: Array  # of the rows that `add_rows` adds
    counting: Array  # 0, 1, 2, ...
    triangle: Array  # T_DD and its right-hand side, after elimination

    @classmethod
    def for_rows(cls, n: int) -> "_Scratch":
        most = min(MOST_SWAPPED, int(MOST_SWAPPED_SHARE * n))
        width = (most + 2 * LANES) | LANES  # rows a power of two apart would share cache lines
        return cls(
            sides=np.empty(n, np.int8),
            known=np.zeros(n),
            image=np.zeros(n),
            unknown=np.empty(n),
            swapped=np.empty(n, np.intp),
            step=np.empty(n),
            changed=np.empty(n, np.intp),
            factors=np.empty(n),
            counting=np.arange(n),
            triangle=np.zeros((most, width)),
        )


@compiled
def _solve_swapped(T: Array, m: int, scratch: _Scratch) -> None:
    """Solve T_DD x = step in place. T_DD is quasi-definite, so elimination needs no pivoting."""
    rows, triangle = scratch.swapped, scratch.triangle
    step, factors = scratch.step, scratch.factors
    for p in range(m):  # Doolittle's elimination, with the right-hand side as column m
        source, target = T[rows[p]], triangle[p]
        for q in range(np.uintp(p), np.uintp(m)):
            target[q] = source[np.uintp(rows[q])]
        target[m] = step[p]
        for q in range(np.uintp(p)):  # by now step[q] holds one over pivot q
            factors[q] = -triangle[q, np.uintp(p)] * step[q]
        # Nothing left of the diagonal is read, so a short row may start there to fill its lanes.
        first = min(p, max(0, m + 1 - LANES))
        add_rows(triangle, scratch.counting, factors[:p], first, m + 1, target)
        step[p] = 1 / target[p]
    for p in range(m - 1, -1, -1):
        later, solved = triangle[p, p + 1 : m], step[p + 1 : m]
        total = triangle[p, m]
        for j in range(len(later)):
            total -= later[j] * solved[j]
        step[p] *= total


@compiled
def _set_known(base: Tableau, dual: BoxDual, scratch: _Scratch, beta: Array) -> int:
    """Put the fixed rows at their bounds, update the image, and list the rows D. Returns |D|."""
    sides, known = scratch.sides, scratch.known
    # In a loop of its own this vectorises. As a branch on random labels it is often mispredicted.
    for i in range(len(beta)):
        low, high = dual.low[i], dual.high[i]
        bound = high if sides[i] == HIGH else low
        beta[i] = 0.0 if sides[i] == FREE else bound
    changes = 0
    m = 0
    for i in range(len(beta)):
        wanted = dual.target[i] if base.sides[i] == FREE else beta[i]
        if wanted != known[i]:
            scratch.changed[changes] = i
            scratch.factors[changes] = wanted - known[i]
            known[i] = wanted
            changes += 1
        # Every row is written, and only a swapped one is kept: that needs no branch.
        scratch.swapped[np.uintp(m)] = i
        m += (sides[i] == FREE) != (base.sides[i] == FREE)
    if changes:
        add_rows(base.T, scratch.changed, scratch.factors[:changes], 0, len(beta), scratch.image)
    return m


@compiled
def _put_freed_rows_last(base: Tableau, swapped: Array, m: int) -> None:
    """A dependent row has a pivot of 0, until the rows that leave have made room for it."""
    leaving = 0
    for p in range(m):
        row = swapped[p]
        if base.sides[row] == FREE:
            swapped[p] = swapped[leaving]
            swapped[leaving] = row
            leaving += 1


@compiled
def _find_unknown(base: Tableau, dual: BoxDual, scratch: _Scratch, m: int, beta: Array) -> None:
    sides, swapped = scratch.sides, scratch.swapped
    step, unknown = scratch.step, scratch.unknown
    for p in range(m):  # a freed row needs g at its target, and a newly fixed one beta at its bound
        i = swapped[p]
        wanted = -dual.target[i] if sides[i] == FREE else beta[i]
        step[p] = wanted - scratch.image[i]
    _solve_swapped(base.T, m, scratch)
    for i in range(len(beta)):
        unknown[i] = scratch.image[i]
    add_rows(base.T, swapped, step[:m], 0, len(beta), unknown)
    for p in range(m):
        i = swapped[p]
        unknown[i] = step[p] if sides[i] == FREE else -scratch.known[i] - step[p]


@inlined
def _next_side(side: int, unknown: float, target: float, low: float, high: float) -> int:
    if_free = LOW if unknown < low else (HIGH if unknown > high else FREE)
    residual = target + unknown
    inward_gain = residual if side == LOW else -residual
    if_fixed = FREE if (inward_gain > KKT_TOLERANCE) & (low < high) else side
    return if_free if side == FREE else if_fixed


@compiled
def _block_pivot(base: Tableau, dual: BoxDual, scratch: _Scratch, beta: Array) -> int:
    """Solve on the current partition, and move its violators. Returns how many.

    Or -1, if too many rows differ from the base.
    """
    m = _set_known(base, dual, scratch, beta)
    if m > len(scratch.triangle):
        return -1
    _put_freed_rows_last(base, scratch.swapped, m)
    _find_unknown(base, dual, scratch, m, beta)
    sides, unknown = scratch.sides, scratch.unknown
    for i in range(len(beta)):
        beta[i] = unknown[i] if sides[i] == FREE else beta[i]
    moved = 0
    for i in range(len(beta)):
        side = _next_side(sides[i], unknown[i], dual.target[i], dual.low[i], dual.high[i])
        moved += side != sides[i]
        sides[i] = side
    return moved


@compiled
def _guess_sides(base: Tableau, dual: BoxDual, last: BoxDual, solved: bool, sides: Array) -> None:
    """Another fold of the same labels is a better guess than the base, if it was `solved`."""
    related = solved
    if solved:
        for i in range(len(sides)):
            related &= dual.target[i] == last.target[i]
    for i in range(len(sides)):
        was_trained_on = last.low[i] < last.high[i]
        side = sides[i] if related & was_trained_on else base.sides[i]
        held_out = dual.low[i] == dual.high[i]
        sides[i] = LOW if held_out else side


@compiled
def _sides_from(dual: BoxDual, beta: Array, sides: Array) -> None:
    for i in range(len(sides)):
        sides[i] = LOW if beta[i] <= dual.low[i] else (HIGH if beta[i] >= dual.high[i] else FREE)


@compiled
def _solve_each(
    base: Tableau, duals: BoxDual, scratch: _Scratch, has_starts: bool, B: Array
) -> None:
    solved = False
    for t in range(len(B)):
        dual, beta = one_of(duals, t), B[t]
        if has_starts:
            _sides_from(dual, beta, scratch.sides)
        else:
            _guess_sides(base, dual, one_of(duals, max(0, t - 1)), solved, scratch.sides)
        moved = 1
        for _ in range(MOST_PIVOTS):
            moved = _block_pivot(base, dual, scratch, beta)
            if moved <= 0:
                break
        solved = moved == 0
        if not solved:
            for i in range(len(beta)):
                beta[i] = 0


@inlined
def _hold_to_side(dual: BoxDual, i: int, above: bool, one_sided: BoxDual) -> None:
    one_sided.target[i], one_sided.low[i], one_sided.high[i] = one_side(dual, i, above)


@compiled
def _switch_sides(dual: BoxDual, one_sided: BoxDual, scratch: _Scratch, beta: Array) -> int:
    """Free the rows at 0 that lie beyond the tube's other edge. Returns how many."""
    switched = 0
    for i in range(len(beta)):
        if scratch.sides[i] == FREE or beta[i] != 0 or dual.low[i] == dual.high[i]:
            continue
        residual = dual.target[i] + scratch.unknown[i]
        if abs(residual) > dual.epsilon + KKT_TOLERANCE:
            _hold_to_side(dual, i, residual > 0, one_sided)
            scratch.sides[i] = FREE
            switched += 1
    return switched


@compiled
def _solve_tubes(
    base: Tableau, duals: BoxDual, scratch: _Scratch, one_sided: BoxDual, B: Array
) -> None:
    for t in range(len(B)):
        dual, beta = one_of(duals, t), B[t]
        _guess_sides(base, dual, dual, False, scratch.sides)
        _block_pivot(base, dual, scratch, beta)  # as if epsilon were 0, for the signs
        for i in range(len(beta)):
            _hold_to_side(dual, i, beta[i] > 0, one_sided)
        moved = 1
        for _ in range(MOST_PIVOTS):
            moved = _block_pivot(base, one_sided, scratch, beta)
            if moved >= 0:
                moved += _switch_sides(dual, one_sided, scratch, beta)
            if moved <= 0:
                break
        if moved != 0:
            for i in range(len(beta)):
                beta[i] = 0


def solve(tableau: Tableau | Guided, duals: BoxDual, B: Array) -> None:
    """Fill each row of B with its problem's beta, or with zeros where the pivots fail."""
    n = B.shape[1]
    if isinstance(tableau, Guided):  # which is not made under an epsilon
        _solve_each(tableau.guide, duals, _Scratch.for_rows(n), False, B)
        _solve_each(tableau.base, duals, _Scratch.for_rows(n), True, B)
    elif duals.epsilon > 0:
        target, low, high, ridge = np.zeros((4, n))
        one_sided = BoxDual(target, low, high, ridge, 0.0, duals.zero_total)
        _solve_tubes(tableau, duals, _Scratch.for_rows(n), one_sided, B)
    else:
        _solve_each(tableau, duals, _Scratch.for_rows(n), False, B)
