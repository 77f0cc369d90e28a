"""Tests that K is positive semidefinite, to its rounding.

The full test comes with a factor of K, at a cost of n^3. Those here cost a few passes over it. Each
can only find a direction in which K is negative, and so never refuses a true kernel.
"""

import math

import numpy as np
from scipy.linalg import eigvalsh, get_blas_funcs, solve_triangular

from ...machine import blas
from ...machine.arrays import Array
from ...machine.threads import blas_threads, checkpoint
from .values import Kernel

SAMPLED_ROWS = 256  # against which every other row is tested, in about the time of one pass
MOST_BLOCK_ROWS = 1000  # whose Cholesky factor takes as long
LANCZOS_STEPS = 6  # each reads half of K
EXHAUSTED = 1e-5  # the share of a product that is new, below which it may be float32's rounding


def least_eigenvalue_allowed(kernel: Kernel) -> float:
    return -kernel.rounding * float(kernel.all_norms.sum())


def indefinite_error(least: float, greatest: float, are_bounds: bool = False) -> ValueError:
    """With `are_bounds`, the extreme eigenvalues lie beyond these."""
    extent = f"from {least:.3g} to {greatest:.3g}" + (" or further" if are_bounds else "")
    amount = ("at least " if are_bounds else "") + f"{-2 * least:.1g}"
    return ValueError(
        f"kernel='precomputed' needs a positive semidefinite X, and its eigenvalues run {extent}. "
        "Distances and most similarities are no kernels. If X is one that has been rounded, add "
        f"{amount} to its diagonal."
    )


def _require_no_negative_eigenvalue(kernel: Kernel, compression: Array) -> None:
    """Of Q'KQ, where Q has orthonormal columns. Its eigenvalues lie between K's extremes."""
    values = eigvalsh(compression)
    if values[0] < least_eigenvalue_allowed(kernel):
        raise indefinite_error(values[0], values[-1], are_bounds=True)


def spaced(index: Array, most: int) -> Array:
    """At most so many of them, evenly spaced."""
    return index[np.arange(most) * len(index) // most] if len(index) > most else index


def _raised_factor(kernel: Kernel, rows: Array) -> Array | None:
    """Of the rows' block, with the allowance on its diagonal. None only if that is borderline."""
    R = kernel.among(rows).array()
    R.flat[:: len(R) + 1] -= least_eigenvalue_allowed(kernel)
    with blas_threads(blas.cholesky_flops(len(R))):
        if blas.factorise(R, len(R)):
            return R
    _require_no_negative_eigenvalue(kernel, kernel.among(rows).array())
    return None


def require_on_rows(kernel: Kernel, rows: Array) -> None:
    """Test the block of these rows, or of as many of them as is cheap."""
    if len(rows) > 0:
        _raised_factor(kernel, spaced(rows, MOST_BLOCK_ROWS))


def is_negative_along(kernel: Kernel, B: Array) -> bool:
    """Whether beta . K beta is below 0. It refuses a K where that is more than rounding."""
    least = np.vdot(B, kernel.times(B)) / np.vdot(B, B)
    if least < least_eigenvalue_allowed(kernel):
        raise indefinite_error(least, kernel.all_norms.max(), are_bounds=True)
    return bool(least < 0)


def require_beside_a_sample(kernel: Kernel) -> None:
    """Test a sample together with each other row, whose projection on it must not be the longer."""
    sample = spaced(np.arange(len(kernel)), SAMPLED_ROWS)
    R = _raised_factor(kernel, sample)
    if R is None:
        return
    inverse = solve_triangular(R, np.eye(len(R)), trans="T")  # since a product is twice as quick
    projections = inverse @ kernel.strip(sample)
    remainders = kernel.norms - np.einsum("ij,ij->j", projections, projections)
    worst = remainders.argmin()
    if remainders[worst] < least_eigenvalue_allowed(kernel):
        _raised_factor(kernel, np.union1d(sample, [worst]))


def require_on_a_krylov_space(kernel: Kernel) -> None:
    """Lanczos's method, which finds a large negative eigenvalue on however many rows it lies."""
    column_major = kernel.row_major.T
    if kernel.rounding < np.finfo(column_major.dtype).eps:
        return  # counts in float32, whose products would be rounded by more than is allowed
    symmetric_product = get_blas_funcs("symv", [column_major])
    basis = np.empty((0, len(kernel)))
    images = []
    vector = np.random.default_rng(0).standard_normal(len(kernel))
    for _ in range(LANCZOS_STEPS):
        checkpoint()
        new = vector - (basis @ vector) @ basis
        length = np.linalg.norm(new)
        if not EXHAUSTED * np.linalg.norm(vector) < length < math.inf:
            break
        basis = np.vstack([basis, new / length])
        vector = symmetric_product(1.0, column_major, basis[-1]).astype(np.float64)
        images.append(vector)
    compression = basis @ np.transpose(images)
    if np.isfinite(compression).all():
        _require_no_negative_eigenvalue(kernel, compression)
