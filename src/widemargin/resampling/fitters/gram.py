"""Fits on a Gram matrix that is formed once, for both hinges.

A held-out row is a row whose cost is 0, so every task is a problem on the same K. A task goes to
the tableau if there is one, then to the active-set walk, and last to a plain fit, and it stays
with the first whose answer is proved on K.
"""

import copy
from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ...machine.threads import checkpoint
from ...problem import constant
from ...problem.losses import HINGE, SQUARED_HINGE
from ...solvers.face import Dual, Face
from ...solvers.wide import JITTER
from .. import on_gram, tableau
from ..tasks import BLOCK, Fits, Fitter, Recipe, Tasks, masked
from .plain import PlainFitter


class _Posed(NamedTuple):
    """T tasks as k T binary problems, by class, so that neighbours are folds of one problem."""

    Y: Array
    costs: Array
    squared: bool
    dearest: Array  # each task's largest cost; 0 if it lacks a class, and so needs a plain fit


class _Room(NamedTuple):
    """The arrays that the walk works in."""

    vectors: list[Array]
    face: Face
    work: Array

    @classmethod
    def for_rows(cls, n: int) -> "_Room":
        return cls(list(np.empty((5, n))), Face.empty(n), np.zeros((5, n)))


def _by_class(array: Array) -> Array:
    return np.ascontiguousarray(array.swapaxes(0, 1)).reshape(-1, array.shape[2])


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
        self.room: _Room | None = None  # only a fitter that one thread owns may keep it
        self._adopt(self.centred.gram())
        self.formed = self.largest

    def _adopt(self, K: Array) -> None:
        self.K, self.norms = K, K.diagonal().copy()
        self.largest = float(self.norms.max())

    @property
    def design(self) -> Design:  # type: ignore[override]
        return self.whole if self.kept.all() else masked(self.whole, ~self.kept)

    def _drop(self, columns: Array) -> None:
        self.kept[columns] = False
        if len(columns) == 1:
            x = self.centred.panel(columns[0], columns[0] + 1)
            self._adopt(self.K - x * x.T)
        else:
            self._adopt(self.K - self.centred.columns(columns).gram())
        if self.largest < self.formed / 30:  # subtracting leaves the rounding of what has gone
            self._adopt(masked(self.centred, ~self.kept).gram())
            self.formed = self.largest

    def _own_copy(self) -> "GramFitter":
        new = copy.copy(self)
        new.kept, new.tableau = self.kept.copy(), None
        return new

    def without(self, columns: Array) -> Fitter:
        new = self._own_copy()
        new._drop(columns)
        return new

    def narrowing(self, task: Tasks) -> Generator[Fits, Array, None]:
        own, posed, fits = self._own_copy(), self._pose(task), None
        own.room = _Room.for_rows(len(self.K))
        while True:
            fits = own._fit(task, posed, True, fits, None if fits is None else fits.beta[0])
            own._drop((yield fits))

    def expecting(self, anchor: Fits | None) -> Fitter:
        recipe, (n, d) = self.recipe, self.whole.shape
        weighted = recipe.balanced or recipe.class_weight is not None
        squared = recipe.loss is SQUARED_HINGE and np.inf > self.C
        if recipe.coding.kind == "ovo" and recipe.problems > 3:  # most rows would be held out
            return self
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
        (diagonal, *vectors), face, work = self.room or _Room.for_rows(n)
        dual = Dual(self.K, diagonal, typical * self.recipe.fit_intercept, *vectors)
        work[2], work[3] = JITTER[8] * (self.norms + typical), self.norms
        # On a K of low rank SMO only fills the face with dependent rows.
        settings = squared, 4 * n * (4 * d >= n), min(200 + 6 * n, 10**10 // n**2)
        step, dual.beta[:], dual.residual[:] = 1 + 10**9 // n**3, 0, 0
        for first in range(0, len(Y), step):
            checkpoint()
            part = slice(first, first + step)
            on_gram.walk_each(dual, face, work, Y[part], costs[part], settings, B[part])

    def _prove(self, Y: Array, costs: Array, squared: bool, B: Array) -> tuple[Array, Array]:
        (n, d), found = self.whole.shape, np.empty((len(B), 2))
        F = self.centred.dot(self.centred.tdot(B) * self.kept) if n > 20 * d + 500 else B @ self.K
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

    def _settle_constants(self, posed: _Posed, B: Array, F: Array, found: Array) -> Array:
        """Make the scores exact where w is 0 but for rounding, and return the mask of those.

        Flat scores from any other w lose their proof, so that a plain fit decides.
        """
        mask = np.zeros(len(B), bool)
        (flat,) = (abs(F[:, 0] - F[:, -1]) <= constant.FLAT).nonzero()  # a quick first look
        if len(flat):
            flat = flat[np.ptp(F[flat], axis=1) <= constant.FLAT]
        if len(flat) == 0:
            return mask
        sizes = constant.column_sizes(self.centred)
        for problem, w in zip(flat, self.centred.tdot(B[flat]) * self.kept, strict=True):
            if not (B[problem].any() and constant.is_noise(w, abs(B[problem]), sizes)):
                found[problem, 0] = np.inf
                continue
            mask[problem] = True
            if self.recipe.fit_intercept:
                y, costs = posed.Y[problem], posed.costs[problem]
                found[problem, 1] = self.recipe.loss.constant_intercept(y, costs)
            F[problem] = found[problem, 1]
        return mask

    def _pose(self, tasks: Tasks) -> _Posed:
        (costs, present), coding = self.recipe.costs(tasks), self.recipe.coding
        squared = self.recipe.loss is SQUARED_HINGE and bool(tasks.C.min() < np.inf)
        Y, dearest = coding.signs(tasks.codes), costs.max(axis=(1, 2))
        if coding.kind == "ovo":  # a row outside the pair is held out
            Y, costs = Y + (Y == 0), np.where(Y == 0, 0, costs)
        elif costs.shape != Y.shape:
            costs = costs.repeat(coding.problems, axis=1)
        dearest *= coding.multilabel or present.all(axis=1)
        return _Posed(_by_class(Y), _by_class(costs), squared, dearest)

    def fit(self, tasks: Tasks, lines: bool = False, start: Fits | None = None) -> Fits:
        starts = None if start is None else start.beta
        if start is not None and self.recipe.loss is HINGE and (start.C != tasks.C).any():
            starts = start.beta * np.nan_to_num(tasks.C / start.C, nan=1, posinf=1)[:, None, None]
        return self._fit(
            tasks, self._pose(tasks), lines, start, None if starts is None else _by_class(starts)
        )

    def _fit(
        self, tasks: Tasks, posed: _Posed, lines: bool, start: Fits | None, starts: Array | None
    ) -> Fits:
        (n, d), k, T = self.whole.shape, self.recipe.problems, len(tasks.C)
        cold_and_tall = start is None and n > max(600, 4 * d)
        if cold_and_tall or not 1e-100 < self.largest < 1e100:
            return PlainFitter(self.design, self.recipe).fit(tasks, lines, start)
        B, F, found = self._solve(posed.Y, posed.costs, posed.squared, starts)
        is_constant = self._settle_constants(posed, B, F, found)
        L = np.empty((k * T, (d + 1) * lines))
        if lines:
            W = np.multiply(self.centred.tdot(B), self.kept, out=L[:, :-1])
            W[is_constant] = 0
            L[:, -1] = found[:, 1] - W @ self.centre
        beta, scores, found_lines = (part.reshape(k, T, -1).swapaxes(0, 1) for part in (B, F, L))
        gaps = found[:, 0] if k == 1 else found[:, 0].reshape(k, T).max(axis=0)
        any_constant = np.logical_or.reduce(is_constant.reshape(k, T))
        fits = Fits(beta, scores, gaps, tasks.C.copy(), found_lines, any_constant, np.full(T, None))
        # Scores that are tiny beside the margin have lost their digits on K (see `frame`).
        gaps[posed.dearest < 1e-2 / (n * self.largest)] = np.inf
        if len(left := self._unproved(gaps)):
            own = None if start is None else start.take(left)
            plain = PlainFitter(self.design, self.recipe)
            fits.put(left, plain.fit(tasks.take(left), lines, own))
        return fits
