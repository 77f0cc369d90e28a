"""A loss that the library has never seen is solved and proved by every route of the box dual.

It is regression in a tube, which has what the hinges lack: real targets, a box on both sides of 0,
and an epsilon.
"""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from reference import clarabel_tube

from widemargin.design import as_design
from widemargin.problem.losses import BoxLoss
from widemargin.problem.problem import Problem
from widemargin.solvers import certified
from widemargin.solvers.budget import Budget, Job, Settings
from widemargin.solvers.gram import many, tableau
from widemargin.solvers.gram.matrix import Gram


class Tube(BoxLoss):
    """max(0, |y - f| - epsilon), or its square."""

    name = "tube"

    def __init__(self, epsilon, squared):
        self.epsilon = epsilon
        self.piecewise_linear = not squared

    def margins(self, y, scores):
        return self.epsilon - abs(y - scores)

    def value(self, margins):
        return np.maximum(-margins, 0) ** (1 if self.piecewise_linear else 2)

    def bounds(self, y, costs):
        most = costs if self.piecewise_linear else np.where(costs > 0, np.inf, 0)
        return -most, most.copy()

    def ridge(self, costs):
        halves = np.divide(0.5, costs, out=np.zeros(costs.shape), where=costs > 0)
        return 0 * halves if self.piecewise_linear else halves

    def constant_intercept(self, y, costs):
        raise AssertionError("no optimum here is constant")


def measurements(n, d, density=1.0):
    rng = np.random.default_rng(n + d)
    X = rng.standard_normal((n, d)) * (rng.random((n, d)) < density)
    scores = X @ rng.standard_normal(d)
    y = 3 + scores / scores.std() + 0.3 * rng.standard_normal(n)
    return X if density == 1 else sp.csr_array(X), y, rng.uniform(0.5, 2, n)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("squared", [False, True])
@pytest.mark.parametrize("epsilon", [0.0, 0.2])
@pytest.mark.parametrize(
    ("shape", "solver", "route"),
    [
        ((40, 120), "auto", "SMO, pivoting"),
        ((100, 8), "auto", "SMO, pivoting"),
        ((200, 12), "newton", "Newton"),
        ((150, 400, 0.05), "coordinate", "coordinate descent, conjugate gradients"),
        ((2500, 4), "auto", "Newton, screening"),
    ],
)
def test_each_route_gives_clarabels_answer(shape, solver, route, epsilon, squared, fit_intercept):
    X, y, costs = measurements(*shape)
    problem = Problem(as_design(X), y, costs, Tube(epsilon, squared), fit_intercept)
    (found,) = certified.solve([Job(problem, None, Budget(Settings(solver)))])
    w, b = clarabel_tube(X, y, costs, epsilon, squared, fit_intercept)

    def objective(w, b):
        return w @ w / 2 + costs @ np.maximum(abs(y - X @ w - b) - epsilon, 0) ** (1 + squared)

    assert found.certificate.status == "optimal"
    assert set(found.certificate.route.split(", ")) <= set(route.split(", "))  # none took over
    assert found.certificate.primal == pytest.approx(objective(found.w, found.b), rel=1e-11)
    assert found.certificate.primal <= objective(w, b) * (1 + 1e-9)
    assert_allclose(found.w, w, atol=1e-5)


@pytest.mark.parametrize("squared", [False, True])
@pytest.mark.parametrize(
    ("epsilon", "by_tableau"), [(0.0, False), (0.2, False), (0.0, True), (0.2, True)]
)
def test_many_folds_on_one_gram_matrix(epsilon, by_tableau, squared):
    X, y, costs = measurements(40, 120)
    in_fold = np.arange(40) % 4 != np.arange(4)[:, None]
    loss, gram = Tube(epsilon, squared), Gram.of(as_design(X))
    problems = many.Problems.of(loss, np.tile(y, (4, 1)), 0.02 * costs * in_fold, True)
    base = tableau.around(gram.K, loss.ridge(0.02 * costs), tableau.all_free(40), True)
    if by_tableau:
        answers = many.solve_from_tableau(gram, base, problems, None, 1e-8)
    else:
        answers = many.solve(gram, problems, None)
    assert answers.proofs.gaps.max() < 1e-9
    for rows, beta in zip(in_fold, answers.beta, strict=True):
        w, _ = clarabel_tube(X[rows], y[rows], 0.02 * costs[rows], epsilon, squared, True)
        assert_allclose(beta @ X, w, atol=1e-6)
