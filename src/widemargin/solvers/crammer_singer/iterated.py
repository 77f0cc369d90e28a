"""The joint Newton equations (see `system`), by conjugate gradients on U.

The unknowns are the free entries of U, listed class by class. Each row's must sum to 0, which is
kept by projection. The intercept acts as one more column, a large and constant one.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import TypeVar

import numpy as np

from ...machine.arrays import Array, squared_length
from ...machine.threads import WORTH_A_THREAD, blas_threads, spread
from ..budget import Budget
from ..conjugate import Vectors, conjugate_gradients, full_step
from ..newton.heavy import Split
from ..newton.system import MOST_FACTORED
from .face import Face, JointStep

Result = TypeVar("Result")

ACCURACY = 1e-2  # the share of the gradient that a step may leave
MOST_ITERATIONS = 2000  # where no factorisation could take over
FEWEST_ITERATIONS = 50  # beyond those that cost as much as a factorisation
# Operations of a factorisation that take as long as: an entry of X; an unknown's share of NumPy.
ENTRY_COST = 30
UNKNOWN_COST = 3000
GRAM_SPEED = 8  # entries of K that a matrix product gets through while a sparse one reads one


class _Equations:
    """For `conjugate_gradients`, under the diagonal."""

    def __init__(self, face: Face, split: Split, budget: Budget) -> None:
        self.face = face
        self.budget = budget
        self.k = face.free.shape[1]
        self.classes, self.rows = face.free.T.nonzero()
        self.free_counts = face.free.sum(axis=1)
        self.norms = face.design.squared_norms()[self.rows]
        self.sigmas = face.sigmas[self.rows]
        self.inverse_diagonal = 1 / (self.norms + 1 / self.sigmas)
        # The square of the intercept's column.
        self.constant = 1 / self.inverse_diagonal.mean() if face.fit_intercept else 0.0
        self.goal = 0.0
        m = len(face.places)
        self.entries_read = face.design.stored * len(self.rows) // m  # by one product through X
        self.gram_entries = self.k * m * m // GRAM_SPEED
        gram_pays = m <= MOST_FACTORED and self.gram_entries <= self.entries_read
        if gram_pays and not len(split.heavy):
            self.times_gram = self._on_gram(split.gram(face.places))
        else:
            self.times_gram = self._class_by_class()

    def _on_gram(self, K: Array) -> Callable[[Array], Array]:
        U = np.zeros((self.k, len(K)))

        def times(u: Array) -> Array:
            U[self.classes, self.rows] = u
            with blas_threads(10 * U.size * len(K)):  # so thin a product is bound by memory
                return (U @ K)[self.classes, self.rows]

        return times

    def _class_by_class(self) -> Callable[[Array], Array]:
        ends = np.searchsorted(self.classes, np.arange(self.k + 1))
        spans = [slice(*pair) for pair in pairwise(ends) if pair[1] > pair[0]]

        def each(job: Callable[[int], Result]) -> list[Result]:
            numbers = range(len(spans))
            return (
                spread(job, numbers) if self.entries_read > WORTH_A_THREAD else [*map(job, numbers)]
            )

        products = each(lambda c: self.face.design.rows(self.rows[spans[c]]).gram_times())
        return lambda u: np.concatenate(each(lambda c: products[c](u[spans[c]])))

    def limit(self, d: int) -> int:
        size = min(self.face.unknowns, self.k * (d + 1))
        if size > MOST_FACTORED:
            return MOST_ITERATIONS
        product_cost = ENTRY_COST * min(self.entries_read, self.gram_entries)
        return FEWEST_ITERATIONS + size**3 // (product_cost + UNKNOWN_COST * len(self.rows))

    def centred(self, values: Array) -> Array:
        """With each row's mean taken out."""
        means = np.bincount(self.rows, values) / self.free_counts
        return values - means[self.rows]

    def precondition(self, vectors: Vectors) -> None:
        np.multiply(self.inverse_diagonal, vectors.residual, out=vectors.preconditioned)

    def is_solved(self, vectors: Vectors, _: float) -> bool:
        # What the residual leaves of the squared gradient, as if the rows were orthogonal.
        left = (self.sigmas * vectors.residual) ** 2 @ (self.norms + self.constant)
        return not (left > self.goal and self.budget.allows())

    def multiply(self, vectors: Vectors) -> None:
        u = vectors.direction
        class_totals = np.bincount(self.classes, u, self.k)
        scores = self.times_gram(u) + self.constant * class_totals[self.classes]
        vectors.image[:] = self.centred(scores) + u / self.sigmas


def solve(face: Face, split: Split, budget: Budget, G: Array, g_b: Array) -> tuple[JointStep, bool]:
    """The step, and whether it came sooner than a factorisation's would have."""
    equations = _Equations(face, split, budget)
    classes, rows, constant = equations.classes, equations.rows, equations.constant
    equations.goal = ACCURACY**2 * (squared_length(G) + constant * squared_length(g_b))
    gradient_scores = face.design.dot(G)[classes, rows] + constant * g_b[classes]
    vectors = Vectors.starting_at_zero(-equations.centred(gradient_scores))
    steps = _Equations.precondition, _Equations.is_solved, _Equations.multiply, full_step
    _, solved = conjugate_gradients(equations, vectors, equations.limit(G.shape[1]), *steps)
    U = np.zeros(face.free.T.shape)
    U[classes, rows] = vectors.solution
    return (-G - face.design.tdot(U), -constant * (g_b + U.sum(axis=1))), solved
