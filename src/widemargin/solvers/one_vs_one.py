"""Solves one-vs-one's problems: small ones all together, and the rest by a plain fit each."""

from functools import partial

import numpy as np

from ..machine.arrays import scattered
from ..problem.dual import ROUNDING_BETA
from ..problem.pairs import PairProblems
from ..problem.problem import Problem
from ..problem.solution import Candidate, InseparableError, Solution
from . import certified
from .budget import Budget, Job, Settings
from .each_problem import for_each
from .finish.pairs import proved_pairs
from .routes.many_fits import PAIRS_ON_GRAM_BLOCKS


def _together(
    problems: PairProblems, start: Candidate | None, budget: Budget
) -> dict[int, Solution]:
    """The solutions of the pairs that could be proved."""
    design, pairs, costs, _, fit_intercept, penalty = problems
    posed, centre = design.centred(fit_intercept)
    if penalty.scale is not None:
        posed = posed.scaled(1 / penalty.scale)
    radius = np.sqrt(posed.longest()) + np.linalg.norm(penalty.per_scale(centre))
    if not np.isfinite(radius):
        return {}
    first_beta = np.zeros(len(costs)) if start is None else start.beta
    answers = PAIRS_ON_GRAM_BLOCKS.run(problems._replace(design=posed), first_beta, budget)

    beta = answers.beta
    mean_sizes = pairs.sums(abs(beta)) / pairs.lengths
    usual_sizes = np.minimum(costs, pairs.repeated(mean_sizes))
    beta[abs(beta) <= ROUNDING_BETA * usual_sizes] = 0
    W = penalty.per_scale(pairs.tdot(posed, beta))
    point = Candidate(W, answers.intercepts - W @ centre, beta)
    return proved_pairs(problems, point, answers, radius, budget.settings.tol)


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
        raise InseparableError(pair, scattered(error.witness, rows, pairs.n_rows)) from None
    return solution


def solve(problems: PairProblems, settings: Settings, start: Candidate | None) -> list[Solution]:
    """The start's beta has a value for each entry, and a solution's for each of its own pair's."""
    problems = problems._replace(design=problems.design.fetched())
    count = len(problems.pairs)
    budgets = [Budget(settings, pair) for pair in range(count)]
    found: dict[int, Solution] = {}
    if PAIRS_ON_GRAM_BLOCKS.pays(problems, settings):
        with np.errstate(all="ignore"):  # overflow leaves a pair unproved
            found = _together(problems, start, budgets[0])
    budgets = [budget for budget in budgets if budget.number not in found]
    solved = for_each(problems.design, partial(_plainly, problems, start), budgets)
    found.update((budget.number, one) for budget, one in zip(budgets, solved, strict=True))
    return [found[pair] for pair in range(count)]
