"""The equations of `entries` by a Cholesky factorisation, for where conjugate gradients crawl.

Each row's first entry takes the balance of its others, which are the unknowns. So an unknown moves
beta along a contrast of two classes.
"""

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ...machine.threads import checkpoint
from ..cholesky import Cholesky
from .entries import Entries, pseudo_inverse

ROWS_BETWEEN_CHECKS = 512  # of the matrix, formed between two looks for Ctrl-C


def contrast_gram(K: Array, rows: Array, contrasts: Array) -> Array:
    """The products of unknowns that each have a row of K, and a contrast over the classes."""
    A = K[np.ix_(rows, rows)]
    for first in range(0, len(A), ROWS_BETWEEN_CHECKS):
        checkpoint()
        part = slice(first, first + ROWS_BETWEEN_CHECKS)
        A[part] *= contrasts[part] @ contrasts.T
    return A


def solve(
    design: Design, entries: Entries, ridge: Array, rhs: Array, totals: Array | None
) -> tuple[Array, Array]:
    """u and b. Without an intercept there are no totals."""
    k = len(entries.edges) - 1
    rows, firsts, places = np.unique(entries.rows, return_index=True, return_inverse=True)
    others = np.setdiff1d(np.arange(len(places)), firsts)
    partners = firsts[places[others]]
    contrasts = np.eye(k)[entries.classes[others]] - np.eye(k)[entries.classes[partners]]
    K = design.rows(rows).gram()
    K[np.diag_indices_from(K)] += ridge[firsts]
    cholesky = Cholesky(design, contrast_gram(K, places[others], contrasts), np.zeros(len(others)))
    unknowns = cholesky.solve(rhs[others] - rhs[partners])
    b = np.zeros(k)
    if totals is not None:
        per_b = cholesky.solve_each(contrasts.T)
        b = pseudo_inverse(per_b @ contrasts) @ (unknowns @ contrasts - totals)
        unknowns -= b @ per_b
    u = -np.bincount(partners, unknowns, len(places))
    u[others] = unknowns
    return u, b
