"""An equivalent problem that suits float64, and the way back from it.

Three changes leave the solution as it is. With an intercept the columns are centred. The data is
scaled by a power of two, and the costs by its inverse square. And a cost so small that the model
is all but constant is raised, since w is then simply proportional to it.
Under a penalty with an L1 part the costs stay as they are, and the penalty takes the data's scale.
The targets of a regression are first brought to standard units.

A problem's reach bounds every |x . w|: the longest row's square, times the sum of the costs.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from ..design import Design
from ..machine.arrays import Array, squared_length
from ..machine.lazy import lazy
from ..problem.penalty import Penalty
from ..problem.problem import Problem
from ..problem.regression import RegressionProblem, TargetUnits
from ..problem.solution import Candidate
from .gram.matrix import Gram

ORDINARY_SQUARES = 2.0**-40, 2.0**60  # a longest row's square that needs no scaling
# The exponents of the reach. Below the first, any loss's w is proportional to the costs. Beyond the
# others, a solution with a margin no longer moves, and one without is close to overflow.
LINEAR_REACH = -100
MOST_REACH_WITH_MARGIN = 200
MOST_REACH = 900
WORTH_RAISING = 10  # doublings of the costs
PENALTY_RANGE = 1e-300, 1e300  # of a scaled coefficient, which must stay positive and finite


class NotFiniteError(ValueError):
    """The data holds NaN or infinity. The frame's pass over it is the only one that looks."""


def _times_power_of_two(value: Array, exponent: int) -> Array:
    return np.ldexp(value, exponent) if exponent else value


class Frame:
    """Poses problems that differ only in their labels."""

    def __init__(self, problems: Sequence[Problem], gram_type: DTypeLike | None = None) -> None:
        """Where the first route will need K, it is formed here and spares a pass over the data."""
        self.units: TargetUnits | None = None
        if isinstance(problems[0], RegressionProblem):  # of which there is only ever one
            self.units = TargetUnits.of(problems[0].y, problems[0].fit_intercept)
            problems = [problems[0].in_units(self.units)]
        first = problems[0]
        self.penalty = first.penalty
        self._gram_type = gram_type
        self.centre: Array | None = None
        design = first.design
        if first.fit_intercept:
            design, self.centre = design.centred()
        if self.penalty.scale is not None:
            design = design.scaled(1 / self.penalty.scale)
        self._adopt(design)

        self.data_exponent = 0  # the data is multiplied by 2 to this power
        least, most = ORDINARY_SQUARES
        if not least < self.longest < most:
            if not first.design.is_finite():
                raise NotFiniteError
            self.data_exponent = design.unit_exponent()
            self._adopt(design.scaled(math.ldexp(1.0, self.data_exponent)))

        # The hinge's b is then the heavier class's label, plus a term that scales with the costs.
        self._splits_intercept = (
            first.loss.has_margin and first.loss.piecewise_linear and first.fit_intercept
        )
        self._doublings = 0  # of tiny costs
        self._beta_exponent = 0  # the costs, and so beta, are divided by 2 to this power
        costs, penalty = first.costs, Penalty()
        if self.penalty.is_sparse:
            penalty = self._scaled_penalty()
        else:
            self._doublings, halvings = self._cost_doublings(first)
            self._beta_exponent = 2 * self.data_exponent - self._doublings
            costs = _times_power_of_two(costs, -self._beta_exponent - halvings)
        self.problems = [problem.posed(self.design, costs, penalty) for problem in problems]

    def _scaled_penalty(self) -> Penalty:
        """That of the same objective, in the weights of the scaled data."""
        l1 = np.ldexp(self.penalty.l1, self.data_exponent)
        l2 = np.ldexp(self.penalty.l2, 2 * self.data_exponent)
        return Penalty(l1=float(np.clip(l1, *PENALTY_RANGE)), l2=float(min(l2, PENALTY_RANGE[1])))

    @property
    def offsets(self) -> Array:
        """What centring took off each column, in the frame's units."""
        if self.centre is None:
            return np.zeros(self.design.shape[1])
        return _times_power_of_two(self.penalty.per_scale(self.centre), self.data_exponent)

    def _adopt(self, design: Design) -> None:
        self.design = design
        self.gram = None if self._gram_type is None else Gram.of(design, self._gram_type)
        self.longest = design.longest() if self.gram is None else self.gram.longest

    @lazy
    def norms(self) -> Array:
        """The rows' squared lengths."""
        return self.design.squared_norms() if self.gram is None else self.gram.norms

    def _cost_doublings(self, problem: Problem) -> tuple[int, int]:
        """How many times to double tiny costs, and to halve huge ones."""
        if problem.hard or self.longest == 0:
            return 0, 0
        log_total_cost = math.log2(problem.costs.max()) + math.log2(len(problem.costs))
        reach = math.ceil(math.log2(self.longest) + log_total_cost) - 2 * self.data_exponent
        least = problem.linear_reach if self._splits_intercept else LINEAR_REACH
        most = MOST_REACH_WITH_MARGIN if problem.loss.has_margin else MOST_REACH
        doublings = least - reach if reach < least - WORTH_RAISING else 0
        halvings = max(0, reach - most)
        return doublings, halvings

    @property
    def reach(self) -> float:
        return self.longest * float(self.problems[0].costs.sum())

    @lazy
    def radius(self) -> float:
        """At least the length of the caller's longest row, in the problem's own units."""
        length = float(np.ldexp(math.sqrt(self.longest), -self.data_exponent))
        if self.centre is None:
            return length
        return length + math.sqrt(squared_length(self.penalty.per_scale(self.centre)))

    def to_caller(self, problem: Problem, point: Candidate) -> Candidate:
        w = self.penalty.per_scale(
            _times_power_of_two(point.w, self.data_exponent - self._doublings)
        )
        b = point.b
        if self._doublings and self._splits_intercept:
            limit = problem.constant_intercept(b)
            b = limit + np.ldexp(b - limit, -self._doublings)
        if self.centre is not None:
            b = b - np.vecdot(w, self.centre)  # row by row, so that classes which tie still do
        beta = _times_power_of_two(point.beta, self._beta_exponent)
        point = Candidate(w, b, beta, point.finished)
        return point if self.units is None else self.units.callers(point)

    def from_caller(self, posed: Problem, point: Candidate | None) -> Candidate | None:
        """A warm start, if it is of any use."""
        if point is None or self._doublings:
            return None
        if self.units is not None:
            point = self.units.standard(point)
        w = _times_power_of_two(self.penalty.standardised(point.w), -self.data_exponent)
        b = posed.origin()[1] if self.centre is None else point.b + point.w @ self.centre
        beta = posed.feasible(_times_power_of_two(point.beta, -self._beta_exponent))
        start = Candidate(w, b, beta)
        return start if start.finite else None
