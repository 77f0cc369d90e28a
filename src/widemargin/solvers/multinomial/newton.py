"""Newton's method for one problem. An iteration within a step costs two products with X.

It starts with the cheapest preconditioner, and moves to a closer one as soon as one step's
iterations have cost as much as that one does.
"""

import math

import numpy as np

from ...machine.arrays import Array, squared_length
from ...problem.multinomial import MultinomialProblem
from ...problem.problem import Problem
from ...problem.solution import Candidate
from ..budget import Budget
from ..conjugate import Vectors, conjugate_gradients, full_step, inner
from ..logistic.newton import MOST_STEPS
from . import rounded
from .preconditioners import BY_CLOSENESS, centre_classes, iteration_flops, with_totals
from .progress import Progress, accuracy, after_step, complete_descent, is_finished, no_progress
from .rows import SoftmaxRows, begin_at, take_best_step, times_curvature

MOST_ROUNDED_STEPS = 25  # twice what a well-conditioned problem takes
STALE_DRIFT = 3.0  # in the score that moves most. Most others move a tenth as far
SETTLED_USES = 5  # steps that a preconditioner serves, once the scores have nearly settled
LEAST_ITERATIONS = 4  # which even an exact preconditioner may need, once it is a little stale
MOST_ITERATIONS = 1000  # of one step. Those so far give a direction of descent, and it is taken


def _scores(design: rounded.Multiplier, W: Array) -> Array:
    """W [X 1]'."""
    scores = design.dot(np.ascontiguousarray(W[:, :-1]))
    scores += W[:, -1:]
    return scores


class _System:
    """The Newton matrix at the rows' present scores."""

    def __init__(self, problem: Problem, rows: SoftmaxRows, budget: Budget) -> None:
        self.problem = problem
        self.rows = rows
        self.budget = budget
        self.k = len(rows.beta)
        self.design = rounded.quickest(problem.design, self.k)
        self.kind, *self.closer_kinds = BY_CLOSENESS
        self.drift = math.inf  # of the scores, since the preconditioner was made
        self.mean = np.empty(problem.design.shape[1] + 1)
        self.iterations = 0  # of the last step, under this kind
        self.goal = 0.0  # for residual . preconditioned

    def _by_class(self, vector: Array) -> Array:
        return vector.reshape(self.k, -1)

    def precondition(self, vectors: Vectors) -> None:
        out = self._by_class(vectors.preconditioned)
        self.preconditioner.solve(self._by_class(vectors.residual), out)
        centre_classes(out, self.mean)

    def must_stop(self, _: Vectors, product: float) -> bool:
        return not (product > self.goal and self.budget.allows())

    def multiply(self, vectors: Vectors) -> None:
        direction, image = self._by_class(vectors.direction), self._by_class(vectors.image)
        df = _scores(self.design, direction)
        times_curvature(self.rows, df)
        np.add(direction[:, :-1], self.design.tdot(df), out=image[:, :-1])
        if self.problem.fit_intercept:
            image[:, -1] = df.sum(axis=1)

    def _iterate(self, descent: Array, share: float, limit: int) -> tuple[Array, bool]:
        if self.drift > STALE_DRIFT:
            problem = self.problem
            self.preconditioner = self.kind(problem.design, self.rows, problem.fit_intercept)
            self.drift = 0.0
        vectors = Vectors.starting_at_zero(descent.ravel())
        self.precondition(vectors)
        self.goal = share**2 * inner(vectors.residual, vectors.preconditioned)
        functions = _System.precondition, _System.must_stop, _System.multiply
        self.iterations, is_solved = conjugate_gradients(
            self, vectors, limit, *functions, full_step
        )
        return self._by_class(vectors.solution), is_solved

    def solve(self, descent: Array, progress: Progress) -> tuple[Array, bool]:
        """The step, and whether it is as accurate as the progress so far calls for."""
        share = accuracy(progress)
        uses = SETTLED_USES if progress.last_size < STALE_DRIFT / 2 else 1
        design = self.problem.design
        while self.closer_kinds:
            flops = self.closer_kinds[0].flops(design, self.k)
            if flops == math.inf:
                break
            worth = LEAST_ITERATIONS + flops / uses / iteration_flops(design, self.k)
            if self.iterations <= worth:  # a step seldom takes fewer than the last
                step, is_solved = self._iterate(descent, share, int(min(worth, MOST_ITERATIONS)))
                if is_solved:
                    return step, True
            self.iterations = 0
            self.kind = self.closer_kinds.pop(0)
            self.drift = math.inf
        return self._iterate(descent, share, MOST_ITERATIONS)


def _starting_weights(problem: Problem, start: Candidate | None) -> Array:
    w, b = problem.origin()
    if start is None:
        return np.column_stack([w, problem.constant_intercept(b)])
    W = np.column_stack([start.w, start.b])
    return W - W.mean(axis=0)


def solve(problem: Problem, start: Candidate | None, budget: Budget) -> Candidate:
    assert isinstance(problem, MultinomialProblem)
    W = _starting_weights(problem, start)
    rows = SoftmaxRows.blank(np.array(problem.costs), problem.codes, len(W))
    begin_at(rows, _scores(problem.design, W))
    system = _System(problem, rows, budget)
    progress = no_progress()

    def point(finished: bool = False) -> Candidate:
        return Candidate(W[:, :-1].copy(), W[:, -1].copy(), rows.beta, finished)

    budget.begin("Newton")
    for number in range(MOST_STEPS):
        descent = with_totals(problem.design, rows.beta)
        is_stationary = complete_descent(rows, W, problem.fit_intercept, descent)
        if is_finished(progress, is_stationary):
            return point(finished=True)
        if not budget.allows():
            break
        step, is_solved = system.solve(descent, progress)
        slope = -float(np.vdot(descent, step))
        if not slope < 0:
            return point(finished=slope == 0 and budget.limit is None)

        bend = squared_length(step[:, :-1])
        t, size = take_best_step(rows, _scores(problem.design, step), slope, bend)
        W += t * step
        system.drift += size
        progress = after_step(progress, size, is_solved)
        if progress.noisy_steps or not is_solved or number == MOST_ROUNDED_STEPS:
            system.design = problem.design  # float32 may be what slows it
        budget.spend(1)
        budget.report(problem, point)
        worth_a_look = -slope <= budget.early_gap * float(abs(rows.beta).sum())
        if worth_a_look and budget.may_end_at(problem, point()):
            return point(finished=True)
    return point()
