"""Chooses the routes for a shape of data, and tries them until the certificate is satisfied."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import DTypeLike

from ..machine.arrays import Array
from ..machine.compiled import MANY_REGISTERS
from ..machine.threads import spread
from ..problem.certificate import Candidate
from ..problem.joint import JointProblem
from ..problem.losses import LOGISTIC
from ..problem.problem import Problem
from ..problem.solution import Solution
from . import (
    constant,
    coordinate,
    logistic,
    newton,
    rotation,
    screening,
    separability,
    subgradient,
    wide,
)
from .budget import Budget
from .frame import Frame
from .joint import coordinate as joint_coordinate
from .record import Record, judge

SOLVERS = ("auto", "newton", "coordinate", "subgradient")
SMALL = 150  # rows up to which the Gram matrix is the quickest route, whatever the width
# The total cost times the longest row's square, up to which alpha's rounding leaves w its digits.
RESOLVED_REACH = 1e18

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


def _swept_first(
    problem: Problem, start: Candidate | None, budget: Budget, norms: Array
) -> Candidate:
    """Newton's rounds on a joint problem, from where cheap sweeps end if that is any use."""
    assert isinstance(problem, JointProblem)
    if start is not None:
        return newton.solve(problem, start, budget)
    point, error = joint_coordinate.descend(problem, budget, norms)
    return newton.solve(problem, point if error < 1 or budget.limit else None, budget)


def _at_smaller_cost(
    problem: Problem, _: Candidate | None, budget: Budget, factor: float
) -> Candidate:
    """Under a huge C, w is lost in the rounding of alpha, but has long since stopped moving.

    So the solution at a smaller C is the best model to be had, although it proves nothing.
    """
    budget.begin("smaller C")
    point = newton.solve(replace(problem, costs=problem.costs * factor), None, budget)
    return point._replace(finished=False)


def _gram_type(problem: Problem, count: int, solver: str) -> DTypeLike | None:
    """The precision in which to form K, or None if the shape calls for another route."""
    n, d = problem.design.shape
    dense = problem.design.is_dense
    most_rows = max(SMALL, min(4 * d, 8000 if dense or problem.design.remote else 600))
    joint = isinstance(problem, JointProblem)
    if solver != "auto" or problem.loss is LOGISTIC or joint or n > most_rows:
        return None
    # Refining costs passes over X for each of the `count` problems.
    least = 160 if count == 1 and not MANY_REGISTERS else 320
    return np.float32 if dense and d >= n > least else np.float64


def _routes(frame: Frame, solver: str) -> Iterator[Route]:
    """The quickest route for the shape first, then ever more robust ones."""
    problem = frame.problems[0]
    design, (n, d) = problem.design, problem.design.shape
    last = general = logistic.solve if problem.loss is LOGISTIC else newton.solve
    most_columns = 2000 if design.is_dense or design.remote else 1000
    if solver in ("coordinate", "subgradient") and not design.sweepable:
        raise ValueError(
            f"solver={solver!r} sweeps over the rows in memory, and X is too large to be copied "
            "there. Use solver='auto'."
        )
    may_sweep = solver == "auto" and design.sweepable
    if solver == "subgradient":  # no other route may tidy up after it
        yield _one_by_one(partial(subgradient.solve, norms=frame.norms))
        return
    if isinstance(problem, JointProblem):
        if solver == "coordinate" or (may_sweep and len(problem.y) * min(n, d) > 500):
            last = partial(_swept_first, norms=frame.norms)
    elif frame.K is not None:
        yield partial(wide.solve, frame.K)
        if frame.K.dtype == np.float32:
            yield lambda *lists: wide.solve(design.gram(), *lists)
    elif solver == "coordinate" or (
        may_sweep and problem.loss is not LOGISTIC and d > min(most_columns, n / 2)
    ):
        yield _one_by_one(partial(coordinate.solve, norms=frame.norms))
    elif solver == "auto" and problem.loss is not LOGISTIC:
        last = screening.solve
    yield _one_by_one(_refusing(last))
    if rotation.affordable(design):
        yield _one_by_one(lambda problem, _, budget: rotation.solve(problem, budget, general))
    if problem.loss is not LOGISTIC and not problem.hard:
        reach = frame.longest * float(problem.costs.sum())
        if reach > RESOLVED_REACH:
            yield _one_by_one(partial(_at_smaller_cost, factor=RESOLVED_REACH / reach))


def _run_routes(
    problems: Sequence[Problem], budgets: Sequence[Budget], starts: Sequence[Candidate | None]
) -> list[Record]:
    settings = budgets[0].settings
    frame = Frame(problems, _gram_type(problems[0], len(problems), settings.solver))
    records = [
        Record(frame, *four) for four in zip(problems, frame.problems, starts, budgets, strict=True)
    ]
    open_records = records
    for route in _routes(frame, settings.solver):
        points = route(
            [record.posed for record in open_records],
            [record.start for record in open_records],
            [record.budget for record in open_records],
        )
        judge(open_records, points)
        open_records = [record for record in open_records if not record.closed]
        if not open_records:
            break
    return records


def _settle_constant(record: Record) -> None:
    """Put exact zeros in the place of a w that is only rounding noise."""

    def solve_another(problem: Problem) -> Candidate:
        (other,) = _run_routes([problem], [record.budget], [None])
        assert other.best is not None
        return other.best[0]

    flat = record.flat_optimum()
    if flat is None:
        return
    exact = constant.exact_optimum(record.posed, flat, solve_another)
    if exact is not None:
        record.replace_best(exact)


def solve(
    problems: Sequence[Problem], budgets: Sequence[Budget], starts: Sequence[Candidate | None]
) -> list[Solution]:
    """Solve and certify problems that differ only in their labels."""
    with np.errstate(all="ignore"):  # overflow shows in the certificate, which names its cause
        records = _run_routes(problems, budgets, starts)
        for record in records:
            _settle_constant(record)
        return [record.solution() for record in records]
