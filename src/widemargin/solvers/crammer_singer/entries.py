"""The equations of the free multipliers, by conjugate gradients.

An entry is one free class of a row that has several. The entries are listed class by class, so
their Gram matrix is a block for each class, and only the constraints join the blocks: a row's
changes sum to 0, and with an intercept a class's sum to a given total. Both are kept by projection.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from ...design import Design
from ...machine.arrays import Array
from ...machine.compiled import compiled
from ...machine.threads import WORTH_A_THREAD, spread
from ..budget import Budget
from ..cholesky import MOST_FACTORED
from ..conjugate import inner, solve_iteratively

MOST_ITERATIONS = 2000  # where no factorisation could take over
FEWEST_ITERATIONS = 50  # beyond those that cost as much as a factorisation
# Operations of a factorisation that take as long as: a number read; an unknown's share of NumPy.
READ_COST = 15
UNKNOWN_COST = 3000
CALL_COST = 100_000  # numbers that are read in the time that Python takes over one class's product
MOST_BLOCK_NUMBERS = 2**25  # 256 MB. On dense data the blocks more than halve a fit's time
SINGULAR = 1e-12  # the least eigenvalue of the classes' Laplacian that is not rounding


class Entries(NamedTuple):
    rows: Array
    classes: Array
    shares: Array  # 1 over the number of entries in its row
    edges: Array  # where each class's entries begin

    @classmethod
    def of(cls, free: Array) -> "Entries":
        """`free` is a mask of shape (n, k)."""
        n, k = free.shape
        rows, classes = free.nonzero()
        counts = np.bincount(rows, minlength=n)
        (kept,) = (counts[rows] > 1).nonzero()
        kept = kept[np.argsort(classes[kept], kind="stable")]
        edges = np.searchsorted(classes[kept], np.arange(k + 1))
        return cls(rows[kept], classes[kept], 1 / counts[rows[kept]], edges)

    @property
    def unknowns(self) -> int:
        """Each row's entries but one, since their changes sum to 0."""
        return len(self.rows) - round(self.shares.sum())

    @property
    def spans(self) -> list[slice]:
        """Of the classes that have entries."""
        return [slice(first, last) for first, last in pairwise(self.edges) if last > first]

    def centred(self, values: Array) -> Array:
        """With each row's mean taken out."""
        return values - np.bincount(self.rows, values)[self.rows] * self.shares

    def class_sums(self, values: Array) -> Array:
        return np.bincount(self.classes, values, len(self.edges) - 1)


@compiled
def _times_blocks(blocks: Array, edges: Array, u: Array, out: Array) -> None:
    """The blocks lie flat, one class's after another's."""
    start = 0
    for c in range(len(edges) - 1):
        own = u[edges[c] : edges[c + 1]]
        for e in range(edges[c], edges[c + 1]):
            out[e] = inner(blocks[start : start + len(own)], own)
            start += len(own)


class _Product:
    """By the blocks of the Gram matrix, or through X where that reads fewer numbers."""

    def __init__(self, design: Design, entries: Entries) -> None:
        self.entries = entries
        self.spans = entries.spans
        of_each_class = [design.rows(entries.rows[span]) for span in self.spans]
        in_blocks = int((np.diff(entries.edges) ** 2).sum())
        through_data = 2 * sum(rows.stored for rows in of_each_class)
        calls = CALL_COST * len(self.spans)
        self.numbers_read = through_data
        self.blocks = None
        blocks_pay = design.has_costly_passes or in_blocks <= calls + design.is_dense * through_data
        if blocks_pay and in_blocks <= MOST_BLOCK_NUMBERS:
            self.numbers_read = in_blocks
            self.blocks = np.concatenate(spread(lambda rows: rows.gram().ravel(), of_each_class))
        else:
            self.of_each_class = spread(lambda rows: rows.gram_times(), of_each_class)

    def __call__(self, u: Array) -> Array:
        out = np.empty(len(u))

        def multiply(place: int) -> None:
            span = self.spans[place]
            out[span] = self.of_each_class[place](u[span])

        if self.blocks is not None:
            _times_blocks(self.blocks, self.entries.edges, u, out)
        elif self.numbers_read > WORTH_A_THREAD:
            spread(multiply, range(len(self.spans)))
        else:
            for place in range(len(self.spans)):
                multiply(place)
        return out


def _inverse_laplacian(entries: Entries, weights: Array) -> Array:
    """Of the graph in which each row links its free classes. `weights` has one for each entry."""
    shape = len(entries.edges) - 1, entries.rows.max() + 1
    roots = sp.csr_array((np.sqrt(weights), (entries.classes, entries.rows)), shape=shape)
    links = (roots @ roots.T).toarray()
    np.fill_diagonal(links, 0)
    laplacian = np.diag(links.sum(axis=1)) - links
    if not np.isfinite(laplacian).all():  # an overflow is handed on, and spoils the step
        return laplacian
    return np.linalg.pinv(laplacian, SINGULAR, hermitian=True)


class EntryEquations:
    """(K + ridge) u + b = rhs, up to the multiplier of each row's constraint that u sums to 0."""

    def __init__(
        self, design: Design, entries: Entries, norms: Array, ridge: Array, fit_intercept: bool
    ) -> None:
        """`norms` and `ridge` have a value for each entry, which is the same within a row."""
        k = len(entries.edges) - 1
        self.entries = entries
        self.ridge = ridge
        self.times_gram = _Product(design, entries)
        self.inverse_diagonal = 1 / (norms + ridge)
        self.inverse_laplacian = np.zeros((k, k))
        if fit_intercept:
            weights = self.inverse_diagonal * entries.shares
            self.inverse_laplacian = _inverse_laplacian(entries, weights)

    def limit(self, size: int) -> int:
        """The iterations that are worth making, if a factorisation would have this size."""
        if size > MOST_FACTORED:
            return MOST_ITERATIONS
        iteration = READ_COST * self.times_gram.numbers_read + UNKNOWN_COST * len(self.ridge)
        return FEWEST_ITERATIONS + size**3 // iteration

    def _times(self, u: Array) -> Array:
        return self.entries.centred(self.times_gram(u)) + self.ridge * u

    def solve(
        self,
        rhs: Array,
        totals: Array,
        is_close_enough: Callable[[Array, Array], bool],
        limit: int,
        budget: Budget,
    ) -> tuple[Array, Array, bool]:
        """u, b, and whether u and its residual are close enough. A class's u sums to its total."""
        entries = self.entries
        b = np.zeros(len(totals))

        def precondition(residual: Array) -> Array:
            """b takes the part of the residual that would change the classes' totals."""
            db = self.inverse_laplacian @ entries.class_sums(self.inverse_diagonal * residual)
            b[:] += db
            residual[:] = entries.centred(residual - db[entries.classes])
            return self.inverse_diagonal * residual

        potentials = self.inverse_laplacian @ totals
        start = self.inverse_diagonal * entries.centred(potentials[entries.classes])
        u, solved = solve_iteratively(
            self._times, precondition, entries.centred(rhs), is_close_enough, limit, budget, start
        )
        return u, b, solved
