"""Many fits that each have their own columns of X, and so their own Gram matrix.

One compiled loop forms each fit's K, solves its problems as `many` does, and proves them on K.
"""

from typing import NamedTuple

import numpy as np

from ...machine import blas
from ...machine.arrays import Array
from ...machine.compiled import compiled
from ...machine.simd_sums import add_rows
from ...machine.threads import checkpoint
from ...problem.dual import BoxDual, one_of
from ...problem.proof.on_gram import Proofs, prove
from . import many
from .matrix import JITTER
from .state import State

DOUBLE_JITTER = JITTER[8]


class Selections(NamedTuple):
    """Column j of fit t is (columns[chosen[t, j]] - centre[t, j]) * factors[t, j]."""

    columns: Array  # (any number, n): those of X, each as a row
    chosen: Array  # these three are (fits, width)
    centre: Array
    factors: Array


class Answers(NamedTuple):
    """All but `longest` have an entry for each problem."""

    beta: Array
    scores: Array
    proofs: Proofs
    longest: Array  # of each fit's rows, squared


class _Matrix(NamedTuple):
    """One fit's."""

    columns: Array
    K: Array
    norms: Array
    jitter: Array


@compiled
def _form(selections: Selections, t: int, matrix: _Matrix) -> float:
    """Returns a row's usual squared length."""
    K = matrix.K
    n = len(K)
    for j in range(len(matrix.columns)):
        source, target = selections.columns[selections.chosen[t, j]], matrix.columns[j]
        centre, factor = selections.centre[t, j], selections.factors[t, j]
        for i in range(n):
            target[i] = (source[i] - centre) * factor
    blas.column_products(matrix.columns, K)
    blas.mirror(K)
    typical = 0.0
    for i in range(n):
        matrix.norms[i] = K[i, i]
        typical += K[i, i] / n
    for i in range(n):
        matrix.jitter[i] = DOUBLE_JITTER * (K[i, i] + typical)
    return typical


@compiled
def _solve_each(
    selections: Selections,
    fits: tuple[int, int],
    duals: BoxDual,
    stretchable: bool,
    matrix: _Matrix,
    workspace: many.Workspace,
    limits: many.Limits,
    counting: Array,
    out: Answers,
) -> None:
    vectors, face, scratch = workspace
    K, norms = matrix.K, matrix.norms
    n = len(K)
    problems_per_fit = len(out.beta) // len(out.longest)
    for t in range(*fits):
        typical = _form(selections, t, matrix)
        for vector in vectors:
            for i in range(n):
                vector[i] = 0.0
        shift = typical if duals.zero_total else 0.0
        state = State(
            K, shift, vectors[0], vectors[1], vectors[2], vectors[3], vectors[4], vectors[5]
        )
        problems = range(t * problems_per_fit, (t + 1) * problems_per_fit)
        for p in problems:
            if t > 0:  # another fold of the same labels has mostly the same columns
                many.continue_from(duals, out.beta, p, p - problems_per_fit)
            many.solve_one(
                state, face, scratch, norms, matrix.jitter, one_of(duals, p), limits, out.beta[p]
            )
        for p in problems:
            beta, f = out.beta[p], out.scores[p]
            add_rows(K, counting, beta, 0, n, f)
            gap, b = prove(one_of(duals, p), norms, stretchable, beta, f, vectors)
            out.proofs.gaps[p] = gap
            out.proofs.intercepts[p] = b
        for i in range(n):
            out.longest[t] = max(out.longest[t], norms[i])


def solve(selections: Selections, problems: many.Problems) -> Answers:
    """The problems are listed fit by fit. One with flat scores is left unproved."""
    loss, _, duals = problems
    n_fits, width = selections.chosen.shape
    n_problems, n = duals.target.shape
    matrix = _Matrix(np.empty((width, n)), np.empty((n, n)), np.empty(n), np.empty(n))
    workspace = many.Workspace.for_rows(n)
    limits = many.Limits.for_shape(n, width)
    proofs = Proofs(np.empty(n_problems), np.empty(n_problems))
    out = Answers(np.zeros((n_problems, n)), np.zeros((n_problems, n)), proofs, np.zeros(n_fits))
    step = 1 + many.WORK_BETWEEN_CHECKS // (n * n * (n + width))
    for first in range(0, n_fits, step):
        checkpoint()
        fits = first, min(first + step, n_fits)
        _solve_each(
            selections, fits, duals, loss.has_margin, matrix, workspace, limits, np.arange(n), out
        )
    proofs.gaps[many.flat_problems(out.scores)] = np.inf
    return out
