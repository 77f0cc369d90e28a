"""Rows that repeat, in X and in their class, as one row with the sum of their costs.

Each copy has its own unknowns in a Newton system, whose factor costs the cube of their number.
With every row twice, as in a bootstrap sample or in short texts, a merger saves up to eight times.
"""

from dataclasses import replace

import numpy as np

from ...machine.arrays import Array
from ...problem.crammer_singer import CrammerSingerProblem
from ...problem.solution import Candidate
from ..budget import Budget, Solver

MOST_DISTINCT = 0.9  # the share of the rows up to which a merger saves a fifth


def _fingerprints(problem: CrammerSingerProblem) -> Array:
    """A product of each row, to which the columns add alike, in any units and at any offset."""
    design = problem.design
    low, high = design.column_ranges()
    ranges = np.where(high > low, high - low, 1)
    direction = np.random.default_rng(0).uniform(1, 2, design.shape[1])
    return design.transformed(low, 1 / ranges).dot(direction)


def solve_merged(
    solver: Solver, problem: CrammerSingerProblem, start: Candidate | None, budget: Budget
) -> Candidate:
    """The copies share their row's multipliers in proportion to their costs."""
    keys = np.column_stack([problem.codes, _fingerprints(problem)])
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True, axis=0)
    if len(firsts) > MOST_DISTINCT * len(groups):
        return solver(problem, start, budget)
    merged = replace(problem.rows(firsts), costs=np.bincount(groups, problem.costs))
    if start is not None:
        start = start._replace(beta=np.array([np.bincount(groups, own) for own in start.beta]))
    point = solver(merged, start, budget)
    weights = np.ones(len(groups)) if problem.hard else problem.costs
    shares = weights / np.bincount(groups, weights)[groups]
    return point._replace(beta=point.beta.take(groups, axis=1) * shares)
