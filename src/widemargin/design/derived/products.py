"""Products of the matrix with vectors, and with itself."""

from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from ...machine import blas
from ...machine.arrays import Array
from ...machine.threads import WORTH_A_THREAD, blas_threads, checkpoint
from .. import passes, precise
from .blocks import COPY_LIMIT
from .views import Views

CACHED_ENTRIES = 2**15  # of X, that stay in cache while several vectors meet them
ENTRIES_PER_LOAD = 4  # of X for each entry of a vector, to pay for bringing the vector into cache
ZEROS_STRIDE = 17  # zeros are counted in a sample. A prime is unlikely to match a pattern of rows
WORTH_A_MATRIX = 8  # work for each entry of an output, from which threads get an output each
MOMENTS_PANEL_ROWS = 256
LARGE_MOMENTS = 1000  # columns from which BLAS shares out the work, and threads need no output each


class Products(Views):
    def dot(self, W: Array) -> Array:
        """X w, for one vector or for each row of W."""
        n, d = self.shape
        vectors = np.ascontiguousarray(W.reshape(-1, d), np.float64)
        out = np.empty((len(vectors), n))
        self._run_pass(passes.products, self._rows_in_cache(), vectors, out, cost=len(vectors))
        return out if W.ndim == 2 else out[0]

    def sparse_dot(self, W: Array) -> Array:
        """`dot` on data that is known to be finite, for weights that are mostly 0."""
        return self.dot(W)

    def tdot(self, B: Array) -> Array:
        """X' beta, for one vector or for each row of B. Rows with beta = 0 cost nothing."""
        n, d = self.shape
        vectors = np.ascontiguousarray(np.atleast_2d(B), np.float64)
        cost = 0.0
        if self.stored * len(vectors) > WORTH_A_THREAD:
            nonzeros = ZEROS_STRIDE * np.count_nonzero(vectors[:, ::ZEROS_STRIDE] != 0)
            cost = float(nonzeros / n)
        out = self._sum_pass(
            passes.combinations, self._rows_in_cache(), vectors, shape=(len(vectors), d), cost=cost
        )
        return out if B.ndim == 2 else out[0]

    def products(self, W: Array, B: Array) -> tuple[Array, Array]:
        """`dot` and `tdot`. A storage whose passes are costly makes both in one."""
        return self.dot(W), self.tdot(B)

    def precise_products(self, w: Array, beta: Array) -> tuple[Array, Array]:
        """X w and X' beta. Each has a second row of rounding errors, so that parts can be added."""
        n, d = self.shape
        scores = np.empty((2, n))
        combination = np.zeros((2, d))
        for block in self._blocks(0, n):
            precise.products(*block, w, beta, scores, combination)
        return scores, combination

    def precisely(self, w: Array, b: float, beta: Array) -> tuple[Array, Array]:
        """X w + b and X' beta, summed in twice float64's precision. It is slow."""
        scores, combination = self.precise_products(w, beta)
        exact_intercept = np.array([[b], [0.0]])
        scores = precise.added(scores, exact_intercept)
        return scores.sum(axis=0), combination.sum(axis=0)

    def gram(self, dtype: DTypeLike = np.float64) -> Array:
        """X X'. A storage that gains nothing from float32 may answer in float64."""
        n, d = self.shape
        entries = int(min(self.copy_limit, COPY_LIMIT))
        width = max(1, entries // n)
        K = np.zeros((n, n))
        for first in range(0, d, width):
            panel = self.panel(first, min(first + width, d))
            K += panel @ panel.T
        return K

    def gram_times(self) -> Callable[[Array], Array]:
        """The function u -> X X' u, prepared for many calls."""
        return lambda u: self.dot(self.tdot(u))

    def add_moments(self, weights: Array, out: Array) -> None:
        """Add [X 1]' diag(weights) [X 1] to the upper triangle of out. Zero weights are free.

        An `out` in float32 takes half the time.
        """
        if self._needs_panels(out):
            self._add_moments_by_panels(weights, out)
            return
        n = self.shape[0]
        share_of_rows = float(np.count_nonzero(weights != 0) / n)
        pairs_per_entry = self.stored / n / 2
        cost = share_of_rows * pairs_per_entry
        if cost * self.stored < WORTH_A_MATRIX * out.size:
            for block in self._blocks(0, n):
                passes.moments(*block, weights, out)
        else:
            out += self._sum_pass(passes.moments, weights, shape=out.shape, cost=cost)

    def _needs_panels(self, moments: Array) -> bool:
        return moments.dtype == np.float32 or (self.is_dense and len(moments) > LARGE_MOMENTS)

    def _add_moments_by_panels(self, weights: Array, out: Array) -> None:
        """Rows go to BLAS times their weights' roots, so the two signs take a turn each."""
        d = self.shape[1]
        scratch = np.empty((MOMENTS_PANEL_ROWS, d + 1), out.dtype)
        with blas_threads(float(np.count_nonzero(weights)) * d * d):
            for sign in (1.0, -1.0):
                weighted = np.flatnonzero(sign * weights > 0)
                for first in range(0, len(weighted), MOMENTS_PANEL_ROWS):
                    checkpoint()
                    rows = weighted[first : first + MOMENTS_PANEL_ROWS]
                    roots = np.sqrt(sign * weights[rows])
                    panel = scratch[: len(rows)]
                    np.multiply(self.rows(rows).panel(0, d), roots[:, None], out=panel[:, :d])
                    panel[:, d] = roots
                    blas.add_column_products(panel, sign, out)

    def scatter(self, weights: Array, about_mean: bool) -> tuple[Array, Array]:
        """X' diag(weights) X about the rows' weighted mean, or else about 0; and that point."""
        d = self.shape[1]
        moments = np.zeros((d + 1, d + 1))
        self.add_moments(weights, moments)
        total = weights.sum()
        mean = moments[:d, d] / total if about_mean else np.zeros(d)
        upper = np.triu(moments[:d, :d] - total * np.outer(mean, mean))
        upper += np.triu(upper, 1).T
        return upper, mean

    def _rows_in_cache(self) -> int:
        """How many rows meet one vector, before the next vector has its turn."""
        n, d = self.shape
        entries = max(CACHED_ENTRIES, ENTRIES_PER_LOAD * d)
        return 1 + n * entries // (self.stored + 1)
