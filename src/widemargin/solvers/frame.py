"""An equivalent problem that suits float64, and the way back from it.

Three changes leave the solution as it is. With an intercept the columns are centred. The data is
scaled by a power of two, and the costs by its inverse square. And a cost so small that the model
is all but constant is raised, since w is then simply proportional to it.
"""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from ..design import Design
from ..machine.arrays import Array, squared_length
from ..problem.certificate import Candidate
from ..problem.losses import HINGE, LOGISTIC
from ..problem.problem import Problem


class NotFiniteError(ValueError):
    """The data holds NaN or infinity. The frame's pass over it is the only one that looks."""


def _times(value: Array, exponent: int) -> Array:
    return np.ldexp(value, exponent) if exponent else value


class Frame:
    """Poses problems that differ only in their labels."""

    def __init__(self, problems: Sequence[Problem], gram_type: DTypeLike | None = None) -> None:
        """Where the first route will need K, it is formed here and spares a pass over the data."""
        first = problems[0]
        design, self.centre, self._gram_type = first.design, None, gram_type
        if first.fit_intercept:
            design, self.centre = design.centred()
        self.scale = first.scale
        if self.scale is not None:
            design = design.scaled(1 / self.scale)
        self._measure(design)
        self.unit = 0
        if not 2.0**-40 < self.longest < 2.0**60:
            if not first.design.is_finite():
                raise NotFiniteError
            self.unit = design.unit_exponent()
            design = design.scaled(math.ldexp(1.0, self.unit))
            self._measure(design)
        self.raised, self.capped, self.pinned = 0, 0, False
        if not first.hard:
            self._bound_costs(first)
        costs = _times(first.costs, self.raised - self.capped - 2 * self.unit)
        self.problems = [type(p)(design, p.y, costs, p.loss, p.fit_intercept) for p in problems]

    def _measure(self, design: Design) -> None:
        self.K = None if self._gram_type is None else design.gram(self._gram_type)
        self._design = design
        self._norms: Array | None = None
        few = design.remote and self.K is None  # most routes need only the largest
        self.longest = design.longest() if few else float(self.norms.max())

    @property
    def norms(self) -> Array:
        """The rows' squared lengths."""
        if self._norms is None:
            K = self.K
            self._norms = self._design.squared_norms() if K is None else K.diagonal().astype(float)
        return self._norms

    def _bound_costs(self, problem: Problem) -> None:
        """Every |x . w| is at most `reach`, the largest squared norm times n times the top cost."""
        largest, dearest = self.longest, float(problem.costs.max())
        if largest == 0:
            return
        total = math.log2(dearest) + math.log2(len(problem.costs))
        reach = math.ceil(math.log2(largest) + total) - 2 * self.unit
        # The hinge is exactly linear in the costs while the scores stay within the margin, and
        # then b's leading term, the label of the heavier class, would swamp them.
        self.pinned = problem.loss is HINGE and problem.fit_intercept
        floor = problem.linear_reach if self.pinned else -100
        self.raised = floor - reach if reach < floor - 10 else 0
        # Beyond this a hinge's solution no longer moves, and only overflow is left to be had.
        self.capped = max(0, reach - (900 if problem.loss is LOGISTIC else 200))

    @cached_property
    def radius(self) -> float:
        """At least the length of the caller's longest row, in the problem's own units."""
        length = float(np.ldexp(math.sqrt(self.longest), -self.unit))
        if self.centre is None:
            return length
        return length + math.sqrt(
            squared_length(self.centre if self.scale is None else self.centre / self.scale)
        )

    def to_caller(self, problem: Problem, point: Candidate) -> Candidate:
        w, b = _times(point.w, self.unit - self.raised), point.b
        if self.raised and self.pinned:
            limit = problem.constant_intercept(b)
            b = limit + np.ldexp(b - limit, -self.raised)
        if self.scale is not None:
            w = w / self.scale
        if self.centre is not None:
            b = b - w @ self.centre
        return Candidate(w, b, _times(point.alpha, 2 * self.unit - self.raised), point.finished)

    def from_caller(self, posed: Problem, point: Candidate | None) -> Candidate | None:
        if point is None or self.raised:
            return None
        w = point.w if self.scale is None else point.w * self.scale
        b = posed.origin()[1] if self.centre is None else point.b + point.w @ self.centre
        w, alpha = _times(w, -self.unit), posed.feasible(_times(point.alpha, -2 * self.unit))
        return start if (start := Candidate(w, b, alpha)).finite else None
