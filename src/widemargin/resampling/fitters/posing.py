"""Tasks as problems on a Gram matrix of all the rows. A held-out row is a row whose cost is 0."""

from typing import NamedTuple

import numpy as np

from ...machine.arrays import Array
from ...tasks.formulation import Formulation
from ...tasks.tasks import Tasks

ORDINARY_SQUARES = 1e-100, 1e100  # a longest row's square for which K needs no `frame`
LEAST_REACH = 1e-2  # (see `frame`) below which scores are too small to keep their digits beside b


class Posed(NamedTuple):
    Y: Array  # (T, k, n)
    costs: Array  # (T, k, n)
    largest_costs: Array  # (T,): 0 if a task lacks a class, and so needs a plain fit


def pose(formulation: Formulation, tasks: Tasks) -> Posed:
    coding = formulation.coding
    costs, present = formulation.costs(tasks)
    largest_costs = costs.max(axis=(1, 2))
    if not coding.multilabel:
        largest_costs[~present.all(axis=1)] = 0
    Y = coding.targets(tasks.codes)
    if coding.kind == "ovo":  # a row outside the pair is held out, under either label
        costs = np.where(Y == 0, 0, costs)
        Y = np.where(Y == 0, 1.0, Y)
    elif costs.shape != Y.shape:
        costs = costs.repeat(coding.problems, axis=1)
    return Posed(Y, costs, largest_costs)


def is_ordinary_size(longest: Array | float) -> Array | bool:
    """`longest` is the largest squared length of a row."""
    least, most = ORDINARY_SQUARES
    return (least < longest) & (longest < most)


def is_within_reach(largest_costs: Array, n: int, longest: Array | float) -> Array:
    """The mask of the tasks whose answers on K may be used, if they are proved."""
    return is_ordinary_size(longest) & (largest_costs >= LEAST_REACH / (n * longest))
