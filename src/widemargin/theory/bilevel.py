"""The bi-level ensemble (Muthukumar et al., 2021), where a model can classify and not regress.

Of d = n^p Gaussian features, n^r strong ones share the fraction n^-q of a trace of d, and the weak
ones share the rest. The target is the first strong feature, and the label is its sign.
"""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from ..analysis.results import Result
from ..estimators.linear_svm import LinearSVM
from ..inputs import options
from ..machine.arrays import Array
from ..machine.threads import thread_budget
from ..resampling.batches import in_batches
from .ensembles import MOST_ROWS, wishart_roots

MOST_LISTED = 10**8


@dataclass(frozen=True, eq=False, repr=False)
class Bilevel(Result):
    """The result of `bilevel_errors`. Each figure is a mean over the trials.

    Attributes
    ----------
    regime : {"both", "classification", "neither"}
        What generalises as n grows.
    regression_error : float
        The squared test error of the interpolator of the targets. Predicting 0 scores 1.
    interpolator_error, svm_error : float
        The chance that the interpolator of the labels, or the SVM, misclassifies a new row.
    support_share : float
    """

    regime: str
    regression_error: float
    interpolator_error: float
    svm_error: float
    support_share: float


def bilevel_regime(p: float, q: float, r: float) -> str:
    """What generalises in the bi-level ensemble as n grows: "both", "classification" or "neither".

    Regression needs q + r < 1, and classification q + r < (p + 1) / 2.

    Examples
    --------
    >>> from widemargin import theory
    >>> [theory.bilevel_regime(3, q, 0.5) for q in (0.2, 1, 2)]
    ['both', 'classification', 'neither']
    """
    numbers = all(isinstance(value, Real) for value in (p, q, r))
    if not (numbers and 1 < p < math.inf and 0 <= r < 1 and 0 < q < p - r):
        raise ValueError(
            f"p={p!r}, q={q!r}, r={r!r} is not a bi-level ensemble. It needs p > 1, 0 <= r < 1 and "
            "0 < q < p - r."
        )
    return "both" if q + r < 1 else "classification" if q + r < (p + 1) / 2 else "neither"


def _levels(n: int, p: float, q: float, r: float) -> tuple[int, float, int, float]:
    """The count and variance of the strong features, and then of the weak ones."""
    bilevel_regime(p, q, r)
    n = options.count("n", n, MOST_ROWS, least=2)
    strong, d = round(n**r), round(math.exp(min(p * math.log(n), 231)))
    if not n + strong <= d <= 1e100:
        raise ValueError(
            f"n={n} and p={p} give {d:.3g} features. Choose them so that there are at least n weak "
            "ones, and at most 1e100."
        )
    return strong, d * n**-q / strong, d - strong, d * (1 - n**-q) / (d - strong)


def bilevel_spectrum(n: int, p: float, q: float, r: float) -> Array:
    """The n^p variances of the bi-level ensemble, with the strong ones first.

    Examples
    --------
    >>> from widemargin import theory
    >>> theory.bilevel_spectrum(4, 1.5, 0.5, 0.5).round(3)
    array([2.   , 2.   , 0.667, 0.667, 0.667, 0.667, 0.667, 0.667])
    """
    strong, high, weak, low = _levels(n, p, q, r)
    if weak > MOST_LISTED:
        raise ValueError(
            f"{weak:.3g} variances are too many to list. bilevel_errors needs no list."
        )
    return np.repeat([high, low], [strong, weak])


def _trial(n: int, levels: tuple[int, float, int, float], rng: np.random.Generator) -> list[float]:
    """The weak features are turned so that the rows use only n of them, which changes no error."""
    strong, high, weak, low = levels
    deviations = np.sqrt(np.repeat([high, low], [strong, n]))
    Z = np.hstack([rng.standard_normal((n, strong)), wishart_roots(rng, 1, n, weak)[0].T])
    Z[:2, 0] = -abs(Z[0, 0]), abs(Z[1, 0])  # so that there are two classes
    X, y = Z * deviations, np.sign(Z[:, 0])
    regression, interpolator = (
        np.linalg.solve(X @ X.T, np.column_stack([Z[:, 0], y])).T @ X * deviations
    )
    svm = LinearSVM(math.inf, fit_intercept=False).fit(X, y)

    def error(u: Array) -> float:
        return math.atan2(np.linalg.norm(u[1:]), u[0]) / math.pi

    squared = (regression[0] - 1) ** 2 + regression[1:] @ regression[1:]
    return [squared, error(interpolator), error(svm.coef_[0] * deviations), len(svm.support_) / n]


def bilevel_errors(
    n: int,
    p: float,
    q: float,
    r: float,
    *,
    trials: int = 20,
    random_state: Any = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Bilevel:
    """The test errors of the interpolator and the SVM in the bi-level ensemble, by simulation.

    Each trial's errors are exact, with no test set, and its cost is free of d.

    Parameters
    ----------
    n : int
        The training rows.
    p, q, r : float
        There are n^p features, of which n^r have the variance n^(p - q - r).
    trials, random_state, n_jobs, verbose
        As in `svp_probability`.

    Returns
    -------
    Bilevel

    Examples
    --------
    >>> from widemargin import theory
    >>> found = theory.bilevel_errors(200, p=3, q=0.9, r=0.3, trials=3)
    >>> found.regime, found.regression_error > 0.5, found.svm_error < 0.1
    ('classification', True, True)
    """
    levels, seed = _levels(n, p, q, r), options.seed_from(random_state)
    options.check_jobs(n_jobs)

    def run(index: Array) -> list[float]:
        return _trial(n, levels, np.random.default_rng([seed, index[0]]))

    with thread_budget(n_jobs):
        found = in_batches(run, options.count("trials", trials), 1, "Trials", verbose)
    return Bilevel(bilevel_regime(p, q, r), *np.mean(found, axis=0).tolist())
