"""The chance of proliferation among random rows, by simulation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.stats import binomtest

from ..analysis.results import Result
from ..inputs import options
from ..machine import blas
from ..machine.arrays import Array
from ..machine.compiled import compiled
from ..machine.threads import checkpoint, spread, thread_budget
from ..resampling.batches import progress
from .formulas import variances

BLOCK = 2**18  # random numbers drawn at a time
MOST_ROWS = 20_000

LAWS: dict[str, Callable[[Generator, tuple[int, ...]], Array]] = {
    "gaussian": lambda rng, shape: rng.standard_normal(shape),
    "uniform": lambda rng, shape: rng.uniform(-1, 1, shape),
    "shifted_gaussian": lambda rng, shape: rng.standard_normal(shape) + 1,
    "bernoulli": lambda rng, shape: rng.integers(2, size=shape, dtype=bool) * 1.0,
    "laplace": lambda rng, shape: rng.laplace(size=shape),
    "rademacher": lambda rng, shape: rng.integers(2, size=shape, dtype=bool) * 2.0 - 1,
}


@dataclass(frozen=True, eq=False, repr=False)
class Probability(Result):
    """The result of `svp_probability`.

    Attributes
    ----------
    probability : float
    low, high : float
        Clopper and Pearson's confidence interval.
    trials : int
    """

    probability: float
    low: float
    high: float
    trials: int


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Result):
    """The result of `svp_sweep`.

    Attributes
    ----------
    ns, ds : ndarray
    probability, low, high : ndarray of shape (len(ns), len(ds))
        As in `Probability`.
    trials : int
    distribution : str
    """

    ns: Array
    ds: Array
    probability: Array
    low: Array
    high: Array
    trials: int
    distribution: str


def wishart_roots(rng: Generator, count: int, n: int, d: int) -> Array:
    """Upper triangles R with R'R distributed as the Gram matrix of n Gaussian rows (Bartlett)."""
    R, steps = np.triu(rng.standard_normal((count, n, n)), 1), np.arange(n)
    R[:, steps, steps] = np.sqrt(rng.chisquare(float(d) - steps, (count, n)))
    return R


@compiled
def _add_grams(X: Array, K: Array) -> None:
    for t in range(len(K)):
        blas.add_row_products(X[t], K[t])


@compiled
def _successes(R: Array, factored: bool, y: Array, beta: Array) -> int:
    """How many of the Gram matrices are invertible, and give K^-1 y the signs of y."""
    n, count = len(y), 0
    for t in range(len(R)):
        size = 0.0
        for i in range(n):
            beta[i], size = y[i], max(size, R[t, i, i])
        holds = factored or blas.factorise(R[t], n)
        blas.solve_factored(R[t], n, beta)
        for i in range(0 if factored else n):  # discrete laws give exact ties and dependent rows
            holds &= R[t, i, i] ** 2 > 1e-13 * size and y[i] * beta[i] * size > 1e-11
        for i in range(n):
            holds &= y[i] * beta[i] > 0
        count += holds
    return count


class _Batch(NamedTuple):
    """Some trials of one cell. Its numbers depend on nothing else in the sweep."""

    n: int
    d: int
    first: int
    trials: int

    def successes(self, law: str, deviations: Array | None, seed: int) -> int:
        n, d, first, count = self
        rng = np.random.default_rng([seed, n, d, first])
        direct = law == "gaussian" and deviations is None
        R = wishart_roots(rng, count, n, d) if direct else np.zeros((count, n, n))
        step = max(64, BLOCK // (count * n))
        for left in range(0, 0 if direct else d, step):
            checkpoint()
            X = LAWS[law](rng, (count, n, min(step, d - left)))
            _add_grams(X if deviations is None else X * deviations[left : left + step], R)
        return _successes(R, direct, np.arange(n) % 2 * 2.0 - 1, np.empty(n))


def _simulate(
    cells: list[tuple[int, int]],
    deviations: Array | None,
    law: str,
    trials: int,
    confidence: float,
    random_state: Any,
    n_jobs: int | None,
    verbose: bool,
) -> Array:
    """(3, cells): the probabilities and their intervals."""
    options.one_of("distribution", law, LAWS)
    options.check_jobs(n_jobs)
    options.count("trials", trials)
    options.positive("confidence", confidence, below=1)
    seed, successes = options.seed_from(random_state), dict.fromkeys(cells, 0)
    batches = [
        _Batch(n, d, first, min(size, trials - first))
        for n, d in successes
        if d >= n  # dependent rows have no interpolator
        for size in [max(1, min(50, BLOCK // n**2))]
        for first in range(0, trials, size)
    ]
    total = sum(batch.trials for batch in batches)
    with thread_budget(n_jobs), progress("Trials", total, verbose) as advance:

        def run(batch: _Batch) -> int:
            found = batch.successes(law, deviations, seed)
            advance(batch.trials)
            return found

        for batch, found in zip(batches, spread(run, batches), strict=True):
            successes[batch.n, batch.d] += found
    intervals = {k: binomtest(k, trials).proportion_ci(confidence) for k in {*successes.values()}}
    return np.transpose([(successes[cell] / trials, *intervals[successes[cell]]) for cell in cells])


def _rows(n: Any) -> int:
    return options.count("n", n, MOST_ROWS, least=2)


def svp_probability(
    n: int,
    d: int | None = None,
    *,
    distribution: str = "gaussian",
    spectrum: Any = None,
    trials: int = 400,
    confidence: float = 0.95,
    random_state: Any = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Probability:
    """The chance that all of n random rows are support vectors of the SVM through the origin.

    Half the labels are positive. Dependent rows count as a failure, so with d < n the chance is 0.
    For the isotropic Gaussian the Gram matrix is drawn directly, at a cost that is free of d.

    Parameters
    ----------
    n, d : int
        The rows and the columns. With a `spectrum`, d is its length.
    distribution : str, default="gaussian"
        The law of each entry: "gaussian", "uniform" on (-1, 1), "shifted_gaussian" with mean 1,
        "bernoulli" on {0, 1}, "laplace", or "rademacher" on {-1, 1}.
    spectrum : array-like of shape (d,), default=None
        Column j is multiplied by the square root of ``spectrum[j]``.
    trials : int, default=400
    confidence : float, default=0.95
    random_state : int, NumPy generator or None, default=0
    n_jobs : int or None, default=None
        As in `LinearSVM`. It does not change the result.
    verbose : bool, default=False
        Show a progress bar.

    Returns
    -------
    Probability

    Examples
    --------
    >>> from widemargin import theory
    >>> theory.svp_probability(50, 10**12)
    Probability(probability=1, low=0.9908, high=1, trials=400)
    """
    deviations = None if spectrum is None else np.sqrt(variances(spectrum))
    d = options.count("d", len(deviations) if d is None and deviations is not None else d)
    if deviations is not None and len(deviations) != d:
        raise ValueError(
            f"spectrum has {len(deviations)} entries, and d is {d}. Give one a column."
        )
    settings = distribution, trials, confidence, random_state, n_jobs, verbose
    probability, low, high = _simulate([(_rows(n), d)], deviations, *settings)[:, 0].tolist()
    return Probability(probability, low, high, trials)


def svp_sweep(
    ns: Any,
    ds: Any,
    *,
    distribution: str = "gaussian",
    trials: int = 400,
    confidence: float = 0.95,
    random_state: Any = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Sweep:
    """`svp_probability` for every n in `ns` and d in `ds`. Each cell equals that call's result.

    Returns
    -------
    Sweep

    Examples
    --------
    >>> from widemargin import theory
    >>> theory.svp_sweep([20, 200], [100, 1000, 10_000]).probability.round()
    array([[1., 1., 1.],
           [0., 0., 1.]])
    """
    ns = [_rows(n) for n in np.ravel(ns).tolist()]
    ds = [options.count("d", d) for d in np.ravel(ds).tolist()]
    if not (ns and ds):
        raise ValueError("The sweep has no cells. Give at least one n and one d.")
    settings = distribution, trials, confidence, random_state, n_jobs, verbose
    probability, low, high = _simulate([(n, d) for n in ns for d in ds], None, *settings).reshape(
        3, len(ns), -1
    )
    return Sweep(np.array(ns), np.array(ds), probability, low, high, trials, distribution)
