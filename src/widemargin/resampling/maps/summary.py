"""All that the p-values of a map need from its units' scores."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...machine.arrays import Array
from ...model.fits import Quality
from ...scoring.scorer import lowered

# A score that can join a cluster. Labelling 0 is the true one.
PEAK = np.dtype([("labelling", "<i4"), ("place", "<i4"), ("mass", "<f8")])


class Unit(NamedTuple):
    number: int
    scores: Array  # of its places, under the true labels
    times_reached: Array  # by a relabelling's score, for each place
    peaks: Array  # of the type PEAK


class Summary(NamedTuple):
    """Of some units."""

    units: Sequence[Unit]
    maxima: Array  # each relabelling's largest score
    quality: Quality

    @classmethod
    def merged(cls, summaries: Sequence["Summary"]) -> "Summary":
        return cls(
            [unit for summary in summaries for unit in summary.units],
            np.max([summary.maxima for summary in summaries], axis=0),
            Quality.worst(summary.quality for summary in summaries),
        )


def _peaks(scores: Array, first_place: int, threshold: float) -> Array:
    """The scores whose p-value, among all the labellings of their own place, meets the threshold.

    That treats the true labelling as it does the others, so the test of the clusters is exact.
    """
    n_labellings = len(scores)
    pvalues_by_rank = np.arange(1, n_labellings) / n_labellings
    n_passing = int(np.count_nonzero(pvalues_by_rank <= threshold))
    cut = n_labellings - n_passing - 1  # in ascending order, the last score that does not pass
    critical_scores = np.partition(scores, cut, axis=0)[cut]
    labellings, places = np.nonzero(lowered(scores, scores) > critical_scores)
    peaks = np.empty(len(labellings), PEAK)
    peaks["labelling"] = labellings
    peaks["place"] = first_place + places
    peaks["mass"] = scores[labellings, places] - scores.mean(axis=0)[places]
    return peaks


def summarise(
    number: int, true: Array, null: Array, quality: Quality, cluster_threshold: float | None
) -> Summary:
    """One unit, from its true scores (places,) and its relabelled ones (relabellings, places)."""
    peaks = np.empty(0, PEAK)
    if cluster_threshold is not None:
        peaks = _peaks(np.vstack([true, null]), number * len(true), cluster_threshold)
    times_reached = np.count_nonzero(null >= lowered(true, null), axis=0)
    return Summary([Unit(number, true, times_reached, peaks)], null.max(axis=1), quality)


def pvalues_among(values: Array, null: Array) -> Array:
    """Each value's p-value against one null distribution."""
    times_reached = len(null) - np.searchsorted(np.sort(null), lowered(values, null))
    return (1 + times_reached) / (1 + len(null))
