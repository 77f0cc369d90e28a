"""L-BFGS on all of a model's problems in step, so that they share each pass over X.

An iteration is two matrix products and a line search, and nothing is factored unless a problem
proves slow. The objective is strongly convex, so the gradient's length bounds the error in w.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ...machine.compiled import compiled
from ...machine.threads import shares, spread
from ...problem.problem import Problem
from ...problem.solution import Candidate
from ..budget import Job
from ..cholesky import MOST_FACTORED, Cholesky
from ..each_problem import for_each
from ..newton.factored import moments_of
from .memory import Memory, Metric, times_inverse_hessian
from .rows import LogisticRows, one_of, starting_weights, take_best_step

FINISHED_GRADIENT = 1e-10  # relative to w
ROUNDING_STEP = 1e-15  # a size, in the scores, at which the iterations have stalled
MOST_REMEMBERED = 60  # steps. With 10, hard problems take half as many iterations again
FEWEST_REMEMBERED = 5
MEMORY_NUMBERS = 2**23  # in all the problems' memories, unless the fewest steps take more
# The iterations that renew it, while the curvature settles. With the first alone, a fit takes up to
# twice as many.
METRIC_UPDATES = (0, 3, 9, 27)

FLAT_ROW = 0.01  # of the mean curvature. Rows with less are left out of a Hessian
# Each has a new Hessian. Then Newton's method takes over, which from the start would take up to
# four times as long.
FACTORED_ROUNDS = 8

# Costs
FACTOR_ITERATIONS = 1 / 64  # a Hessian and its factor cost d times so many iterations
FEWEST_ITERATIONS = 30  # that are worth making under one metric
MOST_ITERATIONS = 2000  # where no Hessian can be factored
MOST_SHARED = 12  # problems beyond which a product is bound by arithmetic, and not by reading X
FEWEST_UNKNOWNS = 400  # from which a Hessian at every step is too dear, even for one problem
FEWEST_SHARED_UNKNOWNS = 1000  # the same, over all the problems that share a pass
ROW_COST = 50  # of a row's exponential, in entries of X that could be read meanwhile


def pays(problems: Sequence[Problem]) -> bool:
    design = problems[0].design
    unknowns = min(design.shape)
    shared_unknowns = unknowns * min(len(problems), MOST_SHARED)
    is_large = unknowns >= FEWEST_UNKNOWNS or shared_unknowns >= FEWEST_SHARED_UNKNOWNS
    return design.is_dense and is_large


def _row_products(A: Array, B: Array) -> Array:
    return np.einsum("kj,kj->k", A, B)


@compiled
def _find_directions(
    memory: Memory, metric: Metric, count: int, numbers: Array, vectors: Array
) -> None:
    for place, k in enumerate(numbers):
        times_inverse_hessian(memory, metric, count, k, vectors[place])


@compiled
def _search_lines(
    rows: LogisticRows,
    numbers: Array,
    directions: Array,
    products: Array,
    slopes: Array,
    sizes: Array,
) -> None:
    """Turn each direction into the best step along it. `products` holds X dw."""
    for place, k in enumerate(numbers):
        direction, df = directions[place], products[place]
        for i in range(len(df)):
            df[i] += direction[-1]
        bend = 0.0
        for j in range(len(direction) - 1):
            bend += direction[j] * direction[j]
        t, sizes[place] = take_best_step(one_of(rows, k), df, slopes[place], bend)
        for j in range(len(direction)):
            direction[j] *= t


class _Iterates:
    """The problems' points, each w and last b. `numbers` are the problems to work on."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        first = jobs[0].problem
        n, d = first.design.shape
        count = len(jobs)
        self.design = first.design
        self.fit_intercept = first.fit_intercept
        self.points = np.array(
            [np.append(*starting_weights(job.problem, job.start)) for job in jobs]
        )
        W, b = self.points[:, :-1], self.points[:, -1:]
        products = self.design.dot(W.copy()) if W.any() else np.zeros((count, n))
        Y = np.array([job.problem.y for job in jobs])
        self.rows = LogisticRows.at(first.costs, Y, products + b)
        places = MEMORY_NUMBERS // (2 * count * (d + 1))
        places = min(max(places, FEWEST_REMEMBERED), MOST_REMEMBERED)
        self.memory = Memory.empty(count, places, d)
        self.metric = Metric(np.zeros((count, d)), np.ones(d), np.zeros(count), np.empty((0, 0)))

    def point(self, k: int) -> Candidate:
        return Candidate(self.points[k, :-1].copy(), float(self.points[k, -1]), self.rows.beta[k])

    def gradients(self, numbers: Array) -> Array:
        beta = self.rows.beta
        B = beta if len(numbers) == len(beta) else beta[numbers]
        gradients = self.points[numbers]
        gradients[:, :-1] -= self.design.tdot(B)
        gradients[:, -1] = -B.sum(axis=1) if self.fit_intercept else 0.0
        return gradients

    def errors(self, numbers: Array, gradients: Array) -> Array:
        """The larger of the relative error in w, and the error in b."""
        W, G = self.points[numbers, :-1], gradients[:, :-1]
        squares = _row_products(G, G)
        in_w = np.sqrt(np.where(squares == 0, 0, squares / _row_products(W, W)))
        in_b = abs(gradients[:, -1]) * self.metric.inverse_totals[numbers]
        return np.maximum(in_w, in_b)

    def update_metric(self, numbers: Array) -> None:
        curvature = self.rows.curvature[numbers]
        totals = curvature.sum(axis=1)
        squares = self.design.column_squares(curvature.mean(axis=0))
        if self.fit_intercept:
            centres = self.design.tdot(curvature) / totals[:, None]
            self.metric.centres[numbers] = centres
            self.metric.inverse_totals[numbers] = 1 / totals
            squares -= totals @ centres**2 / len(numbers)
        self.metric.inverse_diagonal[:] = 1 / (1 + np.maximum(squares, 0))

    def factor_hessian(self) -> None:
        """Of the only problem, as its metric."""
        d = self.design.shape[1]
        (curvature,) = self.rows.curvature
        is_curved = curvature > FLAT_ROW * curvature.mean()
        moments = moments_of(self.design, curvature * is_curved)
        if not self.fit_intercept:  # b's equation then keeps it at 0
            moments[:, d] = 0
        penalised = np.append(np.ones(d), not self.fit_intercept)
        self.metric.inverse_totals[:] = self.fit_intercept / curvature.sum()
        self.metric = self.metric._replace(R=Cholesky(self.design, moments, penalised).R)

    def step(self, numbers: Array, gradients: Array, count: int) -> tuple[Array, Array]:
        """Move each point, after `count` earlier steps. Returns the steps, and their sizes."""
        n, d = self.design.shape
        directions = -gradients
        sizes = np.empty(len(numbers))

        def in_shares(work_for_each: float) -> list[slice]:
            return [slice(*share) for share in shares(len(numbers), len(numbers) * work_for_each)]

        def find_directions(part: slice) -> None:
            _find_directions(self.memory, self.metric, count, numbers[part], directions[part])

        def search(part: slice) -> None:
            along = directions[part], products[part], slopes[part]
            _search_lines(self.rows, numbers[part], *along, sizes[part])

        spread(find_directions, in_shares(4 * d * min(count, MOST_REMEMBERED)))
        slopes = _row_products(gradients, directions)
        products = self.design.dot(directions[:, :-1].copy())
        spread(search, in_shares(ROW_COST * n))
        self.points[numbers] += directions
        return directions, sizes


def _is_finished(job: Job, iterates: _Iterates, k: int, error: float) -> bool:
    """The gap is at most the error's square, which says when a loose `tol` is worth a look."""
    if error <= FINISHED_GRADIENT:
        return True
    return error**2 <= job.budget.early_gap and job.budget.may_end_at(
        job.problem, iterates.point(k)
    )


def _iterate(jobs: Sequence[Job], limit: int, factored: bool = False) -> list[Candidate]:
    iterates = _Iterates(jobs)
    if factored:
        iterates.factor_hessian()
    finished = np.zeros(len(jobs), bool)
    numbers: Array = np.arange(len(jobs))
    gradients = iterates.gradients(numbers)
    for job in jobs:
        job.budget.begin("L-BFGS")
    for count in range(limit):
        allowed = np.array([jobs[k].budget.allows() for k in numbers.tolist()], np.bool_)
        numbers, gradients = numbers[allowed], gradients[allowed]
        if len(numbers) == 0:
            break
        if count in METRIC_UPDATES and not factored:
            iterates.update_metric(numbers)
        steps, sizes = iterates.step(numbers, gradients, count)
        new_gradients = iterates.gradients(numbers)
        iterates.memory.add(numbers, count, steps, new_gradients - gradients)

        errors = iterates.errors(numbers, new_gradients)
        for k, error in zip(numbers.tolist(), errors.tolist(), strict=True):
            jobs[k].budget.spend(1)
            jobs[k].budget.report(jobs[k].problem, partial(iterates.point, k))
            finished[k] = _is_finished(jobs[k], iterates, k, error)
        going_on = ~finished[numbers] & (sizes > ROUNDING_STEP)
        numbers, gradients = numbers[going_on], new_gradients[going_on]
    return [iterates.point(k)._replace(finished=bool(done)) for k, done in enumerate(finished)]


def _iterations_per_factor(design: Design) -> int:
    return max(FEWEST_ITERATIONS, int(FACTOR_ITERATIONS * design.shape[1]))


def _finish_alone(job: Job, point: Candidate) -> Candidate:
    """Under its own Hessian, which is renewed when the iterations have cost as much as that."""
    limit = _iterations_per_factor(job.problem.design)
    for _ in range(FACTORED_ROUNDS):
        if point.finished or not (point.finite and job.budget.allows()):
            break
        (point,) = _iterate([job._replace(start=point)], limit, factored=True)
    return point


def solve(jobs: Sequence[Job]) -> list[Candidate]:
    """The problems differ only in their labels. One that is slow is left unfinished."""
    design = jobs[0].problem.design
    n, d = design.shape
    if d > min(MOST_FACTORED, 2 * n):
        return _iterate(jobs, MOST_ITERATIONS)
    shared_per_factor = _iterations_per_factor(design) * min(len(jobs), MOST_SHARED)
    points = _iterate(jobs, FEWEST_ITERATIONS + shared_per_factor // 2)
    if d < FEWEST_UNKNOWNS:
        return points
    return for_each(design, lambda k: _finish_alone(jobs[k], points[k]), range(len(jobs)))
