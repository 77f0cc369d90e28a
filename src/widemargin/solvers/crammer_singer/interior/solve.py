"""The method's loop, for one problem under a budget or for a batch without Python."""

import math
from typing import NamedTuple

import numpy as np

from ....design import Design
from ....machine import blas
from ....machine.arrays import Array
from ....machine.compiled import compiled
from ....machine.interrupts import checkpoint
from ....machine.threads import blas_threads, shares, spread
from ....problem.crammer_singer import CrammerSingerProblem
from ....problem.solution import Candidate
from ...budget import Budget
from . import face, lists, steps
from .equations import Equations, Step
from .lists import Columns, Data, Point

MOST_UNKNOWNS = 4000  # whose matrix and its factor take 256 MB
MOST_COLUMNS = 200  # beyond which BLAS, in Newton's rounds, forms the matrix the quicker
COPY_GROWTH = 4  # the most numbers that a dense copy may have for each that is stored,
SMALL_COPY = 2**24  # unless it is within 128 MB
# Within both of these, or with so many rows, the method beats the sweeps.
FEW_UNKNOWNS = 500
FEW_COLUMNS = 64
ROWS_PER_UNKNOWN = 5
MOST_STEPS = 150  # and one for each class
USUAL_STEPS = 15
FINISHING_GAP = 1e-7  # at which the exact finish is first tried
GAP_BETWEEN_FINISHES = 10  # the factor by which it must then fall before the next try
LEAST_GAP = 1e-18  # so low because a small C shows its face late, and slacks keep their digits
USEFUL_GAP = 1e-4  # below which a point that is not finished is a good start for another method
KEPT_GAP = 1e-13  # below which rounding may already have spoilt the steps
WORK_BETWEEN_CHECKS = 10**8  # operations in compiled code between two looks for Ctrl-C

# The slacks that are still undecided go as the root of the gap. A row lists the classes that trail
# by less than NEAR times that, and a step may let a class overshoot by a share of this distance.
NEAR = 3.0
OVERSHOOT = 0.1
# A step this short doubles the caution, which multiplies that distance and lengthens the lists.
SHORT_STEP = 0.1
MOST_CAUTION = 1e3
CAUTIOUS_LIST = 16  # the length up to which a list then counts as short
# In the rows a long list costs little. On hundreds of classes this saves a third of the steps.
CLASSES_PER_LISTED = 8


class Work(NamedTuple):
    point: Point
    spare: Point
    equations: Equations
    step: Step
    trial: Step
    leads: Array
    counts: Array

    @classmethod
    def empty(cls, n: int, k: int, width: int) -> "Work":
        return cls(
            point=Point.empty(n, k, width),
            spare=Point.empty(n, k, width),
            equations=Equations.empty(n, k, width),
            step=Step.empty(n, k, width),
            trial=Step.empty(n, k, width),
            leads=np.empty((n, k)),
            counts=np.empty(steps.BINS, np.intp),
        )


class Progress(NamedTuple):
    objective: float
    gap: float  # the complementarity over the objective; 0 at the optimum
    finishing_gap: float
    near: float
    caution: float


class Answers(NamedTuple):
    W: Array  # (T, k, width)
    beta: Array  # (T, k, n)
    is_finished: Array


def _unknowns(design: Design, k: int) -> int:
    return (k - 1) * (design.shape[1] + 1)


def is_affordable(design: Design, k: int) -> bool:
    """Whether a dense copy of X is small enough, and the matrices that are factored too."""
    n, d = design.shape
    most_copied = min(design.copy_limit, max(COPY_GROWTH * design.stored, SMALL_COPY))
    is_small = min(n, _unknowns(design, k)) <= MOST_UNKNOWNS and k * d**2 <= MOST_UNKNOWNS**2
    return d <= MOST_COLUMNS and n * d <= most_copied and is_small


def pays(design: Design, k: int) -> bool:
    """With few rows for each weight the classes are often nearly separable, which suits sweeps."""
    n, d = design.shape
    unknowns = _unknowns(design, k)
    is_small = unknowns <= FEW_UNKNOWNS and d <= FEW_COLUMNS
    return is_affordable(design, k) and (is_small or n >= ROWS_PER_UNKNOWN * unknowns)


def columns_of(design: Design, fit_intercept: bool) -> tuple[Columns, Array]:
    """A dense copy, and the centre that an intercept lets it take off each column.

    A column that is mostly zeros keeps them, and its mean is within a deviation of 0 anyway.
    """
    n, d = design.shape
    X = np.ones((n, d + fit_intercept))
    X[:, :d] = design.panel(0, d)
    is_centred = fit_intercept & (np.count_nonzero(X[:, :d], axis=0) > n / 2)
    centre = np.where(is_centred, X[:, :d].mean(axis=0), 0.0)
    X[:, :d] -= centre
    penalty = np.where(np.arange(X.shape[1]) < d, 1.0, 0.0)
    return Columns(X, penalty, np.sqrt(np.einsum("ij,ij->j", X, X) / n)), centre


def weights_and_intercepts(W: Array, centre: Array) -> tuple[Array, Array]:
    """For the columns before `columns_of` centred them."""
    d = len(centre)
    w = W[..., :d].copy()
    b = W[..., d] if W.shape[-1] > d else np.zeros(W.shape[:-1])
    return w, b - np.vecdot(w, centre)


@compiled
def _begin(data: Data, point: Point) -> tuple[float, float, float, float, float]:
    """Returns the first `Progress`."""
    lists.begin(data, point)
    objective = 0.0
    for i in range(len(data.costs)):
        objective += data.costs[i]
    return objective, 1.0, FINISHING_GAP, 1.0, 1.0


@compiled
def _advance(
    data: Data, work: Work, progress: Progress
) -> tuple[float, float, float, float, float]:
    """One step, and then the exact finish or new lists. Returns the next `Progress`."""
    point, spare, equations, step, trial, leads, counts = work
    objective, _, finishing_gap, near, caution = progress
    length = steps.find(data, point, equations, step, trial, counts)
    length = steps.within_overshoot(data, point, step, length, OVERSHOOT * near, trial.W, leads)
    steps.move(point, step, length)
    gap = steps.complementarity(point, step, 0.0) / objective

    if gap < finishing_gap:
        lists.copy(point, spare)
        if face.finish(data, spare, equations, step, leads):
            lists.copy(spare, point)
            return objective, 0.0, finishing_gap, near, caution
        finishing_gap = gap / GAP_BETWEEN_FINISHES

    if length < SHORT_STEP and caution < MOST_CAUTION:
        caution *= 2
    near = NEAR * math.sqrt(gap * len(leads) / point.starts[-1])
    lists.copy(point, spare)
    short = lists.SHORT_LIST if caution == 1 else CAUTIOUS_LIST
    if len(equations.in_rows.rows):
        short = max(short, len(point.W) // CLASSES_PER_LISTED)
    objective = lists.renew(data, spare, point, leads, caution * near, short)
    return objective, gap, finishing_gap, near, caution


@compiled
def _fill_beta(data: Data, point: Point, beta: Array) -> None:
    """beta is (k, n), and comes as zeros."""
    for i in range(len(data.codes)):
        own = data.codes[i]
        own_multiplier = 0.0
        mass = 0.0
        for e in range(point.starts[i], point.starts[i + 1]):
            if point.classes[e] == own:
                own_multiplier = point.multipliers[e]
            elif point.multipliers[e] > 0:
                beta[point.classes[e], i] = -point.multipliers[e]
                mass += point.multipliers[e]
        beta[own, i] = min(mass, data.costs[i]) if own_multiplier > 0 else data.costs[i]


@compiled
def _solve_each(
    columns: Columns, codes: Array, costs: Array, work: Work, step_work: float, out: Answers
) -> None:
    unchecked_work = 0.0
    for t in range(len(codes)):
        data = Data(columns.X, columns.penalty, columns.sizes, codes[t], costs[t])
        progress = Progress(*_begin(data, work.point))
        for _ in range(MOST_STEPS + len(work.point.W)):
            progress = Progress(*_advance(data, work, progress))
            unchecked_work += step_work
            if unchecked_work > WORK_BETWEEN_CHECKS:
                checkpoint()
                unchecked_work = 0.0
            if not progress.gap > LEAST_GAP:
                break
        out.is_finished[t] = progress.gap == 0
        _fill_beta(data, work.point, out.beta[t])
        for c in range(out.W.shape[1]):
            for j in range(out.W.shape[2]):
                out.W[t, c, j] = work.point.W[c, j]


def solve_many(columns: Columns, k: int, codes: Array, costs: Array) -> Answers:
    """Codes and costs are (T, n). Each problem must have every class, and finite costs."""
    T = len(codes)
    n, width = columns.X.shape
    codes = np.ascontiguousarray(codes, np.intp)
    costs = np.ascontiguousarray(costs)
    answers = Answers(np.empty((T, k, width)), np.zeros((T, k, n)), np.empty(T, bool))
    step_work = blas.cholesky_flops(k * width) + n * min(k, lists.SHORT_LIST) * width**2

    def solve_share(share: tuple[int, int]) -> None:
        some = slice(*share)
        out = Answers._make(field[some] for field in answers)
        _solve_each(columns, codes[some], costs[some], Work.empty(n, k, width), step_work, out)

    spread(solve_share, shares(T, T * USUAL_STEPS * step_work))
    return answers


def solve(problem: CrammerSingerProblem, budget: Budget) -> Candidate | None:
    """The optimum, a start for another method, or nothing. The costs must be finite."""
    k, n = problem.y.shape
    columns, centre = columns_of(problem.design, problem.fit_intercept)
    width = columns.X.shape[1]
    data = Data(*columns, problem.codes, np.array(problem.costs))
    work = Work.empty(n, k, width)

    def point() -> Candidate:
        beta = np.zeros((k, n))
        _fill_beta(data, work.point, beta)
        return Candidate(*weights_and_intercepts(work.point.W, centre), beta)

    budget.begin("interior point")
    progress = Progress(*_begin(data, work.point))
    spare = None  # a point at which the finish failed, in case the steps then break down
    for _ in range(MOST_STEPS + k):
        if not (progress.gap > LEAST_GAP and budget.allows()):
            break
        finishing_gap = progress.finishing_gap
        with blas_threads(blas.cholesky_flops(len(work.equations.R))):
            progress = Progress(*_advance(data, work, progress))
        budget.spend(1)
        budget.report(problem, point)
        if progress.gap == 0:
            return point()._replace(finished=True)
        if KEPT_GAP < progress.gap < finishing_gap:
            spare = point()
        if progress.gap < budget.early_gap:
            feasible = _feasible(problem, point())
            if budget.may_end_at(problem, feasible):
                return feasible._replace(finished=True)
    is_useful = progress.gap < USEFUL_GAP or budget.limit is not None
    start = point() if is_useful else spare
    return None if start is None else _feasible(problem, start)


def _feasible(problem: CrammerSingerProblem, point: Candidate) -> Candidate:
    return point._replace(beta=problem.feasible(point.beta))
