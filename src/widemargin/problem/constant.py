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


def is_flat(w: Array, sizes: Array) -> bool:
    """Whether the scores hardly vary. `sizes` comes from `column_sizes`."""
    return bool(np.max(abs(w) @ sizes) <= FLAT)


def is_noise(w: Array, beta: Array, sizes: Array) -> bool:
    """Whether w is 0 but for rounding.

    Each column is held to its own size, so that a small one with a real signal keeps its weight.
    """
    cancelled = abs(w) <= CANCELLED * abs(beta).sum() * sizes
    return bool(cancelled.all()) and is_flat(w, sizes)
