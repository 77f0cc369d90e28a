"""Crammer and Singer's problem on few columns: batches of fits on one dense copy of X.

A held-out row is a row whose cost is 0. The answers are polished as a plain fit's are, and a task
that is not proved goes to one.
"""

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ...model.fits import Fits
from ...problem import constant
from ...problem.crammer_singer import all_tied, constant_intercepts
from ...problem.proof import crammer_singer as proof
from ...solvers.crammer_singer.interior import solve as interior
from ...solvers.finish import polish_crammer_singer as polish
from ...tasks.fitter import Fitter, masked
from ...tasks.formulation import Formulation
from ...tasks.tasks import BLOCK, Tasks
from .plain import refit_unproved
from .posing import pose

ARRAYS_PER_TASK = 4  # of the size of its scores, which the proof holds at once


class CrammerSingerFitter(Fitter):
    def __init__(self, design: Design, formulation: Formulation) -> None:
        n, d = design.shape
        self.design = design
        self.formulation = formulation
        self.batch = max(1, BLOCK // (ARRAYS_PER_TASK * n * formulation.problems))
        with np.errstate(all="ignore"):  # a plain fit deals with data that overflows
            self.columns, self.centre = interior.columns_of(design, formulation.fit_intercept)
            self.X = self.columns.X[:, :d]
            self.longest = np.vecdot(self.X, self.X).max()

    def without(self, columns: Array) -> Fitter:
        return CrammerSingerFitter(masked(self.design, columns), self.formulation)

    def _products(self, W: Array) -> Array:
        T, k, d = W.shape
        return (W.reshape(T * k, d) @ self.X.T).reshape(T, k, -1)

    def _middle_intercepts(self, W: Array, b: Array, is_own: Array, free: Array) -> Array:
        (loose,) = (~all_tied(free)).nonzero()
        if len(loose):
            products = self._products(W[loose])
            b[loose] = polish.middle_intercepts(products, b[loose], is_own[loose], free[loose])
        return b - b.mean(axis=1, keepdims=True)

    def _fit_in_batch(self, tasks: Tasks, is_own: Array, costs: Array, with_coef: bool) -> Fits:
        fit_intercept = self.formulation.fit_intercept
        T, k, _ = is_own.shape
        d = self.X.shape[1]
        lifted, B, is_finished = interior.solve_many(self.columns, k, tasks.codes, costs)
        W, b = interior.weights_and_intercepts(lifted, np.zeros(d))
        if fit_intercept:
            b = self._middle_intercepts(W, b, is_own, polish.free_entries(B, is_own, costs))

        sizes = self.columns.sizes[:d]
        is_flat = constant.are_flat(W, sizes)
        is_constant = is_flat & constant.have_cancelled(W, B, sizes)
        W[is_constant] = 0
        b[is_constant] = constant_intercepts(b[is_constant])

        equals = np.arange(T)[:, None], polish.first_equals(W, b)
        W, b = W[equals], b[equals]
        scores = self._products(W)[equals] + b[..., None]
        gaps = proof.gaps(self.X, is_own, costs, W, scores, B, fit_intercept)
        gaps[~is_finished | (is_flat & ~is_constant)] = np.inf  # a plain fit decides those
        fits = self.blank(tasks, with_coef)
        fits.crammer_singer[:] = True
        if with_coef:
            fits.coef[:] = W
            fits.intercept[:] = b - np.vecdot(W, self.centre)
        return fits._replace(beta=B, scores=scores, gaps=gaps, constant=is_constant)

    def fit(self, tasks: Tasks, with_coef: bool = False, start: Fits | None = None) -> Fits:
        """Only the plain fits have a use for the start."""
        posed = pose(self.formulation, tasks)
        fits = self.blank(tasks, with_coef)
        fits.gaps[:] = np.inf
        has_soft_margin = np.isfinite(posed.largest_costs)
        index = np.flatnonzero(has_soft_margin & ~posed.needs_plain_fit(self.longest))
        if len(index):
            problems = tasks.take(index), posed.Y[index] > 0, posed.costs[index, 0]
            with np.errstate(all="ignore"):  # overflow leaves a task unproved
                fits.put(index, self._fit_in_batch(*problems, with_coef))
        refit_unproved(self, tasks, fits, with_coef, start)
        return fits
