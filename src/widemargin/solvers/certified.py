"""Solves problems on one design, route after route, until the proof is satisfied."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ..machine.threads import spread
from ..problem.problem import Problem
from ..problem.solution import Candidate, Solution
from . import unfactored
from .budget import Budget, Job
from .finish import constant, on_kernel
from .finish.record import Record, judge
from .frame import Frame
from .gram import size_limits
from .routes import fallbacks
from .routes.first import first_route


def _run_routes(jobs: Sequence[Job]) -> list[Record]:
    problems = [job.problem for job in jobs]
    first = first_route(problems, jobs[0].budget.settings.solver)
    gram_type = size_limits.precision(problems) if first.needs_gram else None
    frame = Frame(problems, gram_type)
    records = [Record(frame, job, posed) for job, posed in zip(jobs, frame.problems, strict=True)]
    open_records = records
    for run in fallbacks.in_order(first, frame):
        judge(open_records, run(frame, [record.job for record in open_records]))
        open_records = [record for record in open_records if not record.closed]
        if not open_records:
            break
    return records


def _best_point(problem: Problem, budget: Budget) -> Candidate:
    (record,) = _run_routes([Job(problem, None, budget)])
    return record.best.point


def _solution(record: Record) -> Solution:
    solution = record.solution()
    if not record.problem.design.stands_for_kernel:
        return solution
    problem, budget = record.problem, record.budget
    solution = on_kernel.carried_over(problem, solution, budget.settings.tol)
    if problem.hard and solution.certificate.status == "precision_limit":
        for beta in record.betas:
            on_kernel.require_hulls_apart(problem, beta, budget.number)
    return solution


def _without_features(job: Job) -> Solution:
    """On a large given kernel as it stands, or failing that on its factor."""
    solution = unfactored.solve(job)
    if solution is not None:
        return solution
    problem, start, budget = job
    factor = problem.design.with_features()
    if start is not None:
        start = start._replace(w=factor.tdot(start.beta))
    (solution,) = solve([Job(replace(problem, design=factor), start, budget)])
    solution = solution._replace(w=np.hypot.reduce(abs(solution.w), axis=-1, keepdims=True))
    if factor.gram_is_kernel or solution.certificate.status != "precision_limit":
        return solution
    # That solved a kernel which differs by K's rounding. Few pivots should be left on K itself.
    nearby = Candidate(solution.w, solution.b, solution.beta)
    finished = unfactored.solve(Job(problem, nearby, budget))
    return min(solution, finished or solution, key=lambda found: found.certificate.gap)


def solve(jobs: Sequence[Job]) -> list[Solution]:
    """Solve and certify problems that differ only in their labels."""
    with np.errstate(all="ignore"):  # overflow shows in the certificate, which names its cause
        if not jobs[0].problem.design.has_features:
            return spread(_without_features, jobs)
        records = _run_routes(jobs)
        for record in records:
            constant.settle(record, partial(_best_point, budget=record.budget))
        return [_solution(record) for record in records]
