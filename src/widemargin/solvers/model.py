"""Poses and solves all the problems of one model: the way in to the solvers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..design import Design
from ..machine.arrays import Array, stacked
from ..machine.threads import spread
from ..problem.certificate import Certificate
from ..problem.coding import Coding
from ..problem.joint import JointProblem
from ..problem.losses import Loss
from ..problem.penalty import Penalty
from ..problem.problem import Problem
from ..problem.solution import Candidate, Solution
from . import certified
from .budget import Budget, Job, Settings
from .frame import NotFiniteError
from .routes import InseparableError


class Family(NamedTuple):
    """The problems of one model."""

    coding: Coding
    design: Design
    signs: Array  # (problems, n): 0 where a row takes no part
    costs: Array  # (n,), or (problems, n) where the problems' differ
    loss: Loss
    fit_intercept: bool
    penalty: Penalty = Penalty()


class Model(NamedTuple):
    W: Array
    b: Array
    beta: Array
    solutions: Sequence[Solution]  # one for each row of W, or one for all of a joint problem's

    def constant_problems(self, signs: Array) -> list[int]:
        """Those whose optimum is w = 0, although they have rows on both sides."""
        return [
            number
            for number, solution in enumerate(self.solutions)
            if not solution.w.any()
            and solution.certificate.status == "optimal"
            and np.ptp(signs[number]) > 0
        ]


def _of_one_label(family: Family, label: float) -> Solution:
    """Every row has this label, so the intercept alone leaves no loss at all."""
    n, d = family.design.shape
    b = label * family.loss.flawless_margin
    certificate = Certificate("optimal", gap=0.0, primal=0.0, dual=0.0, route="constant")
    return Solution(np.zeros(d), b, np.zeros(n), certificate, iterations=0, cause="")


def _on_all_rows(values: Array, rows: Array | slice, n: int) -> Array:
    if isinstance(rows, slice):
        return values
    everywhere = np.zeros(n)
    everywhere[rows] = values
    return everywhere


def _solve_group(
    family: Family, numbers: Sequence[int], budgets: Sequence[Budget], start: Candidate | None
) -> list[Solution]:
    """Problems that have the same rows and costs."""
    design = family.design
    n = design.shape[0]
    costs = family.costs if family.costs.ndim == 1 else family.costs[numbers[0]]
    rows: Array | slice = slice(None)
    if family.coding.kind == "ovo":
        rows = np.flatnonzero(family.signs[numbers[0]])
        design, costs = design.rows(rows), costs[rows]
    jobs = []
    for k in numbers:
        y = family.signs[k, rows]
        problem = Problem(design, y, costs, family.loss, family.fit_intercept, family.penalty)
        own_start = (
            None if start is None else Candidate(start.w[k], start.b[k], start.beta[k, rows])
        )
        jobs.append(Job(problem, own_start, budgets[k]))
    try:
        solutions = certified.solve(jobs)
    except InseparableError as error:
        raise InseparableError(error.number, _on_all_rows(error.witness, rows, n)) from None
    return [found._replace(beta=_on_all_rows(found.beta, rows, n)) for found in solutions]


def _fit_jointly(family: Family, settings: Settings, start: Candidate | None) -> Model:
    _, design, signs, costs, loss, fit_intercept, penalty = family
    problem = JointProblem(design, signs, costs, loss, fit_intercept, penalty)
    (solution,) = certified.solve([Job(problem, start, Budget(settings))])
    return Model(solution.w, solution.b, solution.beta, [solution])


def fit(family: Family, settings: Settings, start: Candidate | None = None) -> Model:
    """`start` holds a row for each problem."""
    if family.coding.joint:
        return _fit_jointly(family, settings, start)
    count = len(family.signs)
    found: dict[int, Solution] = {}
    if family.coding.multilabel and family.fit_intercept:
        for k, y in enumerate(family.signs):
            if np.ptp(y) == 0:
                found[k] = _of_one_label(family, y[0])
    left = [k for k in range(count) if k not in found]
    if not (left or family.design.is_finite()):  # no solver will look at the data
        raise NotFiniteError

    share_rows_and_costs = family.coding.kind != "ovo" and family.costs.ndim == 1
    groups = [left] if share_rows_and_costs and left else [[k] for k in left]
    budgets = [Budget(settings, k) for k in range(count)]
    solved = spread(lambda group: _solve_group(family, group, budgets, start), groups)
    for group, solutions in zip(groups, solved, strict=True):
        found.update(zip(group, solutions, strict=True))

    solutions = [found[k] for k in range(count)]
    W = stacked([solution.w for solution in solutions])
    b = np.array([solution.b for solution in solutions])
    beta = stacked([solution.beta for solution in solutions])
    return Model(W, b, beta, solutions)
