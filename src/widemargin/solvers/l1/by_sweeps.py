"""Solves a `Lasso` roughly, by coordinate descent over sparse columns.

The intercept is kept at its best all along, which centres the columns and leaves them sparse. Most
sweeps visit the support alone, and cost a pass over its non-zeros. They go in pairs, back and
forth, with Nesterov's momentum, which restarts when it overshoots (O'Donoghue and Candes, 2015).
So they need the root of the number that plain ones would.
"""

import math
from typing import NamedTuple

import numpy as np

from ...machine.arrays import Array, scattered
from ...machine.compiled import compiled, inlined
from ...machine.interrupts import checkpoint
from .lasso import Lasso, step_alone
from .lines import Lines, line

# The share of the first sweep's change at which sweeps have converged. Near the optimum they may
# go on, to a share in proportion to the point's error, since that spares whole Newton steps.
ACCURACY = 0.03
ACCURACY_PER_ERROR = 30
BEST_ACCURACY = 1e-4
PAIRS_PER_FULL_SWEEP = 2  # which visits all the columns
ENTRIES_BETWEEN_CHECKPOINTS = 2**26


class State(NamedTuple):
    columns: Lines  # of [X 1] on the rows with curvature, each entry times the root of that
    cross_terms: Array  # the Hessian's, between each column and the intercept
    diagonal: Array  # the Hessian's, with the intercept at its best
    inverse_curvature: float  # the intercept's; 0 if there is none
    step: Array
    df: Array  # from the columns' steps, on the same rows and times the same roots


class _History(NamedTuple):
    step: Array  # after the last pair of sweeps
    df: Array  # the same
    start: Array  # the step from which this pair began


@inlined
def _dot(columns: Lines, j: int, vector: Array) -> float:
    values, rows = line(columns, j)
    total = 0.0
    for p in range(len(values)):
        total += values[p] * vector[rows[p]]
    return total


@compiled
def _sweep(lasso: Lasso, state: State, visits_all: bool, is_backward: bool) -> float:
    """Returns the length of the change, measured by the Hessian's diagonal."""
    columns, cross_terms, diagonal, inverse_curvature, step, df = state
    size = len(diagonal)
    db = step[-1]
    moved = 0.0
    for turn in range(size):
        j = size - 1 - turn if is_backward else turn
        if not visits_all and lasso.point[j] + step[j] == 0:
            continue
        gradient = lasso.gradient[j] + lasso.diagonal[j] * step[j] + cross_terms[j] * db
        gradient += _dot(columns, j, df) - diagonal[j] * step[j]
        new = step_alone(lasso.point[j], gradient, lasso.thresholds[j], diagonal[j])
        change = new - step[j]
        if change != 0:
            step[j] = new
            values, rows = line(columns, j)
            for p in range(len(values)):
                df[rows[p]] += change * values[p]
            db -= change * cross_terms[j] * inverse_curvature
            moved += diagonal[j] * change * change
    step[-1] = db
    return math.sqrt(moved)


@inlined
def _extrapolate(values: Array, last: Array, momentum: float) -> None:
    for j, value in enumerate(values):
        values[j] = value + momentum * (value - last[j])
        last[j] = value


@inlined
def _has_overshot(state: State, history: _History) -> bool:
    """Whether the sweeps went against the momentum."""
    product = 0.0
    for j, curvature in enumerate(state.diagonal):
        by_sweeps = state.step[j] - history.start[j]
        product += curvature * by_sweeps * (state.step[j] - history.step[j])
    return product < 0


@compiled
def _descend(
    lasso: Lasso, state: State, history: _History, accuracy: float, most: int, at_once: int
) -> bool:
    """Whether the sweeps have converged. It looks for Ctrl-C after `at_once` pairs."""
    first = last = _sweep(lasso, state, True, False)
    since_restart = 0
    for pair in range(1, most // 2 + 1):
        if pair % at_once == 0:
            checkpoint()
        momentum = since_restart / (since_restart + 3)
        _extrapolate(state.step, history.step, momentum)
        _extrapolate(state.df, history.df, momentum)
        for j, value in enumerate(state.step):
            history.start[j] = value
        _sweep(lasso, state, False, True)
        visits_all = pair % PAIRS_PER_FULL_SWEEP == 0
        moved = _sweep(lasso, state, visits_all, False)
        if visits_all:
            last = moved
        if last <= accuracy * first:
            break
        since_restart = 0 if _has_overshot(state, history) else since_restart + 1
    return last <= ACCURACY * first


@compiled
def _weigh(columns: Lines, roots: Array, numbers: Array, out: Lines, sums: Array) -> None:
    """Fill in `State.columns`, and their products with themselves and with the roots.

    Every entry is written, and one without curvature is overwritten by the next. That spares a
    branch. `numbers` are the rows' among those with curvature.
    """
    end = 0
    for j in range(len(columns.indptr) - 1):
        values, rows = line(columns, j)
        squares = 0.0
        cross_term = 0.0
        for p in range(len(values)):
            root = roots[rows[p]]
            value = root * values[p]
            out.values[end] = value
            out.indices[end] = numbers[rows[p]]
            end += 1 if root > 0 else 0
            squares += value * value
            cross_term += value * root
        out.indptr[j + 1] = end
        sums[0, j] = squares
        sums[1, j] = cross_term


def first_state(columns: Lines, lasso: Lasso, curved: Array) -> State:
    """From the columns of [X 1]. `curved` is as in `on_rows`."""
    weighted = Lines.empty((columns.n_lines, len(curved)), len(columns.values))
    numbers = scattered(np.arange(len(curved)), curved, columns.width).astype(np.intp)
    sums = np.empty((2, columns.n_lines))
    _weigh(columns, np.sqrt(lasso.curvature), numbers, weighted, sums)
    squares, cross_terms = sums[0, :-1], sums[1, :-1]
    has_intercept = lasso.thresholds[-1] == 0
    intercept_curvature = sums[0, -1] + lasso.diagonal[-1]
    inverse_curvature = float(1 / intercept_curvature) if has_intercept else 0.0
    diagonal = np.maximum(squares - inverse_curvature * cross_terms**2, 0) + lasso.diagonal[:-1]
    step = np.zeros(len(lasso.point))
    step[-1] = -inverse_curvature * lasso.gradient[-1]
    return State(weighted, cross_terms, diagonal, inverse_curvature, step, np.zeros(len(curved)))


def descend(lasso: Lasso, state: State, error: float, most: int) -> bool:
    """Whether at most so many sweeps converge. `error` is the point's, as in `L1Outcome`."""
    history = _History(state.step.copy(), state.df.copy(), state.step.copy())
    accuracy = min(max(ACCURACY_PER_ERROR * error, BEST_ACCURACY), ACCURACY)
    at_once = 1 + ENTRIES_BETWEEN_CHECKPOINTS // int(state.columns.indptr[-1])
    return _descend(lasso, state, history, accuracy, most, at_once)
