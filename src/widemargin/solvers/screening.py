"""The route for tall data, where only the few rows near the margin need a solver's attention.

Given a rough (w, b), the rows well outside the street are dropped, each class's clear violators
are merged into one weighted mean row, and Newton's rounds run on what is left. That working
problem bounds the true one from below, and equals it while no row is on the wrong side of its
guess. So a solution that a scan of all rows confirms is exact; otherwise the misplaced rows join.

The rough (w, b) comes from a sample and a few smoothed Newton steps of one scan each, or on
moderately tall data from the first rounds on all rows.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..machine.arrays import Array
from ..machine.compiled import kernel
from ..problem.certificate import Candidate
from ..problem.losses import HINGE
from ..problem.problem import Problem
from . import newton
from .budget import Budget
from .system import NewtonSystem

BAND = 2.5  # the working set reaches this many errors from the margin
OUTSIDE, NEAR, VIOLATOR = 0, 1, 2
DEBUG=False


class _Estimate(NamedTuple):
    point: Candidate
    margins: Array
    error: float  # about how far the margins may still move
    sigma: float  # the penalty to go on with
    sums: Array | None = None  # each class's rows times point.alpha, with the sum of alpha last

    @classmethod
    def after(cls, end: newton.Round) -> "_Estimate":
        return cls(end.point, 1 - end.slack, end.error, end.next_sigma)


def _sample_size(problem: Problem) -> int:
    return 400 + 60 * problem.design.shape[1]


def _rough(problem: Problem, start: Candidate | None, budget: Budget, error: float) -> newton.Round:
    """Newton's rounds on all rows, until the margins are settled to `error`."""
    for end in newton.rounds(problem, start, budget):
        if end.error <= error:
            break
    return end


def _from_sample(problem: Problem, budget: Budget) -> Candidate:
    n, size = len(problem.y), _sample_size(problem)
    # One row from each stretch, so that rows sorted by class give both classes their share.
    offsets = np.random.default_rng(budget.settings.seed).integers(n // size, size=size)
    sample = problem.rows(np.arange(size) * n // size + offsets)
    if min(np.count_nonzero(sample.y > 0), np.count_nonzero(sample.y < 0)) < 10:
        return Candidate(np.zeros(problem.design.shape[1]), 0.0, np.zeros(0))
    budget.begin("sample")
    sample = replace(sample, design=sample.design.gathered(), costs=sample.costs * (n / size))
    return _rough(sample, None, budget, 0.7).point


@kernel
def _ramp(margins: Array, costs: Array, width: float, alpha: Array) -> tuple[float, int]:
    """The hinge rounded off over `width`: fill its slopes; return its sum and the rows on the bend."""
    total, count = 0.0, 0
    for i in range(len(margins)):
        depth = 1 + width / 2 - margins[i]
        share = min(max(depth / width, 0.0), 1.0)
        alpha[i] = costs[i] * share
        total += alpha[i] * (depth - share * width / 2)
        count += (share > 0) & (share < 1)
    return total, count


@kernel
def _on_bend(margins: Array, width: float, count: int, out: Array) -> None:
    """Fill `out` with rows spread evenly over the `count` that lie on the bend."""
    seen, taken = 0, 0
    for i in range(len(margins)):
        seen += abs(margins[i] - 1) < width / 2
        if taken < len(out) and seen * len(out) > taken * count:
            out[taken] = i
            taken += 1


def _smoothed(problem: Problem, start: Candidate, budget: Budget) -> _Estimate | None:
    """Newton steps on a hinge that is rounded off less and less; None if they go uphill.

    The gradient is exact, from one scan. The Hessian comes from a sample of the rows on the bend.
    """
    design, y, costs = problem.design, problem.y, problem.costs
    (n, d), w, b = design.shape, start.w, start.b
    width, alpha, ceiling, size = 0.5, np.empty(n), math.inf, 3 * _sample_size(problem)
    for _ in range(12):
        if not budget.allows():
            break
        budget.spend(1)
        margins, sums, masses = design.scan(w, b, y, costs, 1 - width / 2, 1 + width / 2)
        loss, count = _ramp(margins, costs, width, alpha)
        if not (w @ w / 2 + loss <= ceiling and 4 * d < count < n / 2):
            break
        ceiling, chosen = w @ w / 2 + loss, np.zeros(min(count, size), np.intp)
        _on_bend(margins, width, count, chosen)
        bend = problem.rows(chosen)
        g_b = float(masses[0] - masses[1]) if problem.fit_intercept else 0.0
        scale = count / len(chosen) / width
        dw, db = NewtonSystem(bend, budget).solve(bend.costs, scale, w - sums[1] + sums[0], g_b)
        moved = math.sqrt(np.mean((bend.design.dot(dw) + db) ** 2))
        if DEBUG: print(f" smooth width {width:.3g} count {count} moved {moved:.3g}")
        # The next scan is not worth its cost once the working set would be a small part of X.
        error = 2 * moved + width / 8
        if count * 2 * BAND * error / width <= max(n / 25, 2 * size):
            sigma = float(costs[::1 + n // 64].mean()) / error
            return _Estimate(Candidate(w, b, alpha), margins, error, sigma, np.column_stack([sums, masses]))
        w, b, width = w + dw, b + db, min(width, max(width / 5, 2 * moved))
    return None


@kernel
def _sort_rows(margins: Array, alpha: Array, upper: Array, band: float, places: Array) -> None:
    """Place every row. A row stays near until its alpha agrees with its margin."""
    for i in range(len(places)):
        outside = (margins[i] > 1 + band) & (alpha[i] == 0)
        violator = (margins[i] < 1 - band) & (alpha[i] == upper[i])
        places[i] = NEAR - outside + violator


@kernel
def _misplaced(scores: Array, b: float, y: Array, places: Array) -> int:
    """Turn the scores into margins, and count the rows on the wrong side of their guess."""
    count = 0
    for i in range(len(scores)):
        margin = scores[i] = y[i] * (scores[i] + b)
        count += ((places[i] == OUTSIDE) & (margin < 1 - 1e-13)) | (
            (places[i] == VIOLATOR) & (margin > 1 + 1e-13)
        )
    return count


@kernel
def _merge(places: Array, costs: Array, merged: Array, rows: Array, changes: Array) -> int:
    """Update each row's weight in the merged rows, and list the changes. Returns their count."""
    count = 0
    for i in range(len(places)):
        weight = costs[i] * (places[i] == VIOLATOR)
        rows[count], changes[count] = i, weight - merged[i]
        count += weight != merged[i]
        merged[i] = weight
    return count


class _WorkingSet:
    """The rows near the margin, followed by a merged row for each class that has violators."""

    def __init__(self, problem: Problem, estimate: _Estimate) -> None:
        n, d = problem.design.shape
        self.whole, self.places = problem, np.empty(n, np.int8)
        self._classes = problem.y < 0, problem.y > 0
        known = estimate.sums is not None
        self._merged = estimate.point.alpha.copy() if known else np.zeros(n)
        self._sums = np.zeros((2, d + 1)) if estimate.sums is None else estimate.sums

    def choose(self, point: Candidate, margins: Array, band: float) -> tuple[Problem, Candidate]:
        """The working problem for this band, and the point as a start for it."""
        whole, places = self.whole, self.places
        _sort_rows(margins, point.alpha, whole.upper, band, places)
        rows, changes = np.empty(len(places), np.intp), np.empty(len(places))  # mostly untouched
        count = _merge(places, whole.costs, self._merged, rows, changes)
        positive = whole.y[rows[:count]] > 0
        weights = changes[:count] * np.array([~positive, positive])
        self._sums[:, :-1] += whole.design.rows(rows[:count]).tdot(weights)
        self._sums[:, -1] += weights.sum(axis=1)
        self.near, violators = np.flatnonzero(places == NEAR), places == VIOLATOR
        self.sides = [k for k in (0, 1) if (violators & self._classes[k]).any()]
        near, self.masses = whole.rows(self.near), self._sums[self.sides, -1]
        design = near.design.gathered(self._sums[self.sides, :-1] / self.masses[:, None])
        y = np.append(near.y, 2.0 * np.array(self.sides) - 1)
        problem = replace(whole, design=design, y=y, costs=np.append(near.costs, self.masses))
        return problem, point._replace(alpha=np.append(point.alpha[self.near], self.masses))

    def expand(self, point: Candidate) -> Candidate:
        """A working problem's point, with an alpha for every row."""
        alpha, count = self._merged.copy(), len(self.near)
        for side, mass, share in zip(self.sides, self.masses, point.alpha[count:], strict=True):
            if share != mass:
                alpha[self._classes[side]] *= share / mass
        alpha[self.near] = point.alpha[:count]
        return point._replace(alpha=alpha)


def _band(margins: Array, error: float, least_rows: int) -> float:
    """Wide enough for the error, and for a few times as many rows as can lie on the margin."""
    stride = 1 + len(margins) // 20_000
    distances = abs(margins[::stride] - 1)
    rank = min(len(distances) - 1, max(10, least_rows // stride))
    return max(BAND * error, float(np.partition(distances, rank)[rank]))


def _local_rounds(
    local: Problem, start: Candidate, budget: Budget, sigma: float, error: float
) -> Iterator[newton.Round]:
    """Newton's rounds on a working problem. One that is itself tall is screened in its turn."""
    for end in newton.rounds(local, start, budget, sigma):
        if not end.last and end.error < error / 4 and len(local.y) > 2 * _sample_size(local):
            point = _screen(local, _Estimate.after(end), budget)
            yield end._replace(point=point, error=end.error / 4, last=True)
            return
        yield end


def _screen(problem: Problem, estimate: _Estimate, budget: Budget) -> Candidate:
    design, d = problem.design, problem.design.shape[1]
    (point, margins, error, sigma, _), least_rows = estimate, 100 + 2 * d
    working = _WorkingSet(problem, estimate)
    budget.begin("screening")
    for _ in range(40):
        band = _band(margins, error, least_rows)
        local, start = working.choose(point, margins, band)
        size, checked = len(local.y), budget.iterations
        if size > len(margins) / 2 or np.ptp(local.y) == 0:
            break
        step_cost, misplaced, smaller = 3 * local.design.stored + d**3 / 30 + 1e5, 0, False
        if DEBUG: print(f" working {size} band {band:.3g} it {budget.iterations}")
        for end in _local_rounds(local, start, budget, sigma, error):
            # Look at all the rows no more often than the rounds themselves have paid for.
            if not end.last and (budget.iterations - checked) * step_cost < 2 * design.stored:
                continue
            checked, margins = budget.iterations, design.dot(end.point.w)
            misplaced = _misplaced(margins, end.point.b, problem.y, working.places)
            budget.report(problem, lambda: working.expand(end.point))  # noqa: B023
            smaller = size > 3 * least_rows and 4 * BAND * end.error < band
            if misplaced or smaller:
                break
        if DEBUG: print(f"   misplaced {misplaced}")
        point = working.expand(end.point)._replace(finished=end.point.finished and not misplaced)
        if point.finished or budget.limit or (end.last and not misplaced):
            return point
        sigma, error = end.next_sigma, end.error
        if misplaced:  # they must not be met with a penalty that suits a settled partition
            wrong = np.where(margins < 1, point.alpha == 0, point.alpha == problem.upper)
            worst = np.quantile(abs(margins[wrong] - 1), 0.5)
            error = max(error, min(worst, band * misplaced / d))
            sigma = min(end.sigma, max(estimate.sigma, end.sigma * end.error / error))
            least_rows += least_rows // 4
    return newton.solve(problem, point, budget, estimate.sigma)


def solve(problem: Problem, start: Candidate | None, budget: Budget) -> Candidate:
    n, d = problem.design.shape
    if n < 1000 + 3 * d:
        return newton.solve(problem, start, budget)
    estimate = None
    if n >= 12 * _sample_size(problem):
        rough = start or _from_sample(problem, budget)
        if problem.loss is HINGE and not problem.hard:
            estimate = _smoothed(problem, rough, budget)
        start = start or rough._replace(alpha=np.zeros(n))
    if estimate is None:
        end = _rough(problem, start, budget, ROUGH)
        if end.last:
            return end.point
        estimate = _Estimate.after(end)
    return _screen(problem, estimate, budget)
ROUGH=0.15
