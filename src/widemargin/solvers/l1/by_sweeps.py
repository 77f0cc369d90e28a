"""Solves a `Lasso` roughly, by coordinate descent over sparse columns.

The intercept is kept at its best all along, which centres the columns and leaves them sparse. Most
sweeps visit the support alone, and cost a pass over its non-zeros.
"""

import math
from typing import NamedTuple

import numpy as np

from ...design import Design
from ...design.rows import Rows, axpy, dot
from ...machine.arrays import Array
from ...machine.compiled import compiled
from ...machine.threads import checkpoint
from .lasso import Lasso, step_alone

ACCURACY = 0.03  # the share of the first sweep's change at which the sweeps end
SWEEPS_OF_SUPPORT = 4  # for each sweep of all the columns
MOST_SWEEPS = 200


class _State(NamedTuple):
    columns: Rows  # of X, each entry times the root of its row's curvature
    cross_terms: Array  # the Hessian's, between each column and the intercept
    diagonal: Array  # the Hessian's, with the intercept at its best
    inverse_curvature: float  # the intercept's; 0 if there is none
    step: Array
    df: Array  # from the columns' steps, times the same roots


@compiled
def _sweep(lasso: Lasso, state: _State, order: Array) -> float:
    """Returns the length of the change, measured by the Hessian's diagonal."""
    columns, cross_terms, diagonal, inverse_curvature, step, df = state
    db = step[-1]
    moved = 0.0
    for j in order:
        gradient = lasso.gradient[j] + lasso.diagonal[j] * step[j] + cross_terms[j] * db
        gradient += dot(columns, j, df) - diagonal[j] * step[j]
        new = step_alone(lasso.point[j], gradient, lasso.thresholds[j], diagonal[j])
        change = new - step[j]
        if change != 0:
            step[j] = new
            axpy(columns, j, change, df)
            db -= change * cross_terms[j] * inverse_curvature
            moved += diagonal[j] * change * change
    step[-1] = db
    return math.sqrt(moved)


def _first_state(transposed: Design, lasso: Lasso, curved: Array) -> _State:
    columns = transposed.scaled(np.sqrt(lasso.curvature)).columns(curved)
    cross_terms = columns.dot(np.sqrt(lasso.curvature[curved]))
    has_intercept = lasso.thresholds[-1] == 0
    inverse_curvature = float(has_intercept / (lasso.curvature.sum() + lasso.diagonal[-1]))
    centred_squares = columns.squared_norms() - inverse_curvature * cross_terms**2
    diagonal = np.maximum(centred_squares, 0) + lasso.diagonal[:-1]
    step = np.zeros(len(lasso.point))
    step[-1] = -inverse_curvature * lasso.gradient[-1]
    return _State(
        columns.local(), cross_terms, diagonal, inverse_curvature, step, np.zeros(len(curved))
    )


def solve(
    transposed: Design, lasso: Lasso, curved: Array, random: np.random.Generator
) -> tuple[Array, bool]:
    """The step, and whether it is as accurate as was wanted. `curved` is as in `on_rows`."""
    state = _first_state(transposed, lasso, curved)
    size = transposed.shape[0]
    wanted = ACCURACY * _sweep(lasso, state, random.permutation(size))
    for _ in range(MOST_SWEEPS // (1 + SWEEPS_OF_SUPPORT)):
        checkpoint()
        support = np.flatnonzero((lasso.point + state.step)[:-1])
        for _ in range(SWEEPS_OF_SUPPORT):
            _sweep(lasso, state, random.permutation(support))
        if _sweep(lasso, state, random.permutation(size)) <= wanted:
            return state.step, True
    return state.step, False
