"""Poses and solves all the problems of one model: the way in to the solvers."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ..design import Design
from ..machine.arrays import Array, stacked
from ..problem.coding import Coding
from ..problem.crammer_singer import CrammerSingerProblem
from ..problem.losses import Loss
from ..problem.multinomial import MultinomialProblem
from ..problem.pairs import PairProblems, Pairs
from ..problem.penalty import Penalty
from ..problem.problem import Problem
from ..problem.regression import RegressionProblem
from ..problem.solution import Candidate, Solution
from . import certified, one_vs_one
from .budget import Budget, Job, Settings
from .each_problem import for_each
from .finish.constant import without_loss
from .frame import NotFiniteError


class Family(NamedTuple):
    """The problems of one model."""

    coding: Coding
    design: Design
    targets: Array | Pairs  # (problems, n); or under "ovo", those of each pair's own rows
    costs: Array  # (n,), or (problems, n) where the problems' differ
    loss: Loss
    fit_intercept: bool
    penalty: Penalty = Penalty()


class FamilySolution(NamedTuple):
    W: Array
    b: Array
    beta: Any  # (problems, n): an array, or under "ovo" a sparse matrix
    solutions: Sequence[Solution]  # one for each row of W; a joint problem has one in all

    def constant_problems(self, family: Family) -> list[int]:
        """Those whose optimum is w = 0, although they have rows on both sides."""
        return [
            number
            for number, solution in enumerate(self.solutions)
            if not solution.w.any()
            and solution.certificate.status == "optimal"
            and (isinstance(family.targets, Pairs) or np.ptp(family.targets[number]) > 0)
        ]


def _solve_group(
    family: Family, targets: Array, budgets: Sequence[Budget], start: Candidate | None
) -> list[Solution]:
    """The problems that have these budgets, which have the same costs."""
    _, design, _, costs, loss, fit_intercept, penalty = family
    if costs.ndim == 2:
        costs = costs[budgets[0].number]
    kind = RegressionProblem if family.coding.is_regression else Problem
    jobs = []
    for budget in budgets:
        k = budget.number
        problem = kind(design, targets[k], costs, loss, fit_intercept, penalty)
        own_start = None if start is None else Candidate(start.w[k], start.b[k], start.beta[k])
        jobs.append(Job(problem, own_start, budget))
    return certified.solve(jobs)


def _stack(solutions: Sequence[Solution], beta: Any) -> FamilySolution:
    W = stacked([solution.w for solution in solutions])
    b = np.array([solution.b for solution in solutions])
    return FamilySolution(W, b, beta, solutions)


def _fit_jointly(
    family: Family, targets: Array, settings: Settings, start: Candidate | None
) -> FamilySolution:
    _, design, _, costs, loss, fit_intercept, penalty = family
    kind = MultinomialProblem if family.coding.is_multinomial else CrammerSingerProblem
    problem = kind(design, targets, costs, loss, fit_intercept, penalty)
    (solution,) = certified.solve([Job(problem, start, Budget(settings))])
    return FamilySolution(solution.w, solution.b, solution.beta, [solution])


def _fit_pairs(
    family: Family, pairs: Pairs, settings: Settings, start: Candidate | None
) -> FamilySolution:
    _, design, _, costs, loss, fit_intercept, penalty = family
    problems = PairProblems(design, pairs, costs[pairs.rows], loss, fit_intercept, penalty)
    if start is not None:
        start = start._replace(beta=pairs.from_matrix(start.beta))
    solutions = one_vs_one.solve(problems, settings, start)
    beta = np.concatenate([solution.beta for solution in solutions])
    return _stack(solutions, pairs.as_matrix(beta))


def _fit_each(
    family: Family, targets: Array, settings: Settings, start: Candidate | None
) -> FamilySolution:
    found: dict[int, Solution] = {}
    for k, y in enumerate(targets):
        b = family.loss.flawless_intercept(y, family.fit_intercept)
        if b is not None:
            found[k] = without_loss(family.design.shape, b)
    budgets = [Budget(settings, k) for k in range(len(targets)) if k not in found]
    if not (budgets or family.design.is_finite()):  # no solver will look at the data
        raise NotFiniteError

    share_costs = family.costs.ndim == 1
    groups = [budgets] if share_costs and budgets else [[budget] for budget in budgets]
    solved = for_each(
        family.design, lambda group: _solve_group(family, targets, group, start), groups
    )
    for budget, solution in zip(budgets, chain.from_iterable(solved), strict=True):
        found[budget.number] = solution
    solutions = [found[k] for k in range(len(targets))]
    return _stack(solutions, stacked([solution.beta for solution in solutions]))


def fit(family: Family, settings: Settings, start: Candidate | None = None) -> FamilySolution:
    """`start` has the shapes of a `FamilySolution`."""
    if isinstance(family.targets, Pairs):
        return _fit_pairs(family, family.targets, settings, start)
    if family.coding.is_joint:
        return _fit_jointly(family, family.targets, settings, start)
    return _fit_each(family, family.targets, settings, start)
