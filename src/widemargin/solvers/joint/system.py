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
from ...machine.threads import WORTH_A_THREAD, blas_threads, checkpoint, spread
from ...problem.joint import JointProblem
from ..budget import Budget
from ..heavy import Split
from ..system import ALWAYS_COLUMNS, ALWAYS_FACTORED, MOST_FACTORED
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


def _coupled(H: Array, gradient: Array, penalised: int, together: Array) -> Array:
    """The step (k, width) under H (k, width, k, width), plus 1 on the first `penalised` columns.

    A move that a whole set of classes shares has no curvature in H. So it is solved apart from the
    rest, and H is given some there.
    """
    (k, width), shared = gradient.shape, together @ gradient
    j, typical = np.arange(width), np.einsum("ajaj->j", H) / k
    H[:, j, :, j] += together * (typical + (typical == 0))[:, None, None]
    diagonal, right = np.tile(1.0 * (j < penalised), k), (shared - gradient).reshape(1, -1)
    step = _solved(H.reshape(k * width, -1), diagonal, right).reshape(k, width)
    return step - together @ step - shared * (j < penalised)


class JointSystem:
    """Its flags are those of the binary `NewtonSystem`."""

    def __init__(self, problem: JointProblem, weights: Array, budget: Budget) -> None:
        self.design, self.fit_intercept = problem.design, problem.fit_intercept
        self.weights, self.budget = weights, budget
        self.iterate, self.rough, self.strained = True, False, False

    @cached_property
    def _split(self) -> Split:
        return Split(self.design)

    def _form(self, face: _Face, m: int) -> Callable[[_Face, Array, Array], Step]:
        (n, d), k = self.design.shape, len(face.together)
        size = k * (d + 1)
        if min(m, size) > ALWAYS_FACTORED and (
            min(m, size) > MOST_FACTORED or (self.iterate and not len(self._split.heavy))
        ):
            return self._iterated
        if size <= max(ALWAYS_COLUMNS, min(1.3 * m, MOST_FACTORED)):
            return self._by_columns
        if (face.penalty * self._split.norms[face.places]).max() > 1e12:
            if d <= n and size <= MOST_FACTORED:
                return self._by_columns
            self.strained = d > n
        return self._by_rows

    def solve(self, free: Array, beta: Array, scale: float, G: Array) -> tuple[Array, Array, Array]:
        """(dW, db, g_b)."""
        counts, labels = free.sum(axis=1), np.empty(len(G), np.intp)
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
        face = _Face(
            index, self.design.rows(index), free[index], scale * self.weights[index], together
        )
        form = self._form(face, counts.sum() - len(counts))
        self.rough = form == self._iterated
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
        step = _coupled(H, np.column_stack([G, g_b])[:, :width], d, face.together)
        return step[:, :d], step[:, -1] * self.fit_intercept

    def _by_rows(self, face: _Face, G: Array, g_b: Array) -> Step:
        """One unknown for each free class of a row but its first, which takes the balance."""
        k, split, firsts = len(G), self._split, face.free.argmax(axis=1)
        rows, classes = (face.free & (np.arange(k) != firsts[:, None])).nonzero()
        B, K = np.eye(k)[classes] - np.eye(k)[firsts[rows]], split.gram(face.places)
        shift = float(K.diagonal() @ face.penalty / face.penalty.sum()) * self.fit_intercept
        K += shift
        K.flat[:: len(K) + 1] += 1 / face.penalty
        A = K[np.ix_(rows, rows)]
        for first in range(0, len(A), 512):
            checkpoint()
            A[first : first + 512] *= B[first : first + 512] @ B.T
        # The heavy columns and the intercepts border the matrix.
        light, heavy = split.light.rows(face.places), split.heavy
        width = len(heavy) + self.fit_intercept
        columns = np.vstack([split.columns[:, face.places[rows]], np.ones(len(rows))])[:width]
        border = (B.T[:, None] * columns).reshape(-1, len(rows))
        pulls = (light.dot(G).T[rows] * B).sum(axis=1)
        answers = _solved(A, np.zeros(len(A)), np.vstack([-pulls, border]))
        u, step = answers[0], np.zeros((k, 1))
        if width:
            H = (answers[1:] @ border.T).reshape(k, width, k, width)
            gradient = np.column_stack([G[:, heavy], g_b])[:, :width] + (border @ u).reshape(k, -1)
            step = _coupled(H, gradient, len(heavy), face.together)
            u += step.ravel() @ answers[1:]
        dW = -G - light.tdot(np.array([np.bincount(rows, u * own, len(K)) for own in B.T]))
        dW[:, heavy] = step[:, : len(heavy)]
        return dW, (step[:, -1] + shift * g_b) * self.fit_intercept

    def _products(self, face: _Face, rows: Array, spans: list[slice]) -> Callable[[Array], Array]:
        """U -> U K on the free entries, which are listed class by class."""
        n, classes = len(face.places), np.repeat(np.arange(len(spans)), face.free.sum(axis=0))
        work = face.rows.stored * len(rows) // n
        if n > MOST_FACTORED or len(self._split.heavy) or len(spans) * n * n > 8 * work:
            each = spread if work > WORTH_A_THREAD else lambda job, items: list(map(job, items))
            used = [span for span in spans if span.stop > span.start]
            parts = each(lambda span: (span, face.rows.rows(rows[span]).gram_times()), used)
            return lambda u: np.concatenate(each(lambda part: part[1](u[part[0]]), parts))
        K, U = self._split.gram(face.places), np.zeros((len(spans), n))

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
        norms, penalty = face.rows.squared_norms()[rows], face.penalty[rows]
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
