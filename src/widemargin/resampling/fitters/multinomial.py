"""Multinomial fits on principal axes that are found once.

A task that cannot be proved on them goes to a plain fit.
"""

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ...machine.lazy import lazy
from ...machine.threads import shares, spread
from ...model.fits import Fits
from ...problem.multinomial import log_priors
from ...problem.proof import multinomial as proof
from ...solvers.logistic.on_gram import TRUSTED_ERROR
from ...solvers.multinomial import many
from ...solvers.multinomial.axes import Axes
from ...tasks.fitter import Fitter, masked
from ...tasks.formulation import Formulation
from ...tasks.tasks import BLOCK, Tasks
from .plain import PlainFitter, refit_unproved
from .posing import pose

LEAST_BATCH = 16  # tasks, over which the calls from Python are spread
ARRAYS_PER_TASK = 10  # of the size of its scores, which the proof holds at once
PASSES_PER_FIT = 100  # over the axes, roughly
FLAT_SCORES = 1e-6  # where they vary less, a plain fit decides whether W is exactly 0


class MultinomialFitter(Fitter):
    def __init__(self, design: Design, formulation: Formulation) -> None:
        n = design.shape[0]
        self.design = design
        self.formulation = formulation
        self.batch = max(LEAST_BATCH, BLOCK // (ARRAYS_PER_TASK * n * formulation.problems))
        self.centred, self.centre = design.centred(formulation.fit_intercept)
        self.longest = self.centred.longest()

    @lazy
    def axes(self) -> Axes:
        return Axes(self.centred, self.formulation.fit_intercept)

    @lazy
    def data(self) -> many.Data:
        return many.Data.of(self.axes.Z, self.formulation.fit_intercept)

    def without(self, columns: Array) -> Fitter:
        """New axes for each round of an elimination would cost more than they save."""
        return PlainFitter(masked(self.design, columns), self.formulation)

    def _starts(self, is_own: Array, costs: Array, start: Fits | None) -> Array:
        """The weights that give the start's scores, or else the best constant models."""
        T, k, _ = is_own.shape
        W = np.zeros((T, k, self.axes.Z.shape[1] + 1))
        if start is not None and np.isfinite(start.scores).all():
            scores = start.scores - start.scores.mean(axis=1, keepdims=True)
            W[..., :-1] = self.axes.nearest_weights(scores)
            intercepts = scores.mean(axis=2)
        else:
            intercepts = log_priors(np.vecdot(is_own, costs[:, None]))
        W[..., -1] = intercepts if self.formulation.fit_intercept else 0
        return W

    def _solve(self, codes: Array, costs: Array, W: Array) -> tuple[Array, Array]:
        data = self.data

        def solve_share(share: tuple[int, int]) -> tuple[Array, Array]:
            some = slice(*share)
            return many.solve(data, codes[some], costs[some], W[some])

        work = PASSES_PER_FIT * W.size * len(data.rows)
        B, is_solved = zip(*spread(solve_share, shares(len(W), work)), strict=True)
        return np.concatenate(B), np.concatenate(is_solved)

    def _fit_on_axes(
        self, tasks: Tasks, is_own: Array, costs: Array, with_coef: bool, start: Fits | None
    ) -> Fits:
        axes = self.axes
        T, k, n = is_own.shape
        W = self._starts(is_own, costs, start)
        B, is_solved = self._solve(tasks.codes, costs, W)
        scores = (W.reshape(T * k, -1) @ self.data.columns).reshape(T, k, n)
        W, b = W[..., :-1], W[..., -1]

        gaps = proof.gaps(axes.Z, is_own, costs, W, scores, B, self.formulation.fit_intercept)
        is_trusted = axes.score_errors(W, B).max(axis=1) <= TRUSTED_ERROR
        is_flat = np.ptp(scores, axis=2).max(axis=1) <= FLAT_SCORES
        gaps[~is_solved | ~is_trusted | is_flat] = np.inf
        fits = self.blank(tasks, with_coef)._replace(beta=B, scores=scores, gaps=gaps)
        if with_coef:
            fits.coef[:] = axes.weights(W.reshape(T * k, -1)).reshape(T, k, -1)
            fits.intercept[:] = b - fits.coef @ (self.centre + axes.mean)
        return fits

    def fit(self, tasks: Tasks, with_coef: bool = False, start: Fits | None = None) -> Fits:
        posed = pose(self.formulation, tasks)
        fits = self.blank(tasks, with_coef)
        fits.gaps[:] = np.inf
        index = np.flatnonzero(~posed.needs_plain_fit(self.longest))
        if len(index):
            problems = tasks.take(index), posed.Y[index] > 0, posed.costs[index, 0]
            their_start = None if start is None else start.take(index)
            with np.errstate(all="ignore"):  # overflow leaves a task unproved
                fits.put(index, self._fit_on_axes(*problems, with_coef, their_start))
        refit_unproved(self, tasks, fits, with_coef, start)
        return fits
