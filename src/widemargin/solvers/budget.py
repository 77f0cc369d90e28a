"""What one problem may spend, and the record of what it has."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from ..machine.threads import checkpoint
from ..problem.certificate import Status
from ..problem.problem import Problem
from ..problem.proof.gap import certify_on_the_way
from ..problem.solution import Candidate

DEFAULT_TOL = 1e-8


class Listener(Protocol):
    def is_due(self, problem: int) -> bool:
        """Whether it wants a report now. The gap costs two passes over the data."""

    def hear(self, problem: int, iterations: int, method: str, gap: float) -> None: ...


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


class Budget:
    """Counts iterations: a pivot, a Newton step, or a sweep over the rows."""

    def __init__(self, settings: Settings, number: int = 0) -> None:
        self.settings = settings
        self.number = number  # the problem's, among those of its model
        self.iterations = 0
        self.most_iterations = settings.max_iter
        self.methods: list[str] = []
        self.limit: Status | None = None  # the one that has been reached
        self._listener = settings.listener
        self._deadline = time.monotonic() + (settings.max_time or math.inf)

    @property
    def early_gap(self) -> float:
        """The gap at which a solver may skip the exact finish. Only a loose `tol` has one."""
        return self.settings.tol / 2 if self.settings.tol > DEFAULT_TOL else 0.0

    def may_end_at(self, problem: Problem, point: Candidate) -> bool:
        """Whether a loose `tol` is met.

        The point must also beat every constant model, or its w may be all error around a true 0.
        """
        if self.early_gap == 0:
            return False
        evidence = certify_on_the_way(problem, point)
        return evidence.gap <= self.early_gap and evidence.primal < problem.constant_objective

    def begin(self, method: str) -> None:
        """Note a method for `Certificate.route`."""
        if method not in self.methods:
            self.methods.append(method)

    def spend(self, iterations: int) -> None:
        self.iterations += iterations

    def allows(self, wanted: int = 1) -> int:
        """How many of the wanted iterations may run now. Once that is none, `limit` says why."""
        checkpoint()
        most = self.most_iterations
        if most is not None and self.iterations >= most:
            self.limit = "iteration_limit"
        elif time.monotonic() > self._deadline:
            self.limit = "time_limit"
        if self.limit:
            return 0
        return wanted if most is None else min(wanted, most - self.iterations)

    @contextmanager
    def unheard(self) -> Iterator[None]:
        """For work on a part of the problem, whose gap would mislead the listener."""
        self._listener = None
        try:
            yield
        finally:
            self._listener = self.settings.listener

    def report(self, problem: Problem, point: Candidate | Callable[[], Candidate]) -> None:
        """Give the listener the point's gap, if one is due. A point that is dear comes lazily."""
        listener = self._listener
        if listener is None or not listener.is_due(self.number):
            return
        evidence = certify_on_the_way(problem, point() if callable(point) else point)
        listener.hear(self.number, self.iterations, self.methods[-1], evidence.gap)


class Job(NamedTuple):
    """What a solver is given."""

    problem: Problem
    start: Candidate | None
    budget: Budget


Solver = Callable[[Problem, Candidate | None, Budget], Candidate]
