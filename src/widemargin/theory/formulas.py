"""The closed forms for n rows in d dimensions. Sizes may be arrays, which broadcast."""

from typing import Any

import numpy as np
from scipy import special, stats
from scipy.optimize import brentq

from ..design.foreign_arrays import to_host
from ..machine.arrays import Array

NUMBER_KINDS = "iuf"  # NumPy's codes for integers and floats
ROOT_TOLERANCE = 1e-14  # on Gardner's margin, which is near 1, so close to float64's limit


def _sizes(name: str, given: Any, least: int) -> Array:
    """`given` in float64, if each of its values is a finite number of at least `least`."""
    values = np.asarray(to_host(given))
    if values.dtype.kind in NUMBER_KINDS:
        valid = np.isfinite(values) & (values >= least)
        invalid = values[~valid].tolist()
    else:
        invalid = [given]
    if invalid:
        raise ValueError(
            f"{name}={invalid[0]!r} is not valid. {name} must be a number of at least {least}."
        )
    return values.astype(np.float64)


def _float_or_array(values: Any) -> Any:
    return float(values) if np.ndim(values) == 0 else values


def relative_variances(spectrum: Any) -> Array:
    """A covariance's eigenvalues, checked, and divided by the largest."""
    values = np.asarray(to_host(spectrum))
    is_numeric = values.ndim == 1 and values.dtype.kind in NUMBER_KINDS
    if not (is_numeric and np.isfinite(values).all() and (values >= 0).all() and values.any()):
        raise ValueError(
            "spectrum must list a covariance's eigenvalues: finite, not negative and not all 0."
        )
    return values / values.max()


def svp_threshold(n: Any) -> Any:
    """2 n log n: the width at which isotropic Gaussian rows all become support vectors.

    It is sharp as n grows (Ardeshir, Sanford and Hsu, 2021).

    Examples
    --------
    >>> from widemargin import theory
    >>> round(theory.svp_threshold(100))
    921
    """
    n = _sizes("n", n, least=2)
    return _float_or_array(2 * n * np.log(n))


def svp_approximation(n: Any, d: Any) -> Any:
    """The chance of proliferation for isotropic Gaussian rows, if their margins were independent.

    Each leave-one-out margin is exactly a Student t with d - n + 2 degrees of freedom, times
    ``sqrt((n - 1) / (d - n + 2))``. With d < n the chance is 0.

    Examples
    --------
    >>> from widemargin import theory
    >>> round(theory.svp_approximation(100, 921), 2)
    0.82
    """
    n = _sizes("n", n, least=2)
    d = _sizes("d", d, least=1)
    degrees_of_freedom = np.maximum(d - n + 2, 1)
    t = np.sqrt(degrees_of_freedom / (n - 1))  # where a leave-one-out margin reaches 1
    one_row_fails = special.stdtr(degrees_of_freedom, -t)
    no_row_fails = np.exp(n * np.log1p(-one_row_fails))
    return _float_or_array(np.where(d >= n, no_row_fails, 0.0))


def svp_failure_bound(n: Any, d: Any) -> Any:
    """An upper bound on the chance that proliferation fails, for isotropic Gaussian rows.

    It is ``2 n exp(-d / 4n) + exp(-t^2 / 2)`` with ``t = (1 - 1 / sqrt 2) sqrt d - sqrt n``, and 1
    where that says nothing. Each label may depend on its own row, but not on the others.

    Examples
    --------
    >>> from widemargin import theory
    >>> round(theory.svp_failure_bound(100, 4000), 4), theory.svp_failure_bound(100, 921)
    (0.0091, 1.0)
    """
    n = _sizes("n", n, least=2)
    d = _sizes("d", d, least=1)
    t = np.maximum(0, (1 - 0.5**0.5) * np.sqrt(d) - np.sqrt(n))
    some_margin_is_large = 2 * n * np.exp(-d / (4 * n))
    least_eigenvalue_is_small = np.exp(-t * t / 2)
    return _float_or_array(np.minimum(1, some_margin_is_large + least_eigenvalue_is_small))


def _gardner_share(ratio: float) -> float:
    """`support_share` for one value of d / n."""

    def excess(k: float) -> float:
        return (1 + k * k) * special.ndtr(k) + k * stats.norm.pdf(k) - ratio

    # The root lies between 0 and sqrt(ratio). The bracket is wider by 1, to be safe from rounding.
    margin = brentq(excess, -1, ratio**0.5 + 1, xtol=ROOT_TOLERANCE)
    return special.ndtr(margin)


def support_share(n: Any, d: Any) -> Any:
    """Gardner's share of support vectors, for large isotropic data with random labels.

    It is Phi(k), where the margin k solves ``d / n = (1 + k^2) Phi(k) + k phi(k)``. Phi and phi
    are the standard normal distribution and density. The margin is a hard one, with no intercept.
    Such data is not separable with d < n / 2, and a ValueError says so.

    Examples
    --------
    >>> from widemargin import theory
    >>> theory.support_share(100, [50, 100, 200, 500]).round(3)
    array([0.5  , 0.681, 0.85 , 0.977])
    """
    ratios = _sizes("d", d, least=1) / _sizes("n", n, least=2)
    if (ratios < 0.5).any():
        raise ValueError("Random labels have no hard margin with d < n / 2. Use a larger d.")
    return _float_or_array(np.vectorize(_gardner_share, otypes=[float])(ratios))


def cover_probability(n: Any, d: Any) -> Any:
    """Cover's chance that n points in general position, randomly labelled, are separable.

    That is through the origin. For a hyperplane with an intercept, pass d + 1.

    Examples
    --------
    >>> from widemargin import theory
    >>> theory.cover_probability([3, 4, 6], 3).round(9)
    array([1.   , 0.875, 0.5  ])
    """
    n = _sizes("n", n, least=1)
    d = _sizes("d", d, least=1)
    if (n % 1 != 0).any() or (d % 1 != 0).any():
        raise ValueError("n and d count points and dimensions, so they must be whole numbers.")
    return _float_or_array(stats.binom.cdf(d - 1, n - 1, 0.5))


def effective_dimensions(spectrum: Any) -> tuple[float, float]:
    """(d_2, d_inf) of a covariance's eigenvalues l: sum(l)^2 / sum(l^2), and sum(l) / max(l).

    Examples
    --------
    >>> from widemargin import theory
    >>> theory.effective_dimensions([2, 1, 1, 1, 1])
    (4.5, 3.0)
    """
    values = relative_variances(spectrum)
    d_2 = values.sum() ** 2 / (values @ values)
    d_inf = values.sum()  # the largest value is 1
    return float(d_2), float(d_inf)
