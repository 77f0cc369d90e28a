"""The logistic and the multinomial loss on a given kernel, by nonlinear conjugate gradients.

The weights are w = X' a, so their gradient is X' (a - beta), and an iteration costs one product
with K. The preconditioner is Newton's matrix on the span of some sampled rows (Nystrom's method),
class by class. That leaves a few tens of iterations, and about ten if the sample spans all rows.

Each array has a row for each class of a multinomial problem, and otherwise one row.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpstrf

from ...design.kernel.unfactored import lengths_of
from ...machine import blas
from ...machine.arrays import Array
from ...problem.multinomial import MultinomialProblem
from ...problem.problem import Problem
from ...problem.solution import Candidate
from ..budget import Budget
from ..cholesky import Cholesky
from ..logistic import rows as binary
from ..multinomial import rows as softmax

RESTARTS = 0, 2, 5, 10, 20, 40, 80, 160, 320, 640  # each with a new preconditioner
LEAST_SAMPLED = 250  # rows, whose preconditioner costs about as much as two products with K
MOST_SAMPLED = 1000
SAMPLED_SQUARES = 4  # times iterations times n: a size's square that costs as they have
SLIGHT_CURVATURE = 0.01  # of the mean, below which a row is left out of Newton's matrix
INDEPENDENT = 1e-6  # a pivot's share of the diagonal, which not even float32's rounding gives
FINISHED_ERROR = 1e-9  # in the scores, or relative to their range if that is less than 1
MOST_STALLS = 30  # iterations in a row that fail to lower the gradient, which is then rounding
MOST_ITERATIONS = 2000


class _Vector(NamedTuple):
    """Weights X' a, and intercepts."""

    a: Array
    products: Array  # K a
    b: Array  # a column

    def dot(self, other: "_Vector") -> float:
        return float(np.vdot(self.products, other.a) + np.vdot(self.b, other.b))

    def times(self, factor: float) -> "_Vector":
        return _Vector._make(factor * part for part in self)

    def plus(self, other: "_Vector") -> "_Vector":
        return _Vector._make(map(np.add, self, other))


class _BinaryLoss:
    def __init__(self, problem: Problem, scores: Array) -> None:
        self.rows = binary.LogisticRows.at(problem.costs, problem.y, scores[0])
        self.beta = self.rows.beta[None]
        self.curvature = self.rows.curvature[None]

    def take_best_step(self, df: Array, slope: float, bend: float) -> float:
        return binary.take_best_step(self.rows, df[0], slope, bend)[0]


class _SoftmaxLoss:
    def __init__(self, problem: MultinomialProblem, scores: Array) -> None:
        self.rows = softmax.SoftmaxRows.blank(problem.costs, problem.codes, len(scores))
        softmax.begin_at(self.rows, scores)
        self.beta = self.rows.beta
        self.curvature = self.rows.curvature

    def take_best_step(self, df: Array, slope: float, bend: float) -> float:
        """The search expects a Newton step, so the direction is first given that length."""
        curved = df.copy()
        softmax.times_curvature(self.rows, curved)
        t = float(-slope / (bend + np.vdot(df, curved)))
        return t * softmax.take_best_step(self.rows, t * df, t * slope, t * t * bend)[0]


def _loss_at(problem: Problem, scores: Array) -> _BinaryLoss | _SoftmaxLoss:
    if isinstance(problem, MultinomialProblem):
        return _SoftmaxLoss(problem, scores)
    return _BinaryLoss(problem, scores)


def _sample(curvature: Array, iteration: int) -> Array:
    """Rows, drawn in proportion to their curvature. The longer the fit takes, the more pay."""
    k, n = curvature.shape
    size = np.clip(math.sqrt(SAMPLED_SQUARES * iteration * n / k), LEAST_SAMPLED, MOST_SAMPLED)
    waits = np.random.default_rng(0).exponential(size=n) / curvature.sum(axis=0)
    return np.sort(waits.argsort()[: int(size)])


class _Preconditioner:
    def __init__(self, problem: Problem, curvature: Array, sample: Array) -> None:
        kernel = problem.design.kernel()
        block = kernel.among(sample).array()
        least_pivot = INDEPENDENT * abs(block.diagonal()).max()
        R, order, rank, _ = dpstrf(block, tol=least_pivot)
        self.sample = sample[order[:rank] - 1]
        self.inverse = solve_triangular(R[:rank, :rank], np.eye(rank), check_finite=False)
        # The rows' coordinates in the sample's span, a column each; and last the intercept's 1.
        self.coordinates = np.empty((rank + 1, len(kernel)))
        np.matmul(self.inverse.T, kernel.strip(self.sample), out=self.coordinates[:rank])
        self.coordinates[rank] = problem.fit_intercept
        self.factors = [self._newton_matrix(problem, of_class) for of_class in curvature]

    def _newton_matrix(self, problem: Problem, curvature: Array) -> Cholesky:
        size = len(self.coordinates)
        least = SLIGHT_CURVATURE * curvature.mean()
        curved = np.flatnonzero(curvature > least)
        weighted = self.coordinates.take(curved, axis=1)
        weighted *= np.sqrt(curvature[curved])
        hessian = np.zeros((size, size))
        blas.add_row_products(weighted, hessian)
        ridge = np.ones(size)
        ridge[-1] = 0.0 if hessian[-1, -1] > 0 else 1.0
        return Cholesky(problem.design, hessian, ridge)

    def descent(self, gradient: _Vector) -> _Vector:
        """Newton's step within the span, and the plain one across it."""
        within = gradient.products[:, self.sample] @ self.inverse
        each_class = zip(self.factors, np.hstack([within, gradient.b]), strict=True)
        newton = np.array([factor.solve(rhs) for factor, rhs in each_class])
        change = newton[:, :-1] - within
        a = gradient.a.copy()
        a[:, self.sample] += change @ self.inverse.T
        step = _Vector(a, gradient.products + change @ self.coordinates[:-1], newton[:, -1:])
        if len(a) > 1:  # the classes' weights sum to 0
            step = _Vector._make(part - part.mean(axis=0) for part in step)
        return step.times(-1)


def _first_point(problem: Problem, start: Candidate | None) -> _Vector:
    if start is None:
        zeros = np.zeros(np.atleast_2d(problem.y).shape)
        return _Vector(zeros, zeros, np.reshape(problem.constant_intercept(0.0), (-1, 1)))
    a = np.atleast_2d(start.beta)
    return _Vector(a, problem.design.kernel().times(a), np.reshape(start.b, (-1, 1)))


def solve(problem: Problem, start: Candidate | None, budget: Budget) -> Candidate:
    kernel = problem.design.kernel()
    longest = kernel.norms.max()
    point = _first_point(problem, start)
    loss = _loss_at(problem, point.products + point.b)

    def candidate() -> Candidate:
        """The model is beta, whose scores differ from the point's by the gradient's."""
        beta = loss.beta.copy()
        w = lengths_of(beta, point.products - gradient.products)
        b = point.b[:, 0]
        if problem.is_multinomial:
            return Candidate(w, b - b.mean(), beta)
        return Candidate(w[0], b[0], beta[0])

    budget.begin("conjugate gradients")
    direction = last_descent = point
    last_slope = least_slope = -math.inf
    stalls = 0
    for iteration in range(MOST_ITERATIONS):
        a = point.a - loss.beta
        imbalance = problem.fit_intercept * loss.beta.sum(axis=1, keepdims=True)
        gradient = _Vector(a, kernel.times(a), -imbalance)
        budget.report(problem, candidate)
        error = max(abs(gradient.products).max(), longest * abs(imbalance).max())
        if error <= FINISHED_ERROR * min(1.0, np.ptp(point.products)) or stalls == MOST_STALLS:
            return candidate()._replace(finished=True)
        if not budget.allows():
            break
        budget.spend(1)

        restarts = iteration in RESTARTS
        if restarts:
            sample = _sample(loss.curvature, iteration)
            preconditioner = _Preconditioner(problem, loss.curvature, sample)
        descent = preconditioner.descent(gradient)
        slope = gradient.dot(descent)
        if not slope < 0:
            return candidate()._replace(finished=True)
        stalls = 0 if slope > least_slope else stalls + 1
        least_slope = max(least_slope, slope)
        share = 0.0 if restarts else (slope - gradient.dot(last_descent)) / last_slope
        direction = descent.plus(direction.times(max(0.0, share)))  # Polak and Ribiere's rule
        if not gradient.dot(direction) < 0:
            direction = descent
        last_descent, last_slope = descent, slope

        bend = float(np.vdot(direction.a, direction.products))
        df = direction.products + direction.b
        t = loss.take_best_step(df, gradient.dot(direction), max(0.0, bend))
        point = point.plus(direction.times(t))
    return candidate()
