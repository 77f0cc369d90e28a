"""Counts the random data sets in which every row is a support vector.

With K the Gram matrix and beta = K^-1 y, that is so exactly when every y_i beta_i is positive.
"""

from typing import NamedTuple

import numpy as np

from ..machine import blas
from ..machine.arrays import Array
from ..machine.compiled import compiled
from ..machine.threads import spread, thread_budget
from ..tasks.batches import progress
from .random_grams import BLOCK, gram_matrices, wishart_roots

MOST_IN_A_BATCH = 50  # trials; few enough to share between threads. A seed's results depend on it

# Discrete laws give exact ties and dependent rows, which rounding would hide. Both limits are
# relative to the largest diagonal entry of K.
ZERO_PIVOT = 1e-13  # a squared pivot below this shows dependent rows
ZERO_MULTIPLIER = 1e-11  # a y_i beta_i below this is 0


class Cell(NamedTuple):
    """The shape of the data sets of some trials."""

    n: int
    d: int


class Simulation(NamedTuple):
    """The checked settings that all the cells share."""

    law: str
    deviations: Array | None  # of the columns
    trials: int  # in each cell
    confidence: float
    seed: int
    n_jobs: int | None
    verbose: bool


class _Batch(NamedTuple):
    """Some trials of one cell. Its random numbers depend on nothing else in the sweep."""

    cell: Cell
    first: int
    trials: int


@compiled
def _successes_of_roots(R: Array, y: Array, beta: Array) -> int:
    """How many of the matrices K = R'R give K^-1 y the signs of y. `beta` is workspace."""
    n = len(y)
    successes = 0
    for trial in range(len(R)):
        for i in range(n):
            beta[i] = y[i]
        blas.solve_factored(R[trial], n, beta)
        holds = True
        for i in range(n):
            holds &= y[i] * beta[i] > 0
        if holds:
            successes += 1
    return successes


@compiled
def _successes_of_grams(K: Array, y: Array, beta: Array) -> int:
    """How many of the matrices are invertible, and give K^-1 y the signs of y.

    Each is overwritten with its Cholesky factor. `beta` is workspace.
    """
    n = len(y)
    successes = 0
    for trial in range(len(K)):
        largest = 0.0
        for i in range(n):
            beta[i] = y[i]
            largest = max(largest, K[trial, i, i])
        if not blas.factorise(K[trial], n):
            continue
        factor = K[trial]
        blas.solve_factored(factor, n, beta)
        holds = True
        for i in range(n):
            holds &= factor[i, i] ** 2 > ZERO_PIVOT * largest
            holds &= y[i] * beta[i] * largest > ZERO_MULTIPLIER
        if holds:
            successes += 1
    return successes


def _successes(batch: _Batch, simulation: Simulation) -> int:
    n, d = batch.cell
    rng = np.random.default_rng([simulation.seed, n, d, batch.first])
    y = np.resize([-1.0, 1.0], n)
    beta = np.empty(n)
    if simulation.law == "gaussian" and simulation.deviations is None:
        return _successes_of_roots(wishart_roots(rng, batch.trials, n, d), y, beta)
    K = gram_matrices(rng, batch.trials, n, d, simulation.law, simulation.deviations)
    return _successes_of_grams(K, y, beta)


def _batches(cell: Cell, trials: int) -> list[_Batch]:
    if cell.d < cell.n:  # dependent rows have no interpolator, so every trial would fail
        return []
    grams_in_a_block = max(1, BLOCK // cell.n**2)
    size = min(MOST_IN_A_BATCH, grams_in_a_block)
    return [_Batch(cell, first, min(size, trials - first)) for first in range(0, trials, size)]


def count_successes(cells: list[Cell], simulation: Simulation) -> list[int]:
    """For each cell, the trials in which every row is a support vector."""
    successes = dict.fromkeys(cells, 0)  # a cell that is listed twice is simulated once
    batches = [batch for cell in successes for batch in _batches(cell, simulation.trials)]
    total = sum(batch.trials for batch in batches)
    with thread_budget(simulation.n_jobs), progress("Trials", total, simulation.verbose) as advance:

        def run(batch: _Batch) -> int:
            found = _successes(batch, simulation)
            advance(batch.trials)
            return found

        for batch, found in zip(batches, spread(run, batches), strict=True):
            successes[batch.cell] += found
    return [successes[cell] for cell in cells]
