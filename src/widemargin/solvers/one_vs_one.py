"""Solves one-vs-one's problems: small ones all together, and the rest by a plain fit each."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ..problem.certificate import Certificate
from ..problem.dual import ROUNDING_BETA
from ..problem.losses import BoxLoss
from ..problem.pairs import PairProblems
from ..problem.problem import Problem
from ..problem.proof.of_pairs import certify_pairs, score_errors
from ..problem.proof.stretch import clearing
from ..problem.solution import Candidate, Solution
from . import certified
from .budget import Budget, Job, Settings
from .finish.constant import MAYBE_FLAT
from .finish.record import DOUBT_SHARE, TIGHT_GAP
from .gram import blocks, cost
from .routes import InseparableError
from .sharing import for_each

FEWEST_PAIRS = 10  # on fewer, plain fits are quick enough, and spare compiling `gram.blocks`
MOST_ROWS = 1000  # of a pair. On more, a plain fit's Python is nothing beside its arithmetic
SMALL_PANEL = 2**22  # entries of one class's rows, made dense


def _together_pays(problems: PairProblems, settings: Settings) -> bool:
    design, pairs = problems.design, problems.pairs
    is_ordinary = settings.solver == "auto" and settings.max_iter is None
    is_hinge = isinstance(problems.loss, BoxLoss) and problems.loss.has_margin
    if not (is_ordinary and is_hinge and design.sweepable):
        return False
    if problems.penalty.is_sparse or design.stands_for_kernel:
        return False
    longest = design.rows(pairs.rows[pairs.entries(int(pairs.lengths.argmax()))])
    are_small = longest.shape[0] <= MOST_ROWS and cost.MANY_FITS.pays(longest)
    panel = pairs.sizes.max() * design.shape[1]
    size_of_coef = len(pairs) * design.shape[1]
    panel_fits = panel <= max(SMALL_PANEL, size_of_coef)
    return len(pairs) >= FEWEST_PAIRS and are_small and bool(panel_fits)


def _together(
    problems: PairProblems, budget: Budget, start: Candidate | None
) -> Iterator[tuple[int, Solution]]:
    """The pairs that are proved beyond doubt, with their solutions."""
    design, pairs, costs, loss, fit_intercept, penalty = problems
    assert isinstance(loss, BoxLoss)
    posed, centre = design.centred() if fit_intercept else (design, np.zeros(design.shape[1]))
    if penalty.scale is not None:
        posed = posed.scaled(1 / penalty.scale)
    radius = np.sqrt(posed.longest()) + np.linalg.norm(penalty.per_scale(centre))
    if not np.isfinite(radius):
        return
    duals = loss.dual(pairs.y, costs, fit_intercept)
    first_beta = np.zeros(len(costs)) if start is None else start.beta
    answers = blocks.solve(posed, pairs, duals, first_beta, budget)

    beta = answers.beta
    usual_sizes = np.minimum(costs, pairs.repeated(pairs.sums(abs(beta)) / pairs.lengths))
    beta[abs(beta) <= ROUNDING_BETA * usual_sizes] = 0
    W = penalty.per_scale(pairs.tdot(posed, beta))
    point = Candidate(W, answers.intercepts - W @ centre, beta)
    stretches = clearing(answers.errors + score_errors(problems, point, radius))
    point = Candidate(W * stretches[:, None], point.b * stretches, beta)

    gaps, primal, dual, doubts, spreads = certify_pairs(problems, point, radius)
    tol = budget.settings.tol
    beyond_doubt = doubts <= DOUBT_SHARE * (max(tol, TIGHT_GAP) - gaps)
    proved = np.isfinite(answers.gaps) & (gaps <= min(tol, TIGHT_GAP)) & beyond_doubt
    for pair in np.flatnonzero(proved & (spreads > MAYBE_FLAT)).tolist():
        figures = float(gaps[pair]), float(primal[pair]), float(dual[pair])
        certificate = Certificate("optimal", *figures, route="SMO, pivoting")
        line = point.w[pair], point.b[pair], beta[pairs.entries(pair)]
        yield pair, Solution(*line, certificate, 1 + int(answers.pivots[pair]), cause="")


def _plainly(problems: PairProblems, start: Candidate | None, budget: Budget) -> Solution:
    design, pairs, costs, loss, fit_intercept, penalty = problems
    pair = budget.number
    own = pairs.entries(pair)
    rows = pairs.rows[own]
    problem = Problem(design.rows(rows), pairs.y[own], costs[own], loss, fit_intercept, penalty)
    own_start = None if start is None else Candidate(start.w[pair], start.b[pair], start.beta[own])
    try:
        (solution,) = certified.solve([Job(problem, own_start, budget)])
    except InseparableError as error:
        witness = np.zeros(pairs.n_rows)
        witness[rows] = error.witness
        raise InseparableError(pair, witness) from None
    return solution


def solve(problems: PairProblems, settings: Settings, start: Candidate | None) -> list[Solution]:
    """The start's beta has a value for each entry, and a solution's for each of its own pair's."""
    problems = problems._replace(design=problems.design.fetched())
    count = len(problems.pairs)
    budgets = [Budget(settings, pair) for pair in range(count)]
    found: dict[int, Solution] = {}
    if _together_pays(problems, settings):
        with np.errstate(all="ignore"):  # overflow leaves a pair unproved
            found.update(_together(problems, budgets[0], start))
    budgets = [budget for budget in budgets if budget.number not in found]
    solved = for_each(problems.design, partial(_plainly, problems, start), budgets)
    found.update((budget.number, one) for budget, one in zip(budgets, solved, strict=True))
    return [found[pair] for pair in range(count)]
