"""Chooses the routes for a shape of data, and tries them until the certificate is satisfied."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from ..machine.arrays import Array
from ..machine.threads import spread
from ..problem.certificate import Candidate
from ..problem.losses import LOGISTIC
from ..problem.problem import Problem
from ..problem.solution import Solution
from . import coordinate, logistic, newton, rotation, screening, separability, wide
from .budget import Budget, Settings
from .frame import Frame
from .record import Record, judge

SOLVERS = ("auto", "newton", "coordinate")

Route = Callable[[list[Problem], list[Candidate | None], list[Budget]], list[Candidate]]


class InseparableError(Exception):
    """Problem `number` has no hard margin."""

    def __init__(self, number: int, witness: Array) -> None:
        self.number, self.witness = number, witness


def _one_by_one(solver: rotation.Solver) -> Route:
    return lambda *lists: spread(lambda job: solver(*job), list(zip(*lists, strict=True)))


def _refusing(solver: rotation.Solver) -> rotation.Solver:
    """Newton's rounds never end on inseparable classes under a hard margin, so look first."""

    def solve(problem: Problem, start: Candidate | None, budget: Budget) -> Candidate:
        if problem.hard and (witness := separability.find_witness(problem, budget)) is not None:
            raise InseparableError(budget.number, witness)
        return solver(problem, start, budget)

    return solve


def _routes(problem: Problem, norms: Array, solver: str) -> Iterator[Route]:
    """The quickest route for the shape first, then ever more robust ones."""
    (n, d), stored = problem.design.shape, problem.design.stored
    general: rotation.Solver = logistic.solve if problem.loss is LOGISTIC else newton.solve
    last = general
    sweeps = _one_by_one(partial(coordinate.solve, norms=norms))
    if solver == "coordinate":
        yield sweeps
    elif solver == "auto" and problem.loss is not LOGISTIC:
        dense = 8 * stored > n * d
        if n <= 600 or (dense and n <= min(4 * d, 8000)):
            if dense and n > 320 and d >= n:
                yield partial(wide.solve, dtype=np.float32)
            yield wide.solve
        elif d > (2000 if dense else 1000) or n < 2 * d:
            yield sweeps
        else:
            last = screening.solve
    yield _one_by_one(_refusing(last))
    if rotation.affordable(problem.design):
        yield _one_by_one(lambda problem, _, budget: rotation.solve(problem, budget, general))


def solve(
    problems: Sequence[Problem], settings: Settings, starts: Sequence[Candidate | None] = ()
) -> list[Solution]:
    """Solve and certify problems that differ only in their labels."""
    with np.errstate(all="ignore"):  # overflow shows in the certificate, which names its cause
        budgets = [Budget(settings, number) for number in range(len(problems))]
        frame = Frame(problems)
        starts = starts or [None] * len(problems)
        records = [Record(frame, *four) for four in zip(problems, frame.problems, starts, budgets, strict=True)]
        open_records = records
        for route in _routes(frame.problems[0], frame.norms, settings.solver):
            points = route(
                [record.posed for record in open_records],
                [record.start for record in open_records],
                [record.budget for record in open_records],
            )
            judge(open_records, points)
            open_records = [record for record in open_records if not record.closed]
            if not open_records:
                break
        return [record.solution() for record in records]
