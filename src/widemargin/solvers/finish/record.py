"""The best that the routes have done on a problem, and the verdict on it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ...machine.arrays import Array
from ...problem.problem import Problem
from ...problem.proof import rounding
from ...problem.proof.gap import Evidence, certify, certify_all
from ...problem.proof.stretch import Size, stretched
from ...problem.solution import Candidate, Solution
from ..budget import Budget, Job
from ..frame import Frame
from .causes import CAUSES
from .polish import polished, with_best_intercept

TIGHT_GAP = 1e-10  # one that is not worth trying to lower, however small tol is
ROUNDING_GAP = 1e-11  # one that no other route could better
DOUBT_SHARE = 1 / 4  # of the room that tol leaves above a gap
NEARLY_PROVED = 1e-5  # a gap that may be only the margins' rounding, times a large C
USEFUL_GAP = 0.1  # below this, a failed route's point is a good start for the next
OBJECTIVES = 1e-290, 1e290  # within these, float64 holds a proof
LARGE_OFFSET = 1e3  # in the scores, which b must cancel


class Attempt(NamedTuple):
    """One route's result."""

    posed: Candidate  # in the frame
    point: Candidate  # for the caller's problem
    evidence: Evidence  # on the caller's data


class _Rank(NamedTuple):
    """The least is the best."""

    unproved: bool
    unfinished: bool  # which counts only between proved points
    objective: float


def spare_gap(gap: Size, tol: float) -> Size:
    """If rounding could hide so much more than this gap, it must be checked precisely."""
    return DOUBT_SHARE * (max(tol, TIGHT_GAP) - gap)


class Record:
    def __init__(self, frame: Frame, job: Job, posed: Problem) -> None:
        self.frame = frame
        self.problem = job.problem
        self.budget: Budget = job.budget
        self.job = Job(posed, frame.from_caller(posed, job.start), job.budget)  # for the next route
        self.closed = False  # whether another route is of no use
        self.betas: list[Array] = []  # every route's, under a hard margin
        self._best: Attempt | None = None
        self._rank = _Rank(True, True, math.inf)
        self._cause = "rounding"
        self._may_narrow = posed.loss.has_sharp_edges  # which the first fallback does

    @property
    def best(self) -> Attempt:
        assert self._best is not None
        return self._best

    def forget(self) -> None:
        """So that the next attempt is the best."""
        self._best = None

    def _tightened(self, point: Candidate, evidence: Evidence) -> tuple[Candidate, Evidence]:
        """Remove what rounding has added to the gap, and expose what it may have hidden."""
        problem, tol = self.problem, self.budget.settings.tol
        # A route may give up on margins that lie only a rounding error below 1.
        barely_fails = tol < evidence.gap < NEARLY_PROVED and self.budget.limit is None
        if barely_fails or (point.finished and evidence.gap > min(tol, TIGHT_GAP)):
            point, evidence = stretched(problem, point, evidence)
        if point.finished and problem.fit_intercept and tol < evidence.gap < math.inf:
            # A large offset in X multiplies the rounding of sum(beta).
            balanced = point._replace(beta=problem.exactly_balanced(point.beta))
            found = certify(problem, balanced)
            if found.gap < evidence.gap:
                point, evidence = balanced, found
        is_in_a_tube = problem.loss.has_sharp_edges and problem.fit_intercept
        if is_in_a_tube and point.finished and tol < evidence.gap < math.inf:
            moved = with_best_intercept(problem, point)
            found = certify(problem, moved)
            if found.gap < evidence.gap:
                point, evidence = moved, found
        if evidence.gap > tol:
            return point, evidence
        spare = spare_gap(evidence.gap, tol)
        if rounding.could_hide(problem, point, evidence, self.frame.radius, spare):
            point, evidence = rounding.checked_precisely(problem, point, evidence)
        return point, evidence

    def _in_frame(self, posed: Candidate) -> Evidence:
        evidence = certify(self.job.problem, posed)
        return stretched(self.job.problem, posed, evidence)[1] if posed.finished else evidence

    def _why_unproved(self, point: Candidate, evidence: Evidence) -> str:
        """For a point that is exact in the frame."""
        least, most = OBJECTIVES
        if self.frame.data_exponent and not least < evidence.primal < most:
            return "range"
        if evidence.gap <= ROUNDING_GAP:
            return "tol"
        target_centre, margin = self.frame.units or (0.0, 1.0)
        centre = self.frame.centre
        if centre is not None and (abs(point.w) @ abs(centre)).max() > LARGE_OFFSET * margin:
            return "offset"
        if abs(target_centre) > LARGE_OFFSET * margin:
            return "target_offset"
        return "rounding"

    def consider(self, attempt: Attempt) -> None:
        """Keep a route's result if it is the best so far.

        It also decides whether another route should be tried, and where that would start.
        """
        tol = self.budget.settings.tol
        if self.problem.hard:
            self.betas.append(attempt.point.beta)
        point, evidence = self._tightened(attempt.point, attempt.evidence)
        proved = evidence.gap <= tol
        # Where the caller's own data cannot show a gap, the frame may.
        best_evidence = evidence if proved else self._in_frame(attempt.posed)
        exact = point.finished and best_evidence.gap <= max(tol, ROUNDING_GAP)
        is_unprovable = exact and not proved
        objective = math.inf if math.isnan(best_evidence.primal) else best_evidence.primal
        unfinished = not (proved and point.finished)
        rank = _Rank(not proved, unfinished, objective)
        # Until one is proved, an exact point is the best model to be had, whatever its objective.
        if self._best is None or rank < self._rank or (is_unprovable and self._rank.unproved):
            self._best = Attempt(attempt.posed, point, evidence)
            self._rank = rank
        if is_unprovable:
            self._cause = self._why_unproved(point, evidence)
        # A regression stays open for one more try, in a tube that is narrower by a rounding error.
        awaits_narrowing = self._may_narrow and not proved
        self._may_narrow = False
        self.closed = (exact and not awaits_narrowing) or self.budget.limit is not None
        if best_evidence.gap < USEFUL_GAP or (awaits_narrowing and point.finished):
            self.job = self.job._replace(start=attempt.posed)

    def _reason(self) -> str:
        """The key in CAUSES, for a fit that is not certified."""
        problem, budget = self.problem, self.budget
        if budget.limit == "iteration_limit" and budget.settings.solver == "subgradient":
            return "subgradient"
        if budget.limit:
            return budget.limit
        if problem.loss.barely_holds(problem.y, problem.fit_intercept):
            return "full_tube"
        return self._cause

    def solution(self) -> Solution:
        _, point, evidence = self.best
        budget = self.budget
        route = ", ".join(budget.methods)
        otherwise = budget.limit or "precision_limit"
        certificate = evidence.certificate(budget.settings.tol, otherwise, route)
        cause = "" if certificate.status == "optimal" else CAUSES[self._reason()]
        return Solution(point.w, point.b, point.beta, certificate, budget.iterations, cause)


def judge(records: Sequence[Record], found: Sequence[Candidate]) -> None:
    """Certify one route's results together, so that they share the passes over the data."""
    posed_points = []
    points = []
    for record, point in zip(records, found, strict=True):
        posed_points.append(polished(record.job.problem, point))
        points.append(record.frame.to_caller(record.problem, posed_points[-1]))
    evidences = certify_all([record.problem for record in records], points)
    attempts = map(Attempt, posed_points, points, evidences)
    for record, attempt in zip(records, attempts, strict=True):
        record.consider(attempt)
