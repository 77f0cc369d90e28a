"""A regression's fits, made in standard units of y and handed back in the caller's."""

from collections.abc import Callable, Generator
from dataclasses import replace

from ...machine.arrays import Array
from ...model.fits import Fits
from ...problem.coding import Targets
from ...problem.regression import TargetUnits
from ...tasks.fitter import Anchor, Fitter
from ...tasks.formulation import Formulation
from ...tasks.tasks import Tasks


class RescaledFitter(Fitter):
    def __init__(self, inner: Fitter, formulation: Formulation, units: TargetUnits) -> None:
        """`formulation` is the caller's, and that of `inner` is in standard units."""
        self.inner = inner
        self.design = inner.design
        self.formulation = formulation
        self.units = units
        self.batch = inner.batch
        self.shares_training_rows = inner.shares_training_rows
        self.scale_reads_labels = inner.scale_reads_labels
        self.cost_factor = units.cost_factor(formulation.loss)

    def _around(self, inner: Fitter) -> Fitter:
        return RescaledFitter(inner, self.formulation, self.units)

    def _standard_tasks(self, tasks: Tasks) -> Tasks:
        return tasks._replace(C=tasks.C * self.cost_factor)

    def _standard_start(self, fits: Fits) -> Fits:
        return fits.without_coef()._replace(
            beta=fits.beta / self.units.scale,
            scores=self.units.targets(fits.scores),
            C=fits.C * self.cost_factor,
        )

    def _callers(self, fits: Fits) -> Fits:
        centre, scale = self.units
        return fits._replace(
            beta=fits.beta * scale,
            scores=fits.scores * scale + centre,
            C=fits.C / self.cost_factor,
            coef=fits.coef * scale,
            intercept=fits.intercept * scale + centre,
        )

    def fit(self, tasks: Tasks, with_coef: bool = False, start: Fits | None = None) -> Fits:
        start = None if start is None else self._standard_start(start)
        return self._callers(self.inner.fit(self._standard_tasks(tasks), with_coef, start))

    def narrowing(self, task: Tasks) -> Generator[Fits, Array, None]:
        rounds = self.inner.narrowing(self._standard_tasks(task))
        fits = next(rounds)
        while True:
            dropped = yield self._callers(fits)
            fits = rounds.send(dropped)

    def without(self, columns: Array) -> Fitter:
        return self._around(self.inner.without(columns))

    def expecting(self, anchor: Anchor | None) -> Fitter:
        if anchor is not None:
            anchor = Anchor(self._standard_tasks(anchor.task), self._standard_start(anchor.fit))
        return self._around(self.inner.expecting(anchor))

    def after_steps(self, task: Tasks) -> Fitter:
        return self._around(self.inner.after_steps(self._standard_tasks(task)))

    def fresh(self) -> Fitter:
        return self._around(self.inner.fresh())

    def column_scale(self, task: Tasks) -> Array:
        return self.inner.column_scale(self._standard_tasks(task))


def in_standard_units(
    make: Callable[[Formulation, float], Fitter], formulation: Formulation, C: float
) -> Fitter:
    """make(formulation, C), with a regression posed in standard units of y."""
    coding = formulation.coding
    if not isinstance(coding, Targets):
        return make(formulation, C)
    assert coding.values is not None
    units = TargetUnits.of(coding.values, formulation.fit_intercept)
    if units.are_standard:
        return make(formulation, C)
    standard_targets = Targets.among_values(units.targets(coding.values))
    standard = replace(
        formulation,
        loss=units.loss(formulation.loss),
        weighting=replace(formulation.weighting, coding=standard_targets),
        penalty=units.penalty(formulation.penalty),
    )
    inner = make(standard, C * units.cost_factor(formulation.loss))
    return RescaledFitter(inner, formulation, units)
