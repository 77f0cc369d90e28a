"""The constant model, w = 0, which is the hinge's optimum whenever one class swamps the other.

There the multipliers make X' beta cancel, and a solver is left with the rounding of that sum.
A true w may be as small, under a small C or on small data, but then so are the sum's terms.
"""

import numpy as np

from ..design import Design
from ..machine.arrays import Array

# A weight that is this share of the terms that sum to it has cancelled to the solvers' accuracy.
CANCELLED = 1e-10
# Scores that vary by this share of the margin are flat. Under a large C every w cancels as far as
# CANCELLED, and this tells a true one from noise.
FLAT = 1e-8


def column_sizes(design: Design) -> Array:
    """Each column's root mean square."""
    n = design.shape[0]
    return np.sqrt(design.column_squares(np.full(n, 1 / n)))


def are_flat(W: Array, sizes: Array) -> Array:
    """For each of T models, whether its scores hardly vary. W is (T, k, d)."""
    return (abs(W) @ sizes).max(axis=1) <= FLAT


def have_cancelled(W: Array, B: Array, sizes: Array) -> Array:
    """For each, whether the weights are small beside the terms that sum to them. B is (T, k, n).

    Each column is held to its own size, so that a small one with a real signal keeps its weight.
    """
    masses = abs(B).sum(axis=(1, 2), keepdims=True)
    return (abs(W) <= CANCELLED * masses * sizes).all(axis=(1, 2))


def is_flat(w: Array, sizes: Array) -> bool:
    """`are_flat` for one model. `sizes` comes from `column_sizes`."""
    return bool(are_flat(np.atleast_2d(w)[None], sizes)[0])


def is_noise(w: Array, beta: Array, sizes: Array) -> bool:
    """Whether w is 0 but for rounding."""
    cancelled = have_cancelled(np.atleast_2d(w)[None], np.atleast_2d(beta)[None], sizes)
    return bool(cancelled[0]) and is_flat(w, sizes)
