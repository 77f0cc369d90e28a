"""The table of routes: which method takes which problem, and what follows if it fails.

A fit takes the first route that applies and pays, or the one that `solver` names. While the proof
is not satisfied, ever more robust ones follow. A route depends on shapes, never on the clock.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..design import Design
from ..design.host.factored import FactoredKernel
from ..machine.arrays import EPSILON, Array
from ..problem.coding import Coding
from ..problem.losses import Logistic, Loss
from ..problem.problem import Problem
from ..problem.solution import Candidate
from ..problem.tube import Tube
from .budget import Budget, Job, Settings, Solver
from .coordinate import descent, subgradient
from .crammer_singer import solve as crammer_singer
from .crammer_singer.lagrangian import CrammerSingerLagrangian
from .frame import Frame
from .gram import cost as gram_cost, single
from .gram.matrix import Gram
from .l1 import solve as l1
from .l1.rounds import Magnitudes
from .logistic import lbfgs, newton as logistic_newton, on_gram, sweeps as logistic_sweeps
from .narrower_tube import narrowed
from .newton import rotation, rounds, separability
from .newton.box import BoxLagrangian
from .screening import growing, screen
from .sharing import for_each

SOLVERS = ("auto", "newton", "coordinate", "subgradient")
# Columns up to which a d x d Newton system is quicker than sweeps, on data that is tall enough.
MOST_DENSE_COLUMNS = 2000
MOST_SPARSE_COLUMNS = 1000
TINY_JOINT_PROBLEM = 500  # n min(n, d), up to which Newton's rounds need no sweeps before them
# The reach (see `frame`) up to which the rounding of beta leaves w its digits.
RESOLVED_REACH = 1e18

Problems = Sequence[Problem]  # which differ only in their labels
Run = Callable[[Frame, Sequence[Job]], list[Candidate]]


class InseparableError(Exception):
    """Problem `number` has no hard margin."""

    def __init__(self, number: int, witness: Array) -> None:
        self.number = number
        self.witness = witness


class Route(NamedTuple):
    solver: str  # the setting that asks for it by name; "auto" if none does
    applies: Callable[[Problem], bool]  # whether it can solve the problem at all
    pays: Callable[[Problems], bool]  # whether it costs less than the routes after it
    run: Run
    needs_gram: bool = False
    robust: bool = False  # whether it ends in Newton's rounds, which need not then run again


def _each(solver: Solver) -> Run:
    return lambda frame, jobs: for_each(frame.design, lambda job: solver(*job), jobs)


def _each_with_norms(solver: Callable[..., Candidate]) -> Run:
    return lambda frame, jobs: _each(partial(solver, norms=frame.norms))(frame, jobs)


def _if_separable(solver: Callable[..., Candidate], kind: rounds.Kind) -> Callable[..., Candidate]:
    """Newton's rounds never end on inseparable classes under a hard margin, so look first."""

    def solve(
        problem: Problem, start: Candidate | None, budget: Budget, **more: Array
    ) -> Candidate:
        witness = separability.find_witness(problem, budget, kind) if problem.hard else None
        if witness is not None:
            raise InseparableError(budget.number, witness)
        return solver(problem, start, budget, **more)

    return solve


def _on_gram(frame: Frame, jobs: Sequence[Job]) -> list[Candidate]:
    assert frame.gram is not None
    return single.solve(frame.gram, jobs)


def _on_double_gram(frame: Frame, jobs: Sequence[Job]) -> list[Candidate]:
    return single.solve(Gram.of(frame.design), jobs)


def _logistic_on_gram(frame: Frame, jobs: Sequence[Job]) -> list[Candidate]:
    assert frame.gram is not None
    return on_gram.solve(frame.gram, jobs)


def _logistic_by_sweeps(frame: Frame, jobs: Sequence[Job]) -> list[Candidate]:
    solver = partial(logistic_sweeps.solve, norms=frame.norms, root=frame.design.gram_root())
    return _each(solver)(frame, jobs)


def _without_smoothing(problem: Problem, start: Candidate | None, budget: Budget) -> Candidate:
    """A sigma that is beyond the costs by float64's precision leaves a squared loss as it is."""
    return rounds.solve(problem, start, budget, sigma=float(problem.costs.mean()) / EPSILON)


def _under_l1(frame: Frame, jobs: Sequence[Job]) -> list[Candidate]:
    solver = partial(l1.solve, magnitudes=Magnitudes(frame.offsets, frame.longest))
    return _each(_if_separable(solver, BoxLagrangian))(frame, jobs)


def _is_sparse(problem: Problem) -> bool:
    return problem.penalty.is_sparse


def _is_box(problem: Problem) -> bool:
    return problem.has_box_dual


def _is_squared_tube(problem: Problem) -> bool:
    return isinstance(problem.loss, Tube) and not problem.loss.piecewise_linear


def _is_joint(problem: Problem) -> bool:
    return problem.is_crammer_singer


def _is_logistic(problem: Problem) -> bool:
    return isinstance(problem.loss, Logistic)


def _on_design(pays: Callable[[Design], bool]) -> Callable[[Problems], bool]:
    return lambda problems: pays(problems[0].design)


def _sweeps_pay(design: Design) -> bool:
    n, d = design.shape
    most_columns = MOST_DENSE_COLUMNS if design.is_dense else MOST_SPARSE_COLUMNS
    return design.sweepable and d > min(most_columns, n / 2)


def _sparse_sweeps_pay(design: Design) -> bool:
    return not design.is_dense and _sweeps_pay(design)


def _joint_sweeps_pay(design: Design) -> bool:
    n, d = design.shape
    return design.sweepable and n * min(n, d) > TINY_JOINT_PROBLEM


def _always(_: object) -> bool:
    return True


def _never(_: object) -> bool:
    return False


ROUTES = (
    # Tens of steps on a working set of columns, and about ten passes over X. The other routes are
    # for the L2 penalty alone.
    Route("newton", _is_sparse, _always, _under_l1, robust=True),
    # A few passes over X that all the problems share, and for each a K of some hundreds of rows.
    Route("auto", _is_box, growing.pays, lambda _, jobs: growing.solve(jobs)),
    # n^2 d for K, and then n^2 a pivot.
    Route("auto", _is_box, _on_design(gram_cost.ONE_FIT.pays), _on_gram, needs_gram=True),
    # Some hundreds of passes over the non-zeros.
    Route("coordinate", _is_box, _on_design(_sweeps_pay), _each_with_norms(descent.solve)),
    # About five steps, each a pass over X. Most rows lie outside the tube, so few can be screened.
    Route("auto", _is_squared_tube, _on_design(screen.pays), _each(_without_smoothing)),
    # About ten passes over X, and Newton's rounds on the rows near the margin.
    Route(
        "auto",
        _is_box,
        _on_design(screen.pays),
        _each(_if_separable(screen.solve, BoxLagrangian)),
        robust=True,
    ),
    # Tens of steps, each a pass over X and a system in min(free rows, d) unknowns.
    Route(
        "newton", _is_box, _always, _each(_if_separable(rounds.solve, BoxLagrangian)), robust=True
    ),
    # Some tens of sweeps and about ten block pivots. Newton's rounds follow if those give up.
    Route(
        "coordinate",
        _is_joint,
        _on_design(_joint_sweeps_pay),
        _each_with_norms(_if_separable(crammer_singer.by_sweeps, CrammerSingerLagrangian)),
        robust=True,
    ),
    # Newton's rounds, with k times the unknowns.
    Route(
        "newton",
        _is_joint,
        _always,
        _each(_if_separable(crammer_singer.by_newton, CrammerSingerLagrangian)),
        robust=True,
    ),
    # n^2 d for K, and then one of the next routes on n columns.
    Route("auto", _is_logistic, _on_design(on_gram.pays), _logistic_on_gram, needs_gram=True),
    # About a hundred passes over X, which all the problems share.
    Route("auto", _is_logistic, lbfgs.pays, lambda _, jobs: lbfgs.solve(jobs)),
    # Some tens of passes over the non-zeros.
    Route("auto", _is_logistic, _on_design(_sparse_sweeps_pay), _logistic_by_sweeps),
    # About ten steps, each a pass over X and a system in min(n, d) unknowns.
    Route("newton", _is_logistic, _always, _each(logistic_newton.solve), robust=True),
    # A thousand passes over the non-zeros, for a gap of 1e-4.
    Route("subgradient", _always, _never, _each_with_norms(subgradient.solve)),
)


def first_route(problems: Problems, solver: str) -> Route:
    problem = problems[0]
    if solver in ("coordinate", "subgradient") and not problem.design.sweepable:
        raise ValueError(
            f"The solver {solver!r} sweeps over the rows in memory, and X is too large to be "
            "copied there. Set the solver to 'auto'."
        )
    able = (route for route in ROUTES if route.applies(problem))
    if solver == "auto":
        return next(route for route in able if route.pays(problems))
    return next(route for route in able if route.solver == solver)


def _by_newton(problem: Problem, start: Candidate | None, budget: Budget) -> Candidate:
    """With no test of separability, which by now has been passed."""
    if problem.is_crammer_singer:
        return crammer_singer.by_newton(problem, start, budget)
    solver: Solver = rounds.solve if problem.has_box_dual else logistic_newton.solve
    return solver(problem, start, budget)


def _at_smaller_cost(
    problem: Problem, _: Candidate | None, budget: Budget, factor: float
) -> Candidate:
    """Under a huge C, w is lost in the rounding of beta, but has long since stopped moving.

    So the solution at a smaller C is the best model to be had, although it proves nothing.
    """
    budget.begin("smaller C")
    point = _by_newton(replace(problem, costs=problem.costs * factor), None, budget)
    return point._replace(finished=False)


def _in_narrower_tube(run: Run) -> Run:
    return lambda frame, jobs: run(frame, [narrowed(job) for job in jobs])


def _more_robust(first: Route, frame: Frame) -> Iterator[Run]:
    problem = frame.problems[0]
    if frame.gram is not None and frame.gram.K.dtype == np.float32:
        yield _on_double_gram
    if not first.robust:
        robust = (route for route in ROUTES if route.robust and route.applies(problem))
        yield next(route for route in robust if route.pays(frame.problems)).run
    if rotation.affordable(problem.design):
        yield _each(partial(rotation.solve, solver=_by_newton))


def in_order(first: Route, frame: Frame) -> Iterator[Run]:
    """The first route, and then what to try for as long as the proof is not satisfied."""
    problem = frame.problems[0]
    yield first.run
    if first.solver == "subgradient":  # it is for study, so nothing may tidy up after it
        return
    loss = problem.loss
    if loss.has_sharp_edges:
        yield _in_narrower_tube(first.run)
    if problem.penalty.is_sparse:
        return
    for run in _more_robust(first, frame):
        yield _in_narrower_tube(run) if loss.has_sharp_edges else run
    reach = frame.longest * float(problem.costs.sum())
    if (problem.stretchable or isinstance(loss, Tube)) and reach > RESOLVED_REACH:
        yield _each(partial(_at_smaller_cost, factor=RESOLVED_REACH / reach))


def shares_gram(
    design: Design, loss: Loss, coding: Coding, settings: Settings, neighbours: bool = False
) -> bool:
    """Whether many fits should share one Gram matrix. `neighbours` differ in few rows."""
    if not settings.exact or coding.is_crammer_singer:
        return False
    if isinstance(design, FactoredKernel) and not design.is_exact:  # only K itself can prove those
        return False
    if isinstance(loss, Logistic):
        return gram_cost.MANY_LOGISTIC_FITS.pays(design)
    return (gram_cost.NEIGHBOURS if neighbours else gram_cost.MANY_FITS).pays(design)
