"""A given kernel K, as the rows of a factor L with L L' = K. To a solver, L is an ordinary X."""

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg import eigh
from scipy.linalg.lapack import dpstrf

from ...machine import memory
from ...machine.arrays import EPSILON, Array
from ...machine.blas import cholesky_flops
from ...machine.threads import blas_threads, checkpoint
from ..host.dense import DenseDesign
from .definiteness import indefinite_error, least_eigenvalue_allowed, spaced
from .values import FLOAT64_ENTRY_ERROR, Kernel

COPIES = 4  # of K, that are held while all of it is factored
ERROR_PER_PIVOT = 10  # that a thin factor may leave, as a multiple of the least that it takes
LOW_RANK = 256  # below which the factor costs no more than a few passes over K


class FactoredKernel(DenseDesign):
    def __init__(self, L: Array, kernel: Kernel, is_exact: bool) -> None:
        """`is_exact` says that L L' is K to float64's rounding."""
        super().__init__(np.ascontiguousarray(L) if L.size else np.zeros((len(kernel), 1)))
        self._kernel = kernel
        self.gram_is_kernel = is_exact

    @property
    def stands_for_kernel(self) -> bool:  # type: ignore[override]
        return not self.is_transformed

    def kernel(self) -> Kernel:
        return self._kernel.among(self.chosen) if len(self.chosen) else self._kernel

    def gram(self, dtype: DTypeLike = np.float64) -> Array:
        """Where the factor is square, K need not be formed again."""
        n, rank = self.X.shape
        if rank < n or not self.gram_is_kernel or self.is_transformed:
            return super().gram(dtype)
        K = self.kernel().array()
        return (K + K.T) / 2


def _lengths(squares: Array, otherwise: float) -> Array:
    """What the rows are divided by, so that a short one is not taken for rounding."""
    return np.sqrt(np.where(squares > 0, squares, otherwise or 1))


def _cholesky_factor(K: Array) -> Array | None:
    """With pivots, so that it stops at the rank. None if what is then left of K is not 0."""
    lengths = _lengths(K.diagonal(), abs(K).max())
    cosines = K / lengths / lengths[:, None]
    factor, pivots, rank, _ = dpstrf(cosines.T, lower=True)
    L = np.empty((len(K), rank))
    L[pivots - 1] = np.tril(factor[:, :rank])
    rest = pivots[rank:] - 1
    remainder = cosines[np.ix_(rest, rest)] - L[rest] @ L[rest].T
    if not abs(remainder).max(initial=0) <= FLOAT64_ENTRY_ERROR:
        return None
    return L * lengths[:, None]


def _eigenvector_factor(K: Array, least_allowed: float) -> Array:
    """Ten times slower, but it can tell a rounded kernel from one that is indefinite."""
    values, vectors = eigh(K, driver="evd")
    if values[0] < least_allowed:
        raise indefinite_error(values[0], values[-1])
    kept = values > abs(values[0])
    return vectors[:, kept] * np.sqrt(values[kept])


def factored_in_full(kernel: Kernel) -> FactoredKernel:
    """At a cost of n^3. It refuses any K that is not positive semidefinite."""
    n = len(kernel)
    memory.require(COPIES * n * n, f"Factoring a kernel of {n:,} rows", "Use fewer rows")
    K = kernel.array()
    with blas_threads(cholesky_flops(n)), np.errstate(all="ignore"):
        L = _cholesky_factor(K)
        if L is not None:
            return FactoredKernel(L, kernel, is_exact=True)
        L = _eigenvector_factor(K, least_eigenvalue_allowed(kernel))
    return FactoredKernel(L, kernel, is_exact=False)


def _thin_factor(kernel: Kernel, least_pivot: float, error: float) -> Array | None:
    """`_cholesky_factor` from only its pivots' rows, at a cost of n rank^2 and one pass over K.

    None unless the rank is low, and L L' is K to this error. Both are shares of the diagonal.
    """
    n = len(kernel)
    lengths = _lengths(kernel.norms, kernel.norms.max())
    columns = np.empty((LOW_RANK, n))
    remainders = kernel.norms.copy()  # the diagonal of K - L L'
    for rank in range(LOW_RANK):
        checkpoint()
        shares = remainders / lengths**2
        pivot = shares.argmax()
        if shares[pivot] <= least_pivot:
            break
        (row,) = kernel.strip(np.array([pivot]))
        columns[rank] = (row - columns[:rank, pivot] @ columns[:rank]) / np.sqrt(remainders[pivot])
        remainders -= columns[rank] ** 2
    else:
        return None
    # Whatever is left of K shows in its product with a random vector.
    L = columns[:rank].T
    probe = np.random.default_rng(0).standard_normal(n) / lengths
    left = kernel.times(probe) - L @ (probe @ L)
    return L if abs(left / lengths).max() <= error * np.sqrt(n) else None


def _factor_of_a_sample(kernel: Kernel) -> Array | None:
    return _cholesky_factor(kernel.among(spaced(np.arange(len(kernel)), LOW_RANK)).array())


def factored_if_of_low_rank(kernel: Kernel) -> FactoredKernel | None:
    """As a linear kernel of few features is, in float64."""
    of_sample = _factor_of_a_sample(kernel)
    if of_sample is None or of_sample.shape[1] == len(of_sample):
        return None
    least_pivot = min(len(kernel) * EPSILON / 2, FLOAT64_ENTRY_ERROR)  # the first is LAPACK's
    L = _thin_factor(kernel, least_pivot, FLOAT64_ENTRY_ERROR)
    return None if L is None else FactoredKernel(L, kernel, is_exact=True)


def factored_at_need(kernel: Kernel) -> FactoredKernel:
    """In full, unless K is of low rank but for its rounding, as in float32."""
    is_rounded = _factor_of_a_sample(kernel) is None
    error = ERROR_PER_PIVOT * kernel.rounding
    L = _thin_factor(kernel, kernel.rounding, error) if is_rounded else None
    return factored_in_full(kernel) if L is None else FactoredKernel(L, kernel, is_exact=False)
