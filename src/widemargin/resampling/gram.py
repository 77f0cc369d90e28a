"""Fits on a Gram matrix that is formed once, for both hinges.

A held-out row is a row whose cost is 0, so every task is a problem on the same K. A task goes to
the tableau if there is one, then to the active-set walk, and last to a plain fit, and it stays
with the first whose answer is proved on K.
"""

import copy

import numpy as np

from ..design import Design
from ..machine.arrays import Array
from ..machine.threads import checkpoint
from ..problem.losses import HINGE, SQUARED_HINGE
from ..solvers.face import Dual, Face
from ..solvers.wide import JITTER
from . import on_gram, tableau
from .plain import PlainFitter
from .tasks import BLOCK, Fits, Fitter, Recipe, Tasks, masked


class GramFitter(Fitter):
    def __init__(self, design: Design, recipe: Recipe, C: float) -> None:
        """`C` is the one that a tableau will be made for."""
        n, d = design.shape
        self.whole, self.recipe, self.C, self.kept = design, recipe, C, np.ones(d, bool)
        self.centred, self.centre = design, np.zeros(d)
        if recipe.fit_intercept:
            self.centred, self.centre = design.centred()
        self.batch = max(16, BLOCK // (n * recipe.problems))
        self.tableau: tableau.Tableau | None = None
        self._adopt(self.centred.gram())
        self.formed = self.largest

    def _adopt(self, K: Array) -> None:
        self.K, self.norms = K, K.diagonal().copy()
        self.largest = float(self.norms.max())

    @property
    def design(self) -> Design:  # type: ignore[override]
        return self.whole if self.kept.all() else masked(self.whole, ~self.kept)

    def without(self, columns: Array) -> Fitter:
        new = copy.copy(self)
        new.kept, new.tableau = self.kept.copy(), None
        new.kept[columns] = False
        new._adopt(self.K - self.centred.columns(columns).gram())
        if new.largest < self.formed / 30:  # subtracting leaves the rounding of what has gone
            new._adopt(masked(self.centred, ~new.kept).gram())
            new.formed = new.largest
        return new

    def expecting(self, anchor: Fits | None) -> Fitter:
        recipe, (n, d) = self.recipe, self.whole.shape
        weighted = recipe.balanced or recipe.class_weight is not None
        squared = recipe.loss is SQUARED_HINGE and np.inf > self.C
        # One tableau serves one ridge, and one base partition serves one problem.
        if (squared and weighted) or (d < n if anchor is None else recipe.problems > 1) or n > 3000:
            return self
        own = np.ones(n) if recipe.sample_weight is None else recipe.sample_weight
        ridge = np.divide(0.5 * squared, self.C * own, out=np.zeros(n), where=own > 0)
        sides = np.full(n, tableau.FREE, np.int8)
        if anchor is not None:
            beta, margins = anchor.beta[0, 0], np.sign(anchor.beta[0, 0]) * anchor.scores[0, 0]
            sides[beta == 0] = tableau.ZERO
            sides[(beta != 0) & (margins < 1 - 1e-9) & (not squared)] = tableau.FULL
        new = copy.copy(self)
        new.tableau = tableau.tableau(self.K, ridge, sides, recipe.fit_intercept)
        return new

    def _pivot(self, Y: Array, costs: Array, squared: bool, B: Array) -> None:
        assert self.tableau is not None
        uppers = np.where(costs > 0, np.inf, 0) if squared else costs
        tableau.solve(self.tableau, Y, uppers, tableau.Scratch.for_rows(len(self.K)), B)

    def _walk(self, Y: Array, costs: Array, squared: bool, B: Array) -> None:
        n, d = self.whole.shape
        typical = float(self.norms.sum()) / n
        diagonal, *vectors = np.empty((5, n))
        dual = Dual(self.K, diagonal, typical * self.recipe.fit_intercept, *vectors)
        face, work = Face.empty(n), np.zeros((5, n))
        work[2], work[3] = JITTER[8] * (self.norms + typical), self.norms
        # On a K of low rank SMO only fills the face with dependent rows.
        settings = squared, 4 * n * (4 * d >= n), min(200 + 6 * n, 10**10 // n**2)
        step = 1 + 10**9 // n**3
        for first in range(0, len(Y), step):
            checkpoint()
            part = slice(first, first + step)
            on_gram.walk_each(dual, face, work, Y[part], costs[part], settings, B[part])

    def _prove(self, Y: Array, costs: Array, squared: bool, B: Array) -> tuple[Array, Array]:
        F, found = B @ self.K, np.empty((len(B), 2))
        on_gram.prove_each(self.norms, Y, costs, (squared, self.recipe.fit_intercept), B, F, found)
        return F, found

    def _solve(
        self, Y: Array, costs: Array, squared: bool, starts: Array | None
    ) -> tuple[Array, Array, Array]:
        """(beta, scores, each problem's gap and intercept)."""
        B = np.zeros(Y.shape) if starts is None else starts.copy()
        (self._walk if self.tableau is None else self._pivot)(Y, costs, squared, B)
        F, found = self._prove(Y, costs, squared, B)
        if self.tableau is not None and len(left := self._unproved(found[:, 0])):
            Y, costs, again = Y[left], costs[left], (B if starts is None else starts)[left]
            self._walk(Y, costs, squared, np.nan_to_num(again, copy=False, posinf=0, neginf=0))
            B[left], (F[left], found[left]) = again, self._prove(Y, costs, squared, again)
        return B, F, found

    def _unproved(self, gaps: Array) -> Array:
        return (~(gaps <= min(1e-9, self.recipe.settings.tol))).nonzero()[0]

    def fit(self, tasks: Tasks, lines: bool = False, start: Fits | None = None) -> Fits:
        recipe, (n, d), k = self.recipe, self.whole.shape, self.recipe.problems
        cold_and_tall = start is None and n > max(600, 4 * d)
        if cold_and_tall or not 1e-100 < self.largest < 1e100:
            return PlainFitter(self.design, recipe).fit(tasks, lines, start)
        costs, T = recipe.costs(tasks)[0], len(tasks.C)
        squared = recipe.loss is SQUARED_HINGE and bool(tasks.C.min() < np.inf)

        def by_class(array: Array) -> Array:  # so that neighbours are folds of one problem
            return np.ascontiguousarray(array.swapaxes(0, 1)).reshape(k * T, n)

        starts = None if start is None else by_class(start.beta)
        if start is not None and recipe.loss is HINGE and (start.C != tasks.C).any():
            growth = np.nan_to_num(tasks.C / start.C, nan=1, posinf=1)
            starts = by_class(start.beta * growth[:, None, None])
        Y, repeated = (
            by_class(recipe.signs(tasks.codes)),
            np.tile(costs, (k, 1)) if k > 1 else costs,
        )
        B, F, found = (
            part.reshape(k, T, -1).swapaxes(0, 1)
            for part in self._solve(Y, repeated, squared, starts)
        )
        fits = Fits(
            B, F, found[..., 0].max(axis=1), tasks.C.copy(), np.empty((T, k, (d + 1) * lines))
        )
        if lines:
            W = self.centred.tdot(B.reshape(T * k, n)).reshape(T, k, d)
            np.multiply(W, self.kept, out=fits.lines[..., :-1])
            fits.lines[..., -1] = found[..., 1] - fits.lines[..., :-1] @ self.centre
        # Scores that are tiny beside the margin have lost their digits on K (see `frame`).
        faint = costs.max(axis=1) * (n * self.largest) < 1e-2
        if len(left := self._unproved(np.where(faint, np.inf, fits.gaps))):
            own = None if start is None else start.take(left)
            fits.put(left, PlainFitter(self.design, recipe).fit(tasks.take(left), lines, own))
        return fits
