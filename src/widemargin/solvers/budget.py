"""What one problem may spend, and the record of what it has."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from ..machine.threads import checkpoint
from ..problem.certificate import Candidate, Evidence, Status, certify
from ..problem.problem import Problem

DEFAULT_TOL = 1e-8
REPORT_EVERY = 0.5  # seconds

Listener = Callable[[int, int, str, float], None]  # problem, iterations, method, gap


@dataclass(frozen=True)
class Settings:
    solver: str = "auto"
    tol: float = DEFAULT_TOL
    max_iter: int | None = None
    max_time: float | None = None
    seed: int = 0
    listener: Listener | None = None

    @property
    def exact(self) -> bool:
        """Whether a fit runs on to the optimum, so that any other way there can stand in for it."""
        return not (self.max_iter or self.max_time or self.solver == "subgradient")


def _evidence_at(problem: Problem, point: Candidate) -> Evidence:
    return certify([problem], [point._replace(alpha=problem.feasible(point.alpha))])[0]


def gap_at(problem: Problem, point: Candidate) -> float:
    """The gap of a point on the way, whose alpha need not be feasible."""
    return _evidence_at(problem, point).gap


class Budget:
    """Counts iterations: a pivot, a Newton step, or a sweep over the rows."""

    def __init__(self, settings: Settings, number: int = 0) -> None:
        self.settings, self.number = settings, number
        self.iterations = 0
        self.methods: list[str] = []
        self.limit: Status | None = None
        self._deadline = time.monotonic() + (settings.max_time or math.inf)
        self._next_report = 0.0

    @property
    def good_enough(self) -> float:
        """The gap at which a solver may skip the exact finish: only a loose `tol` allows it."""
        return self.settings.tol / 2 if self.settings.tol > DEFAULT_TOL else 0.0

    def satisfied(self, problem: Problem, point: Candidate) -> bool:
        """Whether a loose `tol` lets the fit end at this point.

        It must also beat every constant model, or else its w may be all error around a true 0.
        """
        if self.good_enough == 0:
            return False
        evidence = _evidence_at(problem, point)
        return evidence.gap <= self.good_enough and evidence.primal < problem.constant_objective

    def begin(self, method: str) -> None:
        if method not in self.methods:
            self.methods.append(method)

    def spend(self, iterations: int) -> None:
        self.iterations += iterations

    def allows(self, wanted: int = 1) -> int:
        """How many of the wanted iterations may run now. Once that is none, `limit` says why."""
        checkpoint()
        most = self.settings.max_iter
        if most is not None and self.iterations >= most:
            self.limit = "iteration_limit"
        elif time.monotonic() > self._deadline:
            self.limit = "time_limit"
        if self.limit:
            return 0
        return wanted if most is None else min(wanted, most - self.iterations)

    def report(self, problem: Problem, current: Callable[[], Candidate]) -> None:
        """Give the listener the gap of the current point, if one is due: it costs two passes."""
        listener = self.settings.listener
        if listener is not None and time.monotonic() >= self._next_report:
            listener(self.number, self.iterations, self.methods[-1], gap_at(problem, current()))
            self._next_report = time.monotonic() + REPORT_EVERY
