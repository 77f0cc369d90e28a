"""The route that a problem takes first."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from ...design import Design
from ...machine.arrays import EPSILON
from ...problem.losses import Logistic
from ...problem.problem import Problem
from ...problem.solution import Candidate, InseparableError
from ...problem.tube import Tube
from ..admm import shapes as admm_shapes, solve as admm
from ..budget import Budget, Job, Solver
from ..coordinate import descent, subgradient
from ..crammer_singer import solve as crammer_singer
from ..crammer_singer.interior import solve as interior
from ..crammer_singer.lagrangian import CrammerSingerLagrangian
from ..each_problem import for_each
from ..frame import Frame
from ..gram import single, size_limits
from ..gram.matrix import Gram
from ..l1 import solve as l1
from ..l1.rounds import Magnitudes
from ..logistic import lbfgs, newton as logistic_newton, on_gram, sweeps as logistic_sweeps
from ..multinomial import newton as multinomial_newton
from ..newton import rounds, separability
from ..newton.box import BoxLagrangian
from ..screening import rare_classes, screen

SOLVERS = ("auto", "newton", "coordinate", "subgradient")
# Columns up to which a d x d Newton system is quicker than sweeps, on data that is tall enough.
MOST_DENSE_COLUMNS = 2000
MOST_SPARSE_COLUMNS = 1000
SWEEPS_OR_ADMM = "sweeps or ADMM"  # the route after which ADMM is no fallback

Problems = Sequence[Problem]  # which differ only in their labels
Run = Callable[[Frame, Sequence[Job]], list[Candidate]]


# How the solvers are run


def each(solver: Solver) -> Run:
    return lambda frame, jobs: for_each(frame.design, lambda job: solver(*job), jobs)


def _each_with_norms(solver: Callable[..., Candidate]) -> Run:
    return lambda frame, jobs: each(partial(solver, norms=frame.norms))(frame, jobs)


def _on_gram(solver: Callable[[Gram, Sequence[Job]], list[Candidate]]) -> Run:
    def run(frame: Frame, jobs: Sequence[Job]) -> list[Candidate]:
        assert frame.gram is not None
        return solver(frame.gram, jobs)

    return run


def _multinomial_on_root(jobs: Sequence[Job]) -> list[Candidate]:
    return [multinomial_newton.solve(*job) for job in jobs]


def _without_smoothing(problem: Problem, start: Candidate | None, budget: Budget) -> Candidate:
    """A sigma that is beyond the costs by float64's precision leaves a squared loss as it is."""
    return rounds.solve(problem, start, budget, sigma=float(problem.costs.mean()) / EPSILON)


def _under_l1(frame: Frame, jobs: Sequence[Job]) -> list[Candidate]:
    solver = partial(l1.solve, magnitudes=Magnitudes(frame.offsets, frame.longest))
    return each(solver)(frame, jobs)


def _require_separable(job: Job) -> None:
    problem, _, budget = job
    if problem.is_crammer_singer and crammer_singer.sweeps_separate(problem, budget):
        return
    kind = CrammerSingerLagrangian if problem.is_crammer_singer else BoxLagrangian
    witness = separability.find_witness(problem, budget, kind)
    if witness is not None:
        raise InseparableError(budget.number, witness)


# Which problems a route applies to, and on which data it pays


def _has_box_dual(problem: Problem) -> bool:
    return problem.has_box_dual


def _is_squared_tube(problem: Problem) -> bool:
    return isinstance(problem.loss, Tube) and not problem.loss.piecewise_linear


def _is_crammer_singer(problem: Problem) -> bool:
    return problem.is_crammer_singer


def _is_logistic(problem: Problem) -> bool:
    return isinstance(problem.loss, Logistic) and not problem.is_multinomial


def _is_multinomial(problem: Problem) -> bool:
    return problem.is_multinomial


def _on_design(pays: Callable[[Design], bool]) -> Callable[[Problems], bool]:
    return lambda problems: pays(problems[0].design)


def _sweeps_pay(design: Design) -> bool:
    n, d = design.shape
    most_columns = MOST_DENSE_COLUMNS if design.is_dense else MOST_SPARSE_COLUMNS
    return design.has_gram_root and d > min(most_columns, n / 2)


def _sparse_sweeps_pay(design: Design) -> bool:
    return not design.is_dense and _sweeps_pay(design)


class Route(NamedTuple):
    name: str
    applies: Callable[[Problem], bool]  # whether it can solve the problem at all
    run: Run
    pays: Callable[[Problems], bool] = lambda _: True  # whether it beats the routes after it
    solver: str = "auto"  # the setting that asks for it
    needs_gram: bool = False
    robust: bool = False  # whether it ends in Newton's rounds, which need not then run again

    def solve(self, frame: Frame, jobs: Sequence[Job]) -> list[Candidate]:
        """Newton's rounds never end on inseparable classes under a hard margin, so look first."""
        if self.robust and frame.problems[0].hard:
            for_each(frame.design, _require_separable, jobs)
        return self.run(frame, jobs)


ROUTES = (
    # Tens of steps on a working set of columns, and about ten passes over X. The other routes are
    # for the L2 penalty alone.
    Route(
        "proximal Newton",
        applies=lambda problem: problem.penalty.is_sparse,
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
    # A few sweeps. If they crawl, about 2 n d^2 in float32, and a few of Newton's factorisations.
    # Saves 3 to 4 times on 3,000 x 900, and 5 to 10 times on a regression.
    Route(
        SWEEPS_OR_ADMM,
        applies=_has_box_dual,
        pays=admm_shapes.pays,
        run=_each_with_norms(admm.after_sweeps),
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
        run=lambda frame, jobs: descent.solve(jobs, frame.norms),
        solver="coordinate",
    ),
    # About five steps, each a pass over X. Most rows lie outside the tube, so few can be screened.
    # Saves 1.3 to 1.7 times on 100,000 x 50.
    Route(
        "Newton without smoothing",
        applies=_is_squared_tube,
        pays=_on_design(screen.pays),
        run=each(_without_smoothing),
    ),
    # About ten passes over X, and Newton's rounds on the rows near the margin.
    # Saves 2 to 8 times from 19,000 rows.
    Route(
        "screening",
        applies=_has_box_dual,
        pays=_on_design(screen.pays),
        run=each(screen.solve),
        robust=True,
    ),
    # Tens of steps, each a pass over X and a system in min(free rows, d) unknowns.
    Route(
        "Newton",
        applies=_has_box_dual,
        run=each(rounds.solve),
        solver="newton",
        robust=True,
    ),
    # From 10 to 40 steps, each a factorisation in the weights. Newton's rounds follow if they fail.
    # Saves 3 to 6 times on 4 to 10 classes, and 13 times on 26 classes of 1,560 x 8.
    Route(
        "Crammer-Singer by interior points",
        applies=lambda problem: problem.is_crammer_singer and not problem.hard,
        pays=lambda problems: interior.pays(problems[0].design, len(problems[0].y)),
        run=each(crammer_singer.by_interior_points),
        robust=True,
    ),
    # Some tens of sweeps and about ten block pivots. Newton's rounds follow if those give up.
    # Saves 3 times on digits, and 1.3 to 1.7 even on a few dozen rows.
    Route(
        "Crammer-Singer by sweeps",
        applies=_is_crammer_singer,
        pays=_on_design(lambda design: design.sweepable),
        run=_each_with_norms(crammer_singer.by_sweeps),
        solver="coordinate",
        robust=True,
    ),
    # Newton's rounds, with k times the unknowns.
    Route(
        "Crammer-Singer by Newton",
        applies=_is_crammer_singer,
        run=each(crammer_singer.by_newton),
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
        run=lambda frame, jobs: logistic_sweeps.solve(jobs, frame.norms),
    ),
    # About ten steps, each a pass over X and a system in min(n, d) unknowns.
    Route(
        "logistic by Newton",
        applies=_is_logistic,
        run=each(logistic_newton.solve),
        solver="newton",
        robust=True,
    ),
    # n^2 d for K, and then the next route on n columns.
    Route(
        "multinomial on the Gram matrix",
        applies=_is_multinomial,
        pays=_on_design(on_gram.pays),
        run=_on_gram(partial(on_gram.solve, solve_on_root=_multinomial_on_root)),
        needs_gram=True,
    ),
    # About ten steps, and a hundred pairs of passes over X that all the classes share.
    Route(
        "multinomial by Newton",
        applies=_is_multinomial,
        run=each(multinomial_newton.solve),
        solver="newton",
        robust=True,
    ),
    # A thousand passes over the non-zeros, for a gap of 1e-4. It is for study.
    Route(
        "subgradients",
        applies=lambda _: True,
        pays=lambda _: False,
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
