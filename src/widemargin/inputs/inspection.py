"""The faults in a data set that a fit would pass over."""

from collections.abc import Iterator
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from ..design import as_design
from ..machine.arrays import Array
from ..problem.penalty import column_scale


class Faults(NamedTuple):
    deviations: tuple[float, float]  # the least and the greatest, among the columns that vary
    constant: Array
    duplicates: list[list[int]]  # sets of equal rows
    contradictions: list[list[int]]  # those of them whose labels differ


def row_contents(X: Any) -> Iterator[bytes]:
    """Bytes that are equal just when the rows are. Adding 0 turns -0 into 0."""
    if not sp.issparse(X):
        yield from ((row + 0).tobytes() for row in X)
        return
    X = sp.csr_array(X, copy=True)
    X.sum_duplicates()
    X.eliminate_zeros()
    for part in map(slice, X.indptr[:-1], X.indptr[1:]):
        yield X.indices[part].tobytes() + X.data[part].tobytes()


def inspect(X: Any, y: Array) -> Faults:
    spread = as_design(X).column_deviations(np.ones(X.shape[0]))
    varying = spread[spread > 0] if spread.any() else spread
    firsts: dict[bytes, int] = {}
    sets: dict[int, list[int]] = {}
    for i, content in enumerate(row_contents(X)):
        if (first := firsts.setdefault(blake2b(content, digest_size=16).digest(), i)) != i:
            sets.setdefault(first, [first]).append(i)
    mixed = [rows for rows in sets.values() if (y[rows] != y[rows[0]]).any()]
    return Faults(
        (varying.min(), varying.max()), np.flatnonzero(spread == 0), list(sets.values()), mixed
    )


def standardised(X: Any, fit_intercept: bool) -> Any:
    """A copy with the scale that `standardize` gives."""
    factors = 1 / column_scale(as_design(X), np.ones(X.shape[0]), fit_intercept)
    return X @ sp.diags_array(factors) if sp.issparse(X) else X * factors
