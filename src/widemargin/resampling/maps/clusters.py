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


def find_clusters(journal: Journal, adjacency: Any) -> Clusters:
    """`adjacency` is a CSR matrix over the places. An edge in either direction joins two."""
    n_places = adjacency.shape[0]
    numbers = np.full(n_places, NO_CLUSTER)
    pvalues = np.ones(n_places)
    (peaks,) = _peaks_of(journal, 0, 1)
    if len(peaks) == 0:
        return Clusters(numbers, np.empty(0), pvalues)
    of_peaks, masses = _components(peaks, adjacency)
    heaviest_first = np.argsort(-masses, kind="stable")
    null = _largest_masses(journal, adjacency, 1 + len(journal.maxima))[1:]
    numbers[peaks["place"]] = heaviest_first.argsort()[of_peaks]
    pvalues[peaks["place"]] = pvalues_among(masses, null)[of_peaks]
    return Clusters(numbers, masses[heaviest_first], pvalues)
