"""Folds and relabellings: many problems on one Gram matrix, each proved on K.

A problem goes to the tableau if there is one, and then, unless its answer is proved, to the
`driver`. On tall data that starts from ADMM. What is not proved is left to the caller.
"""

from typing import NamedTuple

import numpy as np

from ...machine.arrays import Array
from ...machine.threads import checkpoint
from ...problem import constant
from ...problem.dual import BoxDual
from ...problem.losses import BoxLoss
from ...problem.proof.on_gram import Proofs, prove_all, unproved
from . import admm, driver, size_limits, tableau_pivots
from .face import Face
from .matrix import Gram
from .state import State
from .tableau import Guided, Tableau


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


def _by_active_set(gram: Gram, duals: BoxDual, B: Array, is_near: bool = False) -> None:
    """`is_near` says that the starts in B are too good for SMO to improve."""
    n, d = gram.design.shape
    state = State.on(gram, duals.zero_total)
    face = Face.empty(n)
    with_smo = size_limits.smo_pays(n, d) and not is_near
    step = 1 + driver.WORK_BETWEEN_CHECKS // n**3
    for first in range(0, len(B), step):
        checkpoint()
        part = slice(first, first + step)
        driver.solve_each(state, face, duals.take(part), with_smo, B[part])


def _proved(gram: Gram, loss: BoxLoss, duals: BoxDual, B: Array) -> tuple[Array, Proofs]:
    F = gram.times(B)
    return F, prove_all(duals, gram.norms, loss.has_margin, B, F)


def flat_problems(F: Array) -> Array:
    """The numbers of those whose scores are the same in every row, but for rounding."""
    spreads = F.max(axis=1) - F.min(axis=1)
    return (spreads <= constant.FLAT).nonzero()[0]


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
    _by_active_set(gram, duals, B, is_near)
    F, proofs = _proved(gram, loss, duals, B)
    return Answers(B, F, proofs, _settle_constants(gram, problems, B, F, proofs))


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
