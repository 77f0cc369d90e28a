"""An order of elimination in which the Cholesky factor of A'A stays sparse for as long as it can.

Two unknowns are neighbours if a row of A holds both. Eliminating one makes neighbours of all its
own, which are the entries of its row of the factor. So those with the fewest go first (Tinney and
Walker, 1967), until the rest are quicker to factor as a dense matrix. Each set of neighbours is
held as bits: m unknowns take m^2 / 8 bytes.
"""

from typing import Any, NamedTuple

import numpy as np

from ...machine.arrays import Array
from ...machine.compiled import compiled, inlined
from ...machine.interrupts import checkpoint
from .lines import INDEX, Lines, line

MOST_ORDERED = 60_000  # unknowns, whose sets take 0.45 GB
# An unknown with this share of the others as its neighbours is left to LAPACK, whose arithmetic is
# some 30 times quicker.
DENSE_SHARE = 1 / 6
DEGREE_GROWTH = 1.3  # of the most neighbours that are allowed, from one pass to the next
BETWEEN_CHECKPOINTS = 2048  # unknowns

WORD_BITS = 64
ONE = np.uint64(1)
EVERY_OTHER_BIT = np.uint64(0x5555555555555555)
EVERY_OTHER_PAIR = np.uint64(0x3333333333333333)
EVERY_OTHER_NIBBLE = np.uint64(0x0F0F0F0F0F0F0F0F)
EVERY_BYTE = np.uint64(0x0101010101010101)


class Ordering(NamedTuple):
    order: Array  # the unknowns: first the sparse ones, and then the dense rest
    pattern: Lines  # of the factor's sparse rows, in the unknowns' own numbers


class _Graph(NamedTuple):
    neighbours: Array  # a set for each unknown, which is among its own
    remaining: Array  # the set of those that are not eliminated
    clique: Array  # a set, as scratch
    members: Array  # a list, as scratch


@inlined
def _count_bits(word: Any) -> int:
    """LLVM makes one instruction of this."""
    word -= (word >> ONE) & EVERY_OTHER_BIT
    word = (word & EVERY_OTHER_PAIR) + ((word >> np.uint64(2)) & EVERY_OTHER_PAIR)
    word = (word + (word >> np.uint64(4))) & EVERY_OTHER_NIBBLE
    return np.intp((word * EVERY_BYTE) >> np.uint64(56))  # type: ignore[return-value]


@inlined
def _bit(j: int) -> Any:
    return ONE << np.uint64(j % WORD_BITS)


@compiled
def _list(bits: Array, out: Array) -> int:
    """Write out the members of a set, and return their count."""
    count = 0
    for place in range(len(bits)):
        word = bits[place]
        while word:
            below_lowest = ~word & (word - ONE)
            out[count] = place * WORD_BITS + _count_bits(below_lowest)
            count += 1
            word &= word - ONE
    return count


@compiled
def _join(graph: _Graph, members: Array) -> None:
    """Make neighbours of all these, which `graph.clique` holds too."""
    clique = graph.clique
    for j in members:
        own = graph.neighbours[j]
        for place in range(len(clique)):
            own[place] |= clique[place]


@inlined
def _degree(graph: _Graph, j: int) -> int:
    own, remaining = graph.neighbours[j], graph.remaining
    degree = 0
    for place in range(len(own)):
        degree += _count_bits(own[place] & remaining[place])
    return degree


@inlined
def _eliminate(graph: _Graph, j: int) -> None:
    """Its set becomes the pattern of its row of the factor."""
    own, clique = graph.neighbours[j], graph.clique
    for place in range(len(own)):
        own[place] &= graph.remaining[place]
        clique[place] = own[place]
    _join(graph, graph.members[: _list(clique, graph.members)])
    graph.remaining[j // WORD_BITS] ^= _bit(j)


@compiled
def _connect(graph: _Graph, rows: Lines) -> None:
    for j in range(len(graph.neighbours)):
        graph.neighbours[j, j // WORD_BITS] |= _bit(j)
        graph.remaining[j // WORD_BITS] |= _bit(j)
    for i in range(len(rows.indptr) - 1):
        _, members = line(rows, i)
        graph.clique[:] = 0
        for j in members:
            graph.clique[j // WORD_BITS] |= _bit(j)
        _join(graph, members)


@compiled
def _order(graph: _Graph, order: Array, indptr: Array) -> int:
    """Fill in `order`, and the sparse rows' part of `indptr`. Returns how many those are."""
    m = len(order)
    done = 0
    allowed = 1.0
    while allowed < DENSE_SHARE * (m - done):
        allowed = DEGREE_GROWTH * allowed + 1
        for j in range(m):
            if not graph.remaining[j // WORD_BITS] & _bit(j):
                continue
            degree = _degree(graph, j)
            if degree <= min(allowed, DENSE_SHARE * (m - done)):
                _eliminate(graph, j)
                order[done] = j
                indptr[done + 1] = indptr[done] + degree
                done += 1
                if done % BETWEEN_CHECKPOINTS == 0:
                    checkpoint()
    _list(graph.remaining, order[done:])
    return done


@compiled
def _write_pattern(graph: _Graph, order: Array, pattern: Lines) -> None:
    for k in range(len(pattern.indptr) - 1):
        _list(graph.neighbours[order[k]], line(pattern, k)[1])


def ordered(rows: Lines) -> Ordering:
    m = rows.width
    words = -(-m // WORD_BITS)
    remaining, clique = np.zeros((2, words), np.uint64)
    graph = _Graph(np.zeros((m, words), np.uint64), remaining, clique, np.empty(m, INDEX))
    _connect(graph, rows)
    order = np.empty(m, np.intp)
    indptr = np.zeros(m + 1, np.intp)
    n_sparse = _order(graph, order, indptr)
    entries = indptr[n_sparse]
    pattern = Lines(np.zeros(entries), np.empty(entries, INDEX), indptr[: n_sparse + 1], m)
    _write_pattern(graph, order, pattern)
    return Ordering(order, pattern)
