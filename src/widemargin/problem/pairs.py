"""One-vs-one's problems, each on the rows of its own two classes alone.

An entry is one row in one pair. A vector over the entries holds the first pair's, then the
second's, and so on; and within a pair the earlier class, which is negative, comes first. So k
classes have (k - 1) n entries, where a matrix of pairs by rows would have k / 2 times as many.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from ..design import Design
from ..machine.arrays import Array
from ..machine.threads import checkpoint, spread
from .losses import Loss
from .penalty import Penalty


class _Class(NamedTuple):
    """What one class has in the k - 1 pairs that it belongs to."""

    design: Design
    pairs: Array
    entries: Array  # (pairs, its rows)


class Pairs:
    """The entries of all pairs, in the order of `Coding.pairs`. Every class must have rows."""

    def __init__(self, codes: Array, n_classes: int) -> None:
        self.n_rows = len(codes)
        self.sizes = np.bincount(codes, minlength=n_classes)
        self.members = np.split(np.argsort(codes, kind="stable"), np.cumsum(self.sizes)[:-1])
        self.negative, self.positive = np.triu_indices(n_classes, 1)
        halves = np.column_stack([self.negative, self.positive]).ravel()
        self.lengths = self.sizes[self.negative] + self.sizes[self.positive]
        self.edges = np.append(0, np.cumsum(self.lengths))  # where each pair's entries begin
        self.rows = np.concatenate([self.members[code] for code in halves])
        self.y = np.repeat(np.tile([-1.0, 1.0], len(self)), self.sizes[halves])

    def __len__(self) -> int:
        return len(self.negative)

    def entries(self, pair: int) -> slice:
        return slice(self.edges[pair], self.edges[pair + 1])

    def sums(self, values: Array) -> Array:
        """Each pair's sum over its entries."""
        return np.add.reduceat(values, self.edges[:-1])

    def maxima(self, values: Array) -> Array:
        return np.maximum.reduceat(values, self.edges[:-1])

    def repeated(self, values: Array) -> Array:
        """Each pair's value, for each of its entries."""
        return np.repeat(values, self.lengths)

    def as_matrix(self, values: Array) -> Any:
        """A sparse matrix of pairs by rows, which stores the entries that are not 0."""
        shape = len(self), self.n_rows
        matrix = sp.csr_array((values, self.rows, self.edges), shape=shape, copy=True)
        matrix.eliminate_zeros()
        matrix.sort_indices()
        return matrix

    def from_matrix(self, matrix: Any) -> Array:
        """The entries of a matrix of pairs by rows, dense or sparse."""
        return matrix[self.repeated(np.arange(len(self))), self.rows]

    def _class(self, design: Design, code: int) -> _Class:
        checkpoint()
        rows = self.members[code]
        pairs = np.flatnonzero((self.negative == code) | (self.positive == code))
        is_second = self.positive[pairs] == code
        firsts = self.edges[pairs] + is_second * self.sizes[self.negative[pairs]]
        return _Class(design.rows(rows), pairs, firsts[:, None] + np.arange(len(rows)))

    def dot(self, design: Design, W: Array) -> Array:
        """Each entry's row times its pair's w."""
        products = np.empty(len(self.rows))

        def multiply(code: int) -> None:
            own = self._class(design, code)
            products[own.entries] = own.design.dot(W[own.pairs])

        spread(multiply, range(len(self.members)))
        return products

    def tdot(self, design: Design, beta: Array) -> Array:
        """Each pair's X' beta."""
        halves = np.empty((2, len(self), design.shape[1]))  # from each of its two classes

        def combine(code: int) -> None:
            own = self._class(design, code)
            half = np.where(self.positive[own.pairs] == code, 1, 0)
            halves[half, own.pairs] = own.design.tdot(beta[own.entries])

        spread(combine, range(len(self.members)))
        return halves[0] + halves[1]


class PairProblems(NamedTuple):
    design: Design
    pairs: Pairs
    costs: Array  # of each entry
    loss: Loss
    fit_intercept: bool
    penalty: Penalty
