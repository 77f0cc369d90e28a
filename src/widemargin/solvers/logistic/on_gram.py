"""The route for wide data, which sees X only through its Gram matrix.

With K = L L', the rows of L have the same products as those of X, in only n columns. So the
problems are solved on L, and the answer v gives w = X' a, where L' a = v. K costs n^2 d,
and L costs n^3 / 3.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ...design import Design, as_design
from ...machine import blas
from ...machine.arrays import Array, stacked
from ...machine.threads import spread
from ...problem.solution import Candidate
from ..budget import Job
from ..cholesky import Cholesky
from ..gram.matrix import Gram
from . import lbfgs, newton

WIDE = 2  # columns for each row, from which L is enough smaller than X
MOST_DENSE_ROWS = 2000  # beyond this, K costs more than all the passes over X that it spares
MOST_SPARSE_ROWS = 300  # beyond this, sweeps over the non-zeros are the quicker
TRUSTED_ERROR = 1e-10  # in the margins, from K's rounding. A fit with more is finished on X


def pays(design: Design) -> bool:
    n, d = design.shape
    return WIDE * n <= d and n <= (MOST_DENSE_ROWS if design.is_dense else MOST_SPARSE_ROWS)


def _binary_on_root(jobs: Sequence[Job]) -> list[Candidate]:
    """From some hundreds of rows, L-BFGS saves a quarter of the time."""
    if not lbfgs.pays([job.problem for job in jobs]):
        return spread(lambda job: newton.solve(*job), jobs)

    def finish(number: int) -> Candidate:
        problem, _, budget = jobs[number]
        point = points[number]
        return point if point.finished else newton.solve(problem, point, budget)

    points = lbfgs.solve(jobs)
    return spread(finish, range(len(jobs)))


def _on_root(job: Job, L: Design) -> Job:
    start = job.start
    if start is not None:
        start = start._replace(w=L.tdot(start.beta))
    return Job(replace(job.problem, design=L), start, job.budget)


def _coefficients(R: Array, V: Array) -> Array:
    A = V.copy()
    for a in A.reshape(-1, len(R)):
        blas.solve_backward(R, len(R), a)
    return A


def solve(
    gram: Gram,
    jobs: Sequence[Job],
    solve_on_root: Callable[[Sequence[Job]], list[Candidate]] = _binary_on_root,
) -> list[Candidate]:
    R = Cholesky(gram.design, gram.K, gram.jitter).R
    L = as_design(R.T.copy())
    for job in jobs:
        job.budget.begin("Gram matrix")
    points = solve_on_root([_on_root(job, L) for job in jobs])
    A = _coefficients(R, stacked([point.w for point in points]))
    errors = (abs(A) * gram.jitter).reshape(len(points), -1).max(axis=1)
    W = gram.weights(A.reshape(-1, len(R))).reshape(*A.shape[:-1], -1)
    return [
        point._replace(w=w, finished=bool(point.finished and error <= TRUSTED_ERROR))
        for point, w, error in zip(points, W, errors, strict=True)
    ]
