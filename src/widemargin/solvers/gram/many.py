"""Many problems on one Gram matrix, in a compiled loop, each proved on K.

A problem goes to the tableau if there is one, and then, unless its answer is proved, to SMO and the
active-set method, at n^2 a pivot. On tall data, ADMM takes the place of SMO. What is not proved is
left to the caller.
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

SMO_UPDATES_PER_ROW = 4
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

    def take(self, index: int) -> "Problems":
        """One Gram matrix's problems, where the arrays have a further axis for several."""
        return Problems(self.loss, self.costs[index], self.duals.take(index))


class Answers(NamedTuple):
    beta: Array
    scores: Array
    proofs: Proofs
    constant: Array  # a mask of the problems whose w is exactly 0
    pivots: int = 0  # of the active-set method, over all the problems


@compiled
def _continue_from_last(duals: BoxDual, B: Array, t: int) -> None:
    """A problem without a start takes the last one's answer, if it has the same targets."""
    is_cold = True
    has_same_targets = True
    for i in range(B.shape[1]):
        is_cold &= B[t, i] == 0
        has_same_targets &= duals.target[t, i] == duals.target[t - 1, i]
    if is_cold and has_same_targets:
        for i in range(B.shape[1]):
            B[t, i] = B[t - 1, i]


@compiled
def _solve_each(
    state: State,
    face: Face,
    norms: Array,
    jitter: Array,
    duals: BoxDual,
    smo_updates: int,
    most_pivots: int,
    B: Array,
) -> int:
    pivots = 0
    for t in range(len(B)):
        dual, beta = one_of(duals, t), B[t]
        if t > 0:
            _continue_from_last(duals, B, t)
        pose(state, dual, jitter, beta)
        smo.improve(state, norms, 0.0, smo_updates)
        faces.free_the_interior(state, face)
        if faces.refactor(state, face):
            pivots += pivoting.active_set(state, face, dual, most_pivots)[0]
        largest_term = 0.0
        for i in range(len(beta)):
            beta[i] = state.beta[i]
            largest_term = max(largest_term, abs(beta[i]) * norms[i])
        if not largest_term < LARGE_TERM:
            reset(state)
    return pivots


def _by_active_set(gram: Gram, duals: BoxDual, B: Array, is_near: bool = False) -> int:
    """Each row of B comes as a start, or as zeros, and leaves as the answer. Returns the pivots.

    `is_near` says that the starts are too good for SMO to improve.
    """
    n, d = gram.design.shape
    state = State.on(gram, duals.zero_total)
    face = Face.empty(n)
    has_low_rank = n > cost.ROWS_PER_COLUMN * d  # so that SMO would free only dependent rows
    smo_updates = 0 if is_near or has_low_rank else SMO_UPDATES_PER_ROW * n
    most_pivots = min(pivoting.most_pivots(n), MOST_WORK // n**2)
    step = 1 + WORK_BETWEEN_CHECKS // n**3
    pivots = 0
    for first in range(0, len(B), step):
        checkpoint()
        part = slice(first, first + step)
        pivots += _solve_each(
            state,
            face,
            gram.norms,
            gram.jitter,
            duals.take(part),
            smo_updates,
            most_pivots,
            B[part],
        )
    return pivots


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


def solve(gram: Gram, problems: Problems, starts: Array | None) -> Answers:
    """`starts` has a beta for each problem. It need not be feasible."""
    loss, costs, duals = problems
    is_near = False
    if starts is None and admm.pays(gram, costs):
        starts = admm.starts(gram, duals, costs)
        is_near = starts is not None
    B = np.zeros(costs.shape) if starts is None else starts.copy()
    pivots = _by_active_set(gram, duals, B, is_near)
    F, proofs = _proved(gram, loss, duals, B)
    return Answers(B, F, proofs, _settle_constants(gram, problems, B, F, proofs), pivots)


def solve_from_tableau(
    gram: Gram, base: Tableau | Guided, problems: Problems, starts: Array | None, tol: float
) -> Answers:
    """The `starts` are only for the problems that the tableau leaves unproved."""
    loss, costs, duals = problems
    B = np.zeros(costs.shape)
    tableau_pivots.solve(base, duals, B)
    F, proofs = _proved(gram, loss, duals, B)
    left = unproved(proofs.gaps, tol)
    if len(left):
        their_B = B[left] if starts is None else starts[left]
        np.nan_to_num(their_B, copy=False, posinf=0, neginf=0)
        their_duals = duals.take(left)
        _by_active_set(gram, their_duals, their_B)
        B[left] = their_B
        F[left], their_proofs = _proved(gram, loss, their_duals, their_B)
        proofs.gaps[left] = their_proofs.gaps
        proofs.intercepts[left] = their_proofs.intercepts
    return Answers(B, F, proofs, _settle_constants(gram, problems, B, F, proofs))
