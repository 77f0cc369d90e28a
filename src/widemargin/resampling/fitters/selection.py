"""Fits after a choice of columns that reads the labels, so that each task has its own columns.

The choices of a whole batch are made at once. Where the SVM is a plain one with a `BoxDual`, each
task goes straight to its Gram matrix. Any other task gets a fitter on its own columns.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from ...design import Design
from ...design.host.dense import DenseDesign
from ...machine.arrays import Array
from ...machine.lazy import lazy
from ...model.fits import Fits
from ...problem.losses import BoxLoss
from ...problem.proof.on_gram import unproved
from ...solvers import routes
from ...solvers.gram import cost, many
from ...solvers.gram.matrix import Gram
from ...steps.columnwise import ColumnMaps, Columnwise
from ...steps.moments import ColumnSums
from ...tasks.fitter import Fitter, masked
from ...tasks.formulation import Formulation
from ...tasks.tasks import BLOCK, Tasks
from .posing import pose

LEAST_BATCH = 16  # tasks, over which a pass over X is spread
MOST_BATCH = 128
MOST_SELECTED = 2**22  # entries in the columns of one task


class SelectionFitter(Fitter):
    def __init__(
        self,
        design: Design,
        formulation: Formulation,
        step: Columnwise,
        make_svm: Callable[[Design], Fitter],
        is_plain: bool,
    ) -> None:
        """`is_plain` says that `make_svm` adds no steps and no search."""
        self.design = design
        self.formulation = formulation
        self.step = step
        self.make_svm = make_svm
        self.is_plain = is_plain
        self.sums = ColumnSums(design)
        self.batch = int(np.clip(BLOCK // design.shape[1], LEAST_BATCH, MOST_BATCH))
        is_small = design.shape[0] <= cost.MANY_FITS.at_any_width and self.sums.can_copy
        route = formulation.route_on(design)
        self.suits_gram = is_plain and is_small and route is routes.ACTIVE_SET_ON_SHARED_GRAM

    def without(self, columns: Array) -> Fitter:
        design = masked(self.design, columns)
        return SelectionFitter(design, self.formulation, self.step, self.make_svm, self.is_plain)

    def column_scale(self, task: Tasks) -> Array:
        maps, _ = self.step.fit_all(self.sums, task, self.formulation.coding)
        # The SVM's own scaling is of single columns too, so it is the same whichever are chosen.
        if self.is_plain:
            return maps.scale[0]
        scaled = self.design.scaled(1 / maps.scale[0])
        return maps.scale[0] * self.make_svm(scaled).column_scale(task)

    def fit(self, tasks: Tasks, lines: bool = False, start: Fits | None = None) -> Fits:
        self.formulation.require_two_classes(tasks)
        fits = self.blank(tasks, lines)
        n_parts = max(1, round(tasks.size / self.batch))
        for index in np.array_split(np.arange(tasks.size), n_parts):
            fits.put(index, self._fit_batch(tasks.take(index), lines))
        return fits

    def _fit_batch(self, tasks: Tasks, lines: bool) -> Fits:
        maps, moments = self.step.fit_all(self.sums, tasks, self.formulation.coding)
        fits = self.blank(tasks, lines)
        fits.gaps[:] = np.inf
        widths = np.count_nonzero(maps.kept, axis=1)
        if self.suits_gram and widths.max() * self.design.shape[0] <= MOST_SELECTED:
            centre = moments.mean if self.formulation.fit_intercept else maps.centre
            with np.errstate(all="ignore"):  # overflow leaves a task unproved
                self._solve_on_grams(tasks, maps._replace(centre=centre), fits)
        for t in unproved(fits.gaps, self.formulation.settings.tol):
            transform = maps.of_task(t)
            fit = self.make_svm(transform.apply(self.design)).fit(tasks.one(t), lines)
            fits.put([t], fit._replace(lines=transform.map_back(fit.lines)) if lines else fit)
        return fits

    @lazy
    def _columns(self) -> Any:
        """The centred design, transposed."""
        values = self.sums.values
        return values.T.tocsr() if sp.issparse(values) else np.ascontiguousarray(values.T)

    def _gram(self, kept: Array, centre: Array, scale: Array) -> Gram:
        """That of one task's columns, given their centre and scale."""
        columns = self._columns[kept]
        if sp.issparse(columns):
            columns = columns.toarray()
        X = np.ascontiguousarray(columns.T)
        X -= centre - self.sums.centre[kept]
        X /= scale
        return Gram(DenseDesign(X), X @ X.T)

    def _solve_on_grams(self, tasks: Tasks, maps: ColumnMaps, fits: Fits) -> None:
        """Fill in `fits`, with an infinite gap for each task that is not proved."""
        posed = pose(self.formulation, tasks)
        loss = self.formulation.loss.at(posed.C)
        assert isinstance(loss, BoxLoss)
        Y = np.ascontiguousarray(posed.Y)
        problems = many.Problems.of(loss, Y, posed.costs, self.formulation.fit_intercept)
        longest = np.empty(tasks.size)
        for t in range(tasks.size):
            (kept,) = maps.kept[t].nonzero()
            centre, scale = maps.centre[t, kept], maps.scale[t, kept]
            gram = self._gram(kept, centre, scale)
            longest[t] = gram.longest
            # Another fold of the same labels has mostly the same columns.
            has_last_labels = t > 0 and np.array_equal(tasks.codes[t], tasks.codes[t - 1])
            starts = fits.beta[t - 1] if has_last_labels else None
            answers = many.solve(gram, problems.take(t), starts)
            fits.beta[t] = answers.beta
            fits.scores[t] = answers.scores
            fits.gaps[t] = np.inf if answers.constant.any() else answers.proofs.gaps.max()
            if fits.lines.size:
                W = gram.weights(answers.beta) / scale
                fits.lines[t][:, kept] = W
                fits.lines[t, :, -1] = answers.proofs.intercepts - W @ centre
        fits.gaps[posed.needs_plain_fit(longest)] = np.inf
