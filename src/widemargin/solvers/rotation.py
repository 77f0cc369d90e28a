"""The last resort: Newton's method after turning the data onto orthogonal axes.

The problem does not change under a rotation, but its conditioning does. A Gram matrix loses small
directions beside large ones, and the d x d form forgives only differences of scale between
columns. A pivoted QR factorisation turns the first kind into the second, without squaring anything.
It needs a dense copy, so it is kept for problems on which the other routes have failed.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy.linalg

from ..design import Design, as_design
from ..problem.certificate import Candidate
from ..problem.problem import Problem
from .budget import Budget

Solver = Callable[[Problem, Candidate | None, Budget], Candidate]


def affordable(design: Design) -> bool:
    n, d = design.shape
    return n * d <= min(2**25, max(2**18, 2 * design.stored)) and min(n, d) <= 2000


def solve(problem: Problem, budget: Budget, solver: Solver) -> Candidate:
    budget.begin("rotation")
    X = problem.design.panel(0, problem.design.shape[1])
    order = np.argsort(-abs(X).max(axis=0))  # Householder's method is accurate on sorted rows
    Q, R, pivots = scipy.linalg.qr(X.T[order], mode="economic", pivoting=True, check_finite=False)
    turned = np.empty(R.T.shape)
    turned[pivots] = R.T
    point = solver(replace(problem, design=as_design(turned)), None, budget)
    w = problem.origin()[0]
    w[..., order] = point.w @ Q.T
    return point._replace(w=w)
