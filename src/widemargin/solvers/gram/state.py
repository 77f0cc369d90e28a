"""A point of the dual on a Gram matrix, with the residuals that go with it.

The solvers here see a dual without an epsilon. Under one, each row is held to one side of 0, where
epsilon |beta| is linear and only moves the target. Once that dual is solved, `switch_sides` lets
the rows at 0 try their other side. Each such round lowers the objective, so they end.
"""

from typing import NamedTuple

import numpy as np

from ...machine.arrays import Array
from ...machine.compiled import compiled
from ...problem.dual import BoxDual, clip, one_side
from .matrix import Gram

AT_BOUND = 1e-12  # a start that is this share short of a bound was rescaled from it
WORTH_SWITCHING = 1e-11  # a gain on the other side of 0 that is more than rounding


class State(NamedTuple):
    """Always, residual = target - (K + diag(diagonal)) beta. It leaves b out."""

    K: Array
    shift: float  # added to all of K, which sum(beta) = 0 makes harmless; 0 without an intercept
    norms: Array  # K's diagonal
    jitter: Array
    diagonal: Array  # the ridge and the jitter
    target: Array
    low: Array
    high: Array
    beta: Array
    residual: Array
    pending: Array  # changes in beta that the residuals do not show yet; 0 between two calls
    scratch: Array

    @classmethod
    def on(cls, gram: Gram, zero_total: bool) -> "State":
        """At beta = 0, with no problem posed."""
        shift = gram.typical if zero_total else 0.0
        return cls(gram.K, shift, gram.norms, gram.jitter, *np.zeros((8, len(gram))))


@compiled
def push(state: State, i: int, change: float) -> None:
    """Bring the residuals up to date with a change in beta_i."""
    row, residual = state.K[i], state.residual
    for j in range(len(row)):
        residual[j] -= change * row[j]
    residual[i] -= change * state.diagonal[i]


@compiled
def reset(state: State) -> None:
    """Go back to beta = 0, which also clears the residuals of their rounding."""
    for i in range(len(state.beta)):
        state.beta[i] = 0
        state.residual[i] = state.target[i]


@compiled
def _make_feasible(dual: BoxDual, beta: Array) -> None:
    """Clip beta, and shed any total from the free rows first, which disturbs it least."""
    total = 0.0
    for i in range(len(beta)):
        bound = dual.high[i] if beta[i] > 0 else dual.low[i]
        if abs(beta[i]) > (1 - AT_BOUND) * abs(bound):
            beta[i] = bound
        total += beta[i]
    if not dual.zero_total:
        return
    for only_free in (True, False):
        for i in range(len(beta)):
            is_free = dual.low[i] < beta[i] < dual.high[i]
            if beta[i] * total > 0 and (is_free or not only_free):
                shed = clip(total, -abs(beta[i]), abs(beta[i]))
                beta[i] -= shed
                total -= shed


@compiled
def _hold_to_side(state: State, dual: BoxDual, i: int, above: bool) -> None:
    target, state.low[i], state.high[i] = one_side(dual, i, above)
    state.residual[i] += target - state.target[i]
    state.target[i] = target


@compiled
def pose(state: State, dual: BoxDual, start: Array) -> None:
    """Take up a problem at `start`, which is made feasible in place.

    Only the rows that move from the state's last beta cost a pass over K.
    """
    n = len(start)
    _make_feasible(dual, start)
    for i in range(n):
        diagonal = dual.ridge[i] + state.jitter[i]
        state.residual[i] += dual.target[i] - state.target[i]
        state.residual[i] -= (diagonal - state.diagonal[i]) * state.beta[i]
        state.diagonal[i] = diagonal
        state.target[i] = dual.target[i]
        state.low[i] = dual.low[i]
        state.high[i] = dual.high[i]
    for i in range(n):
        if start[i] != state.beta[i]:
            push(state, i, start[i] - state.beta[i])
            state.beta[i] = start[i]
    if dual.epsilon > 0:
        level = 0.0  # a guess at b
        if dual.zero_total:
            for i in range(n):
                level += state.residual[i] / n
        for i in range(n):
            above = start[i] > 0 or (start[i] == 0 and state.residual[i] > level)
            _hold_to_side(state, dual, i, above)


@compiled
def switch_sides(state: State, dual: BoxDual, free: Array, b: float) -> int:
    """Move the rows at 0 that would gain on its other side to that side. Returns how many."""
    switched = 0
    if dual.epsilon == 0:
        return switched
    for i in range(len(free)):
        if free[i] or state.beta[i] != 0 or dual.low[i] == dual.high[i]:
            continue
        above = state.high[i] > 0
        residual = state.residual[i] - b
        gain_beyond = (-residual if above else residual) - 2 * dual.epsilon
        if gain_beyond > WORTH_SWITCHING:
            _hold_to_side(state, dual, i, not above)
            switched += 1
    return switched
