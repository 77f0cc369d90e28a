"""Three approximations of the Newton matrix, each closer and dearer than the last.

The matrix has a block for each pair of classes. Class c's own is I + [X 1]' diag(h) [X 1], where h
is the rows' curvature in that class, and the intercept has no part in I.
"""

import math
from abc import ABC, abstractmethod
from itertools import combinations

import numpy as np

from ...design import Design
from ...machine import blas
from ...machine.arrays import Array
from ...machine.compiled import compiled
from ...machine.threads import checkpoint, shares, spread
from ..cholesky import MOST_FACTORED, Cholesky
from ..conjugate import add_multiple
from .rows import SoftmaxRows

LEAST_CURVATURE = 1e-300  # of a class, whose rows' may all have underflowed
# Times the root of k, and a class's mean curvature. The many rows below that add only to the
# block's diagonal, which makes it several times cheaper, for a fifth more iterations.
HEAVY_SHARE = 0.1
CALL_FLOPS = 5e5  # what a call from Python into the design costs, in arithmetic
# A flop on a matrix that is read for one vector only, or on sparse rows, beside one of BLAS's best.
SLOW_FLOP = 8


@compiled
def centre_classes(z: Array, mean: Array) -> None:
    """Make the rows sum to 0."""
    k, width = z.shape
    for j in range(width):
        mean[j] = 0.0
    for c in range(k):
        add_multiple(mean, 1 / k, z[c])
    for c in range(k):
        add_multiple(z[c], -1.0, mean)


@compiled
def invert_diagonal(sums: Array, squares: Array, fit_intercept: bool) -> None:
    """From h [X 1] and h [X 1]^2, make the columns' means under h and the inverse diagonal.

    On the columns less those means, a class's intercept is independent of its weights.
    """
    k, d = len(sums), sums.shape[1] - 1
    for c in range(k):
        inverse_total = 1 / max(sums[c, d], LEAST_CURVATURE) if fit_intercept else 0.0
        for j in range(d):
            mean = sums[c, j] * inverse_total
            squares[c, j] = 1 / (1 + max(0.0, squares[c, j] - mean * sums[c, j]))
            sums[c, j] = mean
        squares[c, d] = inverse_total


@compiled
def divide_by_diagonal(means: Array, inverses: Array, residual: Array, out: Array) -> None:
    k, d = len(out), out.shape[1] - 1
    for c in range(k):
        of_intercept = residual[c, d]
        shift = 0.0
        for j in range(d):
            out[c, j] = inverses[c, j] * (residual[c, j] - means[c, j] * of_intercept)
            shift += means[c, j] * out[c, j]
        out[c, d] = inverses[c, d] * of_intercept - shift


def with_totals(design: Design, B: Array) -> Array:
    """B [X 1]."""
    return np.column_stack([design.tdot(B), B.sum(axis=1)])


def iteration_flops(design: Design, k: int) -> float:
    """Of a product with the Newton matrix, which reads X twice."""
    per_entry = max(k, SLOW_FLOP) if design.is_dense else k * SLOW_FLOP
    return 4 * per_entry * design.stored + 4 * CALL_FLOPS


def _moments_flops(design: Design) -> float:
    per_pair = 1 if design.is_dense else SLOW_FLOP
    return per_pair * design.stored**2 / design.shape[0]


def _moments(design: Design, weights: Array) -> Array:
    """The upper triangle of [X 1]' diag(weights) [X 1]."""
    checkpoint()
    size = design.shape[1] + 1
    out = np.zeros((size, size))
    design.add_moments(weights, out)
    return out


class Preconditioner(ABC):
    @abstractmethod
    def __init__(self, design: Design, rows: SoftmaxRows, fit_intercept: bool) -> None: ...

    @staticmethod
    @abstractmethod
    def flops(design: Design, k: int) -> float:
        """To make one. They are infinite if it would take too much memory."""

    @abstractmethod
    def solve(self, residual: Array, out: Array) -> None:
        """Both are (k, d + 1)."""


class Diagonal(Preconditioner):
    """The classes are taken to share each column's spread about their own means."""

    def __init__(self, design: Design, rows: SoftmaxRows, fit_intercept: bool) -> None:
        sums = with_totals(design, rows.curvature)
        totals = np.maximum(sums[:, -1:], LEAST_CURVATURE)
        of_means = sums * (sums / totals) if fit_intercept else np.zeros_like(sums)
        all_squares = np.append(design.column_squares(rows.curvature.sum(axis=0)), 0)
        about_means = np.maximum(all_squares - of_means.sum(axis=0), 0)
        squares = of_means + totals / totals.sum() * about_means
        invert_diagonal(sums, squares, fit_intercept)
        self.means, self.inverses = sums, squares

    @staticmethod
    def flops(design: Design, k: int) -> float:
        return iteration_flops(design, k)

    def solve(self, residual: Array, out: Array) -> None:
        divide_by_diagonal(self.means, self.inverses, residual, out)


class ClassBlocks(Preconditioner):
    """A factor of each class's own block. It undoes correlated columns."""

    def __init__(self, design: Design, rows: SoftmaxRows, fit_intercept: bool) -> None:
        d = design.shape[1]
        size = d + fit_intercept
        mean_curvature = rows.curvature.mean(axis=1, keepdims=True)
        least_heavy = HEAVY_SHARE * math.sqrt(len(rows.beta)) * mean_curvature
        light = np.where(rows.curvature > least_heavy, 0, rows.curvature)
        light_totals = light.sum(axis=1) + LEAST_CURVATURE
        mean_squares = design.column_squares(light.sum(axis=0)) / light_totals.sum()

        def factor(c: int) -> Cholesky:
            block = _moments(design, rows.curvature[c] - light[c])
            diagonal = np.append(1 + light_totals[c] * mean_squares, light_totals[c])
            return Cholesky(design, block, diagonal[:size])

        self.factors = spread(factor, range(len(light)))

    @staticmethod
    def flops(design: Design, k: int) -> float:
        """A row is heavy in about the root of k classes."""
        size = design.shape[1] + 1
        if k * size**2 > MOST_FACTORED**2:
            return math.inf
        factoring = SLOW_FLOP * blas.cholesky_flops(size) / 2 + 2 * CALL_FLOPS
        return math.sqrt(k) * _moments_flops(design) + k * factoring

    def solve(self, residual: Array, out: Array) -> None:
        k, size = len(out), len(self.factors[0].R)

        def solve_share(share: tuple[int, int]) -> None:
            for c in range(*share):
                out[c, :size] = self.factors[c].solve(residual[c, :size])

        spread(solve_share, shares(k, k * size**2))


class WholeMatrix(Preconditioner):
    """It also knows which classes are confused with each other, which matters under a large C."""

    def __init__(self, design: Design, rows: SoftmaxRows, fit_intercept: bool) -> None:
        k, d = len(rows.beta), design.shape[1]
        size = d + fit_intercept
        p = rows.probabilities
        matrix = np.zeros((k, size, k, size))
        for first, second in combinations(range(k), 2):
            block = _moments(design, rows.costs * p[first] * p[second])
            blas.mirror(block)
            matrix[first, :, first] += block[:size, :size]
            matrix[second, :, second] += block[:size, :size]
            matrix[first, :, second] = -block[:size, :size]
        # The loss is flat where all the classes move alike. No step goes that way, so any curvature
        # may be put there, and the flattest class's does the least harm to the others' digits.
        flattest = np.einsum("cjcj->cj", matrix).min(axis=0)
        matrix += np.diag(flattest / k)[None, :, None, :]
        penalty = np.append(np.ones(d), LEAST_CURVATURE)[:size]
        self.factor = Cholesky(design, matrix.reshape(k * size, -1), np.tile(penalty, k))

    @staticmethod
    def flops(design: Design, k: int) -> float:
        unknowns = k * (design.shape[1] + 1)
        if unknowns > MOST_FACTORED:
            return math.inf
        pairs = k * (k - 1) / 2
        return pairs * (_moments_flops(design) + CALL_FLOPS) + blas.cholesky_flops(unknowns)

    def solve(self, residual: Array, out: Array) -> None:
        size = len(self.factor.R) // len(out)
        out[:, :size] = self.factor.solve(residual[:, :size].ravel()).reshape(-1, size)


BY_CLOSENESS: tuple[type[Preconditioner], ...] = (Diagonal, ClassBlocks, WholeMatrix)
