"""Relabellings that respect a study's design, as index maps: labels y become y[map].

The design cuts the rows into units that each carry one label (rows, blocks or whole groups), and
the units into strata. Labels are exchanged between the units of a stratum. A relabelling is first
found as `sources`: for each unit, the unit whose label it takes.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..machine import memory
from ..machine.arrays import Array

# To bound the memory. A change to the first could change what a seed gives.
SHUFFLED_AT_A_TIME = 2**22  # units
MAPS_AT_A_TIME = 256
COPIES_WHILE_LISTING_ALL = 3  # the sources, their labels, and the sources sorted

# Labels run in stretches if their changes fall short of chance by both of these.
SHARE_OF_EXPECTED_CHANGES = 0.6
DEVIATIONS_BELOW_EXPECTED = 2.5


class Shuffles(NamedTuple):
    maps: Array  # (count, n)
    exhaustive: bool  # they are every distinct relabelling, with the true one first

    @property
    def null(self) -> Array:
        """The maps to compare the true labels with."""
        return self.maps[1:] if self.exhaustive else self.maps


class _Units:
    """The sets of rows that move together."""

    def __init__(self, of_row: Array) -> None:
        self.of_row = of_row
        self.sorted_rows = np.argsort(of_row, kind="stable")  # unit by unit
        self.sizes = np.bincount(of_row)
        self.starts = np.cumsum(self.sizes) - self.sizes  # in `sorted_rows`

    @property
    def first_rows(self) -> Array:
        return self.sorted_rows[self.starts]

    def row_that_differs(self, values: Array) -> int | None:
        """A row whose value is not that of its unit's first row."""
        differs = values != values[self.first_rows][self.of_row]
        return int(differs.argmax()) if differs.any() else None

    def maps(self, sources: Array) -> Array:
        """A unit's j-th row takes its source's j-th row, going round again if that is shorter."""
        place_in_unit = np.argsort(self.sorted_rows) - self.starts[self.of_row]
        maps = np.empty((len(sources), len(self.of_row)), np.int32)
        for first in range(0, len(sources), MAPS_AT_A_TIME):
            some = slice(first, first + MAPS_AT_A_TIME)
            source = sources[some, self.of_row]
            maps[some] = self.sorted_rows[self.starts[source] + place_in_unit % self.sizes[source]]
        return maps


def _numbered(ids: Array) -> Array:
    """Each id's place among the distinct ids."""
    return np.unique(ids, return_inverse=True)[1]


def _blocks_as_units(blocks: Array, codes: Array, group_numbers: Array) -> _Units:
    units = _Units(_numbered(blocks))
    for values, fault in ((codes, "holds two labels"), (group_numbers, "lies in two groups")):
        row = units.row_that_differs(values)
        if row is not None:
            raise ValueError(
                f"Block {blocks[[row]].tolist()[0]!r} of `blocks` {fault} (see row {row}). "
                "Give each stretch of one label in one group a block id of its own."
            )
    return units


def _groups_as_units(groups: Array | None, codes: Array) -> _Units:
    if groups is None:
        raise ValueError("shuffle='between' swaps the labels of whole groups. Pass `groups`.")
    units = _Units(_numbered(groups))
    row = units.row_that_differs(codes)
    if row is not None:
        raise ValueError(
            f"Group {groups[[row]].tolist()[0]!r} of `groups` holds two labels (see row {row}), "
            "and shuffle='between' needs one label a group. Use shuffle='within'."
        )
    return units


def _units_and_strata(
    codes: Array, groups: Array | None, blocks: Array | None, shuffle: str
) -> tuple[_Units, Array]:
    """The units, and the stratum of each."""
    n = len(codes)
    group_numbers = np.zeros(n, np.intp) if groups is None else _numbered(groups)
    if blocks is None:
        units = _Units(np.arange(n))
    else:
        units = _blocks_as_units(blocks, codes, group_numbers)
    if shuffle == "within":
        return units, group_numbers[units.first_rows]
    units = _groups_as_units(groups, codes)
    return units, np.zeros(len(units.sizes), np.intp)


def _deals(places: tuple[int, ...], units_by_label: list[Array]) -> Iterator[dict[int, int]]:
    """Every distinct way to deal each label's units to the places, as {place: unit}."""
    if not units_by_label:
        yield {}
        return
    first_label, *other_labels = units_by_label
    for chosen in itertools.combinations(places, len(first_label)):
        dealt = dict(zip(chosen, first_label, strict=True))
        places_left = tuple(place for place in places if place not in dealt)
        for rest in _deals(places_left, other_labels):
            yield dealt | rest


def _all_sources(labels: Array, strata: Array) -> Array:
    """Every distinct relabelling of the units, with the true one first."""
    deals_by_stratum = []
    for stratum in np.unique(strata):
        places = np.flatnonzero(strata == stratum)
        units_by_label = [places[labels[places] == label] for label in np.unique(labels[places])]
        if len(units_by_label) > 1:
            deals_by_stratum.append(list(_deals(tuple(places), units_by_label)))
    count = math.prod(len(deals) for deals in deals_by_stratum)
    sources = np.tile(np.arange(len(labels)), (count, 1))
    for source, deals in zip(sources, itertools.product(*deals_by_stratum), strict=True):
        for dealt in deals:
            source[list(dealt.keys())] = list(dealt.values())
    changes_a_label = (labels[sources] != labels).any(axis=1)
    return sources[np.argsort(changes_a_label, kind="stable")]


def _random_sources(strata: Array, count: int, seed: int) -> Array:
    sources = np.tile(np.arange(len(strata), dtype=np.int32), (count, 1))
    rng = np.random.default_rng(seed)
    ends = np.cumsum(np.bincount(strata))
    units_by_stratum = np.split(np.argsort(strata, kind="stable"), ends[:-1])
    for places in units_by_stratum:
        n_parts = 1 + count * len(places) // SHUFFLED_AT_A_TIME
        for part in np.array_split(sources, n_parts):
            part[:, places] = rng.permuted(part[:, places], axis=1)
    return sources


def _log_factorials(counts: Array) -> float:
    return sum(math.lgamma(count + 1) for count in counts)


def _log_number_of_relabellings(labels: Array, strata: Array) -> float:
    """Of those that are distinct: a multinomial coefficient for each stratum."""
    stratum_and_label = strata * (labels.max() + 1) + labels
    _, cell_sizes = np.unique(stratum_and_label, return_counts=True)
    return _log_factorials(np.bincount(strata)) - _log_factorials(cell_sizes)


def _is_at_most(log_number: float, count: int) -> bool:
    """Whether a whole number, known by its logarithm, is at most `count`."""
    return log_number < math.log(count + 0.5)  # the half allows for rounding


def draw(
    codes: Array, groups: Array | None, blocks: Array | None, shuffle: str, count: int, seed: int
) -> Shuffles:
    """`count` relabellings at random, or all of them if there are no more than that."""
    units, strata = _units_and_strata(codes, groups, blocks, shuffle)
    labels = codes[units.first_rows]
    log_number = _log_number_of_relabellings(labels, strata)
    if _is_at_most(log_number, 1):
        raise ValueError(
            "Every group holds one label, so shuffling within the groups changes nothing. "
            "Use shuffle='between', which swaps the labels of whole groups."
        )
    exhaustive = _is_at_most(log_number, count)
    rows_held = COPIES_WHILE_LISTING_ALL * math.exp(log_number) if exhaustive else count
    memory.require(rows_held * len(codes), "The list of permutations", "Lower n_permutations")
    sources = _all_sources(labels, strata) if exhaustive else _random_sources(strata, count, seed)
    return Shuffles(units.maps(sources), exhaustive)


def runs_in_stretches(codes: Array, groups: Array) -> bool:
    """Whether the labels change from row to row of a group far less often than chance has them."""
    group_numbers = _numbered(groups)
    order = np.argsort(group_numbers, kind="stable")
    label_changes = np.diff(codes[order]) != 0
    same_group = np.diff(group_numbers[order]) == 0
    changes = np.count_nonzero(label_changes & same_group)

    rows_by_group_and_class = np.zeros((group_numbers.max() + 1, codes.max() + 1))
    np.add.at(rows_by_group_and_class, (group_numbers, codes), 1)
    sizes = rows_by_group_and_class.sum(axis=1)
    # In random order, m rows with m_c of class c change their label m - sum(m_c^2) / m times.
    expected = float((sizes - (rows_by_group_and_class**2).sum(axis=1) / sizes).sum())

    is_far_fewer = changes < SHARE_OF_EXPECTED_CHANGES * expected
    is_beyond_chance = changes < expected - DEVIATIONS_BELOW_EXPECTED * math.sqrt(expected)
    return bool(is_far_fewer and is_beyond_chance)
