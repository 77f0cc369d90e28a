"""Solves problems on one design, route after route, until the proof is satisfied."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ..problem.problem import Problem
from ..problem.solution import Candidate, Solution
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
    return on_kernel.carried_over(record.problem, solution, record.budget.settings.tol)


def solve(jobs: Sequence[Job]) -> list[Solution]:
    """Solve and certify problems that differ only in their labels."""
    with np.errstate(all="ignore"):  # overflow shows in the certificate, which names its cause
        records = _run_routes(jobs)
        for record in records:
            constant.settle(record, partial(_best_point, budget=record.budget))
        return [_solution(record) for record in records]
