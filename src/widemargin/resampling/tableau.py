"""Many fits from one inverse.

Take a base partition of the rows into a free set F and the rest N, and let g = A beta + b, where
A = K + diag(ridge). One symmetric matrix T then gives what is unknown from what is known:

    (beta_F, -g_N) = T (g_F, beta_N).

With every row free, T is the inverse Gram matrix with the intercept eliminated, and T y is the
interpolator. Another fit differs from the base in a few rows D: those held out, and those that
have changed sides. Swapping their known and unknown is a |D| x |D| solve with T_DD, so a block
pivot costs |D|^3 / 6 + |D| n, and every fold, left-out row and relabelling shares one T.
"""

from typing import NamedTuple

import numpy as np
import scipy.linalg

from ..machine import blas
from ..machine.arrays import Array
from ..machine.compiled import compiled
from ..machine.lanes import LANES, add_rows
from ..machine.threads import blas_threads, checkpoint

MOST_PIVOTS = 12
ZERO, FREE, FULL = 0, 1, 2  # where a row's alpha is


class Tableau(NamedTuple):
    T: Array
    sides: Array  # the base partition


def _inverse(A: Array) -> Array | None:
    """It overwrites A with its factor."""
    n, norm = len(A), abs(A).sum(axis=0).max()
    if not (blas.factorise(A, n) and scipy.linalg.lapack.dpocon(A.T, norm, "L")[0] > 1e-9):
        return None
    if n <= 3000:
        H = scipy.linalg.lapack.dpotri(A.T, lower=True)[0].T
        blas.mirror(H)
        return H
    H = np.eye(n)
    for rows in np.array_split(H, n**3 // 2**32):  # more work, in pieces that Ctrl-C can stop
        checkpoint()
        rows[:] = scipy.linalg.cho_solve((A.T, True), rows.T, check_finite=False).T
    return H


def tableau(K: Array, ridge: Array, sides: Array, fit_intercept: bool) -> Tableau | None:
    """None if the free rows are too nearly dependent for T to be accurate."""
    free, fixed = np.flatnonzero(sides == FREE), np.flatnonzero(sides != FREE)
    if len(free) < 2:
        return None
    A = K + np.diag(ridge) + fit_intercept * K.trace() / len(K)  # see `face.Dual`
    block, coupling = A[np.ix_(free, free)], A[np.ix_(free, fixed)]
    with blas_threads(len(K) ** 3):
        if (H := _inverse(block)) is None:
            return None
        G = H @ coupling
        S = A[np.ix_(fixed, fixed)] - coupling.T @ G
    if fit_intercept:
        ones, excess = H.sum(axis=0), G.sum(axis=0) - 1
        total = ones.sum()
        H -= np.outer(ones, ones / total)
        G -= np.outer(ones, excess / total)
        S += np.outer(excess, excess / total)
    T = np.empty_like(A)
    T[np.ix_(free, free)], T[np.ix_(fixed, fixed)] = H, -S
    T[np.ix_(free, fixed)], T[np.ix_(fixed, free)] = -G, -G.T
    return Tableau(T, sides)


def inverse_gram(K: Array, fit_intercept: bool) -> Array | None:
    """H, for which H y is the interpolator's beta. None if the rows are nearly dependent."""
    found = tableau(K, np.zeros(len(K)), np.full(len(K), FREE, np.int8), fit_intercept)
    return None if found is None else found.T


class Scratch(NamedTuple):
    sides: Array
    rows: Array  # two lists of rows, and then 0, 1, 2, ...
    vectors: Array  # the known side, T times it, that with D swapped, the swap's step, and a spare
    work: Array

    @classmethod
    def for_rows(cls, n: int) -> "Scratch":
        most = min(400, 3 * n // 5)  # swapped rows, beyond which the support side is cheaper
        blank = np.zeros((5, n)), np.zeros((most, (most + 2 * LANES) | LANES))
        return cls(np.empty(n, np.int8), np.tile(np.arange(n), (3, 1)), *blank)


@compiled
def _swap(T: Array, m: int, scratch: Scratch) -> None:
    """Solve T_DD x = step in place. It is quasi-definite, and so needs no pivoting."""
    rows, in_order, work = scratch.rows[0], scratch.rows[2], scratch.work
    step, factors = scratch.vectors[3], scratch.vectors[4]
    for p in range(m):  # Doolittle's elimination, with the right-hand side as column m
        source, target = T[rows[p]], work[p]
        for q in range(np.uintp(p), np.uintp(m)):
            target[q] = source[np.uintp(rows[q])]
        target[m] = step[p]
        for q in range(np.uintp(p)):  # `step` now holds the inverses of the pivots so far
            factors[q] = -work[q, np.uintp(p)] * step[q]
        first = min(p, max(0, m + 1 - LANES))  # what lies left of the diagonal is never read
        add_rows(work, in_order, factors[:p], first, m + 1, target)
        step[p] = 1 / target[p]
    for p in range(m - 1, -1, -1):
        total, later, known = work[p, m], work[p, p + 1 : m], step[p + 1 : m]
        for j in range(len(later)):
            total -= later[j] * known[j]
        step[p] *= total


@compiled
def _pivot(base: Tableau, y: Array, upper: Array, scratch: Scratch, beta: Array) -> int:
    """Solve on the current partition, and move its misplaced rows. Returns how many, or -1."""
    T, sides, rows, changed = base.T, scratch.sides, scratch.rows[0], scratch.rows[1]
    vectors, n, m, count = scratch.vectors, len(y), 0, 0
    known, image, out, step, changes = vectors[0], vectors[1], vectors[2], vectors[3], vectors[4]
    for i in range(n):
        beta[i] = y[i] * upper[i] if sides[i] == FULL else 0.0
        wanted = y[i] if base.sides[i] == FREE else beta[i]
        if wanted != known[i]:
            changed[count], changes[count], known[i] = i, wanted - known[i], wanted
            count += 1
        rows[np.uintp(m)] = i
        m += (sides[i] == FREE) != (base.sides[i] == FREE)
    add_rows(T, changed, changes[:count], 0, n * (count > 0), image)
    if m > len(scratch.work):
        return -1
    for p in range(m):
        i = rows[p]
        step[p] = (-y[i] if sides[i] == FREE else beta[i]) - image[i]
    _swap(T, m, scratch)
    for i in range(n):
        out[i] = image[i]
    add_rows(T, rows, step[:m], 0, n, out)
    for p in range(m):  # now `out` holds beta on the free rows, and -g on the others
        i = rows[p]
        out[i] = step[p] if sides[i] == FREE else -known[i] - step[p]
    moved = 0
    for i in range(n):
        side, signed, top = sides[i], y[i] * out[i], upper[i]
        if_free = ZERO if signed < 0 else (FULL if signed > top else FREE)
        slack = (1 + signed) if side == ZERO else -(1 + signed)
        new = if_free if side == FREE else (FREE if (slack > 1e-11) & (top > 0) else side)
        beta[i] = out[i] if side == FREE else beta[i]
        moved += new != side
        sides[i] = new
    return moved


@compiled
def solve(base: Tableau, Y: Array, uppers: Array, scratch: Scratch, B: Array) -> None:
    """Fill each row of B with the beta for those labels and bounds, or with zeros on failure."""
    sides, related = scratch.sides, False
    for t in range(len(Y)):
        y, upper, last = Y[t], uppers[t], uppers[t - 1]
        for i in range(len(y) if related else 0):
            related &= y[i] == Y[t - 1, i]
        for i in range(len(y)):  # the last fold's partition is a better guess than the base
            side = sides[i] if related and last[i] > 0 else base.sides[i]
            sides[i] = side if upper[i] > 0 else ZERO
        moved = 1
        for _ in range(MOST_PIVOTS):
            if moved > 0:
                moved = _pivot(base, y, upper, scratch, B[t])
        related = moved == 0
        for i in range(0 if related else len(y)):
            B[t, i] = 0
