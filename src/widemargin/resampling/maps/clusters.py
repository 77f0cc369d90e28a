"""Cluster mass (Bullmore et al., 1999), with a threshold for each place (Stelzer et al., 2013).

A cluster is a connected set of peaks in one labelling's map. Its mass is the sum of theirs.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from ...machine.arrays import Array
from .journal import Journal
from .summary import pvalues_among

PEAKS_AT_ONCE = 2**18  # about how many are read from the journal into memory
NO_CLUSTER = -1


class Clusters(NamedTuple):
    numbers: Array  # of each place's cluster, from the heaviest
    masses: Array
    pvalues: Array  # of each place's cluster


def _components(peaks: Array, adjacency: Any) -> tuple[Array, Array]:
    """Each peak's cluster, and each cluster's mass."""
    places = peaks["place"]
    _, numbers = connected_components(adjacency[places][:, places], directed=False)
    return numbers, np.bincount(numbers, peaks["mass"])


def _peaks_of(journal: Journal, first: int, last: int) -> list[Array]:
    """For each labelling from first up to last."""
    found = bytearray()
    for peaks in journal.peaks():  # each is in the order of the labellings
        start, stop = peaks["labelling"].searchsorted([first, last])
        found += peaks[start:stop].tobytes()
    chosen = np.frombuffer(found, peaks.dtype)
    chosen = chosen[chosen["labelling"].argsort(kind="stable")]
    return np.split(chosen, chosen["labelling"].searchsorted(np.arange(first + 1, last)))


def _largest_masses(journal: Journal, adjacency: Any, n_labellings: int) -> Array:
    """Of each labelling's map, or -inf if it has no cluster."""
    largest = np.full(n_labellings, -np.inf)
    n_readings = 1 + journal.count_peaks() // PEAKS_AT_ONCE
    size = math.ceil(n_labellings / n_readings)
    for first in range(0, n_labellings, size):
        by_labelling = _peaks_of(journal, first, min(first + size, n_labellings))
        for labelling, peaks in enumerate(by_labelling, start=first):
            if len(peaks):
                largest[labelling] = _components(peaks, adjacency)[1].max()
    return largest


def _raised_to_prerequisites(pvalues: Array, numbers: Array, prerequisites: Array) -> Array:
    """A cluster is no more significant than the prerequisites of its best-founded place."""
    in_cluster = numbers != NO_CLUSTER
    needed = pvalues[prerequisites].max(axis=0)
    least_needed = np.ones(numbers.max() + 1)
    np.minimum.at(least_needed, numbers[in_cluster], needed[in_cluster])
    return np.where(in_cluster, np.maximum(pvalues, least_needed[numbers]), pvalues)


def find_clusters(journal: Journal, adjacency: Any, prerequisites: Array | None) -> Clusters:
    """`adjacency` is a CSR matrix over the places. An edge in either direction joins two.

    `prerequisites` has a column for each place: the places that must be peaks too, for it to join a
    cluster. Relabelled maps are not held to that, which can only make their clusters heavier.
    """
    n_places = adjacency.shape[0]
    numbers = np.full(n_places, NO_CLUSTER)
    pvalues = np.ones(n_places)
    (peaks,) = _peaks_of(journal, 0, 1)
    if prerequisites is not None:
        peaks = peaks[np.isin(prerequisites[:, peaks["place"]], peaks["place"]).all(axis=0)]
    if len(peaks) == 0:
        return Clusters(numbers, np.empty(0), pvalues)
    of_peaks, masses = _components(peaks, adjacency)
    heaviest_first = np.argsort(-masses, kind="stable")
    null = _largest_masses(journal, adjacency, 1 + len(journal.maxima))[1:]
    numbers[peaks["place"]] = heaviest_first.argsort()[of_peaks]
    pvalues[peaks["place"]] = pvalues_among(masses, null)[of_peaks]
    if prerequisites is not None:
        pvalues = _raised_to_prerequisites(pvalues, numbers, prerequisites)
    return Clusters(numbers, masses[heaviest_first], pvalues)
