"""A problem of regression, and the units of y in which it is solved.

The solvers' tolerances are in units of a margin of 1. So they get (y - centre) / scale, which has
the same solution but for those units. The scale is a power of two, and so adds no rounding.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..machine.arrays import EPSILON, Array
from .penalty import Penalty
from .problem import Problem
from .solution import Candidate
from .tube import Tube

SAMPLED_TARGETS = 1000  # which show the units well enough


def _middle_value(values: Array) -> float:
    """About the median, and one of the values themselves."""
    sample = np.sort(values[:: 1 + len(values) // SAMPLED_TARGETS])
    return float(sample[len(sample) // 2])


class TargetUnits(NamedTuple):
    centre: float
    scale: float

    @classmethod
    def of(cls, y: Array, fit_intercept: bool) -> "TargetUnits":
        """Targets that are already in standard units have a centre of 0 and a scale of 1."""
        centre = _middle_value(y) if fit_intercept else 0.0
        distances = abs(y - centre)
        if not distances.any():
            return cls(centre, 1.0)
        _, exponent = math.frexp(_middle_value(distances[distances > 0]))
        return cls(centre, math.ldexp(1.0, exponent))

    @property
    def are_standard(self) -> bool:
        return self == (0, 1)

    def targets(self, y: Array) -> Array:
        return (y - self.centre) / self.scale

    def loss(self, loss: Any) -> Tube:
        return Tube(loss.name, loss.epsilon / self.scale)

    def cost_factor(self, loss: Any) -> float:
        """What C is multiplied by. The L2 penalty goes as the scale's square."""
        return 1 / self.scale if loss.piecewise_linear else 1.0

    def penalty(self, penalty: Penalty) -> Penalty:
        return replace(penalty, l1=penalty.l1 / self.scale)

    def standard(self, point: Candidate) -> Candidate:
        w, b, beta, finished = point
        return Candidate(w / self.scale, self.targets(b), beta / self.scale, finished)

    def callers(self, point: Candidate) -> Candidate:
        w, b, beta, finished = point
        return Candidate(w * self.scale, b * self.scale + self.centre, beta * self.scale, finished)


@dataclass(frozen=True, eq=False)
class RegressionProblem(Problem):
    """Its sums are taken about a middle target, so that targets far from 0 cost them no digits."""

    @cached_property
    def target_centre(self) -> float:  # type: ignore[override]
        return _middle_value(self.y) if self.fit_intercept else 0.0

    @cached_property
    def _centred_targets(self) -> Array:
        return self.y - self.target_centre

    def margins(self, products: Array, b: Any) -> Array:
        products += b - self.target_centre
        return self.loss.margins(self._centred_targets, products)

    @property
    def margin_size(self) -> float:
        assert isinstance(self.loss, Tube)
        return self.loss.epsilon

    def margins_at_worst(self, margins: Array) -> Array:
        """The target and the score are each rounded, and then cancel."""
        return margins - EPSILON * (abs(self._centred_targets) + self.margin_size)

    def gain(self, beta: Array) -> float:
        """The centre drops out, since with an intercept sum(beta) is 0."""
        return self.loss.gain(self._centred_targets, self.costs, beta)

    def in_units(self, units: TargetUnits) -> "RegressionProblem":
        return replace(
            self,
            y=units.targets(self.y),
            costs=self.costs * units.cost_factor(self.loss),
            loss=units.loss(self.loss),
            penalty=units.penalty(self.penalty),
        )
