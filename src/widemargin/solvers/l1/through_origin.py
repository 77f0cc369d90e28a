"""A fit without an intercept, on rows that lie far from the origin.

Their common offset leaves a Hessian too ill-conditioned to factor. But such a fit is also one with
an intercept, on centred rows, whose score at the origin is held at 0. Two more rows hold it there,
one from each side, and only they are long. They get as much less of sigma.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ...problem.dual import BoxDual
from ...problem.problem import Problem
from ...problem.solution import Candidate
from ..budget import Budget
from . import rounds
from .newton import Stage

FAR = 1e6  # of `_farness`


@dataclass(frozen=True, eq=False)
class _HeldAtOrigin(Problem):
    """The last two rows lie at the origin, and add nothing to either objective."""

    original: Problem = field(kw_only=True)

    @cached_property
    def dual(self) -> BoxDual:
        target, low, high, ridge, epsilon, _ = self.original.dual
        return BoxDual(
            target=np.append(target, [epsilon, -epsilon]),
            low=np.append(low, [0, -np.inf]),
            high=np.append(high, [np.inf, 0]),
            ridge=np.append(ridge, [0, 0]),
            epsilon=epsilon,
            zero_total=True,
        )

    def objective(self, w: Array, margins: Array) -> float:
        return self.original.objective(w, margins[:-2])

    def gain(self, beta: Array) -> float:
        return self.original.gain(beta[:-2])

    @cached_property
    def constant_objective(self) -> float:
        return self.original.constant_objective


def _farness(centred: Design, offsets: Array) -> float:
    """The usual column's squared offset, over its mean square about that."""
    n = centred.shape[0]
    squares = centred.column_squares(np.full(n, 1 / n))
    varies = squares > 0
    return float(np.median(offsets[varies] ** 2 / squares[varies])) if varies.any() else 0.0


def applies(problem: Problem) -> bool:
    """Whether the rows are far away, and may be copied."""
    design = problem.design
    if problem.fit_intercept or design.stored > design.copy_limit:
        return False
    return _farness(*design.centred()) > FAR


def solve(problem: Problem, budget: Budget) -> Candidate:
    centred, offsets = problem.design.centred()
    held = _HeldAtOrigin(
        design=centred.gathered(extra=-np.array([offsets, offsets])),
        y=np.append(problem.y, np.full(2, problem.y.mean())),
        costs=np.append(problem.costs, np.full(2, problem.costs.max())),
        loss=problem.loss,
        fit_intercept=True,
        penalty=problem.penalty,
        original=problem,
    )
    shares = np.append(np.ones(len(problem.y)), np.full(2, 1 / _farness(centred, offsets)))
    start = Candidate(*held.origin(), np.zeros(len(shares)))
    magnitudes = rounds.Magnitudes(offsets, centred.longest(), shares)
    point = rounds.solve(held, start, budget, magnitudes, Stage.ONLY)
    return point._replace(b=0.0, beta=point.beta[:-2])
