"""The rows of the joint problem that have curvature: those with two or more free classes."""

from typing import NamedTuple

from ...design import Design
from ...machine.arrays import Array

JointStep = tuple[Array, Array]  # dW, db


class Face(NamedTuple):
    places: Array  # among all the rows
    design: Design
    free: Array  # (rows, k)
    sigmas: Array  # each row's own
    group_means: Array  # (k, k): averages over each group of classes that the rows tie together
    fit_intercept: bool

    @property
    def unknowns(self) -> int:
        """Among the multipliers: each row's free classes but one, since they sum to 0."""
        return int(self.free.sum()) - len(self.free)
