"""Many problems on one Gram matrix, in compiled loops, each proved on K.

A problem goes to the tableau if there is one, and then, unless its answer is proved, to SMO and the
active-set method. On tall data, ADMM takes the place of SMO. What is not proved is left to the
caller.
"""

from typing import NamedTuple

import numpy as np

from ...machine.arrays import Array
from ...machine.compiled import compiled
from ...machine.threads import checkpoint
from ...problem import constant
from ...problem.dual import BoxDual, one_of
from ...problem.losses import BoxLoss
from ...problem.proof.on_gram import Proofs, prove_all, unproved
from . import admm, cost, face as faces, pivoting, smo, tableau_pivots
from .face import Face
from .matrix import Gram
from .state import State, pose, reset
from .tableau import Guided, Tableau

WORK_BETWEEN_CHECKS = 10**9  # operations in compiled code between two looks for Ctrl-C
MOST_WORK = 10**10  # of one problem's pivots, beyond which a plain fit is the quicker
LARGE_TERM = 1e5  # of K beta, whose rounding would spoil the next problem's residuals


class Problems(NamedTuple):
    """A row of each array for each problem. A row of X that is held out has a cost of 0."""

    loss: BoxLoss
    costs: Array
    duals: BoxDual

    @classmethod
    def of(cls, loss: BoxLoss, Y: Array, costs: Array, fit_intercept: bool) -> "Problems":
        return cls(loss, costs, loss.dual(Y, costs, fit_intercept))


class Answers(NamedTuple):
    beta: Array
    scores: Array
    proofs: Proofs
    constant: Array  # a mask of the problems whose w is exactly 0


class Workspace(NamedTuple):
    """What one thread's pivots work in. It is worth keeping between calls on few rows."""

    vectors: Array
    face: Face
    scratch: pivoting.Scratch

    @classmethod
    def for_rows(cls, n: int) -> "Workspace":
        return cls(np.empty((6, n)), Face.empty(n), pivoting.Scratch.for_rows(n))


class Limits(NamedTuple):
    updates: int  # of SMO
    pivots: int

    @classmethod
    def for_shape(cls, n: int, d: int) -> "Limits":
        # On a K of low rank SMO only fills the face with dependent rows.
        low_rank = n > cost.ROWS_PER_COLUMN * d
        return cls(updates=0 if low_rank else 4 * n, pivots=min(200 + 6 * n, MOST_WORK // n**2))


@compiled
def continue_from(duals: BoxDual, B: Array, t: int, earlier: int) -> None:
    """A problem without a start takes an earlier one's answer, if it has the same targets."""
    start = B[t]
    cold = True
    same = True
    for i in range(len(start)):
        cold &= start[i] == 0
        same &= duals.target[t, i] == duals.target[earlier, i]
    if cold and same:
        for i in range(len(start)):
            start[i] = B[earlier, i]


@compiled
def solve_one(
    state: State,
    face: Face,
    scratch: pivoting.Scratch,
    norms: Array,
    jitter: Array,
    dual: BoxDual,
    limits: Limits,
    beta: Array,
) -> None:
    """beta comes as a start, or as zeros, and leaves as the answer."""
    pose(state, dual, jitter, beta)
    smo.improve(state, norms, scratch.values, 0.0, limits.updates)
    faces.free_the_interior(state, face)
    if faces.refactor(state, face):
        pivoting.active_set(state, face, dual, scratch, limits.pivots)
    largest_term = 0.0
    for i in range(len(beta)):
        beta[i] = state.beta[i]
        largest_term = max(largest_term, abs(beta[i]) * norms[i])
    if not largest_term < LARGE_TERM:
        reset(state)


@compiled
def _solve_each(
    state: State,
    face: Face,
    scratch: pivoting.Scratch,
    norms: Array,
    jitter: Array,
    duals: BoxDual,
    limits: Limits,
    B: Array,
) -> None:
    for t in range(len(B)):
        if t > 0:
            continue_from(duals, B, t, t - 1)
        solve_one(state, face, scratch, norms, jitter, one_of(duals, t), limits, B[t])


def _by_active_set(
    gram: Gram, duals: BoxDual, B: Array, workspace: Workspace | None, is_near: bool = False
) -> None:
    """`is_near` says that the starts in B are too good for SMO to improve."""
    n, d = gram.design.shape
    vectors, face, scratch = workspace or Workspace.for_rows(n)
    vectors[:] = 0
    state = State(gram.K, gram.typical if duals.zero_total else 0.0, *vectors)
    limits = Limits.for_shape(n, d)
    if is_near:
        limits = limits._replace(updates=0)
    step = 1 + WORK_BETWEEN_CHECKS // n**3
    for first in range(0, len(B), step):
        checkpoint()
        part = slice(first, first + step)
        some = duals if step >= len(B) else duals.take(part)
        _solve_each(state, face, scratch, gram.norms, gram.jitter, some, limits, B[part])


def _proved(gram: Gram, loss: BoxLoss, duals: BoxDual, B: Array) -> tuple[Array, Proofs]:
    F = gram.times(B)
    return F, prove_all(duals, gram.norms, loss.has_margin, B, F)


def flat_problems(F: Array) -> Array:
    """The numbers of those whose scores are the same in every row, but for rounding."""
    (flat,) = (abs(F[:, 0] - F[:, -1]) <= constant.FLAT).nonzero()  # a quick first look
    return flat[np.ptp(F[flat], axis=1) <= constant.FLAT] if len(flat) else flat


def _settle_constants(gram: Gram, problems: Problems, B: Array, F: Array, proofs: Proofs) -> Array:
    """Make the scores exact where w is 0 but for rounding, and return the mask of those.

    Flat scores from any other w lose their proof, so that a plain fit decides.
    """
    mask = np.zeros(len(B), bool)
    flat = flat_problems(F)
    if len(flat) == 0:
        return mask
    sizes = constant.column_sizes(gram.design)
    for t, w in zip(flat, gram.weights(B[flat]), strict=True):
        if not (B[t].any() and constant.is_noise(w, B[t], sizes)):
            proofs.gaps[t] = np.inf
            continue
        mask[t] = True
        if problems.duals.zero_total:
            y, costs = problems.duals.target[t], problems.costs[t]
            proofs.intercepts[t] = problems.loss.constant_intercept(y, costs)
        F[t] = proofs.intercepts[t]
    return mask


def solve(
    gram: Gram,
    problems: Problems,
    starts: Array | None,
    tol: float,
    base: Tableau | Guided | None = None,
    workspace: Workspace | None = None,
) -> Answers:
    """`starts` has a beta for each problem. It need not be feasible."""
    loss, costs, duals = problems
    is_near = False
    if starts is None and base is None and admm.pays(gram, costs):
        starts = admm.starts(gram, duals, costs)
        is_near = starts is not None
    B = np.zeros(duals.target.shape) if starts is None else starts.copy()
    if base is None:
        _by_active_set(gram, duals, B, workspace, is_near)
    else:
        tableau_pivots.solve(base, duals, B)
    F, proofs = _proved(gram, loss, duals, B)
    if base is not None and len(left := unproved(proofs.gaps, tol)):
        again = B[left] if starts is None else starts[left]
        np.nan_to_num(again, copy=False, posinf=0, neginf=0)
        their_duals = duals.take(left)
        _by_active_set(gram, their_duals, again, workspace)
        B[left] = again
        F[left], found = _proved(gram, loss, their_duals, again)
        proofs.gaps[left] = found.gaps
        proofs.intercepts[left] = found.intercepts
    return Answers(B, F, proofs, _settle_constants(gram, problems, B, F, proofs))
