"""The chance of proliferation among random rows, by simulation."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from scipy.stats import binomtest

from ..design.foreign_arrays import to_host
from ..inputs import options
from ..machine.arrays import Array
from ..machine.threads import thread_budget
from ..studies.results import Result
from .formulas import relative_variances
from .random_grams import LAWS, MOST_ROWS
from .trials import count_successes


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


def _checked_rows(n: Any) -> int:
    return options.count("n", n, MOST_ROWS, least=2)


def _sweep(
    ns: list[int],
    ds: list[int],
    distribution: str,
    deviations: Array | None,
    trials: int,
    confidence: float,
    random_state: Any,
    n_jobs: int | None,
    verbose: bool,
) -> Sweep:
    options.one_of("distribution", distribution, LAWS)
    options.check_jobs(n_jobs)
    options.count("trials", trials)
    options.positive("confidence", confidence, below=1)
    seed = options.seed_from(random_state)
    with thread_budget(n_jobs):
        counts = count_successes(
            list(product(ns, ds)), distribution, deviations, trials, seed, verbose
        )
    # An interval is slow to find, and many cells have the same count.
    intervals = {count: binomtest(count, trials).proportion_ci(confidence) for count in set(counts)}
    cells = [(count / trials, *intervals[count]) for count in counts]
    probability, low, high = np.transpose(cells).reshape(3, len(ns), len(ds))
    return Sweep(np.array(ns), np.array(ds), probability, low, high, trials, distribution)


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
    deviations = None
    if spectrum is not None:
        deviations = np.sqrt(relative_variances(spectrum))
        if d is None:
            d = len(deviations)
    d = options.count("d", d)
    if deviations is not None and len(deviations) != d:
        raise ValueError(
            f"spectrum has {len(deviations)} entries, and d is {d}. Give one a column."
        )
    ns = [_checked_rows(n)]
    cell = _sweep(
        ns, [d], distribution, deviations, trials, confidence, random_state, n_jobs, verbose
    )
    return Probability(cell.probability.item(), cell.low.item(), cell.high.item(), trials)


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
    ns = [_checked_rows(n) for n in np.ravel(to_host(ns)).tolist()]
    ds = [options.count("d", d) for d in np.ravel(to_host(ds)).tolist()]
    if not (ns and ds):
        raise ValueError("The sweep has no cells. Give at least one n and one d.")
    return _sweep(ns, ds, distribution, None, trials, confidence, random_state, n_jobs, verbose)
