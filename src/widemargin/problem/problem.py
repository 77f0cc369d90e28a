"""One problem: minimise penalty(w) + sum_i costs_i loss(y_i, x_i . w + b)."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from ..design import Design
from ..machine.arrays import Array
from .dual import BoxDual, Tally, tally
from .losses import BoxLoss, Loss
from .penalty import Penalty

# sum(beta) over sum(|beta|): what the proof accepts as a total of 0, and what solvers aim for.
ADMITTED_TOTAL = 1e-12
ROUNDED_TOTAL = 1e-14


@dataclass(frozen=True, eq=False)
class Problem:
    """Every cost is positive, and either all are infinite (the hard margin) or none is."""

    design: Design
    y: Array  # for classes, +1.0 or -1.0
    costs: Array
    loss: Loss
    fit_intercept: bool
    penalty: Penalty = Penalty()  # noqa: RUF009  (it is frozen)

    is_crammer_singer: ClassVar[bool] = False
    is_multinomial: ClassVar[bool] = False
    target_centre: ClassVar[float] = 0.0  # about which the scores are best summed

    @property
    def hard(self) -> bool:
        return bool(self.costs[0] == np.inf)

    @property
    def has_box_dual(self) -> bool:
        return isinstance(self.loss, BoxLoss) and not self.is_crammer_singer

    @property
    def stretchable(self) -> bool:
        """Whether lengthening (w, b) can lower the objective. A hard margin's primal does that."""
        return self.loss.has_margin and not self.hard

    @cached_property
    def dual(self) -> BoxDual:
        assert isinstance(self.loss, BoxLoss)
        return self.loss.dual(self.y, self.costs, self.fit_intercept)

    @cached_property
    def bounds(self) -> tuple[Array, Array]:
        """Each row's least and greatest beta."""
        if self.has_box_dual:
            return self.dual.low, self.dual.high
        return self.loss.bounds(self.y, self.costs)

    def rows(self, index: Array) -> Self:
        """The problem on some of the rows."""
        design = self.design.rows(index)
        return replace(self, design=design, y=self.y.take(index, axis=-1), costs=self.costs[index])

    def posed(self, design: Design, costs: Array, penalty: Penalty) -> Self:
        """The problem on a view that has the penalty's scale folded into it."""
        posed = type(self)(design, self.y, costs, self.loss, self.fit_intercept, penalty)
        if costs is self.costs and self.has_box_dual:  # on tall data a second box is worth sparing
            vars(posed)["dual"] = self.dual
        return posed

    def origin(self) -> tuple[Array, Any]:
        """w = 0 and b = 0."""
        return np.zeros(self.design.shape[1]), 0.0

    # The primal

    def margins(self, products: Array, b: Any) -> Array:
        """Each row's margin, from the products X w, which are overwritten."""
        products += b
        return self.loss.margins(self.y, products)

    @property
    def margin_size(self) -> float:
        """The term, besides the score, that a margin near the loss's kink is made from."""
        return 1.0

    def margins_at_worst(self, margins: Array) -> Array:
        """Margins from exact scores, less any rounding of their own."""
        return margins

    def objective(self, w: Array, margins: Array) -> float:
        """Under a hard margin, that of w stretched until every row clears the margin."""
        if not self.hard:
            return self.penalty.value(w) + float(self.costs @ self.loss.value(margins))
        least = min(1.0, float(margins.min()))
        return self.penalty.value(w / least) if least > 0 else math.inf

    def constant_intercept(self, b: Any) -> Any:
        """The exact b for w = 0, given one within `linear_reach` of it."""
        return self.loss.constant_intercept(self.y, self.costs) if self.fit_intercept else 0.0

    @cached_property
    def constant_objective(self) -> float:
        """The least objective of any model with w = 0."""
        w, b = self.origin()
        return self.objective(w, self.margins(np.zeros(len(self.y)), self.constant_intercept(b)))

    @property
    def linear_reach(self) -> int:
        """While no |x . w| can exceed 2 to this power, the hinge's w is linear in the costs."""
        return -1

    # The dual

    def gain(self, beta: Array) -> float:
        return self.loss.gain(self.y, self.costs, beta)

    def dual_objective(self, beta: Array, v: Array) -> float:
        """At a beta within its bounds, scaled down if v = X' beta requires it."""
        share = self.penalty.admitted_share(v)
        return self.gain(beta if share == 1 else share * beta) - self.penalty.conjugate(v)

    def tally(self, beta: Array) -> Tally:
        return Tally(*tally(beta, *self.bounds))

    def admits(self, beta: Array, b: Any) -> bool:
        """Whether beta meets the dual's constraints, and b is 0 if it must be."""
        mass, total, outside = self.tally(beta)
        if outside:
            return False
        return abs(total) <= ADMITTED_TOTAL * mass if self.fit_intercept else b == 0

    def feasible(self, beta: Array) -> Array:
        """beta clipped to its bounds, and then balanced."""
        low, high = self.bounds
        return self.balanced(np.minimum(np.maximum(beta, low), high))

    def balanced(self, beta: Array) -> Array:
        """beta with its heavier side lightened, if sum(beta) = 0 requires it."""
        mass, total, _ = self.tally(beta)
        if not (self.fit_intercept and abs(total) > ROUNDED_TOTAL * mass):
            return beta
        ratio = max(0.0, (mass - abs(total)) / (mass + abs(total)))
        return np.where(beta * np.sign(total) > 0, beta * ratio, beta)

    def exactly_balanced(self, beta: Array) -> Array:
        """beta with the last rounding of its total taken out of the row furthest from a bound."""
        low, high = self.bounds
        beta = beta.copy()
        room = np.minimum(beta - low, high - beta)
        beta[room.argmax()] -= math.fsum(beta)
        return beta

    def witness(self, weights: Array) -> Array:
        """Row weights that are not negative, normalised as `NotSeparableError.witness` is."""
        if not self.fit_intercept:
            return weights / weights.sum()
        positive = self.y > 0
        return weights / np.where(positive, weights[positive].sum(), weights[~positive].sum())
