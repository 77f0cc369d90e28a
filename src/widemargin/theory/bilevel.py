"""The bi-level ensemble (Muthukumar et al., 2021), where a model can classify and not regress.

Of d = n^p Gaussian features, n^r strong ones share the fraction n^-q of a trace of d, and the weak
ones share the rest. The target is the first strong feature, and the label is its sign.
"""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ..estimators.linear_svm import LinearSVM
from ..inputs import options
from ..machine.arrays import Array
from ..machine.threads import thread_budget
from ..studies.results import Result
from ..tasks.batches import in_batches
from .random_grams import MOST_ROWS, wishart_roots

MOST_LISTED = 10**8  # variances, which take 800 MB
MOST_FEATURES = 1e100  # so that products of variances stay finite
LOG_OF_TOO_MANY = 231  # just above log(MOST_FEATURES); n^p is capped there, and cannot overflow


class _Levels(NamedTuple):
    """The two kinds of feature."""

    n_strong: int
    strong_variance: float
    n_weak: int
    weak_variance: float

    def variances(self, n_weak: int) -> Array:
        """Those of all the strong features, and then of `n_weak` weak ones."""
        return np.repeat([self.strong_variance, self.weak_variance], [self.n_strong, n_weak])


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


def _check_exponents(p: float, q: float, r: float) -> None:
    numbers = all(isinstance(value, Real) for value in (p, q, r))
    in_range = numbers and (1 < p < math.inf) and (0 <= r < 1) and (0 < q < p - r)
    if not in_range:
        raise ValueError(
            f"p={p!r}, q={q!r}, r={r!r} is not a bi-level ensemble. It needs p > 1, 0 <= r < 1 and "
            "0 < q < p - r."
        )


def bilevel_regime(p: float, q: float, r: float) -> str:
    """What generalises in the bi-level ensemble as n grows: "both", "classification" or "neither".

    Regression needs q + r < 1, and classification q + r < (p + 1) / 2.

    Examples
    --------
    >>> from widemargin import theory
    >>> [theory.bilevel_regime(3, q, 0.5) for q in (0.2, 1, 2)]
    ['both', 'classification', 'neither']
    """
    _check_exponents(p, q, r)
    if q + r < 1:
        return "both"
    if q + r < (p + 1) / 2:
        return "classification"
    return "neither"


def _levels(n: int, p: float, q: float, r: float) -> _Levels:
    _check_exponents(p, q, r)
    n = options.count("n", n, MOST_ROWS, least=2)
    log_d = min(p * math.log(n), LOG_OF_TOO_MANY)
    d = round(math.exp(log_d))
    n_strong = round(n**r)
    n_weak = d - n_strong
    if n_weak < n or d > MOST_FEATURES:
        raise ValueError(
            f"n={n} and p={p} give {d:.3g} features. Choose them so that there are at least n weak "
            "ones, and at most 1e100."
        )
    strong_share = n**-q  # of the trace, which is d
    return _Levels(
        n_strong=n_strong,
        strong_variance=d * strong_share / n_strong,
        n_weak=n_weak,
        weak_variance=d * (1 - strong_share) / n_weak,
    )


def bilevel_spectrum(n: int, p: float, q: float, r: float) -> Array:
    """The n^p variances of the bi-level ensemble, with the strong ones first.

    Examples
    --------
    >>> from widemargin import theory
    >>> theory.bilevel_spectrum(4, 1.5, 0.5, 0.5).round(3)
    array([2.   , 2.   , 0.667, 0.667, 0.667, 0.667, 0.667, 0.667])
    """
    levels = _levels(n, p, q, r)
    if levels.n_weak > MOST_LISTED:
        raise ValueError(
            f"{levels.n_weak:.3g} variances are too many to list. bilevel_errors needs no list."
        )
    return levels.variances(levels.n_weak)


def _standard_rows(n: int, levels: _Levels, rng: np.random.Generator) -> Array:
    """n rows, before each feature is multiplied by its deviation.

    The weak features are rotated so that the rows use only n of them, which changes no error.
    """
    strong = rng.standard_normal((n, levels.n_strong))
    weak = wishart_roots(rng, 1, n, levels.n_weak)[0].T
    # The first feature's sign is the label, and there must be two classes.
    strong[0, 0] = -abs(strong[0, 0])
    strong[1, 0] = abs(strong[1, 0])
    return np.hstack([strong, weak])


def _classification_error(u: Array) -> float:
    """The chance that u . z and z[0] differ in sign, for a standard Gaussian z."""
    angle_to_truth = math.atan2(np.linalg.norm(u[1:]), u[0])
    return angle_to_truth / math.pi


def _regression_error(u: Array) -> float:
    """The mean of (u . z - z[0])^2, for a standard Gaussian z."""
    return (u[0] - 1) ** 2 + u[1:] @ u[1:]


def _trial(n: int, levels: _Levels, rng: np.random.Generator) -> list[float]:
    """One data set's values of the figures in `Bilevel`, in their order."""
    Z = _standard_rows(n, levels, rng)
    deviations = np.sqrt(levels.variances(n_weak=n))
    X = Z * deviations
    targets = Z[:, 0]
    y = np.sign(targets)
    betas = np.linalg.solve(X @ X.T, np.column_stack([targets, y]))
    w_of_targets, w_of_labels = betas.T @ X
    svm = LinearSVM(math.inf, fit_intercept=False).fit(X, y)
    # Weights w on a row of X are the weights w * deviations on its row of Z.
    regression_error = _regression_error(w_of_targets * deviations)
    interpolator_error = _classification_error(w_of_labels * deviations)
    svm_error = _classification_error(svm.coef_[0] * deviations)
    return [regression_error, interpolator_error, svm_error, len(svm.support_) / n]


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
    levels = _levels(n, p, q, r)
    seed = options.seed_from(random_state)
    options.check_jobs(n_jobs)
    trials = options.count("trials", trials)

    def run(batch: Array) -> list[float]:
        (number,) = batch
        return _trial(n, levels, np.random.default_rng([seed, number]))

    with thread_budget(n_jobs):
        found = in_batches(run, trials, size=1, title="Trials", verbose=verbose)
    return Bilevel(bilevel_regime(p, q, r), *np.mean(found, axis=0).tolist())
