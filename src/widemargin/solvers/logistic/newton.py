"""Newton's method with a line search, run until the next step would hardly move a margin.

A step costs two products with X and one Newton `system`. On tall data the system's matrix costs
most. So there the first steps take it from a sample of the rows, and the last keep an older one.
"""

import math

import numpy as np

from ...machine.arrays import EPSILON, Array
from ...machine.compiled import compiled
from ...problem.problem import Problem
from ...problem.solution import Candidate
from ..budget import Budget
from ..newton.system import NewtonSystem
from .rows import LogisticRows, starting_weights, take_best_step

MOST_STEPS = 2000
LARGE_STEP = 0.3  # after one, the optimum is still far, and a rough direction will do
ROUGH_ACCURACY = 0.1
FINE_ACCURACY = 3e-3
STALLED_STEP = 1e-7  # below this, a step that fails to halve is rounding
NOISY_STEP = 1e-4  # the same below this, on badly scaled data, once it has happened so many times
MOST_NOISY_STEPS = 8
ROUNDING_STEP = 1e4 * EPSILON
FINISHED_ERROR = 1e-10  # in the margins, or relative to all the steps so far if those are smaller
REFINEMENTS = 2  # of a fit that is exact, and could not be proved

TALL = 20  # rows for each column, from which the matrix costs far more to form than to factor
SAMPLED_PER_COLUMN = 200  # rows that give the matrix to about a tenth
# From a cold start. They save a quarter of a fit; after them the sample's error would set the pace.
SAMPLED_STEPS = 2
# Once the scores have moved so far, a curvature may have changed by this share. Keeping the matrix
# until then saves a quarter of a fit.
STALE_DRIFT = 0.1


@compiled
def _sample(curvature: Array, share: float, out: Array) -> None:
    """Gather the curvature onto a few rows, each of which gets at least `share`."""
    gathered = 0.0
    for i in range(len(curvature)):
        is_heavy = curvature[i] >= share
        gathered += 0.0 if is_heavy else curvature[i]
        is_chosen = gathered >= share
        gathered -= share if is_chosen else 0.0
        out[i] = share if is_chosen else 0.0
        out[i] += curvature[i] if is_heavy else 0.0


class _Curvature:
    """The curvature that the Newton matrix is made from: a sample's, an old one or the true."""

    def __init__(self, problem: Problem, cold: bool) -> None:
        n, d = problem.design.shape
        self.values = np.empty(n)
        self.error = math.inf  # a bound on the relative error of the values
        self._tolerated = STALE_DRIFT if n >= TALL * d else 0.0
        self._sample_size = SAMPLED_PER_COLUMN * (d + 1)
        sampling_pays = cold and problem.design.is_dense and n >= 4 * self._sample_size
        self._samples_left = SAMPLED_STEPS if sampling_pays else 0

    def update(self, true: Array) -> None:
        if self._samples_left > 0:
            self._samples_left -= 1
            _sample(true, true.sum() / self._sample_size, self.values)
        elif self.error >= self._tolerated:
            self.values[:] = true
            self.error = 0.0


def solve(problem: Problem, start: Candidate | None, budget: Budget) -> Candidate:
    design = problem.design
    n = design.shape[0]
    w, b = starting_weights(problem, start)
    products = np.zeros(n) if start is None else design.dot(w)
    rows = LogisticRows.at(problem.costs, problem.y, products + b)
    system = NewtonSystem(design, problem.fit_intercept, budget)
    curvature = _Curvature(problem, cold=start is None)
    point = Candidate(w, b, rows.beta)
    last_size = math.inf
    noisy_steps = 0
    moved = 0.0
    budget.begin("Newton")
    for number in range(MOST_STEPS):
        if not budget.allows():
            break
        g = point.w - design.tdot(rows.beta)
        g_b = -float(rows.beta.sum()) if problem.fit_intercept else 0.0
        accuracy = ROUGH_ACCURACY if last_size > LARGE_STEP else FINE_ACCURACY
        curvature.update(rows.curvature)
        dw, db = system.solve(curvature.values, 1.0, g, g_b, accuracy)
        slope = float(g @ dw) + g_b * db
        if not slope < 0:
            return point._replace(finished=slope == 0)

        df = design.dot(dw)
        df += db
        t, size = take_best_step(rows, df, slope, float(dw @ dw))
        curvature.error += size
        moved += size
        point = Candidate(point.w + t * dw, point.b + t * db, rows.beta)
        budget.spend(1)
        budget.report(problem, point)

        # The next step would be this one's size, times the largest of this one's relative errors.
        seen_error = size / last_size if number > 0 and last_size > 0 else 1.0
        solver_error = accuracy if system.iterated else 0.0
        next_size = size * min(1.0, max(seen_error, solver_error, curvature.error))
        failed_to_halve = size > last_size / 2
        if failed_to_halve and size < NOISY_STEP:
            noisy_steps += 1
        stalled = (failed_to_halve and size < STALLED_STEP) or noisy_steps == MOST_NOISY_STEPS
        worth_a_look = -slope <= budget.early_gap * float(point.w @ point.w)
        meets_loose_tol = worth_a_look and budget.may_end_at(problem, point)
        is_exact = next_size <= max(ROUNDING_STEP, FINISHED_ERROR * min(1.0, moved))
        if is_exact or stalled or meets_loose_tol:
            return point._replace(finished=True)
        last_size = size
    return point


def refined(problem: Problem, point: Candidate, budget: Budget) -> Candidate:
    """A finished point, after more steps in which beta moves along its tangent.

    A beta that is computed from its margin takes on the margin's rounding, which huge columns
    magnify in X' beta. These steps can be too small to move a margin, and still move beta.
    """
    if not point.finished:
        return point
    design = problem.design
    w, b, beta, _ = point
    alpha = abs(beta)
    curvature = alpha * (1 - alpha / problem.costs)
    system = NewtonSystem(design, problem.fit_intercept, budget)
    for _ in range(REFINEMENTS):
        g = w - design.tdot(beta)
        g_b = -float(beta.sum()) if problem.fit_intercept else 0.0
        dw, db = system.solve(curvature, 1.0, g, g_b, FINE_ACCURACY)
        df = design.dot(dw) + db
        if not abs(df).max() < STALLED_STEP:  # beyond which the tangent is not the curve
            break
        w, b, beta = w + dw, b + db, beta - curvature * df
    return Candidate(w, b, beta, finished=True)
