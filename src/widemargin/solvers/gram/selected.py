"""Many fits that each have their own columns of X, and so their own K, at n^2 for each column.

One compiled loop forms, solves and proves them all, 1.7 times as quickly as a fitter for each.
"""

from typing import NamedTuple

import numpy as np

from ...machine import blas
from ...machine.arrays import Array
from ...machine.compiled import compiled
from ...machine.threads import checkpoint
from ...problem.dual import BoxDual
from . import driver, many, size_limits
from .driver import Outcomes, Workspace


class Selections(NamedTuple):
    """Column j of fit t is (columns[chosen[t, j]] - centre[t, j]) * factors[t, j]."""

    columns: Array  # (any number, n): those of X, each as a row
    chosen: Array  # these three are (fits, width)
    centre: Array
    factors: Array


@compiled
def _form(selections: Selections, t: int, columns: Array, K: Array) -> float:
    """Fit t's columns and K. Returns the longest row's square."""
    for j in range(len(columns)):
        source, target = selections.columns[selections.chosen[t, j]], columns[j]
        centre, factor = selections.centre[t, j], selections.factors[t, j]
        for i in range(len(K)):
            target[i] = (source[i] - centre) * factor
    blas.column_products(columns, K)
    blas.mirror(K)
    longest = 0.0
    for i in range(len(K)):
        longest = max(longest, K[i, i])
    return longest


@compiled
def _solve_fits(
    selections: Selections,
    fits: tuple[int, int],
    duals: BoxDual,
    columns: Array,
    K: Array,
    space: Workspace,
    out: Outcomes,
    longest: Array,
) -> None:
    target, low, high, ridge, epsilon, zero_total = duals
    beta, scores, gaps, intercepts, errors = out
    k = len(target) // len(longest)  # problems in each fit
    for t in range(*fits):
        longest[t] = _form(selections, t, columns, K)
        if t > 0:  # another fold of the same labels has mostly the same columns
            for problem in range(t * k, (t + 1) * k):
                driver.continue_from(duals, beta, problem, problem - k)
        own = slice(t * k, (t + 1) * k)
        own_duals = BoxDual(target[own], low[own], high[own], ridge[own], epsilon, zero_total)
        own_out = Outcomes(beta[own], scores[own], gaps[own], intercepts[own], errors[own])
        driver.solve_and_prove(K, own_duals, space, own_out)


def solve(selections: Selections, problems: many.Problems) -> tuple[Outcomes, Array]:
    """Also each fit's longest row's square. The problems are listed fit by fit."""
    loss, _, duals = problems
    n_fits, width = selections.chosen.shape
    count, n = duals.target.shape
    columns = np.empty((width, n))
    K = np.empty((n, n))
    space = Workspace.for_rows(n, loss.has_margin, with_smo=size_limits.smo_pays(n, width))
    out = Outcomes(*np.zeros((2, count, n)), *np.zeros((3, count)))
    longest = np.empty(n_fits)
    step = 1 + driver.WORK_BETWEEN_CHECKS // (n * n * (n + width))
    for first in range(0, n_fits, step):
        checkpoint()
        fits = first, min(first + step, n_fits)
        _solve_fits(selections, fits, duals, columns, K, space, out, longest)
    out.gaps[many.flat_problems(out.scores)] = np.inf  # a plain fit decides whether w is 0
    return out, longest
