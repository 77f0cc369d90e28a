"""Fits on a Gram matrix that is formed once, for any loss with a `BoxDual`.

A held-out row is a row whose cost is 0, so every task is a problem on the same K. The Gram solver
proves its answers on K, and a task that it cannot prove goes to a plain fit.
"""

import copy
from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ...problem.losses import BoxLoss
from ...problem.proof.on_gram import unproved
from ...solvers.gram import cost, many, tableau
from ...solvers.gram.matrix import Gram
from ..tasks import BLOCK, Anchor, Fits, Fitter, Recipe, Tasks
from .plain import PlainFitter

LEAST_BATCH = 16  # tasks, over which the calls from Python are spread
ORDINARY_SQUARES = 1e-100, 1e100  # a longest row's square for which K needs no `frame`
LEAST_REACH = 1e-2  # (see `frame`) below which scores are too small to keep their digits beside b
MOST_PAIRS = 3  # under "ovo", beyond which most rows are held out of a tableau's problems


class _Posed(NamedTuple):
    """T tasks as k T problems, listed by problem, so that neighbours are folds of one problem."""

    problems: many.Problems
    largest_costs: Array  # (T,): 0 if a task lacks a class, and so needs a plain fit


def _by_problem(array: Array) -> Array:
    """From (T, k, n) to (k T, n)."""
    return np.ascontiguousarray(array.swapaxes(0, 1)).reshape(-1, array.shape[2])


def _by_task(array: Array, T: int) -> Array:
    """From (k T, ...) to (T, k, ...)."""
    return array.reshape(len(array) // T, T, *array.shape[1:]).swapaxes(0, 1)


class GramFitter(Fitter):
    def __init__(self, design: Design, recipe: Recipe, C: float) -> None:
        """`C` is the one that a tableau will be made for."""
        n, d = design.shape
        self.whole = design
        self.recipe = recipe
        self.C = C
        self.batch = max(LEAST_BATCH, BLOCK // (n * recipe.problems))
        centred = design
        self.centre: Array = np.zeros(d)
        if recipe.fit_intercept:
            centred, self.centre = design.centred()
        self.gram = Gram.of(centred)
        self.tableau: tableau.Tableau | None = None
        self.workspace: many.Workspace | None = None  # only one thread's own fitter may keep one

    @property
    def design(self) -> Design:  # type: ignore[override]
        kept = self.gram.kept
        return self.whole if kept is None else self.whole.scaled(kept.astype(float))

    def _loss(self, C: float) -> BoxLoss:
        loss = self.recipe.loss.at(C)
        assert isinstance(loss, BoxLoss)
        return loss

    def without(self, columns: Array) -> "GramFitter":
        new = copy.copy(self)
        new.gram = self.gram.without(columns)
        new.tableau = None
        return new

    def narrowing(self, task: Tasks) -> Generator[Fits, Array, None]:
        own = copy.copy(self)
        own.tableau = None
        own.workspace = many.Workspace.for_rows(len(self.gram))
        posed = self._pose(task)
        fits = own._fit(task, posed, True, None, None)
        while True:
            columns = yield fits
            own.gram = own.gram.without(columns)
            fits = own._fit(task, posed, True, fits, fits.beta[0])

    def _tableau_pays(self, anchor: Anchor | None) -> bool:
        recipe, loss = self.recipe, self._loss(self.C)
        n, d = self.whole.shape
        # One tableau serves one ridge, which class weights would change with the labels.
        has_class_weights = recipe.balanced or recipe.class_weight is not None
        if loss.epsilon or (has_class_weights and not loss.piecewise_linear):
            return False
        if n > cost.ROWS_PER_TABLEAU:
            return False
        if anchor is not None:  # a base partition serves one problem
            return recipe.problems == 1
        return d >= n and not (recipe.coding.kind == "ovo" and recipe.problems > MOST_PAIRS)

    def expecting(self, anchor: Anchor | None) -> Fitter:
        if not self._tableau_pays(anchor):
            return self
        recipe, loss = self.recipe, self._loss(self.C)
        n = len(self.gram)
        weights = np.ones(n) if recipe.sample_weight is None else recipe.sample_weight
        ridge = loss.ridge(np.where(weights > 0, self.C * weights, 0))
        if anchor is None:
            sides = tableau.all_free(n)
        else:
            dual = self._pose(anchor.task).problems.duals.take(0)
            sides = tableau.sides_of(dual, anchor.fit.beta[0, 0], anchor.fit.scores[0, 0])
        new = copy.copy(self)
        new.tableau = tableau.around(self.gram.K, ridge, sides, recipe.fit_intercept)
        return new

    def _pose(self, tasks: Tasks) -> _Posed:
        coding = self.recipe.coding
        costs, present = self.recipe.costs(tasks)
        largest_costs = costs.max(axis=(1, 2))
        if not coding.multilabel:
            largest_costs[~present.all(axis=1)] = 0
        Y = coding.signs(tasks.codes)
        if coding.kind == "ovo":  # a row outside the pair is held out, under either label
            costs = np.where(Y == 0, 0, costs)
            Y = np.where(Y == 0, 1.0, Y)
        elif costs.shape != Y.shape:
            costs = costs.repeat(coding.problems, axis=1)
        loss = self._loss(float(tasks.C.min()))
        Y, costs = _by_problem(Y), _by_problem(costs)
        return _Posed(many.Problems.of(loss, Y, costs, self.recipe.fit_intercept), largest_costs)

    def fit(self, tasks: Tasks, lines: bool = False, start: Fits | None = None) -> Fits:
        starts = None
        if start is not None:
            beta = start.beta
            if self.recipe.loss.piecewise_linear and (start.C != tasks.C).any():
                growth = np.nan_to_num(tasks.C / start.C, nan=1, posinf=1)
                beta = beta * growth[:, None, None]
            starts = _by_problem(beta)
        return self._fit(tasks, self._pose(tasks), lines, start, starts)

    def _lines(self, answers: many.Answers) -> Array:
        W = self.gram.weights(answers.beta)
        W[answers.constant] = 0
        lines = np.empty((len(W), W.shape[1] + 1))
        lines[:, :-1] = W
        lines[:, -1] = answers.proofs.intercepts - W @ self.centre
        return lines

    def _fit(
        self, tasks: Tasks, posed: _Posed, lines: bool, start: Fits | None, starts: Array | None
    ) -> Fits:
        gram, tol = self.gram, self.recipe.settings.tol
        T = len(tasks.C)
        least, most = ORDINARY_SQUARES
        needs_a_start = not cost.MANY_FITS.pays(self.whole)
        if (needs_a_start and start is None) or not least < gram.longest < most:
            return PlainFitter(self.design, self.recipe).fit(tasks, lines, start)

        answers = many.solve(gram, posed.problems, starts, tol, self.tableau, self.workspace)
        found_lines = self._lines(answers) if lines else np.empty((len(answers.beta), 0))
        fits = Fits(
            beta=_by_task(answers.beta, T),
            scores=_by_task(answers.scores, T),
            gaps=_by_task(answers.proofs.gaps, T).max(axis=1),
            C=tasks.C.copy(),
            lines=_by_task(found_lines, T),
            constant=np.logical_or.reduce(_by_task(answers.constant, T), axis=1),
            calibrations=np.empty(T, object),
        )
        fits.gaps[posed.largest_costs < LEAST_REACH / (len(gram) * gram.longest)] = np.inf
        left = unproved(fits.gaps, tol)
        if len(left):
            their_start = None if start is None else start.take(left)
            plain = PlainFitter(self.design, self.recipe)
            fits.put(left, plain.fit(tasks.take(left), lines, their_start))
        return fits
