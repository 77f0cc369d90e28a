"""Relabellings that are all equally likely: every one of them, or some at random."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from ...machine.arrays import Array

SHUFFLED_AT_A_TIME = 2**22  # units, to bound the memory. A change could change what a seed gives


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


def all_sources(labels: Array, strata: Array) -> Array:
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


def random_sources(strata: Array, count: int, seed: int) -> Array:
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


def log_number_of_relabellings(labels: Array, strata: Array) -> float:
    """Of those that are distinct: a multinomial coefficient for each stratum."""
    stratum_and_label = strata * (labels.max() + 1) + labels
    _, cell_sizes = np.unique(stratum_and_label, return_counts=True)
    return _log_factorials(np.bincount(strata)) - _log_factorials(cell_sizes)


def is_at_most(log_number: float, count: int) -> bool:
    """Whether a whole number, known by its logarithm, is at most `count`."""
    return log_number < math.log(count + 0.5)  # the half allows for rounding
