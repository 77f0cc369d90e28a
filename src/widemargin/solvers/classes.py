"""Poses and solves all the problems of one model: the way in to the solvers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..design import Design
from ..machine.arrays import Array, stacked
from ..machine.threads import spread
from ..problem.certificate import Candidate, Certificate
from ..problem.coding import Coding
from ..problem.joint import JointProblem
from ..problem.losses import LOGISTIC, Loss
from ..problem.problem import Problem
from ..problem.solution import Solution
from . import choose
from .budget import Budget, Settings
from .frame import NotFiniteError

CERTAIN = 750.0  # a score whose logistic loss is 0 in float64


class Family(NamedTuple):
    coding: Coding
    design: Design
    signs: Array  # (problems, n)
    costs: Array  # (n,), or (problems, n) where the problems' differ
    loss: Loss
    fit_intercept: bool
    scale: Array | None = None


class Model(NamedTuple):
    W: Array
    b: Array
    alpha: Array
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


def _constant(family: Family, sign: float) -> Solution:
    """Every row has the same label, so the intercept alone leaves no loss at all."""
    (n, d), b = family.design.shape, sign * (CERTAIN if family.loss is LOGISTIC else 1.0)
    return Solution(
        np.zeros(d), b, np.zeros(n), Certificate("optimal", 0.0, 0.0, 0.0, "constant"), 0, ""
    )


def _together(
    family: Family, numbers: Sequence[int], budgets: list[Budget], start: Candidate | None
) -> list[Solution]:
    """Problems that have the same rows and costs."""
    coding, design, signs, costs, *shared = family
    costs, n = costs if costs.ndim == 1 else costs[numbers[0]], design.shape[0]
    rows: Array | slice = slice(None)
    if coding.kind == "ovo":
        rows = np.flatnonzero(signs[numbers[0]])
        design, costs = design.rows(rows), costs[rows]

    def everywhere(values: Array) -> Array:
        if len(values) == n:
            return values
        out = np.zeros(n)
        out[rows] = values
        return out

    problems = [Problem(design, signs[k, rows], costs, *shared) for k in numbers]  # type: ignore[arg-type]
    starts = [start and Candidate(start.w[k], start.b[k], start.alpha[k, rows]) for k in numbers]
    try:
        found = choose.solve(problems, [budgets[k] for k in numbers], starts)
    except choose.InseparableError as error:
        raise choose.InseparableError(error.number, everywhere(error.witness)) from None
    return [solution._replace(alpha=everywhere(solution.alpha)) for solution in found]


def solve(family: Family, settings: Settings, start: Candidate | None = None) -> Model:
    """`start` holds a row for each problem."""
    coding, signs = family.coding, family.signs
    if coding.joint:
        (solution,) = choose.solve([JointProblem(*family[1:])], [Budget(settings)], [start])
        return Model(solution.w, solution.b, solution.alpha, [solution])
    numbers, found = list(range(len(signs))), {}
    budgets = [Budget(settings, k) for k in numbers]
    if coding.multilabel and family.fit_intercept:
        found = {k: _constant(family, signs[k, 0]) for k in numbers if np.ptp(signs[k]) == 0}
        numbers = [k for k in numbers if k not in found]
        if not (numbers or family.design.is_finite()):
            raise NotFiniteError
    alike = coding.kind != "ovo" and family.costs.ndim == 1 and numbers
    groups = [numbers] if alike else [[k] for k in numbers]
    solved = spread(lambda group: _together(family, group, budgets, start), groups)
    found.update(zip(numbers, (solution for group in solved for solution in group), strict=True))
    solutions = [found[k] for k in range(len(signs))]
    W, alpha = stacked([s.w for s in solutions]), stacked([s.alpha for s in solutions])
    return Model(W, np.array([s.b for s in solutions]), alpha, solutions)
