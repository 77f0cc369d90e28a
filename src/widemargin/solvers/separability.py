"""Whether a hard margin exists, with a witness where it does not.

Separability ignores the scale of a column, so the test runs on columns scaled to a range of 1.
There Newton's rounds either reach a hyperplane with every row on its own side, or their multipliers
grow without bound while X' (alpha y) does not. Normalised, they then tend to a point that lies in
both classes' convex hulls.
"""

from dataclasses import replace

import numpy as np

from ..design import as_design
from ..machine.arrays import Array
from ..problem.joint import JointProblem
from ..problem.problem import Problem
from . import newton
from .budget import Budget

CERTAIN = 1e-14  # hulls this close, in units of each column's range, meet as far as float64 can say
ACCEPTED = 1e-10  # the same, once the rounds can get them no closer


def _normalised(problem: Problem, weights: Array) -> tuple[Array, float]:
    """The weights as a witness, and the distance that it leaves between the hulls."""
    if isinstance(problem, JointProblem):
        witness = problem.feasible(weights)
        witness /= problem.gain(witness)
    elif problem.fit_intercept:
        positive = problem.y > 0
        witness = weights / np.where(positive, weights[positive].sum(), weights[~positive].sum())
    else:
        witness = weights / weights.sum()
    distance = float(abs(problem.design.tdot(witness * problem.y)).max())
    return witness, distance if distance >= 0 else np.inf


def _on_rows(problem: Problem, index: Array, budget: Budget) -> Array | None:
    """A witness among some of the rows is one for them all."""
    part = problem.rows(index)
    found = _search(part, budget) if np.ptp(part.y, axis=-1).all() else None
    if found is None:
        return None
    witness = np.zeros(problem.y.shape)
    witness[..., index] = found
    return witness


def _on_whitened(problem: Problem, budget: Budget) -> Array | None:
    """Nearly dependent columns can leave the rounds undecided. Orthonormal ones span the same."""
    n, d = problem.design.shape
    if n * d * min(n, d) > 2**30 or n * d > problem.design.copy_limit:
        return None
    X = problem.design.panel(0, d)
    U, values, _ = np.linalg.svd(X - X.mean(axis=0) * problem.fit_intercept, full_matrices=False)
    U = U[:, values >= 1e-13 * values[0]]
    return _search(replace(problem, design=as_design(U / abs(U).max())), budget, again=False)


def _search(problem: Problem, budget: Budget, again: bool = True) -> Array | None:
    n, d = problem.design.shape
    sample = 1000 + 20 * d
    if (
        n > 4 * sample
        and (found := _on_rows(problem, np.arange(0, n, n // sample), budget)) is not None
    ):
        return found
    best, least, stalled, previous = None, np.inf, 0, np.zeros(problem.y.shape)
    for end in newton.rounds(problem, None, budget, laxity=0):
        if end.slack.max() < 0.5:
            return None
        growth, previous = np.maximum(end.point.alpha - previous, 0), end.point.alpha
        witness, distance = _normalised(problem, growth)
        stalled = 0 if distance < least / 2 else stalled + 1
        if distance < least:
            best, least = witness, distance
        if least <= CERTAIN or (least <= ACCEPTED and stalled >= 3):
            break
        leading = np.flatnonzero(np.atleast_2d(growth > 1e-3 * growth.max()).any(axis=0))
        few = (
            distance < 1e-3
            and n > 500
            and 4 * len(leading) < np.atleast_2d(previous).any(axis=0).sum()
        )
        if few and (found := _on_rows(problem, leading, budget)) is not None:
            return found
    if least <= ACCEPTED:
        return best
    return _on_whitened(problem, budget) if again and not budget.limit else None


def find_witness(problem: Problem, budget: Budget) -> Array | None:
    """None if the classes are separable, or if the budget ended first."""
    low, high = problem.design.column_ranges()
    spans = high - low if problem.fit_intercept else np.maximum(high, -low)
    design = problem.design.scaled(1 / np.where(spans > 1e-300, spans, 1))
    budget.begin("separability test")
    return _search(replace(problem, design=design), budget)
