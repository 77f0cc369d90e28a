"""The fits of `MinNormClassifier`: from one factorisation where that is safe, and else plainly."""

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ...model.fits import Fits
from ...solvers.gram.size_limits import ROWS_PER_TABLEAU
from ...solvers.least_norm import least_norm, ridge_at
from ...solvers.least_squares import held_out
from ...tasks.fitter import Fitter, masked
from ...tasks.formulation import Formulation
from ...tasks.tasks import BLOCK, Tasks, grouped

LEAST_BATCH = 16


class LeastSquaresFitter(Fitter):
    """A direct solve has no duality gap. Its fits report 0, or inf if an iteration ran out."""

    def __init__(self, design: Design, formulation: Formulation) -> None:
        n = design.shape[0]
        self.design = design
        self.formulation = formulation
        self.batch = max(LEAST_BATCH, BLOCK // (n * formulation.problems))
        self.centred, self.centre = design.centred(formulation.fit_intercept)
        self._last: tuple[float, held_out.Residuals | None] | None = None  # a C, and its residuals

    def without(self, columns: Array) -> Fitter:
        return LeastSquaresFitter(masked(self.design, columns), self.formulation)

    def _residuals(self, C: float) -> held_out.Residuals | None:
        if self.design.shape[0] > ROWS_PER_TABLEAU:
            return None
        last = self._last  # read once, since threads share this fitter
        if last is None or last[0] != C:
            fit_intercept = self.formulation.fit_intercept
            last = self._last = C, held_out.residuals_of(self.centred, ridge_at(C), fit_intercept)
        return last[1]

    def hat_rows(self, task: Tasks, tested: Array) -> Array | None:
        counts = task.counts[0]
        residuals = self._residuals(float(task.C[0]))
        if residuals is None or counts.max() > 1:
            return None
        return held_out.hat_rows(residuals, counts == 0, tested)

    def fit(self, tasks: Tasks, with_coef: bool = False, start: Fits | None = None) -> Fits:
        present = self.formulation.costs(tasks).present
        fits = self.blank(tasks, with_coef)
        done = np.zeros(tasks.size, bool)
        residuals = self._residuals(float(tasks.C[0]))
        if residuals is not None:
            done = self._fit_together(residuals, tasks, fits)
            repeats_no_row = tasks.counts.max(axis=1) == 1
            has_first_C = tasks.C[0] == tasks.C
            done &= repeats_no_row & has_first_C
            if not self.formulation.coding.multilabel:
                done &= present.all(axis=1)
        left = np.flatnonzero(~done)
        keys = ((tasks.counts[t].tobytes(), present[t].tobytes(), tasks.C[t]) for t in left)
        for places in grouped(keys):
            index = left[places]
            fits.put(index, self._fit_plainly(tasks.take(index), present[index[0]], with_coef))
        return fits

    def _fit_together(self, residuals: held_out.Residuals, tasks: Tasks, fits: Fits) -> Array:
        """Fill in `fits`, and return the mask of the tasks whose held-out rows allowed that."""
        n = self.design.shape[0]
        is_held = tasks.counts == 0
        Y = np.ascontiguousarray(self.formulation.coding.targets(tasks.codes))
        done = held_out.complete(residuals, Y, is_held)  # which predicts the held-out labels in Y
        labels = Y.reshape(-1, n)
        fits.beta[:] = (labels @ residuals.H).reshape(Y.shape) * ~is_held[:, None]
        fits.scores[:] = Y - residuals.factor * fits.beta
        if fits.has_coef:
            W = residuals.weights(labels)
            b = np.zeros(len(W))
            if self.formulation.fit_intercept:  # the residuals then have a mean of 0
                mean_row = self.centred.tdot(np.full(n, 1 / n)) + self.centre
                b = labels.mean(axis=1) - W @ mean_row
            fits.coef[:] = W.reshape(fits.coef.shape)
            fits.intercept[:] = b.reshape(fits.intercept.shape)
        return done

    def _fit_plainly(self, tasks: Tasks, present: Array, with_coef: bool) -> Fits:
        """For tasks with the same training rows, classes and C, which share a factorisation."""
        formulation = self.formulation
        n = self.design.shape[0]
        rows = np.arange(n).repeat(tasks.counts[0])
        problems = formulation.coding.posed(present)
        Y = formulation.coding.targets(tasks.codes)[:, problems]
        labels = Y.reshape(-1, n).take(rows, axis=1)
        ridge = ridge_at(tasks.C[0])
        W, b, converged = least_norm(
            self.design.rows(rows), labels, formulation.fit_intercept, ridge
        )
        scores = (self.design.dot(W) + b[:, None]).reshape(Y.shape)

        fits = self.blank(tasks, with_coef)
        fits.scores[:] = -np.inf
        fits.scores[:, problems] = scores
        fits.beta[:, problems] = tasks.counts[0] > 0  # only its support is ever read
        fits.gaps[:] = 0 if converged else np.inf
        if with_coef:
            fits.coef[:, problems] = W.reshape(*Y.shape[:2], -1)
            fits.intercept[:] = -np.inf
            fits.intercept[:, problems] = b.reshape(Y.shape[:2])
        return fits
