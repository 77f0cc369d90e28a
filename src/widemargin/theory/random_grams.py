"""Draws the Gram matrices of random rows, many at a time."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from ..machine import blas
from ..machine.arrays import Array
from ..machine.compiled import compiled
from ..machine.threads import checkpoint

# A seed's results depend on the first two of these.
BLOCK = 2**18  # random numbers drawn at a time
FEWEST_COLUMNS = 64  # drawn at a time, since BLAS is slow on thinner blocks
MOST_ROWS = 20_000  # one Gram matrix then takes 3.2 GB

Shape = tuple[int, ...]


def _bernoulli(rng: Generator, shape: Shape) -> Array:
    return rng.integers(2, size=shape, dtype=bool).astype(np.float64)


# The distributions of an entry of X.
LAWS: dict[str, Callable[[Generator, Shape], Array]] = {
    "gaussian": lambda rng, shape: rng.standard_normal(shape),
    "uniform": lambda rng, shape: rng.uniform(-1, 1, shape),
    "shifted_gaussian": lambda rng, shape: rng.standard_normal(shape) + 1,
    "bernoulli": _bernoulli,
    "laplace": lambda rng, shape: rng.laplace(size=shape),
    "rademacher": lambda rng, shape: 2 * _bernoulli(rng, shape) - 1,
}


def wishart_roots(rng: Generator, count: int, n: int, d: int) -> Array:
    """Upper triangles R with R'R distributed as the Gram matrix of n Gaussian rows (Bartlett)."""
    R = np.triu(rng.standard_normal((count, n, n)), 1)
    diagonal = np.arange(n)
    degrees_of_freedom = float(d) - diagonal
    R[:, diagonal, diagonal] = np.sqrt(rng.chisquare(degrees_of_freedom, (count, n)))
    return R


@compiled
def _add_grams(X: Array, K: Array) -> None:
    for trial in range(len(K)):
        blas.add_row_products(X[trial], K[trial])


def gram_matrices(
    rng: Generator, count: int, n: int, d: int, law: str, deviations: Array | None
) -> Array:
    """Those of `count` n x d matrices, whose columns are multiplied by `deviations` if given."""
    K = np.zeros((count, n, n))
    width = max(FEWEST_COLUMNS, BLOCK // (count * n))
    for start in range(0, d, width):
        checkpoint()
        stop = min(start + width, d)
        X = LAWS[law](rng, (count, n, stop - start))
        if deviations is not None:
            X *= deviations[start:stop]
        _add_grams(X, K)
    return K
