"""Factors and inverses of definite matrices, for answers that are refined little or not at all."""

import scipy.linalg

from ...machine import blas
from ...machine.arrays import Array
from ...machine.threads import blas_threads


def factor_if_conditioned(A: Array, least_condition: float) -> bool:
    """Overwrite A with its factor. False unless 1 / its condition number exceeds the least."""
    norm = abs(A).sum(axis=0).max()
    with blas_threads(blas.cholesky_flops(len(A))):
        if not blas.factorise(A, len(A)):
            return False
    condition, _ = scipy.linalg.lapack.dpocon(A.T, norm, "L")
    return bool(condition > least_condition)


def inverse(R: Array) -> Array:
    """Of R'R."""
    H = scipy.linalg.lapack.dpotri(R.T, lower=True)[0].T
    blas.mirror(H)
    return H
