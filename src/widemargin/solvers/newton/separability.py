"""Whether a hard margin exists, with a witness where it does not.

Separability ignores the scale of a column, so the test runs on columns scaled to a range of 1.
There Newton's rounds either reach a hyperplane with every row on its own side, or their multipliers
grow without bound while X' beta does not. Normalised, their growth then tends to a point that lies
in both classes' convex hulls. Distances between the hulls are in units of a column's range.
"""

from dataclasses import replace

import numpy as np

from ...design import as_design
from ...machine.arrays import Array, scattered
from ...problem.penalty import Penalty
from ...problem.problem import Problem
from ..budget import Budget
from .rounds import Kind, rounds

HULLS_MEET = 1e-14  # hulls this close meet, as far as float64 can say
HULLS_MEET_IF_STALLED = 1e-10  # the same, once the rounds can get them no closer
MOST_STALLS = 3  # rounds in a row that fail to halve the distance
SEPARATING_MARGIN = 0.5  # one that no rounding could have given every row
LEAST_RANGE = 1e-300  # one over a smaller range would overflow
LEAST_SAMPLE = 1000  # rows that are searched first. On tall data that takes a fifth of the time
SAMPLED_PER_COLUMN = 20
# Once the hulls are this close, the rows with this share of the largest growth are tried alone,
# if there are enough rows in all for that to pay. On text it saves up to a fifth of the time.
CLOSE = 1e-3
LEADING_SHARE = 1e-3
MANY_ROWS = 500
MOST_WHITENING_WORK = 2**30  # operations of the SVD, which Ctrl-C cannot stop
LEAST_SINGULAR_VALUE = 1e-13  # of the largest; a smaller one is the rounding of dependent columns


def _distance(problem: Problem, witness: Array) -> float:
    distance = float(abs(problem.design.tdot(witness * problem.y)).max())
    return distance if distance >= 0 else np.inf


def _rows_with(mask: Array) -> Array:
    """A joint problem's mask has a row for each class."""
    return np.flatnonzero(np.atleast_2d(mask).any(axis=0))


def _from_equal_rows(problem: Problem) -> Array | None:
    """Two equal rows of different classes are a witness, and in text they are the usual one.

    Equal rows are neighbours when sorted along any direction, so one product finds them.
    """
    direction = np.random.default_rng(0).uniform(1, 2, problem.design.shape[1])
    products = problem.design.dot(direction)
    order = np.argsort(products)
    y = np.atleast_2d(problem.y)
    differ_in_class = np.diff(y[:, order]).any(axis=0)
    distances = np.where(differ_in_class, np.diff(products[order]), np.inf)
    first = int(distances.argmin())
    pair = order[first : first + 2]
    weights = np.zeros(y.shape)
    weights[np.ix_(y[:, pair[0]] != y[:, pair[1]], pair)] = 1
    if not weights.any():
        return None
    witness = problem.witness(weights.reshape(problem.y.shape))
    return witness if _distance(problem, witness) <= HULLS_MEET else None


class _Search:
    def __init__(self, budget: Budget, kind: Kind) -> None:
        self.budget = budget
        self.kind = kind

    def _on_rows(self, problem: Problem, index: Array) -> Array | None:
        """A witness among some of the rows is one for them all."""
        part = problem.rows(index)
        has_every_class = np.ptp(part.y, axis=-1).all()
        found = self.on_columns_or_whitened(part) if has_every_class else None
        return None if found is None else scattered(found, index, problem.design.shape[0])

    def _on_a_sample(self, problem: Problem) -> Array | None:
        """Classes that overlap show it in a few rows for each column."""
        n, d = problem.design.shape
        size = LEAST_SAMPLE + SAMPLED_PER_COLUMN * d
        return self._on_rows(problem, np.arange(0, n, n // size)) if n > 4 * size else None

    def _on_leading_rows(self, problem: Problem, growth: Array, alpha: Array) -> Array | None:
        leading = _rows_with(growth > LEADING_SHARE * growth.max())
        are_few = 4 * len(leading) < len(_rows_with(alpha > 0))
        if are_few and problem.design.shape[0] > MANY_ROWS:
            return self._on_rows(problem, leading)
        return None

    def _on_columns(self, problem: Problem) -> tuple[Array | None, bool]:
        """A witness or None, and whether that is the answer."""
        found = self._on_a_sample(problem)
        if found is not None:
            return found, True
        best = None
        least_distance = np.inf
        stalls = 0
        alpha = np.zeros(problem.y.shape)
        for end in rounds(problem, None, self.budget, forcing_term=0, kind=self.kind):
            if end.margins().min() > SEPARATING_MARGIN:
                return None, True
            last_alpha, alpha = alpha, abs(end.point.beta)
            growth = np.maximum(alpha - last_alpha, 0)
            witness = problem.witness(growth)
            distance = _distance(problem, witness)
            stalls = 0 if distance < least_distance / 2 else stalls + 1
            if distance < least_distance:
                best, least_distance = witness, distance
            if least_distance <= (HULLS_MEET_IF_STALLED if stalls >= MOST_STALLS else HULLS_MEET):
                break
            found = self._on_leading_rows(problem, growth, alpha) if distance < CLOSE else None
            if found is not None:
                return found, True
        if least_distance <= HULLS_MEET_IF_STALLED:
            return best, True
        return None, False

    def on_columns_or_whitened(self, problem: Problem) -> Array | None:
        """Nearly dependent columns can leave the rounds undecided. Whitened ones will not."""
        witness, decided = self._on_columns(problem)
        n, d = problem.design.shape
        affordable = n * d * min(n, d) <= MOST_WHITENING_WORK and n * d <= problem.design.copy_limit
        if decided or self.budget.limit or not affordable:
            return witness
        X = problem.design.panel(0, d)
        if problem.fit_intercept:
            X = X - X.mean(axis=0)
        U, values, _ = np.linalg.svd(X, full_matrices=False)
        U = U[:, values >= LEAST_SINGULAR_VALUE * values[0]]
        return self._on_columns(replace(problem, design=as_design(U / abs(U).max())))[0]


def find_witness(problem: Problem, budget: Budget, kind: Kind) -> Array | None:
    """None if the classes are separable, or if the budget ended first."""
    low, high = problem.design.column_ranges()
    ranges = high - low if problem.fit_intercept else np.maximum(high, -low)
    design = problem.design.scaled(1 / np.where(ranges > LEAST_RANGE, ranges, 1))
    budget.begin("separability test")
    scaled = replace(problem, design=design, penalty=Penalty())
    witness = _from_equal_rows(scaled)
    return _Search(budget, kind).on_columns_or_whitened(scaled) if witness is None else witness
