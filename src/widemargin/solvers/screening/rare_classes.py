"""The route for rare classes, as when each of many classes stands against all the rest.

Such a problem has few support vectors: some of the rare rows, and the common rows nearest to them.
So it is solved on a working set of some hundreds of rows, through their Gram matrix. A scan of all
the rows then confirms the answer, or finds those that must join. The problems go in step, so that
one matrix product is the scan for all of them. A few such scans are the whole cost in X.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...design import Design
from ...machine.arrays import Array, scattered
from ...machine.threads import spread
from ...problem.problem import Problem
from ...problem.solution import Candidate
from ..budget import Job
from ..gram import single, size_limits
from ..gram.matrix import Gram
from .working_set import SCORE_ROUNDING

RARE = 15  # rows for each rare one, from which a working set is much smaller than the whole
MOST_RARE_ROWS = 1000
MOST_RARE_PER_COLUMN = 3  # with more rare rows K is of low rank, and a d x d system is smaller
FEWEST_ROWS = 2000  # on fewer, one K of all the rows serves every problem sooner
FEWEST_JOINING = 100  # rows that a scan may add, or half as many as there are support vectors
NEAR_MARGIN = 0.1  # rows that clear the margin by less may join too, since they often come to count
MOST_ROWS = 3000  # in a working set. One that would be larger is left to the next route
MOST_SCANS = 30


def _rare_rows(problem: Problem) -> int:
    positives = int(np.count_nonzero(problem.y > 0))
    return min(positives, len(problem.y) - positives)


def _weighted_rare_rows(problem: Problem) -> float:
    """Rare rows of a large weight, as under balanced classes, can hold up as many common ones."""
    count = _rare_rows(problem)
    if problem.hard:
        return count
    total = float(problem.costs.sum())
    difference = float(problem.costs @ problem.y)
    lighter_share = (1 - abs(difference) / total) / 2
    return max(count, lighter_share * len(problem.y))


def pays(problems: Sequence[Problem]) -> bool:
    """It goes by the median problem: the others can still be handed on."""
    design = problems[0].design
    n, d = design.shape
    if n < FEWEST_ROWS or not (design.is_dense and problems[0].loss.has_margin):
        return False
    if d >= n and size_limits.ONE_FIT.pays(design):  # most rows will count
        return False
    rare_rows = np.median([_weighted_rare_rows(problem) for problem in problems])
    return bool(rare_rows <= min(n / RARE, MOST_RARE_ROWS, MOST_RARE_PER_COLUMN * d))


def _least(values: Array, count: int) -> Array:
    """The places of the smallest values, in no order."""
    if count >= len(values):
        return np.arange(len(values))
    return np.argpartition(values, count)[:count]


class _Fit:
    """One problem's working set, and its solution there."""

    def __init__(self, job: Job) -> None:
        self.problem, start, self.budget = job
        self.point = start or Candidate(*self.problem.origin(), np.zeros(len(job.problem.y)))
        self.rows = np.empty(0, np.intp)
        self.is_open = True
        self.scans = 0
        self.budget.begin("working sets")

    def first_direction(self) -> Array:
        """The weights that make the difference of the classes' means."""
        y = self.problem.y
        positives = np.count_nonzero(y > 0)
        return y / np.where(y > 0, positives, len(y) - positives)

    def choose_first_rows(self, products: Array) -> None:
        """The support vectors of the start, and from each class the rows nearest to the other."""
        y = self.problem.y
        margins = y * products
        count = max(FEWEST_JOINING, _rare_rows(self.problem))
        chosen = self.point.beta != 0
        for label in (-1, 1):
            own = np.flatnonzero(y == label)
            chosen[own[_least(margins[own], count)]] = True
        self._adopt(np.flatnonzero(chosen))

    def _adopt(self, rows: Array) -> None:
        self.rows = rows
        self.is_open = len(rows) <= MOST_ROWS and self.scans < MOST_SCANS

    def solve_on(self, design: Design) -> None:
        """`design` holds the working set."""
        local = replace(self.problem.rows(self.rows), design=design)
        start = self.point._replace(beta=self.point.beta[self.rows])
        with self.budget.unheard():
            (found,) = single.solve(Gram.of(design), [Job(local, start, self.budget)])
        beta = scattered(found.beta, self.rows, len(self.problem.y))
        self.point = found._replace(beta=beta, finished=False)
        self.is_open = found.finished
        self.budget.report(self.problem, self.point)

    def scan(self, products: Array) -> None:
        """Finish, or keep the rows that count and let the worst of the others join."""
        self.scans += 1
        margins = self.problem.margins(products, self.point.b)
        is_support = self.point.beta[self.rows] != 0
        kept = self.rows[is_support | (margins[self.rows] < 1 + NEAR_MARGIN)]
        margins[self.rows] = np.inf
        if not margins.min() < 1 - SCORE_ROUNDING:
            self.point = self.point._replace(finished=True)
            self.is_open = False
            return
        near = np.flatnonzero(margins < 1 + NEAR_MARGIN)
        count = max(FEWEST_JOINING, int(is_support.sum()) // 2)
        self._adopt(np.sort(np.append(kept, near[_least(margins[near], count)])))


def _solve_all(design: Design, fits: list[_Fit]) -> None:
    """Rows that lie elsewhere are fetched once, however many working sets hold them."""
    union = np.unique(np.concatenate([fit.rows for fit in fits]))
    here = design.rows(union).fetched()

    def solve_one(fit: _Fit) -> None:
        places = np.searchsorted(union, fit.rows)
        fit.solve_on(here.rows(places).fetched())

    spread(solve_one, fits)


def solve(jobs: Sequence[Job]) -> list[Candidate]:
    """The problems differ only in their labels. One with a large support is left unfinished."""
    design = jobs[0].problem.design
    every_fit = [_Fit(job) for job in jobs]
    if jobs[0].start is None:
        W = design.tdot(np.array([fit.first_direction() for fit in every_fit]))
    else:
        W = np.array([fit.point.w for fit in every_fit])
    for fit, products in zip(every_fit, design.dot(W), strict=True):
        fit.choose_first_rows(products)

    while True:
        fits = [fit for fit in every_fit if fit.is_open and fit.budget.allows()]
        if not fits:
            break
        _solve_all(design, fits)
        solved = [fit for fit in fits if fit.is_open]
        if solved:
            W = np.array([fit.point.w for fit in solved])
            for fit, products in zip(solved, design.dot(W), strict=True):
                fit.scan(products)
    return [fit.point for fit in every_fit]
