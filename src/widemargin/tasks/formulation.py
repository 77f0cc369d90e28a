"""What the tasks of a study share, and the costs that follow from it."""

from dataclasses import dataclass
from typing import NamedTuple

from ..design import Design
from ..machine.arrays import Array
from ..problem.coding import Coding
from ..problem.losses import Loss
from ..problem.penalty import Penalty
from ..problem.weighting import Weighting, costs_at
from ..solvers.budget import Settings
from ..solvers.routes import many_fits
from .tasks import Tasks


class Costs(NamedTuple):
    of_rows: Array  # (T, 1, n), or (T, k, n) where the problems' differ; 0 for a row held out
    present: Array  # (T, classes): which classes have training rows with weight


@dataclass(frozen=True)
class Formulation:
    """What all the fits share."""

    loss: Loss
    fit_intercept: bool
    weighting: Weighting
    settings: Settings
    penalty: Penalty  # which has no scale: a step does the scaling

    @property
    def coding(self) -> Coding:
        return self.weighting.coding

    def coding_on(self, design: Design) -> Coding:
        """That of a fit which has every class."""
        return self.coding.on_columns(design.n_columns_left)

    def route_on(self, design: Design, neighbours: bool = False) -> many_fits.ManyFitsRoute:
        """With `neighbours`, the fits will be many and will differ in few rows."""
        fits = many_fits.ManyFits(
            design, self.loss, self.coding_on(design), self.penalty, self.settings, neighbours
        )
        return many_fits.route_of_many_fits(fits)

    @property
    def problems(self) -> int:
        return self.coding.problems

    @property
    def folds_may_share_starts(self) -> bool:
        """A fit that saw a fold's test rows must not choose among that fold's equal optima."""
        return self.penalty.fixes_w

    def sample_weights(self, tasks: Tasks) -> Array:
        """(T, n): the sample weights of the rows that take part, and 0 for the others."""
        return self.weighting.sample_weights(tasks.codes, tasks.counts)

    def _class_totals(self, tasks: Tasks, sample_weights: Array) -> Array:
        """(T, classes): each class's weight. It refuses a task with fewer than two classes."""
        totals = self.weighting.class_totals(tasks.codes, sample_weights)
        if self.coding.is_regression:
            if not totals.all():
                name = tasks.name(int(totals.argmin()))
                raise ValueError(f"No training row of {name} has any weight. Use other folds.")
            return totals
        lacks_a_class = (totals > 0).sum(axis=1) < 2
        if lacks_a_class.any():
            name = tasks.name(int(lacks_a_class.argmax()))
            raise ValueError(
                f"The training rows of {name} hold only one class, or none with weight. Use fewer "
                "or stratified folds, so that each trains on two classes."
            )
        return totals

    def checked_weights(self, tasks: Tasks) -> Array:
        """`sample_weights`, of tasks that each have two classes. Any other is refused."""
        weights = self.sample_weights(tasks)
        self._class_totals(tasks, weights)
        return weights

    def require_two_classes(self, tasks: Tasks) -> None:
        self.checked_weights(tasks)

    def costs(self, tasks: Tasks) -> Costs:
        sample_weights = self.sample_weights(tasks)
        totals = self._class_totals(tasks, sample_weights)
        weights = self.weighting.times_class_weights(tasks.codes, sample_weights, totals)
        return Costs(costs_at(tasks.C[:, None, None], weights), present=totals > 0)
