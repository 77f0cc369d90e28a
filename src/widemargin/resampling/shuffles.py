"""Relabellings that respect a study's design, as index maps: labels y become y[map].

The design cuts the rows into units that each carry one label (rows, blocks or whole groups), and
the units into strata. Labels are exchanged between the units of a stratum.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..machine import memory
from ..machine.arrays import Array


class Shuffles(NamedTuple):
    maps: Array  # (count, n)
    exhaustive: bool  # they are every distinct relabelling, with the true one first

    @property
    def null(self) -> Array:
        """The maps to compare the true labels with."""
        return self.maps[1:] if self.exhaustive else self.maps


def _mixed(units: Array, values: Array) -> int | None:
    """A row whose value differs from that of its unit's first row."""
    differs = values != values[np.unique(units, return_index=True)[1]][units]
    return int(differs.argmax()) if differs.any() else None


def _numbered(ids: Array) -> Array:
    return np.unique(ids, return_inverse=True)[1]


def _units(
    codes: Array, groups: Array | None, blocks: Array | None, shuffle: str
) -> tuple[Array, Array]:
    """Each row's unit, and each row's stratum."""
    n = len(codes)
    units, strata = np.arange(n), np.zeros(n, np.intp) if groups is None else _numbered(groups)
    if blocks is not None:
        units = _numbered(blocks)
        for values, fault in (codes, "holds two labels"), (strata, "lies in two groups"):
            if (row := _mixed(units, values)) is not None:
                raise ValueError(
                    f"Block {blocks[[row]].tolist()[0]!r} of `blocks` {fault} (see row {row}). "
                    "Give each stretch of one label in one group a block id of its own."
                )
    if shuffle == "within":
        return units, strata
    if groups is None:
        raise ValueError("shuffle='between' swaps the labels of whole groups. Pass `groups`.")
    if (row := _mixed(strata, codes)) is not None:
        raise ValueError(
            f"Group {groups[[row]].tolist()[0]!r} of `groups` holds two labels (see row {row}), "
            "and shuffle='between' needs one label a group. Use shuffle='within'."
        )
    return strata, np.zeros(n, np.intp)


def _arrangements(places: tuple[int, ...], holders: list[Array]) -> Iterator[dict[int, int]]:
    """Every distinct way to deal each label's units to the places, as {place: unit}."""
    if not holders:
        yield {}
        return
    for chosen in itertools.combinations(places, len(holders[0])):
        dealt = dict(zip(chosen, holders[0], strict=True))
        for rest in _arrangements(tuple(p for p in places if p not in dealt), holders[1:]):
            yield dealt | rest


def _every_relabelling(labels: Array, strata: Array) -> Array:
    options = []
    for stratum in np.unique(strata):
        places = np.flatnonzero(strata == stratum)
        holders = [places[labels[places] == label] for label in np.unique(labels[places])]
        if len(holders) > 1:
            options.append(list(_arrangements(tuple(places), holders)))
    sources = np.tile(np.arange(len(labels)), (math.prod(map(len, options)), 1))
    for source, choice in zip(sources, itertools.product(*options), strict=True):
        for dealt in choice:
            source[list(dealt)] = list(dealt.values())
    return sources[np.argsort((labels[sources] != labels).any(axis=1), kind="stable")]


def _log_count(labels: Array, strata: Array) -> float:
    """The logarithm of the number of distinct relabellings."""
    cells = np.unique(strata * (labels.max() + 1) + labels, return_counts=True)[1]
    return sum(map(math.lgamma, np.bincount(strata) + 1)) - sum(map(math.lgamma, cells + 1))


def draw(
    codes: Array, groups: Array | None, blocks: Array | None, shuffle: str, count: int, seed: int
) -> Shuffles:
    """`count` relabellings at random, or all of them if there are no more than that."""
    units, row_strata = _units(codes, groups, blocks, shuffle)
    order, sizes = np.argsort(units, kind="stable"), np.bincount(units)
    firsts = np.cumsum(sizes) - sizes
    labels, strata = codes[order[firsts]], row_strata[order[firsts]]
    distinct = _log_count(labels, strata)
    if distinct < 0.5:
        raise ValueError(
            "Every group holds one label, so shuffling within the groups changes nothing. "
            "Use shuffle='between', which swaps the labels of whole groups."
        )
    exhaustive = distinct < math.log(count + 0.5)
    rows = math.exp(min(distinct, math.log(count))) * len(codes)
    memory.require(rows * (1 + 2 * exhaustive), "The list of permutations", "Lower n_permutations")
    if exhaustive:
        sources = _every_relabelling(labels, strata)
    else:
        sources = np.tile(np.arange(len(labels), dtype=np.int32), (count, 1))
        rng = np.random.default_rng(seed)
        for places in np.split(
            np.argsort(strata, kind="stable"), np.cumsum(np.bincount(strata))[:-1]
        ):
            for some in np.array_split(sources, 1 + count * len(places) // 2**22):
                some[:, places] = rng.permuted(some[:, places], axis=1)
    # The j-th row of a unit takes the j-th row of its source, going round again if that is shorter.
    position = np.argsort(order) - firsts[units]
    maps = np.empty((len(sources), len(codes)), np.int32)
    for first in range(0, len(sources), 256):
        source = sources[first : first + 256, units]
        maps[first : first + 256] = order[firsts[source] + position % sizes[source]]
    return Shuffles(maps, exhaustive)


def runs_in_stretches(codes: Array, groups: Array) -> bool:
    """Whether the labels change from row to row of a group far less often than chance has them."""
    ids = _numbered(groups)
    order = np.argsort(ids, kind="stable")
    changes = np.count_nonzero((np.diff(codes[order]) != 0) & (np.diff(ids[order]) == 0))
    table = np.zeros((ids.max() + 1, codes.max() + 1))
    np.add.at(table, (ids, codes), 1)
    sizes = table.sum(axis=1)
    expected = float((sizes - (table**2).sum(axis=1) / sizes).sum())
    return bool(changes < min(0.6 * expected, expected - 2.5 * math.sqrt(expected)))
