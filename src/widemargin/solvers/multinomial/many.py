"""Many problems on the same rows, whose labels and costs differ. A held-out row's cost is 0.

The data is dense, and on its principal `axes`, where the Newton matrix is close to its diagonal.
"""

from typing import NamedTuple

import numpy as np

from ...machine.arrays import Array
from ...machine.blas import times_transposed
from ...machine.compiled import compiled, inlined
from ...machine.threads import checkpoint
from ..conjugate import Vectors, add_multiple, conjugate_gradients, full_step, inner
from .preconditioners import centre_classes, divide_by_diagonal, invert_diagonal
from .progress import accuracy, after_step, complete_descent, is_finished, no_progress
from .rows import SoftmaxRows, begin_at, take_best_step, times_curvature

# A problem that needs more than either is better left to the closer preconditioners of a plain fit.
MOST_STEPS = 60
MOST_ITERATIONS = 200  # of one step


class Data(NamedTuple):
    rows: Array  # [Z 1]
    columns: Array  # its transpose
    squares: Array  # of that
    fit_intercept: bool

    @classmethod
    def of(cls, Z: Array, fit_intercept: bool) -> "Data":
        """Without an intercept the last column is 0."""
        rows = np.ones((len(Z), Z.shape[1] + 1))
        rows[:, :-1] = Z
        rows[:, -1] = fit_intercept
        columns = rows.T.copy()
        return cls(rows, columns, columns**2, fit_intercept)


class _System(NamedTuple):
    data: Data
    rows: SoftmaxRows
    df: Array  # (k, n)
    goal: Array  # one element: for residual . preconditioned
    mean: Array  # (axes + 1,): room for that of the classes
    # These are (k, axes + 1). From `step` on they are the memory of the `Vectors`.
    descent: Array
    means: Array
    inverses: Array
    step: Array
    residual: Array
    preconditioned: Array
    direction: Array
    image: Array


@inlined
def _precondition(system: _System, _: Vectors) -> None:
    divide_by_diagonal(system.means, system.inverses, system.residual, system.preconditioned)
    centre_classes(system.preconditioned, system.mean)


@inlined
def _is_solved(system: _System, _: Vectors, product: float) -> bool:
    return not product > system.goal[0]


@inlined
def _multiply(system: _System, _: Vectors) -> None:
    times_transposed(system.direction, system.data.rows, system.df)
    times_curvature(system.rows, system.df)
    times_transposed(system.df, system.data.columns, system.image)
    k, width = system.image.shape
    for c in range(k):
        for j in range(width - 1):
            system.image[c, j] += system.direction[c, j]


@inlined
def _find_step(system: _System, vectors: Vectors, share: float) -> bool:
    times_transposed(system.rows.curvature, system.data.columns, system.means)
    times_transposed(system.rows.curvature, system.data.squares, system.inverses)
    invert_diagonal(system.means, system.inverses, system.data.fit_intercept)
    for place, value in enumerate(system.descent.flat):
        vectors.residual[place] = value
        vectors.solution[place] = 0.0
        vectors.direction[place] = 0.0
    vectors.last_product[0] = 0.0
    _precondition(system, vectors)
    system.goal[0] = share * share * inner(vectors.residual, vectors.preconditioned)
    _, is_solved = conjugate_gradients(
        system, vectors, MOST_ITERATIONS, _precondition, _is_solved, _multiply, full_step
    )
    return is_solved


@compiled
def _newton(system: _System, vectors: Vectors, W: Array) -> bool:
    """From W, in place. Returns whether it reached the optimum."""
    data, rows, df, step = system.data, system.rows, system.df, system.step
    k, width = W.shape
    times_transposed(W, data.rows, df)
    begin_at(rows, df)
    progress = no_progress()
    for _ in range(MOST_STEPS):
        times_transposed(rows.beta, data.columns, system.descent)
        is_stationary = complete_descent(rows, W, data.fit_intercept, system.descent)
        if is_finished(progress, is_stationary):
            return True
        if not _find_step(system, vectors, accuracy(progress)):
            return False
        slope = 0.0
        bend = 0.0
        for c in range(k):
            slope -= inner(system.descent[c], step[c])
            bend += inner(step[c, : width - 1], step[c, : width - 1])
        if not slope < 0:
            return slope == 0
        times_transposed(step, data.rows, df)
        t, size = take_best_step(rows, df, slope, bend)
        for c in range(k):
            add_multiple(W[c], t, step[c])
        progress = after_step(progress, size, True)
    return False


def solve(data: Data, codes: Array, costs: Array, W: Array) -> tuple[Array, Array]:
    """W is (T, k, axes + 1): it comes as the starts, and leaves as the answers.

    Returns the multipliers, which are (T, k, n), and the mask of the problems that were solved.
    """
    T, k, width = W.shape
    n = len(data.rows)
    B = np.empty((T, k, n))
    is_solved = np.empty(T, bool)
    rows = SoftmaxRows.blank(np.empty(n), np.empty(n, np.intp), k)
    memory = np.zeros((8, k, width))
    system = _System(data, rows, np.empty((k, n)), np.zeros(1), np.empty(width), *memory)
    vectors = Vectors._make([*memory[3:].reshape(5, -1), np.zeros(1)])
    for t in range(T):
        checkpoint()
        rows.costs[:] = costs[t]
        rows.codes[:] = codes[t]
        rows.scores[:] = 0
        rows.probabilities[:] = 0
        is_solved[t] = _newton(system, vectors, W[t])
        B[t] = rows.beta
    return B, is_solved
