"""The last resort: Newton's method after turning the data onto orthogonal axes.

The problem does not change under a rotation, but its conditioning does. A Gram matrix loses small
directions beside large ones, and the d x d form forgives only differences of scale between
columns. A pivoted QR factorisation turns the first kind into the second, without squaring anything.
It needs a dense copy, so it is kept for problems on which the other routes have failed.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.linalg.lapack import dormqr

from ..design import Design, as_design
from ..machine import blas
from ..problem.certificate import Candidate
from ..problem.problem import Problem
from .budget import Budget

Solver = Callable[[Problem, Candidate | None, Budget], Candidate]


def affordable(design: Design) -> bool:
    n, d = design.shape
    return (
        n * d <= min(2**25, max(2**24, 2 * design.stored), design.copy_limit) and min(n, d) <= 2500
    )


def solve(problem: Problem, budget: Budget, solver: Solver) -> Candidate:
    budget.begin("rotation")
    (n, d), rank = problem.design.shape, min(problem.design.shape)
    X = problem.design.panel(0, d)
    order = np.argsort(-abs(X).max(axis=0))  # Householder's method is accurate on sorted columns
    X, pivots, tau = X.take(order, axis=1), np.arange(n + 1, dtype=np.int32), np.empty(rank)
    lengths = np.tile(np.linalg.norm(X, axis=1), (3, 1))
    blas.reflect(X, pivots, tau, lengths, np.empty((16, n)))
    turned = np.empty((n, rank))
    turned[pivots[:n]] = np.tril(X[:, :rank])
    point = solver(replace(problem, design=as_design(turned)), None, budget)
    w = problem.origin()[0]
    w[..., :rank] = point.w
    w[..., order] = dormqr("L", "N", X[:rank].T, tau, w.reshape(-1, d).T, w.size)[0].T
    return point._replace(w=w)
