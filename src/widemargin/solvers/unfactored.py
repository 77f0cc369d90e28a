"""Solves and proves a problem on a large given kernel without its factor, if it can."""

import numpy as np

from ..design.kernel import definiteness
from ..problem import constant
from ..problem.certificate import Certificate
from ..problem.problem import Problem
from ..problem.proof.on_kernel import is_lost_in_rounding
from ..problem.solution import Candidate, Solution
from .budget import Job
from .finish import on_kernel
from .finish.causes import CAUSES
from .frame import ORDINARY_SQUARES, Frame
from .kernel import box, logistic


def _applies(job: Job) -> bool:
    """The frame cannot rescale K, and the other solvers need features."""
    problem, _, budget = job
    least, most = ORDINARY_SQUARES
    is_ordinary = least < problem.design.longest() < most
    return is_ordinary and budget.settings.solver == "auto" and not problem.is_crammer_singer


def _is_constant(problem: Problem, point: Candidate) -> bool:
    """Whether w is 0 but for rounding."""
    kernel = problem.design.kernel()
    longest = kernel.norms.max()
    mass = abs(point.beta).sum()
    most_spread = min(constant.FLAT, constant.CANCELLED * mass * longest)
    may_be_constant = (point.w**2).sum() <= mass * most_spread  # which spares most fits a product
    return bool(may_be_constant and abs(kernel.times(point.beta)).max() <= most_spread)


def solve(job: Job) -> Solution | None:
    """None if the problem needs the kernel's factor."""
    if not _applies(job):
        return None
    problem, start, budget = job
    frame = Frame([problem])
    (posed,) = frame.problems
    solver = box.solve if problem.has_box_dual else logistic.solve
    found = solver(posed, frame.from_caller(posed, start), budget)
    if not (found.finite and (found.finished or budget.limit)):
        return None
    point = frame.to_caller(problem, found._replace(beta=posed.feasible(found.beta)))
    if found.finished and not problem.hard and _is_constant(posed, found):
        point = point._replace(w=np.zeros_like(point.w), b=problem.constant_intercept(point.b))

    status = budget.limit or "precision_limit"
    unproved = Certificate(status, np.inf, np.inf, -np.inf, route=", ".join(budget.methods))
    cause = CAUSES[budget.limit or "kernel_rounding"]
    solution = Solution(point.w, point.b, point.beta, unproved, budget.iterations, cause)
    solution = on_kernel.carried_over(problem, solution, budget.settings.tol)
    if solution.certificate.status != "precision_limit":
        return solution
    if problem.hard:  # only the factor can show that there is no margin
        return None
    best = Candidate(solution.w, solution.b, solution.beta)
    is_indefinite = definiteness.is_negative_along(problem.design.kernel(), solution.beta)
    return solution if is_indefinite or is_lost_in_rounding(problem, best) else None
