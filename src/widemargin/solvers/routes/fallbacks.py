"""What follows a route that leaves a problem unproved."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ...problem.problem import Problem
from ...problem.solution import Candidate
from ...problem.tube import Tube
from ..admm import shapes as admm_shapes, solve as admm
from ..budget import Budget, Job
from ..crammer_singer import solve as crammer_singer
from ..frame import Frame
from ..gram import single
from ..gram.matrix import Gram
from ..logistic import newton as logistic_newton
from ..multinomial import newton as multinomial_newton
from ..narrower_tube import narrowed
from ..newton import rotation, rounds
from .first import ROUTES, SWEEPS_OR_ADMM, Route, Run, each

RESOLVED_REACH = 1e18  # (see `frame`) up to which the rounding of beta leaves w its digits


def _by_newton(problem: Problem, start: Candidate | None, budget: Budget) -> Candidate:
    """With no test of separability, which by now has been passed."""
    if problem.is_crammer_singer:
        return crammer_singer.by_newton(problem, start, budget)
    if problem.is_multinomial:
        return multinomial_newton.solve(problem, start, budget)
    if problem.has_box_dual:
        return rounds.solve(problem, start, budget)
    return logistic_newton.refined(problem, logistic_newton.solve(problem, start, budget), budget)


def _by_robust_route(frame: Frame, jobs: Sequence[Job]) -> list[Candidate]:
    able = (route for route in ROUTES if route.robust and route.applies(frame.problems[0]))
    return next(route for route in able if route.pays(frame.problems)).solve(frame, jobs)


def _at_smaller_C(frame: Frame, jobs: Sequence[Job]) -> list[Candidate]:
    factor = RESOLVED_REACH / frame.reach

    def solve(problem: Problem, _: Candidate | None, budget: Budget) -> Candidate:
        budget.begin("smaller C")
        point = _by_newton(replace(problem, costs=problem.costs * factor), None, budget)
        return point._replace(finished=False)

    return each(solve)(frame, jobs)


def _has_huge_C(_: Route, frame: Frame) -> bool:
    problem = frame.problems[0]
    settles_as_C_grows = problem.stretchable or isinstance(problem.loss, Tube)
    return settles_as_C_grows and frame.reach > RESOLVED_REACH


def _admm_may_help(first: Route, frame: Frame) -> bool:
    problem = frame.problems[0]
    has_run = first.name == SWEEPS_OR_ADMM
    return problem.has_box_dual and admm_shapes.suits(problem) and not (first.robust or has_run)


class Fallback(NamedTuple):
    name: str
    applies: Callable[[Route, Frame], bool]  # after this first route
    run: Run | None  # None runs the first route again
    l2_only: bool = True


# The counts are of the fits that each rescued, among 1,100 of the stress campaign.
FALLBACKS = (
    # A row on a tube's edge was rounded to just outside it. Every fallback narrows the tube, and
    # this one changes nothing else. It proved 27.
    Fallback(
        "narrower tube",
        applies=lambda _, frame: frame.problems[0].loss.has_sharp_edges,
        run=None,
        l2_only=False,
    ),
    # K in float32 was too coarse to be refined. It proved 7.
    Fallback(
        "Gram matrix in float64",
        applies=lambda _, frame: frame.gram is not None and frame.gram.is_float32,
        run=lambda frame, jobs: single.solve(Gram.of(frame.design), jobs),
    ),
    # SMO crawled on large dense data, or a working set outgrew its limit.
    Fallback(
        "ADMM",
        applies=_admm_may_help,
        run=each(admm.solve),
    ),
    # Pivots cycled, or sweeps crawled. Screening or Newton's method takes over. It proved 51.
    Fallback(
        "robust route",
        applies=lambda first, _: not first.robust,
        run=_by_robust_route,
    ),
    # Newton's systems were too ill-conditioned on the caller's axes. It proved 4.
    Fallback(
        "rotation",
        applies=lambda _, frame: rotation.affordable(frame.design),
        run=each(partial(rotation.solve, solver=_by_newton)),
    ),
    # Under a huge C, w is lost in the rounding of beta, but has long since stopped moving. So the
    # solution at a smaller C is the best model to be had, although it proves nothing.
    # On data at a scale of 1e15, it lowered errors in w from as much as 2e-5 to 1e-14.
    Fallback(
        "smaller C",
        applies=_has_huge_C,
        run=_at_smaller_C,
    ),
)


def _in_narrower_tube(run: Run) -> Run:
    return lambda frame, jobs: run(frame, [narrowed(job) for job in jobs])


def in_order(first: Route, frame: Frame) -> Iterator[Run]:
    """The first route, and then the fallbacks that apply."""
    yield first.solve
    if first.solver == "subgradient":  # it is for study, so nothing may tidy up after it
        return
    for fallback in FALLBACKS:
        suits_penalty = not (fallback.l2_only and frame.penalty.is_sparse)
        if suits_penalty and fallback.applies(first, frame):
            run = fallback.run or first.solve
            yield _in_narrower_tube(run) if frame.problems[0].loss.has_sharp_edges else run
