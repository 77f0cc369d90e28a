"""Tasks as problems on a Gram matrix of all the rows. A held-out row is a row whose cost is 0."""

from typing import NamedTuple

import numpy as np

from ...machine.arrays import Array
from ...tasks.formulation import Formulation
from ...tasks.tasks import Tasks

ORDINARY_SQUARES = 1e-100, 1e100  # a longest row's square for which K needs no `frame`
LEAST_REACH = 1e-2  # (see `frame`) below which scores are too small to keep their digits beside b


def is_ordinary_size(longest: Array | float) -> Array | bool:
    """`longest` is the largest squared length of a row."""
    least, most = ORDINARY_SQUARES
    return (least < longest) & (longest < most)


class Posed(NamedTuple):
    Y: Array  # (T, k, n)
    costs: Array  # (T, k, n)
    C: float  # the least
    lacks_a_class: Array  # (T,)
    largest_costs: Array  # (T,)

    def needs_plain_fit(self, longest: Array | float) -> Array:
        """The mask of the tasks whose answers on K must not be used, even if they are proved."""
        least_cost = LEAST_REACH / (self.Y.shape[2] * np.maximum(longest, ORDINARY_SQUARES[0]))
        is_out_of_range = np.logical_not(is_ordinary_size(longest))
        return self.lacks_a_class | is_out_of_range | (self.largest_costs < least_cost)


def pose(formulation: Formulation, tasks: Tasks) -> Posed:
    coding = formulation.coding
    costs, present = formulation.costs(tasks)
    has_every_class = present.all(axis=1) | coding.multilabel  # whose labels each pose a problem
    largest_costs = costs.max(axis=(1, 2))
    Y = coding.targets(tasks.codes)
    if coding.is_one_vs_one:  # a row outside the pair is held out, under either label
        costs = np.where(Y == 0, 0, costs)
        Y = np.where(Y == 0, 1.0, Y)
    elif costs.shape != Y.shape:
        costs = costs.repeat(coding.problems, axis=1)
    return Posed(Y, costs, float(tasks.C.min()), np.logical_not(has_every_class), largest_costs)
