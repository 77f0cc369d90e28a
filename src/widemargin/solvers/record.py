"""The best that the routes have done on a problem, and the verdict on it."""

import math
from collections.abc import Sequence

import numpy as np

from ..problem.certificate import Candidate, Evidence, certify
from ..problem.problem import Problem
from ..problem.solution import Solution
from . import doubt, tidy
from .budget import Budget
from .frame import Frame

SAMPLED_ROWS = 64  # enough to show that most fits are not constant, without a pass over the data
MAYBE_FLAT = 1e-6  # a spread of margins that a large offset's rounding can give a constant model

CAUSES = {
    "iteration_limit": "it reached max_iter. Raise max_iter, or leave it at None",
    "time_limit": "it reached max_time. Raise max_time, or leave it at None",
    "subgradient": (
        "its epochs ran out, and subgradients close the gap slowly. Raise tol to 1e-2 or so, raise "
        "max_iter, or use solver='auto'"
    ),
    "offset": (
        "the columns' offsets are so large beside their spread that float64 cannot hold the "
        "intercept. The weights are right. Subtract each column's mean from X"
    ),
    "range": (
        "at the scale of X and C the objective or the multipliers lie outside float64's range. "
        "Rescale X, or use standardize=True"
    ),
    "tol": "tol is below what rounding in float64 allows on this data. Raise tol",
    "rounding": (
        "C times the squared scale of X is so large that rounding in float64 hides the rest. "
        "Use standardize=True or a smaller C"
    ),
}


class Record:
    def __init__(
        self,
        frame: Frame,
        problem: Problem,
        posed: Problem,
        start: Candidate | None,
        budget: Budget,
    ) -> None:
        self.frame, self.problem, self.posed, self.budget = frame, problem, posed, budget
        self.start = frame.from_caller(posed, start)
        self.best: tuple[Candidate, Evidence] | None = None
        self.posed_best: Candidate | None = None
        self.rank = (math.inf, math.inf)
        self.closed, self.cause = False, "rounding"

    def consider(self, posed_point: Candidate, point: Candidate, evidence: Evidence) -> None:
        """Keep a route's result if it is the best so far, and decide whether to try another."""
        tol, frame = self.budget.settings.tol, self.frame
        if point.finished and evidence.gap > min(tol, 1e-10):
            point, evidence = tidy.stretched(self.problem, point, evidence)
        if point.finished and evidence.gap > tol and frame.centre is not None:
            point, evidence = tidy.levelled(self.problem, point, evidence)
        room = (max(tol, 1e-10) - evidence.gap) / 4
        if evidence.gap <= tol and doubt.doubtful(
            self.problem, point, evidence, frame.radius, room
        ):
            point, evidence = doubt.settled(self.problem, point, evidence)
        proved = evidence.gap <= tol
        own = evidence if proved else self._in_frame(posed_point)
        # Without a proof, the model with the least objective is the best.
        rank = (
            1.0 - proved - (proved and point.finished),
            own.primal if own.primal >= 0 else math.inf,
        )
        if self.best is None or rank < self.rank:
            self.best, self.rank = (point, evidence), rank
            self.posed_best = posed_point
        exact = point.finished and own.gap <= max(tol, 1e-11)
        if exact and not proved:
            self.best = point, evidence
            self.posed_best = posed_point
            if frame.unit and not 1e-290 < evidence.primal < 1e290:
                self.cause = "range"
            elif evidence.gap <= 1e-11:
                self.cause = "tol"
            elif frame.centre is not None and (abs(point.w) @ abs(frame.centre)).max() > 1e3:
                self.cause = "offset"
        self.closed = exact or self.budget.limit is not None
        if own.gap < 0.1:
            self.start = posed_point

    def flat_optimum(self) -> Candidate | None:
        """The best point, in the frame, if it is finished and may be the constant model."""
        assert self.best is not None
        point, evidence = self.best
        if self.problem.hard or not point.finished:
            return None
        stride = 1 + len(evidence.margins) // SAMPLED_ROWS
        # A constant model gets some row wrong, and gives every row a margin of the same size.
        if evidence.margins.min() > MAYBE_FLAT:
            return None
        sizes = abs(evidence.margins[::stride])
        return self.posed_best if np.ptp(sizes) <= MAYBE_FLAT else None

    def replace_best(self, posed_point: Candidate) -> None:
        self.best = None
        judge([self], [posed_point])

    def _in_frame(self, point: Candidate) -> Evidence:
        (evidence,) = certify([self.posed], [point])
        return tidy.stretched(self.posed, point, evidence)[1] if point.finished else evidence

    def solution(self) -> Solution:
        assert self.best is not None
        (w, b, alpha, _), evidence = self.best
        budget = self.budget
        route = ", ".join(budget.methods)
        certificate = evidence.certificate(
            budget.settings.tol, budget.limit or "precision_limit", route
        )
        slow = budget.settings.solver == "subgradient" and budget.limit == "iteration_limit"
        reason = "subgradient" if slow else budget.limit or self.cause
        cause = "" if certificate.status == "optimal" else CAUSES[reason]
        return Solution(w, b, alpha, certificate, budget.iterations, cause)


def judge(records: Sequence[Record], points: Sequence[Candidate]) -> None:
    """Certify one route's results together, so that they share the passes over the data."""
    posed = [tidy.canonical(r.posed, p) for r, p in zip(records, points, strict=True)]
    own = [r.frame.to_caller(r.problem, p) for r, p in zip(records, posed, strict=True)]
    found = certify([record.problem for record in records], own)
    for record, *result in zip(records, posed, own, found, strict=True):
        record.consider(*result)  # type: ignore[arg-type]
