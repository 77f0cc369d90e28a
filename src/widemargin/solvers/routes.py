"""The tables of routes: every way in which a problem can be solved, and when each is taken.

    ROUTES                  One problem takes the first that applies and pays.
    FALLBACKS               These follow in turn, while the proof is not satisfied.
    PAIRS_ON_GRAM_BLOCKS    One-vs-one's pairs may first be solved together.
    MANY_FITS_ROUTES        So may folds and relabellings.
    LEAST_SQUARES_ROUTES    `MinNormClassifier` takes the first that succeeds.

A route depends on shapes, never on the clock. Its comment gives its cost, and what it saves: how
many times as long the named data takes by the next route, on one core.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ..design import Design
from ..machine.arrays import EPSILON, Array
from ..problem.coding import Coding
from ..problem.losses import BoxLoss, Logistic, Loss, SquaredError
from ..problem.pairs import PairProblems
from ..problem.penalty import Penalty
from ..problem.problem import Problem
from ..problem.solution import Candidate
from ..problem.tube import Tube
from .budget import Budget, Job, Settings, Solver
from .coordinate import descent, subgradient
from .crammer_singer import solve as crammer_singer
from .crammer_singer.lagrangian import CrammerSingerLagrangian
from .each_problem import for_each
from .frame import Frame
from .gram import pairs as gram_pairs, single, size_limits
from .gram.matrix import Gram
from .l1 import solve as l1
from .l1.rounds import Magnitudes
from .least_squares import methods as least_squares
from .logistic import lbfgs, newton as logistic_newton, on_gram, sweeps as logistic_sweeps
from .narrower_tube import narrowed
from .newton import rotation, rounds, separability
from .newton.box import BoxLagrangian
from .screening import rare_classes, screen

SOLVERS = ("auto", "newton", "coordinate", "subgradient")
# Columns up to which a d x d Newton system is quicker than sweeps, on data that is tall enough.
MOST_DENSE_COLUMNS = 2000
MOST_SPARSE_COLUMNS = 1000
RESOLVED_REACH = 1e18  # (see `frame`) up to which the rounding of beta leaves w its digits

Problems = Sequence[Problem]  # which differ only in their labels
Run = Callable[[Frame, Sequence[Job]], list[Candidate]]


class InseparableError(Exception):
    """Problem `number` has no hard margin."""

    def __init__(self, number: int, witness: Array) -> None:
        self.number = number
        self.witness = witness


# How the solvers are run


def _each(solver: Solver) -> Run:
    return lambda frame, jobs: for_each(frame.design, lambda job: solver(*job), jobs)


def _each_with_norms(solver: Callable[..., Candidate]) -> Run:
    return lambda frame, jobs: _each(partial(solver, norms=frame.norms))(frame, jobs)


def _on_gram(solver: Callable[[Gram, Sequence[Job]], list[Candidate]]) -> Run:
    def run(frame: Frame, jobs: Sequence[Job]) -> list[Candidate]:
        assert frame.gram is not None
        return solver(frame.gram, jobs)

    return run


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


def _logistic_by_sweeps(frame: Frame, jobs: Sequence[Job]) -> list[Candidate]:
    solver = partial(logistic_sweeps.solve, norms=frame.norms, root=frame.design.gram_root())
    return _each(solver)(frame, jobs)


def _without_smoothing(problem: Problem, start: Candidate | None, budget: Budget) -> Candidate:
    """A sigma that is beyond the costs by float64's precision leaves a squared loss as it is."""
    return rounds.solve(problem, start, budget, sigma=float(problem.costs.mean()) / EPSILON)


def _under_l1(frame: Frame, jobs: Sequence[Job]) -> list[Candidate]:
    solver = partial(l1.solve, magnitudes=Magnitudes(frame.offsets, frame.longest))
    return _each(_if_separable(solver, BoxLagrangian))(frame, jobs)


# Which problems a route applies to, and on which data it pays


def _has_l1(problem: Problem) -> bool:
    return problem.penalty.is_sparse


def _has_box_dual(problem: Problem) -> bool:
    return problem.has_box_dual


def _is_squared_tube(problem: Problem) -> bool:
    return isinstance(problem.loss, Tube) and not problem.loss.piecewise_linear


def _is_crammer_singer(problem: Problem) -> bool:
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


def _always(_: object) -> bool:
    return True


def _never(_: object) -> bool:
    return False


class Route(NamedTuple):
    name: str
    applies: Callable[[Problem], bool]  # whether it can solve the problem at all
    pays: Callable[[Problems], bool]  # whether it costs less than the routes after it
    run: Run
    solver: str = "auto"  # the setting that asks for it
    needs_gram: bool = False
    robust: bool = False  # whether it ends in Newton's rounds, which need not then run again


ROUTES = (
    # Tens of steps on a working set of columns, and about ten passes over X. The other routes are
    # for the L2 penalty alone.
    Route(
        "proximal Newton",
        applies=_has_l1,
        pays=_always,
        run=_under_l1,
        solver="newton",
        robust=True,
    ),
    # A few passes over X that all the problems share, and for each a K of some hundreds of rows.
    # Saves 11 times on 30 classes of sentence embeddings.
    Route(
        "working sets",
        applies=_has_box_dual,
        pays=rare_classes.pays,
        run=lambda _, jobs: rare_classes.solve(jobs),
    ),
    # n^2 d for K, and then n^2 a pivot.
    # Saves 4 to 7 times on gene expression and spectra.
    Route(
        "Gram matrix",
        applies=_has_box_dual,
        pays=_on_design(size_limits.ONE_FIT.pays),
        run=_on_gram(single.solve),
        needs_gram=True,
    ),
    # Some hundreds of passes over the non-zeros.
    # Saves 23 to 30 times on tf-idf.
    Route(
        "coordinate descent",
        applies=_has_box_dual,
        pays=_on_design(_sweeps_pay),
        run=_each_with_norms(descent.solve),
        solver="coordinate",
    ),
    # About five steps, each a pass over X. Most rows lie outside the tube, so few can be screened.
    # Saves 1.3 to 1.7 times on 100,000 x 50.
    Route(
        "Newton without smoothing",
        applies=_is_squared_tube,
        pays=_on_design(screen.pays),
        run=_each(_without_smoothing),
    ),
    # About ten passes over X, and Newton's rounds on the rows near the margin.
    # Saves 2 to 8 times from 19,000 rows.
    Route(
        "screening",
        applies=_has_box_dual,
        pays=_on_design(screen.pays),
        run=_each(_if_separable(screen.solve, BoxLagrangian)),
        robust=True,
    ),
    # Tens of steps, each a pass over X and a system in min(free rows, d) unknowns.
    Route(
        "Newton",
        applies=_has_box_dual,
        pays=_always,
        run=_each(_if_separable(rounds.solve, BoxLagrangian)),
        solver="newton",
        robust=True,
    ),
    # Some tens of sweeps and about ten block pivots. Newton's rounds follow if those give up.
    # Saves 3 times on digits, and 1.3 to 1.7 even on a few dozen rows.
    Route(
        "Crammer-Singer by sweeps",
        applies=_is_crammer_singer,
        pays=_on_design(lambda design: design.sweepable),
        run=_each_with_norms(_if_separable(crammer_singer.by_sweeps, CrammerSingerLagrangian)),
        solver="coordinate",
        robust=True,
    ),
    # Newton's rounds, with k times the unknowns.
    Route(
        "Crammer-Singer by Newton",
        applies=_is_crammer_singer,
        pays=_always,
        run=_each(_if_separable(crammer_singer.by_newton, CrammerSingerLagrangian)),
        solver="newton",
        robust=True,
    ),
    # n^2 d for K, and then L-BFGS or Newton's method on n columns.
    # Saves 2 times on gene expression and spectra.
    Route(
        "logistic on the Gram matrix",
        applies=_is_logistic,
        pays=_on_design(on_gram.pays),
        run=_on_gram(on_gram.solve),
        needs_gram=True,
    ),
    # About a hundred passes over X, which all the problems share.
    # Saves 18 times on 26 classes of 1,000 x 617.
    Route(
        "logistic by L-BFGS",
        applies=_is_logistic,
        pays=lbfgs.pays,
        run=lambda _, jobs: lbfgs.solve(jobs),
    ),
    # Some tens of passes over the non-zeros.
    # Saves 1.5 to 2.2 times on tf-idf.
    Route(
        "logistic by sweeps",
        applies=_is_logistic,
        pays=_on_design(_sparse_sweeps_pay),
        run=_logistic_by_sweeps,
    ),
    # About ten steps, each a pass over X and a system in min(n, d) unknowns.
    Route(
        "logistic by Newton",
        applies=_is_logistic,
        pays=_always,
        run=_each(logistic_newton.solve),
        solver="newton",
        robust=True,
    ),
    # A thousand passes over the non-zeros, for a gap of 1e-4. It is for study.
    Route(
        "subgradients",
        applies=_always,
        pays=_never,
        run=_each_with_norms(subgradient.solve),
        solver="subgradient",
    ),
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


# What follows a route that leaves a problem unproved


def _by_newton(problem: Problem, start: Candidate | None, budget: Budget) -> Candidate:
    """With no test of separability, which by now has been passed."""
    if problem.is_crammer_singer:
        return crammer_singer.by_newton(problem, start, budget)
    solver: Solver = rounds.solve if problem.has_box_dual else logistic_newton.solve
    return solver(problem, start, budget)


def _first_route_again(first: Route, frame: Frame, jobs: Sequence[Job]) -> list[Candidate]:
    return first.run(frame, jobs)


def _on_double_gram(_: Route, frame: Frame, jobs: Sequence[Job]) -> list[Candidate]:
    return single.solve(Gram.of(frame.design), jobs)


def _by_robust_route(_: Route, frame: Frame, jobs: Sequence[Job]) -> list[Candidate]:
    able = (route for route in ROUTES if route.robust and route.applies(frame.problems[0]))
    return next(route for route in able if route.pays(frame.problems)).run(frame, jobs)


def _after_rotation(_: Route, frame: Frame, jobs: Sequence[Job]) -> list[Candidate]:
    return _each(partial(rotation.solve, solver=_by_newton))(frame, jobs)


def _at_smaller_C(_: Route, frame: Frame, jobs: Sequence[Job]) -> list[Candidate]:
    factor = RESOLVED_REACH / frame.reach

    def solve(problem: Problem, _: Candidate | None, budget: Budget) -> Candidate:
        budget.begin("smaller C")
        point = _by_newton(replace(problem, costs=problem.costs * factor), None, budget)
        return point._replace(finished=False)

    return _each(solve)(frame, jobs)


def _has_huge_C(frame: Frame) -> bool:
    problem = frame.problems[0]
    settles_as_C_grows = problem.stretchable or isinstance(problem.loss, Tube)
    return settles_as_C_grows and frame.reach > RESOLVED_REACH


class Fallback(NamedTuple):
    name: str
    applies: Callable[[Route, Frame], bool]  # after this first route
    run: Callable[[Route, Frame, Sequence[Job]], list[Candidate]]
    l2_only: bool = True


# The counts are of the fits that each rescued, among 1,100 of the stress campaign.
FALLBACKS = (
    # A row on a tube's edge was rounded to just outside it. Every fallback narrows the tube, and
    # this one changes nothing else. It proved 27.
    Fallback(
        "narrower tube",
        applies=lambda _, frame: frame.problems[0].loss.has_sharp_edges,
        run=_first_route_again,
        l2_only=False,
    ),
    # K in float32 was too coarse to be refined. It proved 7.
    Fallback(
        "Gram matrix in float64",
        applies=lambda _, frame: frame.gram is not None and frame.gram.is_float32,
        run=_on_double_gram,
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
        run=_after_rotation,
    ),
    # Under a huge C, w is lost in the rounding of beta, but has long since stopped moving. So the
    # solution at a smaller C is the best model to be had, although it proves nothing.
    # On data at a scale of 1e15, it lowered errors in w from as much as 2e-5 to 1e-14.
    Fallback(
        "smaller C",
        applies=lambda _, frame: _has_huge_C(frame),
        run=_at_smaller_C,
    ),
)


def _run_fallback(
    fallback: Fallback, first: Route, frame: Frame, jobs: Sequence[Job]
) -> list[Candidate]:
    if frame.problems[0].loss.has_sharp_edges:
        jobs = [narrowed(job) for job in jobs]
    return fallback.run(first, frame, jobs)


def in_order(first: Route, frame: Frame) -> Iterator[Run]:
    """The first route, and then the fallbacks that apply."""
    yield first.run
    if first.solver == "subgradient":  # it is for study, so nothing may tidy up after it
        return
    for fallback in FALLBACKS:
        suits_penalty = not (fallback.l2_only and frame.penalty.is_sparse)
        if suits_penalty and fallback.applies(first, frame):
            yield partial(_run_fallback, fallback, first)


# Many problems at once. One that these leave unproved gets a plain fit, by the tables above.


class PairsRoute(NamedTuple):
    name: str
    pays: Callable[[PairProblems, Settings], bool]
    run: Callable[[PairProblems, Array, Budget], gram_pairs.PairAnswers]


# Each entry of K is formed once, and all the pairs share the proof's passes over X.
# Saves 1.5 times on 45 pairs, and 3 times on 300.
PAIRS_ON_GRAM_BLOCKS = PairsRoute("pairs on blocks of K", gram_pairs.pays, gram_pairs.solve)


class ManyFits(NamedTuple):
    """Folds and relabellings of one design."""

    design: Design
    loss: Loss
    coding: Coding
    penalty: Penalty
    settings: Settings
    are_neighbours: bool  # whether they differ in few rows


class ManyFitsRoute(NamedTuple):
    """`resampling.fitters` has a fitter for each."""

    name: str
    pays: Callable[[ManyFits], bool]


def _can_share_gram(fits: ManyFits) -> bool:
    is_out_of_reach = fits.penalty.is_sparse or fits.coding.is_crammer_singer
    return fits.settings.exact and fits.design.gram_is_kernel and not is_out_of_reach


def _shared_active_set_pays(fits: ManyFits) -> bool:
    limits = size_limits.NEIGHBOURS if fits.are_neighbours else size_limits.MANY_FITS
    return isinstance(fits.loss, BoxLoss) and _can_share_gram(fits) and limits.pays(fits.design)


def _shared_newton_pays(fits: ManyFits) -> bool:
    limits = size_limits.MANY_LOGISTIC_FITS
    return isinstance(fits.loss, Logistic) and _can_share_gram(fits) and limits.pays(fits.design)


# One n x n matrix, and an m x m solve for a fold of m rows.
# Saves 5 to 30 times on relabellings.
HELD_OUT_LEAST_SQUARES = ManyFitsRoute(
    "held-out least squares", lambda fits: isinstance(fits.loss, SquaredError)
)
# n^2 d for K, and then n^2 a pivot. Fits that are alike try `gram.tableau` first, and on tall data
# they start from `gram.admm`. Saves 20 to 25 times on relabellings and on a searchlight.
ACTIVE_SET_ON_SHARED_GRAM = ManyFitsRoute("active set on a shared K", _shared_active_set_pays)
# n^2 d for K, and then a few factorisations for each fit. Saves 20 times on relabellings.
NEWTON_ON_SHARED_GRAM = ManyFitsRoute("Newton on a shared K", _shared_newton_pays)
# Each from a neighbouring fit, if there is one.
PLAIN_FITS = ManyFitsRoute("plain fits", _always)
MANY_FITS_ROUTES = (
    HELD_OUT_LEAST_SQUARES,
    ACTIVE_SET_ON_SHARED_GRAM,
    NEWTON_ON_SHARED_GRAM,
    PLAIN_FITS,
)


def route_of_many_fits(fits: ManyFits) -> ManyFitsRoute:
    return next(route for route in MANY_FITS_ROUTES if route.pays(fits))


class LeastSquaresRoute(NamedTuple):
    name: str
    most_unknowns: float  # min(n, d)
    run: Callable[[least_squares.Centred, Array], least_squares.Weights | None]


LEAST_SQUARES_ROUTES = (
    # One square matrix, of at most 0.3 GB. It gives up if that is ill-conditioned.
    # Saves 3 to 4 times on wide and on tall data.
    LeastSquaresRoute("Cholesky", 6000, least_squares.by_cholesky),
    # It reveals the rank, by an SVD that must end before Ctrl-C would seem ignored.
    LeastSquaresRoute("QR", 1200, least_squares.by_qr),
    # Up to thousands of passes over X.
    LeastSquaresRoute("LSMR", math.inf, least_squares.by_lsmr),
)
