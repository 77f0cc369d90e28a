"""Costs far above the usual beta.

Rows that contradict each other then have huge betas, which cancel in X' beta, and whose rounding
would swamp the others. So the interior point method gets lower costs. They hardly move w.
"""

from dataclasses import replace

import numpy as np

from ...machine.arrays import scattered
from ...problem.problem import Problem
from ...problem.solution import Candidate
from ..budget import Budget
from ..cholesky import MOST_FACTORED
from . import interior
from .equations import InColumns

# A beta that is so many times the usual one, and this share of its row's lowered cost, is held back
# by that cost.
HELD_SIZE = 10
HELD_SHARE = 1e-3

RIDGE = 1e-12  # of each column's squares, so that dependent ones have a factor
PROJECTIONS = 8  # each of which gains several digits


class Lowered:
    """The problem with a median cost of at most `cap` times the start's usual beta."""

    def __init__(self, problem: Problem, start: Candidate, cap: float, budget: Budget) -> None:
        self.problem = problem
        self.usual_beta = float(abs(start.beta).mean()) or problem.penalty.l1
        self.share = min(1.0, cap * self.usual_beta / float(np.median(problem.costs)))
        self.costs = self.share * problem.costs
        if problem.hard:
            self.costs = np.full(len(problem.y), cap * self.usual_beta)
        lowered = replace(problem, costs=self.costs)
        start = start._replace(beta=np.clip(start.beta, *lowered.bounds))
        self.point = interior.solve(lowered, start, budget)

    @property
    def has_huge_betas(self) -> bool:
        """Whether the true problem can."""
        return self.share < 1 and not self.problem.hard

    def at_true_size(self) -> Candidate:
        """Its point, with the betas that were held back raised as their costs are."""
        if not self.has_huge_betas:
            return self.point
        beta = self.point.beta
        is_held = abs(beta) >= np.maximum(HELD_SHARE * self.costs, HELD_SIZE * self.usual_beta)
        beta = np.where(is_held, beta / self.share, beta)
        return self.point._replace(beta=np.clip(beta, *self.problem.bounds))

    def without_penalty(self) -> Candidate:
        """Its point with only the huge betas, moved so that they cancel to the last digit.

        They prove nearly all of the loss, unless even their rounding exceeds l1.
        """
        problem = self.problem
        rows = np.flatnonzero(abs(self.point.beta) >= HELD_SIZE * self.usual_beta)
        if not (self.has_huge_betas and len(rows)):
            return self.point
        design = problem.design.rows(rows)
        equations = InColumns(design, problem.fit_intercept)
        if equations.n_dense > MOST_FACTORED:
            return self.point
        beta = self.point.beta[rows] / self.share
        sizes = abs(beta)
        squares = design.column_squares(sizes)
        solve = equations.for_weights(sizes, np.where(squares > 0, RIDGE * squares, 1))
        for _ in range(PROJECTIONS):
            dw, db = solve(design.tdot(beta), beta.sum())
            beta += sizes * (design.dot(dw) + db)
        beta = scattered(beta, rows, len(problem.y))
        return self.point._replace(beta=np.clip(beta, *problem.bounds))
