"""The rows that have curvature: those with two or more free classes."""

from typing import NamedTuple

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ...problem.crammer_singer import tie_classes
from ...problem.problem import Problem

ClassSteps = tuple[Array, Array]  # dW, db


class CurvedRows(NamedTuple):
    places: Array  # among all the rows
    design: Design
    free: Array  # (rows, k)
    sigmas: Array  # each row's own
    group_means: Array  # (k, k): averages over each group of classes that the rows tie together
    fit_intercept: bool

    @classmethod
    def of(cls, problem: Problem, free: Array, sigmas: Array) -> "CurvedRows":
        """From the mask and the sigmas of all the rows."""
        places = np.flatnonzero(free.sum(axis=1) > 1)
        free = free[places]
        groups = np.empty(free.shape[1], np.intp)
        tie_classes(free, groups)
        group_means = (groups == groups[:, None]) / np.bincount(groups)[groups]
        design = problem.design.rows(places)
        return cls(places, design, free, sigmas[places], group_means, problem.fit_intercept)

    @property
    def unknowns(self) -> int:
        """Among the multipliers: each row's free classes but one, since they sum to 0."""
        return int(self.free.sum()) - len(self.free)
