"""Columns to regress on: the strata of a design, and smooth functions of the confounds."""

import math
from itertools import combinations

import numpy as np
import scipy.sparse as sp

from ..machine.arrays import Array

DEPENDENT = 1e-8  # a direction with this share of a column's length is only rounding
MOST_DEGREES = 4  # of freedom in one confound's spline, as is usual for age
UNITS_PER_DEGREE = 8
OUTER_QUANTILE = 0.05  # of the outer knots, beyond which a natural spline is straight
# Whole numbers may also number many sites, if each value has so many rows on average.
ROWS_PER_SITE = 5
MOST_SITES = 50


def indicators(numbers: Array) -> sp.csr_array:
    """(n, values): a column of 0 and 1 for each number from 0 up."""
    n = len(numbers)
    return sp.csr_array((np.ones(n), numbers, np.arange(n + 1)))


def centred_within(columns: Array, strata: Array, weights: Array | None = None) -> Array:
    """Each less its weighted mean in each stratum."""
    if weights is None:
        weights = np.ones(len(strata))
    members = indicators(strata).T * weights
    totals = members.sum(axis=1)
    means = (members @ columns) / np.where(totals > 0, totals, 1)[:, None]
    return columns - means[strata]


def orthonormal(columns: Array) -> Array:
    """A basis of their span. They are of about one size, but for those that are only rounding."""
    U, lengths, _ = np.linalg.svd(columns, full_matrices=False)
    return U[:, lengths > DEPENDENT * max(1, lengths.max(initial=0))]


def standardised(columns: Array) -> Array:
    """Less the constant ones."""
    centred = columns - columns.mean(axis=0)
    varying = centred[:, np.ptp(columns, axis=0) > 0]
    varying = varying / abs(varying).max(axis=0, initial=0)  # so that no square overflows
    return varying / varying.std(axis=0)


def _natural_spline(x: Array, degrees: int) -> list[Array]:
    """Its columns beside x itself (Hastie, Tibshirani and Friedman, equation 5.4)."""
    shares = np.linspace(OUTER_QUANTILE, 1 - OUTER_QUANTILE, degrees + 1)
    *knots, last = np.unique(np.quantile(x, shares))
    beyond_last = np.maximum(x - last, 0) ** 3
    cubics = [(np.maximum(x - knot, 0) ** 3 - beyond_last) / (last - knot) for knot in knots]
    return [cubic - cubics[-1] for cubic in cubics[:-1]]


def splines(confounds: Array, n_units: int) -> Array:
    """Standardised columns for a natural cubic spline of each, as supple as the units allow."""
    columns = list(standardised(confounds).T)
    quantities = [x for x in columns if len(np.unique(x)) > 2]
    degrees = min(MOST_DEGREES, n_units // (UNITS_PER_DEGREE * max(1, len(quantities))))
    for x in quantities:
        columns += _natural_spline(x, degrees)
    return standardised(np.column_stack([np.ones(len(confounds)), *columns]))


def of_confounds(confounds: Array, n_units: int) -> Array:
    """`splines`; their interactions, if the units allow; and any values that may number sites."""
    columns = [splines(confounds, n_units)]
    linear = standardised(confounds).T
    if 0 < math.comb(len(linear), 2) <= n_units / UNITS_PER_DEGREE:
        columns.append(standardised(np.column_stack([a * b for a, b in combinations(linear, 2)])))
    for x in confounds.T:
        values, numbers = np.unique(x, return_inverse=True)
        is_few = 2 < len(values) <= min(MOST_SITES, n_units / ROWS_PER_SITE)
        if is_few and not (values % 1).any():
            columns.append(indicators(numbers).toarray())
    return np.hstack(columns)
