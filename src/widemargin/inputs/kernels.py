"""Checks a precomputed kernel, and factors it."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg import eigh
from scipy.linalg.lapack import dpstrf

from ..design.host.factored import FactoredKernel
from ..machine import memory
from ..machine.arrays import Array
from ..machine.blas import cholesky_flops
from ..machine.threads import blas_threads
from .matrix import HostMatrix, Matrix

# The error that a kernel's entries may have, as a share of their size. Each leaves room for a
# kernel that was made from distances, which cancels digits.
FLOAT64_ENTRY_ERROR = 1e-12
FLOAT32_ENTRY_ERROR = 1e-6
# Values that are not float32's may only once have been, so less asymmetry is put down to that.
FLOAT32_LAST_PLACES = 4 * 2.0**-23
# Centring cancels any number of digits. The rows' means should then be 0, and so show what it left.
CENTRED = 1e-4  # the share of the entries' size below which those means are taken for rounding
ERROR_PER_MEAN = 10  # an entry takes four terms' roundings, some of which cancel in a mean
EXACT_COUNTS = 2**23  # from here on, every float32 is a whole number
COPIES = 4  # of K, that are held while it is factored


def is_precomputed(model: Any) -> bool:
    """For a model whose settings may not have been checked."""
    kernel = getattr(model, "kernel", None)
    return isinstance(kernel, str) and kernel == "precomputed"


def refuse(model: Any, work: str) -> None:
    """For work that needs the features themselves."""
    if is_precomputed(model):
        raise ValueError(
            f"{work} does not go with kernel='precomputed', which has no features and no weights. "
            "Pass the features themselves, with kernel='linear'."
        )


def _rounding(K: Array) -> float:
    """Any kernel but one of counts may have been in float32 before it was normalised or mixed."""
    size = abs(K).max()
    are_counts = size < EXACT_COUNTS and np.array_equal(K, K.round())
    if are_counts:
        return FLOAT64_ENTRY_ERROR
    largest_mean = max(abs(K.mean(axis=0)).max(), abs(K.mean(axis=1)).max()) / size
    if largest_mean > CENTRED:
        return FLOAT32_ENTRY_ERROR
    return max(FLOAT32_ENTRY_ERROR, ERROR_PER_MEAN * largest_mean)


def _require_symmetric(K: Array, rounding: float) -> None:
    if rounding == FLOAT32_ENTRY_ERROR and not np.array_equal(K, K.astype(np.float32)):
        rounding = FLOAT32_LAST_PLACES
    differences = abs(K - K.T)
    i, j = np.unravel_index(differences.argmax(), K.shape)
    if differences[i, j] > rounding * abs(K).max():
        raise ValueError(
            f"kernel='precomputed' needs a symmetric, positive semidefinite X, and X[{i}, {j}] is "
            f"{K[i, j]:.17g} where X[{j}, {i}] is {K[j, i]:.17g}. Pass the training rows' kernel "
            "with themselves. If the difference is rounding, pass (X + X.T) / 2."
        )


def _cholesky_factor(K: Array) -> Array | None:
    """With pivots, so that it stops at the rank. None if what is then left of K is not 0."""
    squares = K.diagonal()
    lengths = np.sqrt(np.where(squares > 0, squares, abs(K).max() or 1))
    cosines = K / lengths / lengths[:, None]  # so that a short row is not taken for rounding
    factor, pivots, rank, _ = dpstrf(cosines.T, lower=True)
    L = np.empty((len(K), rank))
    L[pivots - 1] = np.tril(factor[:, :rank])
    rest = pivots[rank:] - 1
    remainder = cosines[np.ix_(rest, rest)] - L[rest] @ L[rest].T
    if not abs(remainder).max(initial=0) <= FLOAT64_ENTRY_ERROR:
        return None
    return L * lengths[:, None]


def _eigenvector_factor(K: Array, rounding: float) -> Array:
    """Ten times slower, but it can tell a rounded kernel from one that is indefinite."""
    values, vectors = eigh(K, driver="evd")
    if values[0] < -rounding * K.trace():
        raise ValueError(
            f"kernel='precomputed' needs a positive semidefinite X, and its eigenvalues run from "
            f"{values[0]:.3g} to {values[-1]:.3g}. Distances and most similarities are no kernels. "
            f"If X is one that has been rounded, add {-2 * values[0]:.1g} to its diagonal."
        )
    kept = values > abs(values[0])
    return vectors[:, kept] * np.sqrt(values[kept])


class KernelMatrix(HostMatrix):
    """Stands for a kernel by its factor."""

    def __init__(self, given: Matrix) -> None:
        n, columns = given.shape
        given.require_finite()
        if n != columns:
            raise ValueError(
                f"kernel='precomputed' needs a square X, with a row and a column for each sample, "
                f"and X has shape {given.shape}. Pass X @ X.T, or use kernel='linear'."
            )
        memory.require(COPIES * n * n, f"A kernel of {n:,} rows", "Use fewer rows")
        values = given.in_memory("kernel='precomputed'")
        self.K = np.ascontiguousarray(values.toarray() if sp.issparse(values) else values, float)
        with blas_threads(cholesky_flops(n)), np.errstate(all="ignore"):
            rounding = _rounding(self.K)
            _require_symmetric(self.K, rounding)
            L = _cholesky_factor(self.K)
            is_exact = L is not None
            if L is None:
                L = _eigenvector_factor(self.K, rounding)
        super().__init__(np.ascontiguousarray(L) if L.size else np.zeros((n, 1)))
        self._design = FactoredKernel(self.array, self.K, is_exact)

    def for_splitter(self) -> Any:
        return self.K
