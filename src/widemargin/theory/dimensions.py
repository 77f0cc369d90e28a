"""The effective dimensions of a covariance S, estimated from n rows.

They are d_2 = (tr S)^2 / tr S^2 and d_inf = tr S / (the top eigenvalue of S).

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

BLOCK = 2**22  # entries of the Gram matrix that are held at once
MOST_MOMENTS = 2**26  # entries of X'X that may be held, in place of all those blocks
FEWEST_ROWS = 4  # the estimate of tr S^2 divides by n - 3
ROUNDING = 1e-12  # rows whose variance is below this share of their squared mean are all alike
EIGENVALUE_TOLERANCE = 1e-4  # relative; ample for an estimate or a step size


def _gram_squares(design: Design, mean: Array, centred: bool) -> float:
    """The sum of the squares in the Gram matrix of the rows less `mean`, without forming it."""
    n, d = design.shape
    if d * d <= MOST_MOMENTS:  # X'X has the same sum of squares as X X'
        scatter, _ = design.scatter(np.ones(n), about_mean=centred)
        return float((scatter**2).sum())
    rows_per_block = max(1, BLOCK // max(n, d))
    total = 0.0
    for first in range(0, n, rows_per_block):
        index = np.arange(first, min(first + rows_per_block, n))
        rows = design.rows(index).panel(0, d) - mean
        gram_rows = design.dot(rows) - (rows @ mean)[:, None]
        total += float((gram_rows**2).sum())
    return total


def top_eigenvalue(design: Design, centred: bool) -> float:
    """That of the Gram matrix X X', with the mean row taken from X if `centred`."""

    def centre(v: Array) -> Array:
        return v - v.mean() if centred else v

    def gram_times(v: Array) -> Array:
        w = design.tdot(centre(v.ravel()))
        return centre(design.dot(w))

    n = design.shape[0]
    gram = LinearOperator((n, n), gram_times, dtype=float)
    start = np.random.default_rng(0).random(n)
    (top,) = eigsh(gram, 1, v0=start, tol=EIGENVALUE_TOLERANCE, return_eigenvectors=False)
    return float(top)


def _trace_of_square(
    gram_squares: float, squared_norms: Array, trace: float, centred: bool
) -> float:
    """The unbiased estimate of tr S^2, from the sum of K's squared entries and K's diagonal.

    About 0, it is the mean of K's squared entries off the diagonal. If the rows are `centred` on
    their own mean it is Himeno and Yamada's formula, where `trace` is the estimate of tr S.
    """
    n = len(squared_norms)
    diagonal_squares = float(squared_norms @ squared_norms)
    if not centred:
        return (gram_squares - diagonal_squares) / (n * (n - 1))
    numerator = (n - 2) * gram_squares + (n - 1) * trace**2 - n * diagonal_squares
    return numerator / (n * (n - 2) * (n - 3))


def _population_eigenvalue(shifted: float, noise: float) -> float:
    """The larger l with l + noise / l = shifted. If there is none, shifted / 2."""
    discriminant = max(0, shifted**2 - 4 * noise)
    return (shifted + math.sqrt(discriminant)) / 2


def estimated_dimensions(
    design: Design, K: Array | None, centred: bool
) -> tuple[float, float] | tuple[None, None]:
    """d_2 and d_inf of the covariance, or if not `centred` of the second moments.

    Rows that are too few or too alike have none. K is the design's Gram matrix, if it is at hand.
    """
    n, d = design.shape
    mean = design.tdot(np.full(n, 1 / n)) if centred else np.zeros(d)
    degrees_of_freedom = n - 1 if centred else n
    row_dot_mean = design.dot(mean)
    mean_dot_mean = mean @ mean
    squared_norms = design.squared_norms() - 2 * row_dot_mean + mean_dot_mean
    rows_vary = squared_norms.sum() > ROUNDING * n * mean_dot_mean
    if n < FEWEST_ROWS or not rows_vary:
        return None, None

    if K is None:
        gram_squares = _gram_squares(design, mean, centred)
    else:
        centred_gram = K - row_dot_mean - row_dot_mean[:, None] + mean_dot_mean
        gram_squares = float((centred_gram**2).sum())

    # Each estimate is clipped to the range that holds for any spectrum.
    trace = float(squared_norms.sum()) / degrees_of_freedom
    trace_of_square = _trace_of_square(gram_squares, squared_norms, trace, centred)
    trace_of_square = np.clip(trace_of_square, trace**2 / d, trace**2)
    shifted_top = (top_eigenvalue(design, centred) - trace) / degrees_of_freedom
    top = _population_eigenvalue(shifted_top, noise=trace_of_square / degrees_of_freedom)
    top = np.clip(top, trace_of_square / trace, math.sqrt(trace_of_square))
    return float(trace**2 / trace_of_square), float(trace / top)
