"""A small sparse matrix of the solver's own, by rows or by columns.

A Newton step makes several. SciPy's checks on each would take longer than the step's arithmetic.
"""

from typing import NamedTuple

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ...machine.compiled import compiled, inlined

INDEX = np.uint32  # unsigned indices need no test for negative ones


class Lines(NamedTuple):
    """As in CSR form."""

    values: Array
    indices: Array
    indptr: Array
    width: int

    @classmethod
    def empty(cls, shape: tuple[int, int], entries: int) -> "Lines":
        indptr = np.zeros(shape[0] + 1, np.intp)
        return cls(np.empty(entries), np.empty(entries, INDEX), indptr, shape[1])

    @classmethod
    def rows_of(cls, design: Design, with_ones: bool) -> "Lines":
        """Of X, or of [X 1]. The design must omit its zeros."""
        X = design.array()
        n, d = X.shape
        rows = cls(X.data, X.indices.astype(INDEX), X.indptr.astype(np.intp), d)
        if not with_ones:
            return rows
        ends = rows.indptr[1:]
        values, indices = np.insert(rows.values, ends, 1), np.insert(rows.indices, ends, d)
        return cls(values, indices, rows.indptr + np.arange(n + 1), d + 1)

    @property
    def n_lines(self) -> int:
        return len(self.indptr) - 1

    def followed_by(self, others: "Lines") -> "Lines":
        values = np.concatenate([self.values, others.values])
        indices = np.concatenate([self.indices, others.indices])
        indptr = np.concatenate([self.indptr[:-1], len(self.values) + others.indptr])
        return Lines(values, indices, indptr, self.width)

    def transposed(self, chosen: Array | None = None) -> "Lines":
        """Of the chosen lines, which it numbers in that order. Its indices ascend."""
        if chosen is None:
            chosen = np.arange(self.n_lines)
        entries = int(np.diff(self.indptr)[chosen].sum())
        out = Lines.empty((self.width, len(chosen)), entries)
        _transpose(self, chosen, out)
        return out


@inlined
def line(lines: Lines, i: int) -> tuple[Array, Array]:
    """Its values and its indices."""
    start, stop = lines.indptr[i], lines.indptr[i + 1]
    return lines.values[start:stop], lines.indices[start:stop]


@compiled
def _transpose(lines: Lines, chosen: Array, out: Lines) -> None:
    """A counting sort. `ends` first counts, then holds each line's start, and grows to its end."""
    ends = out.indptr[1:]
    for i in chosen:
        for j in line(lines, i)[1]:
            ends[j] += 1
    total = 0
    for j, count in enumerate(ends):
        ends[j] = total
        total += count
    for number, i in enumerate(chosen):
        values, indices = line(lines, i)
        for p, j in enumerate(indices):
            out.values[ends[j]] = values[p]
            out.indices[ends[j]] = number
            ends[j] += 1
