"""Counts the random data sets in which every row is a support vector.

With K the Gram matrix and beta = K^-1 y, that is so exactly when every y_i beta_i is positive.
"""

from typing import NamedTuple

import numpy as np

from ..machine import blas
from ..machine.arrays import Array
from ..machine.compiled import compiled
from ..machine.threads import spread
from ..tasks.batches import progress
from .random_grams import BLOCK, gram_matrices, wishart_roots

MOST_IN_A_BATCH = 50  # trials; few enough to share between threads. A seed's results depend on it

# Discrete laws give exact ties and dependent rows, which rounding would hide. Both limits are
# relative to the largest diagonal entry of K, or squared pivot if only its factor is drawn.
ZERO_PIVOT = 1e-13  # a squared pivot below this shows dependent rows
ZERO_MULTIPLIER = 1e-11  # a y_i beta_i below this is 0


class _Batch(NamedTuple):
    """Some trials of one shape. Its random numbers depend on nothing else in the sweep."""

    n: int
    d: int
    first: int
    trials: int


@compiled
def _count_agreeing_signs(K: Array, is_factored: bool, y: Array, beta: Array) -> int:
    """How many of the matrices are invertible, and give K^-1 y the signs of y.

    Each is overwritten with its Cholesky factor, unless it is that already. `beta` is workspace.
    """
    n = len(y)
    successes = 0
    for trial in range(len(K)):
        matrix = K[trial]
        largest = 0.0
        for i in range(n):
            beta[i] = y[i]
            largest = max(largest, matrix[i, i] ** 2 if is_factored else matrix[i, i])
        if not (is_factored or blas.factorise(matrix, n)):
            continue
        blas.solve_factored(matrix, n, beta)
        holds = True
        for i in range(n):
            holds &= matrix[i, i] ** 2 > ZERO_PIVOT * largest
            holds &= y[i] * beta[i] * largest > ZERO_MULTIPLIER
        if holds:
            successes += 1
    return successes


def _successes(batch: _Batch, law: str, deviations: Array | None, seed: int) -> int:
    n, d, first, trials = batch
    rng = np.random.default_rng([seed, n, d, first])
    is_isotropic_gaussian = law == "gaussian" and deviations is None
    if is_isotropic_gaussian:
        K = wishart_roots(rng, trials, n, d)
    else:
        K = gram_matrices(rng, trials, n, d, law, deviations)
    y = np.resize([-1.0, 1.0], n)
    return _count_agreeing_signs(K, is_isotropic_gaussian, y, np.empty(n))


def _batches(n: int, d: int, trials: int) -> list[_Batch]:
    if d < n:  # dependent rows have no interpolator, so every trial would fail
        return []
    grams_in_a_block = max(1, BLOCK // n**2)
    size = min(MOST_IN_A_BATCH, grams_in_a_block)
    return [_Batch(n, d, first, min(size, trials - first)) for first in range(0, trials, size)]


def count_successes(
    shapes: list[tuple[int, int]],
    law: str,
    deviations: Array | None,
    trials: int,
    seed: int,
    verbose: bool,
) -> list[int]:
    """For each (n, d), the trials in which every row is a support vector."""
    successes = dict.fromkeys(shapes, 0)  # a shape that is listed twice is simulated once
    batches = [batch for n, d in successes for batch in _batches(n, d, trials)]
    with progress("Trials", sum(batch.trials for batch in batches), verbose) as advance:

        def run(batch: _Batch) -> int:
            found = _successes(batch, law, deviations, seed)
            advance(batch.trials)
            return found

        for batch, found in zip(batches, spread(run, batches), strict=True):
            successes[batch.n, batch.d] += found
    return [successes[shape] for shape in shapes]
