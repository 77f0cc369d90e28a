"""The two ways to solve the joint problem: Newton's rounds alone, or after cheap sweeps."""

from ...machine.arrays import Array
from ...problem.joint import JointProblem
from ...problem.problem import Problem
from ...problem.solution import Candidate
from ..budget import Budget
from ..newton import rounds
from . import sweeps
from .lagrangian import JointLagrangian

USEFUL_VIOLATION = 1.0  # sweeps that end further off than the margin is wide are no start


def by_newton(problem: Problem, start: Candidate | None, budget: Budget) -> Candidate:
    return rounds.solve(problem, start, budget, kind=JointLagrangian)


def by_sweeps(problem: Problem, start: Candidate | None, budget: Budget, norms: Array) -> Candidate:
    """`norms` holds the rows' squared lengths. A warm start takes the place of the sweeps."""
    assert isinstance(problem, JointProblem)
    if start is None:
        point, violation = sweeps.descend(problem, budget, norms)
        if violation < USEFUL_VIOLATION or budget.limit:
            start = point
    return by_newton(problem, start, budget)
