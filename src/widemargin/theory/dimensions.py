"""The effective dimensions of a covariance S, estimated from n rows.

The sample covariance has rank at most n, so its own dimensions could never reach n log n. Instead
tr S and tr S^2 are estimated without bias (Himeno and Yamada, 2014). An eigenvalue l shows in the
sample at about l + tr S / n + tr S^2 / (n l), which is inverted for the top one. Below
sqrt(tr S^2 / n) it is hidden in the noise, and is taken to be that large.
"""

import math

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh

from ..design import Design
from ..machine.arrays import Array

BLOCK = 2**22  # entries of a matrix of products that are held at once


def _product_squares(design: Design, mean: Array) -> float:
    """The sum of the squares in the Gram matrix of the rows less `mean`, without forming it."""
    n, d = design.shape
    if d * d <= 16 * BLOCK:
        moments = np.zeros((d + 1, d + 1))
        design.add_moments(np.ones(n), moments)
        upper = np.triu(moments[:d, :d] - n * np.outer(mean, mean))
        return float(2 * (upper**2).sum() - (upper.diagonal() ** 2).sum())
    step, total = max(1, BLOCK // max(n, d)), 0.0
    for first in range(0, n, step):
        rows = design.rows(np.arange(first, min(first + step, n))).panel(0, d) - mean
        total += float(((design.dot(rows) - (rows @ mean)[:, None]) ** 2).sum())
    return total


def top_eigenvalue(design: Design, centred: bool) -> float:
    def product(v: Array) -> Array:
        f = design.dot(design.tdot(v.ravel() - centred * v.mean()))
        return f - centred * f.mean()

    n = design.shape[0]
    operator = LinearOperator((n, n), product, dtype=float)
    start = np.random.default_rng(0).random(n)
    return float(eigsh(operator, 1, v0=start, tol=1e-4, return_eigenvectors=False)[0])


def estimated_dimensions(
    design: Design, K: Array | None, centred: bool
) -> tuple[float, float] | tuple[None, None]:
    """(d_2, d_inf) of the covariance, or if not `centred` of the second moments."""
    n, d = design.shape
    mean = design.tdot(np.full(n, centred / n))
    along, length = design.dot(mean), mean @ mean
    norms, m = design.squared_norms() - 2 * along + length, n - centred
    if n < 4 or not norms.sum() > 1e-12 * n * length:
        return None, None
    if K is None:
        squares = _product_squares(design, mean)
    else:
        squares = float(((K - along - along[:, None] + length) ** 2).sum())
    trace, own = float(norms.sum()) / m, float(norms @ norms)
    if centred:
        second = ((n - 2) * squares + m * trace**2 - n * own) / (n * (n - 2) * (n - 3))
    else:
        second = (squares - own) / (n * (n - 1))
    second = min(max(second, trace**2 / d), trace**2)
    lifted = (top_eigenvalue(design, centred) - trace) / m
    top = (lifted + math.sqrt(max(0, lifted**2 - 4 * second / m))) / 2
    top = min(max(top, second / trace), math.sqrt(second))  # as for any spectrum
    return trace**2 / second, trace / top
