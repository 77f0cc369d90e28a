"""Fits after a choice of columns that reads the labels, so that each task has its own columns.

The choices of a whole batch are made at once. Where the SVM is a plain one with a `BoxDual`, they
are also solved and proved in one compiled call. Any other task gets a fitter on its own columns.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from ...design import Design
from ...machine.arrays import Array
from ...machine.lazy import lazy
from ...model.fits import Fits
from ...problem.losses import BoxLoss
from ...problem.proof.on_gram import unproved
from ...solvers.gram import many, selected, size_limits
from ...solvers.routes import many_fits
from ...steps.columnwise import ColumnMaps, Columnwise
from ...steps.moments import ColumnStatistics
from ...tasks.fitter import Fitter, MakeFitter, masked
from ...tasks.formulation import Formulation
from ...tasks.tasks import BLOCK, Tasks
from .posing import pose

LEAST_BATCH = 16  # tasks, over which a pass over X is spread
MOST_BATCH = 128
MOST_SELECTED = 2**22  # entries in the columns of one task, and of a whole batch if they are sparse


@dataclass(eq=False)
class SelectionFitter(Fitter):
    design: Design
    formulation: Formulation
    step: Columnwise
    make_svm: MakeFitter
    is_plain: bool  # whether `make_svm` adds no steps and no search

    def __post_init__(self) -> None:
        design = self.design
        self.statistics = ColumnStatistics(design)
        self.batch = int(np.clip(BLOCK // design.shape[1], LEAST_BATCH, MOST_BATCH))
        has_few_rows = design.shape[0] <= size_limits.MANY_FITS.at_any_width
        is_small = has_few_rows and self.statistics.can_copy
        shares_gram = self.formulation.route_on(design) is many_fits.ACTIVE_SET_ON_SHARED_GRAM
        self.solves_together = self.is_plain and is_small and shares_gram

    def without(self, columns: Array) -> Fitter:
        return replace(self, design=masked(self.design, columns))

    def column_scale(self, task: Tasks) -> Array:
        maps, _ = self.step.fit_all(self.statistics, task, self.formulation.coding)
        # The SVM's own scaling is of single columns too, so it is the same whichever are chosen.
        if self.is_plain:
            return maps.scale[0]
        scaled = self.design.scaled(1 / maps.scale[0])
        return maps.scale[0] * self.make_svm(scaled).column_scale(task)

    def after_steps(self, task: Tasks) -> Fitter:
        maps, _ = self.step.fit_all(self.statistics, task, self.formulation.coding)
        return self.make_svm(maps.of_task(0, self.design).design).after_steps(task)

    def fit(self, tasks: Tasks, with_coef: bool = False, start: Fits | None = None) -> Fits:
        self.formulation.require_two_classes(tasks)
        fits = self.blank(tasks, with_coef)
        n_parts = max(1, round(tasks.size / self.batch))
        for index in np.array_split(np.arange(tasks.size), n_parts):
            fits.put(index, self._fit_batch(tasks.take(index), with_coef))
        return fits

    def _fit_batch(self, tasks: Tasks, with_coef: bool) -> Fits:
        maps, moments = self.step.fit_all(self.statistics, tasks, self.formulation.coding)
        fits = self.blank(tasks, with_coef)
        fits.gaps[:] = np.inf
        widths = np.count_nonzero(maps.kept, axis=1)
        is_small = widths.max() * self.design.shape[0] <= MOST_SELECTED
        narrowest = self.formulation.coding.on_columns(widths.min())
        if self.solves_together and is_small and not narrowest.is_crammer_singer:
            centre = moments.mean if self.formulation.fit_intercept else maps.centre
            self._solve_together(tasks, maps._replace(centre=centre), widths, fits)
        for t in unproved(fits.gaps, self.formulation.settings.tol):
            own = maps.of_task(t, self.design)
            fit = self.make_svm(own.design).fit(tasks.one(t), with_coef)
            fits.put([t], fit.traced(own.fitted()) if with_coef else fit)
        return fits

    @lazy
    def _columns(self) -> Any:
        """The centred design, transposed."""
        values = self.statistics.values
        return values.T.tocsr() if sp.issparse(values) else np.ascontiguousarray(values.T)

    def _selections(self, maps: ColumnMaps, widths: Array) -> tuple[selected.Selections, Array]:
        """Also their columns of X. A narrower one is padded, with factors of 0."""
        is_real = np.arange(widths.max()) < widths[:, None]
        places = np.zeros(is_real.shape, np.intp)
        places[is_real] = np.flatnonzero(maps.kept) % maps.kept.shape[1]
        centre = np.take_along_axis(maps.centre, places, axis=1) - self.statistics.centre[places]
        factors = is_real / np.take_along_axis(maps.scale, places, axis=1)
        columns, chosen = self._columns, places
        if sp.issparse(columns):
            used, chosen = np.unique(places, return_inverse=True)
            columns = columns[used].toarray()
        return selected.Selections(columns, chosen.reshape(places.shape), centre, factors), places

    def _solve_together(self, tasks: Tasks, maps: ColumnMaps, widths: Array, fits: Fits) -> None:
        """Fill in `fits`, with an infinite gap for each task that is not proved."""
        formulation = self.formulation
        T, k, n = fits.beta.shape
        posed = pose(formulation, tasks)
        loss = formulation.loss.at(posed.C)
        assert isinstance(loss, BoxLoss)
        Y = np.ascontiguousarray(posed.Y).reshape(-1, n)
        costs = posed.costs.reshape(-1, n)
        problems = many.Problems.of(loss, Y, costs, formulation.fit_intercept)
        selections, places = self._selections(maps, widths)
        answers, longest = selected.solve(selections, problems)

        fits.beta[:] = answers.beta.reshape(T, k, n)
        fits.scores[:] = answers.scores.reshape(T, k, n)
        fits.gaps[:] = answers.gaps.reshape(T, k).max(axis=1)
        fits.gaps[posed.needs_plain_fit(longest)] = np.inf
        if not fits.has_coef:
            return
        intercepts = answers.intercepts.reshape(T, k)
        for t, width in enumerate(widths):
            columns = selections.columns[selections.chosen[t, :width]]
            centred = columns - selections.centre[t, :width, None]
            W = fits.beta[t] @ centred.T * selections.factors[t, :width] ** 2
            fits.coef[t][:, places[t, :width]] = W
            fits.intercept[t] = intercepts[t] - W @ maps.centre[t, places[t, :width]]
