"""The faults in a data set that a fit would pass over."""

from collections.abc import Iterator
from hashlib import blake2b
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from ..design import as_design
from ..machine.arrays import Array
from ..problem.penalty import column_scale

DIGEST_BYTES = 16  # enough that two different rows never share a digest
SAMPLED_ROWS = 2000
# Skewness. An exponential distribution has 2.
SLIGHTLY_SKEWED = 0.3
SKEWED = 1
SKEWED_OVERALL = 2
LEAST_SKEWED_MAXIMUM = 10  # on smaller values log(x + 1) is not far from a straight line


class Faults(NamedTuple):
    deviations: tuple[float, float]  # the least and the greatest, among the columns that vary
    constant: Array  # the columns that do not
    duplicates: list[list[int]]  # sets of equal rows
    contradictions: list[list[int]]  # those of them whose labels differ


class Missing(NamedTuple):
    n_values: int
    n_rows: int  # that lack any
    columns: Array  # that do, with those that lack the most first


def missing_in(X: Any) -> Missing:
    """Only a dense X is searched."""
    is_missing = np.isnan(X) if isinstance(X, np.ndarray) else np.zeros((0, 0), bool)
    by_column = is_missing.sum(axis=0)
    worst_first = np.argsort(-by_column, kind="stable")
    return Missing(
        n_values=int(by_column.sum()),
        n_rows=int(is_missing.any(axis=1).sum()),
        columns=worst_first[: np.count_nonzero(by_column)],
    )


def row_contents(X: Any) -> Iterator[bytes]:
    """Bytes that are equal just when the rows are."""
    if not sp.issparse(X):
        for row in X:
            yield (row + 0).tobytes()  # adding 0 turns -0 into 0
        return
    X = sp.csr_array(X, copy=True)
    X.sum_duplicates()
    X.eliminate_zeros()
    for start, stop in pairwise(X.indptr):
        yield X.indices[start:stop].tobytes() + X.data[start:stop].tobytes()


def _sets_of_equal_rows(X: Any) -> list[list[int]]:
    first_with_digest: dict[bytes, int] = {}
    sets: dict[int, list[int]] = {}
    for row, content in enumerate(row_contents(X)):
        digest = blake2b(content, digest_size=DIGEST_BYTES).digest()
        first = first_with_digest.setdefault(digest, row)
        if first != row:
            sets.setdefault(first, [first]).append(row)
    return list(sets.values())


def inspect(X: Any, y: Array) -> Faults:
    deviations = as_design(X).column_deviations(np.ones(X.shape[0]))
    varying = deviations[deviations > 0] if deviations.any() else deviations
    duplicates = _sets_of_equal_rows(X)
    return Faults(
        deviations=(varying.min(), varying.max()),
        constant=np.flatnonzero(deviations == 0),
        duplicates=duplicates,
        contradictions=[rows for rows in duplicates if (y[rows] != y[rows[0]]).any()],
    )


def _skewness(X: Array) -> Array:
    """Of each column. That of a constant one is 0."""
    centred = X - X.mean(axis=0)
    deviations = centred.std(axis=0)
    return ((centred / np.where(deviations > 0, deviations, 1)) ** 3).mean(axis=0)


def standardised(X: Any, fit_intercept: bool) -> Any:
    """A copy with the scale that `standardize` gives."""
    factors = 1 / column_scale(as_design(X), np.ones(X.shape[0]), fit_intercept)
    return X @ sp.diags_array(factors) if sp.issparse(X) else X * factors


def is_skewed(X: Any) -> bool:
    """Whether the values are positive, and have the long tail that a logarithm removes."""
    values = X.data if sp.issparse(X) else X
    if values.size == 0 or values.min() <= -1 or values.max() <= LEAST_SKEWED_MAXIMUM:
        return False
    if sp.issparse(X):
        return bool(_skewness(values[:, None])[0] > SKEWED_OVERALL)
    sample = X[:: 1 + len(X) // SAMPLED_ROWS].astype(float)
    sample = sample[:, np.ptp(sample, axis=0) > 0]
    if sample.size == 0:
        return False
    usual = np.median(_skewness(sample))
    overall = _skewness(sample.reshape(-1, 1))[0]
    # Features in different units are skewed overall too, and so must each show some sign of it.
    return bool(usual > SKEWED or (usual > SLIGHTLY_SKEWED and overall > SKEWED_OVERALL))
