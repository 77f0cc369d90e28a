"""The rows that a flip can test.

A flip renames each group's classes at random, so its null is that they have no pattern in common.
A class that is the larger one in most groups is such a thing in common, by which a model can score
without reading X. So each group keeps equally many rows of each of its classes. The relabellings
are then exchangeable with the true labels, under any score.
"""

import numpy as np

from ...machine.arrays import Array
from .scheme import Scheme

SEED = 0  # so that the same groups and labels always keep the same rows


def balanced_rows(scheme: Scheme) -> Array | None:
    """Their mask, or None if they are all the rows. A unit is one class of one group."""
    units = scheme.units
    least_sizes = np.full(scheme.strata.max() + 1, len(units.of_row))
    np.minimum.at(least_sizes, scheme.strata, units.sizes)
    shuffled = np.argsort(units.of_row + np.random.default_rng(SEED).random(len(units.of_row)))
    place_in_unit = shuffled.argsort() - units.starts[units.of_row]
    is_kept = place_in_unit < least_sizes[scheme.strata_of_rows]
    return None if is_kept.all() else is_kept
