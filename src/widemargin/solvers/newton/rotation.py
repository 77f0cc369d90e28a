"""A last resort: Newton's method after turning the data onto orthogonal axes.

The problem does not change under a rotation, but its conditioning does. A Gram matrix loses small
directions beside large ones, and the d x d form forgives only differences of scale between
columns. A pivoted QR factorisation turns the first kind into the second, without squaring anything.
It needs a dense copy, so it is kept for problems on which the other routes have failed.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dormqr

from ...design import Design, as_design
from ...machine import blas
from ...machine.arrays import Array, scattered
from ...problem.problem import Problem
from ...problem.solution import Candidate
from ..budget import Budget, Solver

# The entries of the dense copy: any data may take the first, and data that is half full the second.
MOST_ENTRIES_IF_SPARSE = 2**24
MOST_ENTRIES = 2**25
MOST_RANK = 2500  # beyond this the factorisation takes minutes
REFLECTIONS_AT_ONCE = 16  # between two looks for Ctrl-C


def affordable(design: Design) -> bool:
    n, d = design.shape
    most = min(MOST_ENTRIES, max(MOST_ENTRIES_IF_SPARSE, 2 * design.stored), design.copy_limit)
    return n * d <= most and min(n, d) <= MOST_RANK


class _Rotation(NamedTuple):
    """X[:, order] = turned Q', with Q as LAPACK's Householder reflections."""

    turned: Array
    order: Array
    reflections: Array
    tau: Array

    @classmethod
    def of(cls, design: Design) -> "_Rotation":
        n, d = design.shape
        rank = min(n, d)
        X = design.panel(0, d)
        order = np.argsort(-abs(X).max(axis=0))  # Householder's method is accurate on sorted ones
        X = X.take(order, axis=1)
        pivots = np.arange(n + 1, dtype=np.int32)
        tau = np.empty(rank)
        lengths = np.tile(np.linalg.norm(X, axis=1), (3, 1))
        blas.reflect(X, pivots, tau, lengths, np.empty((REFLECTIONS_AT_ONCE, n)))
        turned = np.empty((n, rank))
        turned[pivots[:n]] = np.tril(X[:, :rank])
        return cls(turned, order, X[:rank].T, tau)

    def turn_back(self, w: Array) -> Array:
        d = len(self.order)
        padded = scattered(w, np.arange(w.shape[-1]), d)
        columns = padded.reshape(-1, d).T
        padded[..., self.order] = dormqr(
            "L", "N", self.reflections, self.tau, columns, padded.size
        )[0].T
        return padded


def solve(problem: Problem, _: Candidate | None, budget: Budget, solver: Solver) -> Candidate:
    """It starts afresh, since whatever came before has failed."""
    budget.begin("rotation")
    rotation = _Rotation.of(problem.design)
    point = solver(replace(problem, design=as_design(rotation.turned)), None, budget)
    return point._replace(w=rotation.turn_back(point.w))
