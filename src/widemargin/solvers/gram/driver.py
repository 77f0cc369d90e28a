"""The compiled loop that solves any number of problems on one Gram matrix.

For each it poses the dual, guesses the free rows by SMO, factors them, and pivots to the optimum.
That costs n^2 for a round of SMO or a pivot, and m^3 / 3 for a factor of m free rows.
"""

from typing import NamedTuple

import numpy as np

from ...machine.arrays import Array
from ...machine.compiled import compiled, inlined
from ...machine.simd_sums import add_rows
from ...problem.dual import BoxDual, one_of
from ...problem.proof.on_gram import prove
from . import face as faces, pivoting, smo
from .face import Face
from .matrix import DOUBLE_JITTER
from .state import State, pose, reset

SMO_UPDATES_PER_ROW = 4
MOST_WORK = 10**10  # of one problem's pivots, beyond which a plain fit is the quicker
LARGE_TERM = 1e5  # of K beta, whose rounding would spoil the next problem's residuals
WORK_BETWEEN_CHECKS = 10**9  # operations in compiled code between two looks for Ctrl-C


@compiled
def continue_from(duals: BoxDual, B: Array, t: int, earlier: int) -> None:
    """A problem without a start takes an earlier one's answer, if it has the same targets."""
    is_cold = True
    has_same_targets = True
    for i in range(B.shape[1]):
        is_cold &= B[t, i] == 0
        has_same_targets &= duals.target[t, i] == duals.target[earlier, i]
    if is_cold and has_same_targets:
        for i in range(B.shape[1]):
            B[t, i] = B[earlier, i]


@compiled
def solve_each(state: State, face: Face, duals: BoxDual, with_smo: bool, B: Array) -> int:
    """Each row of B comes as a start, or as zeros, and leaves as the answer. Returns the pivots."""
    n = len(state.K)
    most_pivots = min(pivoting.most_pivots(n), MOST_WORK // (n * n))
    pivots = 0
    for t in range(len(B)):
        dual, beta = one_of(duals, t), B[t]
        if t > 0:
            continue_from(duals, B, t, t - 1)
        pose(state, dual, beta)
        if with_smo:
            smo.improve(state, 0.0, SMO_UPDATES_PER_ROW * n, smo.GUESSED)
        faces.free_the_interior(state, face)
        if faces.refactor(state, face):
            taken, _ = pivoting.active_set(state, face, dual, most_pivots)
            pivots += taken
        largest_term = 0.0
        for i in range(n):
            beta[i] = state.beta[i]
            largest_term = max(largest_term, abs(beta[i]) * state.norms[i])
        if not largest_term < LARGE_TERM:
            reset(state)
    return pivots


# For loops that form one small K after another, where a call from Python would outweigh a fit


class Workspace(NamedTuple):
    """For Gram matrices of up to n rows. A smaller one works in the front of each array."""

    vectors: Array  # those of a `State`
    face: Face
    counting: Array  # 0, 1, 2, ...
    has_margin: bool  # whether the loss has
    with_smo: bool

    @classmethod
    def for_rows(cls, n: int, has_margin: bool, with_smo: bool) -> "Workspace":
        return cls(np.empty((10, n)), Face.empty(n), np.arange(n), has_margin, with_smo)


class Outcomes(NamedTuple):
    """An entry, or a row, for each problem."""

    beta: Array  # which comes as the start
    scores: Array  # which come as zeros
    gaps: Array
    intercepts: Array
    errors: Array  # about how far the jitter has moved the margins; they come as zeros


@inlined
def _state_in(space: Workspace, K: Array, zero_total: bool) -> State:
    """`State.on`, for compiled code."""
    n, vectors = len(K), space.vectors
    for vector in vectors:
        for i in range(n):
            vector[i] = 0.0
    norms, jitter = vectors[0][:n], vectors[1][:n]
    typical = 0.0
    for i in range(n):
        norms[i] = K[i, i]
        typical += K[i, i] / n
    for i in range(n):
        jitter[i] = DOUBLE_JITTER * (norms[i] + typical)
    return State(
        K=K,
        shift=typical if zero_total else 0.0,
        norms=norms,
        jitter=jitter,
        diagonal=vectors[2][:n],
        target=vectors[3][:n],
        low=vectors[4][:n],
        high=vectors[5][:n],
        beta=vectors[6][:n],
        residual=vectors[7][:n],
        pending=vectors[8][:n],
        scratch=vectors[9][:n],
    )


@compiled
def solve_and_prove(K: Array, duals: BoxDual, space: Workspace, out: Outcomes) -> int:
    """Returns the number of pivots."""
    n = len(K)
    state = _state_in(space, K, duals.zero_total)
    has_margin, with_smo = space.has_margin, space.with_smo
    R, members, size, free, step, scratch, scratch_rows = space.face
    face = Face(R, members[:n], size, free[:n], step[:n], scratch[:n], scratch_rows[:n])
    pivots = solve_each(state, face, duals, with_smo, out.beta)
    for t in range(len(out.beta)):
        beta, f = out.beta[t], out.scores[t]
        add_rows(K, space.counting, beta, 0, n, f)
        found = prove(one_of(duals, t), state.norms, has_margin, beta, f, state.scratch, face.step)
        out.gaps[t], out.intercepts[t] = found
        for i in range(n):
            out.errors[t] = max(out.errors[t], abs(beta[i]) * state.jitter[i])
    return pivots
