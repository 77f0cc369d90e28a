"""The Newton equations of the joint problem, in whichever space is smaller.

Let J_i take the mean out of row i's free classes and drop the others. The step (dW, db) solves
    dW + U X = -G,    U 1 = -g_b,    where column i of U is s_i J_i (dW x_i + db).
That is k (d + 1) equations in the step, or m in U, where m counts each row's free classes but one.
Where both are many, conjugate gradients on U go first.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...design import Design
from ...machine import blas
from ...machine.arrays import Array
from ...machine.threads import WORTH_A_THREAD, blas_threads, spread
from ...problem.joint import JointProblem
from ..budget import Budget
from ..system import ALWAYS_COLUMNS, ALWAYS_FACTORED, MOST_FACTORED, WHOLE_GRAM
from .simplex import link

Step = tuple[Array, Array]


class _Face(NamedTuple):
    """The rows that have curvature."""

    places: Array
    rows: Design
    free: Array  # (rows, k)
    penalty: Array
    together: Array  # (k, k): averages over each set of classes that the rows tie together


def _solved(A: Array, diagonal: Array, rights: Array) -> Array:
    """The solution under A + diag(diagonal) for each row of `rights`."""
    size, R, rights = len(A), np.empty(A.shape), np.array(rights, order="C")
    with blas_threads(size**3 / 3):
        blas.factorise_sum(A, 1.0, size, diagonal, R)
    for right in rights:
        blas.solve_factored(R, size, right)
    return rights


class JointSystem:
    def __init__(self, problem: JointProblem, weights: Array, budget: Budget) -> None:
        self.design, self.fit_intercept = problem.design, problem.fit_intercept
        self.weights, self.budget = weights, budget
        self.iterate = True  # until conjugate gradients prove dearer than a factorisation
        self.iterated = False  # whether they made the last step

    @cached_property
    def _norms(self) -> Array:
        return self.design.squared_norms()

    @cached_property
    def _whole_gram(self) -> Array:
        return self.design.gram()

    def _gram(self, face: _Face) -> Array:
        if len(self.weights) <= min(WHOLE_GRAM, 4 * len(face.places)):
            return self._whole_gram[np.ix_(face.places, face.places)]
        return face.rows.gram()

    def solve(self, free: Array, beta: Array, scale: float, G: Array) -> tuple[Array, Array, Array]:
        """(dW, db, g_b)."""
        (k, d), counts, labels = G.shape, free.sum(axis=1), np.empty(len(G), np.intp)
        index = np.flatnonzero(counts > 1)
        link(free[index], labels)
        together = (labels == labels[:, None]) / np.bincount(labels)[labels]
        g_b = -np.asfortranarray(beta).sum(axis=0) * self.fit_intercept
        # Nothing resists moving the intercepts of a whole set. A line search finds how far to go.
        tilt = together @ g_b
        tilt[abs(tilt) <= 1e-14 * abs(beta).sum()] = 0
        if tilt.any():
            return 0 * G, -tilt / abs(tilt).max(), g_b
        g_b -= together @ g_b
        if len(index) == 0:
            return -G, g_b, g_b
        penalty, m, size = scale * self.weights[index], counts.sum() - len(counts), k * (d + 1)
        face = _Face(index, self.design.rows(index), free[index], penalty, together)
        if min(m, size) > (ALWAYS_FACTORED if self.iterate else MOST_FACTORED):
            form = self._iterated
        elif size <= max(ALWAYS_COLUMNS, min(1.3 * m, MOST_FACTORED)) or (
            size <= MOST_FACTORED and (penalty * self._norms[index]).max() > 1e11
        ):
            form = self._by_columns
        else:
            form = self._by_rows
        self.iterated = form == self._iterated
        dW, db = form(face, G, g_b)
        return dW, db - together @ db, g_b

    def _by_columns(self, face: _Face, G: Array, g_b: Array) -> Step:
        k, d = G.shape
        width, shares = d + self.fit_intercept, face.penalty / face.free.sum(axis=1)
        H, members = np.zeros((k, width, k, width)), np.ascontiguousarray(face.free.T)
        for a, c in zip(*np.triu(1.0 * members @ members.T, 1).nonzero(), strict=True):
            moments = np.zeros((d + 1, d + 1))
            face.rows.add_moments(shares * (members[a] & members[c]), moments)
            blas.mirror(moments)
            block = moments[:width, :width]
            H[a, :, c] = -block
            H[a, :, a] += block
            H[c, :, c] += block
        # A move that a whole set shares has no curvature, so it is solved apart from the rest,
        # and given some here.
        j, shared = np.arange(width), face.together @ G
        typical = np.einsum("ajaj->j", H) / k
        H[:, j, :, j] += face.together * (typical + (typical == 0))[:, None, None]
        step = np.column_stack([shared - G, -g_b])[:, :width].reshape(1, -1)
        step = _solved(H.reshape(step.size, -1), np.tile(1.0 * (j < d), k), step).reshape(k, -1)
        step -= face.together @ step
        return step[:, :d] - shared, step[:, -1] * self.fit_intercept

    def _by_rows(self, face: _Face, G: Array, g_b: Array) -> Step:
        """One unknown for each free class of a row but its first, which takes the balance."""
        k, firsts = len(G), face.free.argmax(axis=1)
        rows, classes = (face.free & (np.arange(k) != firsts[:, None])).nonzero()
        B, K = np.eye(k)[classes] - np.eye(k)[firsts[rows]], self._gram(face)
        shift = float(K.trace()) / len(K) * self.fit_intercept  # see `face.Dual`
        K += shift
        K.flat[:: len(K) + 1] += 1 / face.penalty
        A = K[np.ix_(rows, rows)]
        A *= B @ B.T
        pulls = (face.rows.dot(G).T[rows] * B).sum(axis=1)
        answers = _solved(A, np.zeros(len(A)), np.vstack([-pulls, B.T]))
        u, db = answers[0], np.zeros(k)
        if self.fit_intercept:
            S = answers[1:] @ B
            S += face.together * S.trace() / k
            db = _solved(S, np.zeros(k), (-g_b - u @ B)[None])[0]
            u += db @ answers[1:]
        U = np.array([np.bincount(rows, u * column, len(K)) for column in B.T])
        return -G - face.rows.tdot(U), db + shift * g_b

    def _products(self, face: _Face, rows: Array, spans: list[slice]) -> Callable[[Array], Array]:
        """U -> U K on the free entries, which are listed class by class."""
        n, classes = len(face.places), np.repeat(np.arange(len(spans)), face.free.sum(axis=0))
        work = face.rows.stored * len(rows) // n
        if n > MOST_FACTORED or len(spans) * n * n > 8 * work:
            each = spread if work > WORTH_A_THREAD else lambda job, items: list(map(job, items))
            used = [span for span in spans if span.stop > span.start]
            parts = each(lambda span: (span, face.rows.rows(rows[span]).gram_times()), used)
            return lambda u: np.concatenate(each(lambda part: part[1](u[part[0]]), parts))
        K, U = self._gram(face), np.zeros((len(spans), n))

        def on_gram(u: Array) -> Array:
            U[classes, rows] = u
            with blas_threads(10 * U.size * n):
                return (U @ K)[classes, rows]

        return on_gram

    def _iterated(self, face: _Face, G: Array, g_b: Array) -> Step:
        """Conjugate gradients on U. The intercept acts as a large constant column."""
        (k, d), (classes, rows), counts = G.shape, face.free.T.nonzero(), face.free.sum(axis=1)
        ends = np.searchsorted(classes, np.arange(k + 1))
        product = self._products(face, rows, list(map(slice, ends[:-1], ends[1:])))
        norms, penalty = self._norms[face.places][rows], face.penalty[rows]
        inverse = 1 / (norms + 1 / penalty)
        lift = self.fit_intercept / inverse.mean()

        def levelled(v: Array) -> Array:
            return v - (np.bincount(rows, v) / counts)[rows]

        u, residual = (
            np.zeros(len(rows)),
            -levelled(face.rows.dot(G)[classes, rows] + lift * g_b[classes]),
        )
        goal = 1e-4 * (np.vdot(G, G) + lift * g_b @ g_b)
        direction, size = inverse * residual, min(len(rows) - len(counts), k * (d + 1))
        last = residual @ direction
        cost = 30 * min(
            face.rows.stored * len(rows) // len(counts), k * len(counts) ** 2 // 8
        ) + 3000 * len(rows)
        for _ in range(2000 if size > MOST_FACTORED else 50 + size**3 // cost):
            # What the residual leaves of the gradient, as if the rows were orthogonal.
            if not ((penalty * residual) ** 2 @ (norms + lift) > goal and self.budget.allows()):
                break
            image = product(direction) + lift * np.bincount(classes, direction, k)[classes]
            image = levelled(image) + direction / penalty
            length = last / (direction @ image)
            u += length * direction
            residual -= length * image
            scaled = inverse * residual
            direction, last = scaled + (residual @ scaled) / last * direction, residual @ scaled
        else:
            self.iterate = False
        U = np.zeros((k, len(counts)))
        U[classes, rows] = u
        return -G - face.rows.tdot(U), -lift * (g_b + U.sum(axis=1))
