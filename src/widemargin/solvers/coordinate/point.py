"""The point that sweeps and pivots improve, and where it starts."""

import math

import numpy as np

from ...machine.arrays import Array, squared_length
from ...problem.dual import AT_BREAKPOINT
from ...problem.solution import Candidate
from ..budget import Job

WORTH_RESCALING = 1e-9  # a smaller change would only take multipliers off their bounds


class Descent:
    """Always, w = X' beta, and beta lies within its box."""

    def __init__(self, job: Job, norms: Array) -> None:
        """`norms` holds the rows' squared lengths."""
        problem, start, self.budget = job
        n, d = problem.design.shape
        self.problem = problem
        self.norms = norms
        self.usual_norm = float(norms.mean())
        self.beta, self.w = np.zeros(n), np.zeros(d)
        is_soft_margin = problem.loss.has_margin and not problem.hard
        self.b = problem.constant_intercept(0.0) if is_soft_margin else 0.0
        if start is not None:
            self._adopt(start)

    def point(self) -> Candidate:
        return Candidate(self.w.copy(), self.b, self.beta.copy())

    def move_to(self, point: Candidate) -> None:
        self.w, self.b, self.beta, _ = point

    def shed(self, total: float) -> None:
        """Take a total out of the free rows, which must have room for it."""
        room = self.room()
        change = room * (-total / room.sum())
        self.beta += change
        self.w += self.problem.design.tdot(change)

    def room(self) -> Array:
        """How far each beta is from its bounds and from 0. Only the free rows have any."""
        dual = self.problem.dual
        room = np.minimum(self.beta - dual.low, dual.high - self.beta)
        return np.minimum(room, abs(self.beta), out=room)

    def _adopt(self, start: Candidate) -> None:
        """Begin at the best multiple of the start's beta, which may be that of another C.

        Under a small C the solution is proportional to C, and beyond the hard margin it is
        constant. In both cases that multiple is the solution.
        """
        problem, dual = self.problem, self.problem.dual
        beta = start.beta
        w = problem.design.tdot(beta)
        slope = dual.target @ beta - dual.epsilon * abs(beta).sum()
        curvature = squared_length(w) + (dual.ridge * beta) @ beta
        support = np.flatnonzero(beta)
        if len(support) == 0:
            return
        bounds = np.where(beta[support] > 0, dual.high[support], dual.low[support])
        factor = min(slope / curvature, (bounds / beta[support]).min())
        if not 0 < factor < math.inf:
            return
        if abs(factor - 1) < WORTH_RESCALING:
            factor = 1.0
        self.beta = np.clip(factor * beta, dual.low, dual.high)
        self.w = factor * w
        if problem.fit_intercept:
            self.b = self._best_intercept(otherwise=float(start.b))

    def _best_intercept(self, otherwise: float) -> float:
        """The mean of those that the free rows ask for."""
        room = self.room()
        free = np.flatnonzero(room > AT_BREAKPOINT * abs(self.beta))
        if len(free) == 0:
            return otherwise
        dual, beta = self.problem.dual.take(free), self.beta[free]
        scores = dual.target - dual.ridge * beta - dual.epsilon * np.sign(beta)
        return float(np.mean(scores - self.problem.design.rows(free).dot(self.w)))
