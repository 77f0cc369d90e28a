"""Fits on a Gram matrix that is formed once.

A held-out row is a row whose cost is 0, so every task is a problem on the same K. The solvers
prove their answers on K, and a task that they cannot prove goes to a plain fit.
"""

import copy
from collections.abc import Generator
from typing import Any

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ...model.fits import Fits
from ...problem.losses import BoxLoss
from ...problem.weighting import costs_at
from ...solvers.gram import many, size_limits, tableau
from ...solvers.gram.matrix import Gram
from ...solvers.logistic import many as many_logistic
from ...tasks.fitter import Anchor, Fitter, masked
from ...tasks.formulation import Formulation
from ...tasks.tasks import BLOCK, Tasks
from .plain import PlainFitter, refit_unproved
from .posing import Posed, is_ordinary_size, pose

LEAST_BATCH = 16  # tasks, over which the calls from Python are spread
LOGISTIC_SLOWDOWN = 10  # such a fit takes so much longer that a batch should be so much smaller


def _by_problem(array: Array) -> Array:
    """From (T, k, n) to (k T, n)."""
    return np.ascontiguousarray(array.swapaxes(0, 1)).reshape(-1, array.shape[2])


def _by_task(array: Array, T: int) -> Array:
    """From (k T, ...) to (T, k, ...)."""
    return array.reshape(len(array) // T, T, *array.shape[1:]).swapaxes(0, 1)


class GramFitter(Fitter):
    """For any loss with a `BoxDual`."""

    def __init__(self, design: Design, formulation: Formulation, C: float) -> None:
        """`C` is the one that a tableau will be made for."""
        n = design.shape[0]
        self.whole = design
        self.formulation = formulation
        self.C = C
        self.batch = max(LEAST_BATCH, BLOCK // (n * formulation.problems))
        centred, self.centre = design.centred(formulation.fit_intercept)
        self.gram = Gram.of(centred)
        self.tableau: tableau.Tableau | tableau.Guided | None = None

    @property
    def design(self) -> Design:  # type: ignore[override]
        kept = self.gram.kept
        return self.whole if kept is None else masked(self.whole, np.flatnonzero(~kept))

    def _loss(self, C: float) -> BoxLoss:
        loss = self.formulation.loss.at(C)
        assert isinstance(loss, BoxLoss)
        return loss

    @property
    def _has_become_crammer_singer(self) -> bool:
        """As "auto" does, once an elimination has left few columns."""
        kept = self.gram.kept
        if kept is None:
            return False
        return self.formulation.coding.on_columns(int(np.count_nonzero(kept))).is_crammer_singer

    def without(self, columns: Array) -> "GramFitter":
        new = copy.copy(self)
        new.gram = self.gram.without(columns)
        new.tableau = None
        return new

    def narrowing(self, task: Tasks) -> Generator[Fits, Array, None]:
        own = copy.copy(self)
        own.tableau = None
        posed = pose(self.formulation, task)
        problems = self._problems(posed)
        fits = own._fit(task, posed, problems, True, None)
        while True:
            columns = yield fits
            own.gram = own.gram.without(columns)
            fits = own._fit(task, posed, problems, True, fits)

    def _tableau_pays(self, anchor: Anchor | None) -> bool:
        formulation = self.formulation
        loss = self._loss(self.C)
        n, d = self.whole.shape
        # One tableau serves one ridge, which class weights would change with the labels.
        if formulation.weighting.weighs_classes and not loss.piecewise_linear:
            return False
        if n > size_limits.ROWS_PER_TABLEAU:
            return False
        if anchor is not None:  # a base partition serves one problem
            return formulation.problems == 1 and loss.epsilon == 0
        return d >= n

    def expecting(self, anchor: Anchor | None) -> Fitter:
        if not self._tableau_pays(anchor):
            return self
        formulation = self.formulation
        loss = self._loss(self.C)
        n = len(self.gram)
        given = formulation.weighting.sample_weight
        weights = np.ones(n) if given is None else given
        ridge = loss.ridge(costs_at(self.C, weights))
        if anchor is None:
            sides = tableau.all_free(n)
        else:
            dual = self._problems(pose(formulation, anchor.task)).duals.take(0)
            sides = tableau.sides_of(dual, anchor.fit.beta[0, 0], anchor.fit.scores[0, 0])
        new = copy.copy(self)
        new.tableau = tableau.around(self.gram.K, ridge, sides, formulation.fit_intercept)
        if new.tableau is None and anchor is None and loss.epsilon == 0:
            new.tableau = tableau.guided(self.gram.K, ridge, formulation.fit_intercept)
        return new

    def _problems(self, posed: Posed) -> Any:
        """T tasks as k T problems, listed so that neighbours are folds of one problem."""
        Y, costs = _by_problem(posed.Y), _by_problem(posed.costs)
        return many.Problems.of(self._loss(posed.C), Y, costs, self.formulation.fit_intercept)

    def _solve(self, problems: Any, starts: Array | None) -> many.Answers:
        if self.tableau is None:
            return many.solve(self.gram, problems, starts)
        tol = self.formulation.settings.tol
        return many.solve_from_tableau(self.gram, self.tableau, problems, starts, tol)

    def fit(self, tasks: Tasks, with_coef: bool = False, start: Fits | None = None) -> Fits:
        posed = pose(self.formulation, tasks)
        return self._fit(tasks, posed, self._problems(posed), with_coef, start)

    def _starts(self, tasks: Tasks, start: Fits) -> Array:
        """Under a piecewise linear loss most multipliers sit at their bound, and grow with C."""
        beta = start.beta
        if self.formulation.loss.piecewise_linear and (start.C != tasks.C).any():
            growth = np.nan_to_num(tasks.C / start.C, nan=1, posinf=1)
            beta = beta * growth[:, None, None]
        return _by_problem(beta)

    def _fit(
        self, tasks: Tasks, posed: Posed, problems: Any, with_coef: bool, start: Fits | None
    ) -> Fits:
        gram = self.gram
        T = tasks.size
        lacks_a_start = start is None and not size_limits.MANY_FITS.pays(self.whole)
        if lacks_a_start or self._has_become_crammer_singer or not is_ordinary_size(gram.longest):
            return PlainFitter(self.design, self.formulation).fit(tasks, with_coef, start)

        answers = self._solve(problems, None if start is None else self._starts(tasks, start))
        coef, intercept = np.empty((len(answers.beta), 0)), np.zeros(len(answers.beta))
        if with_coef:
            coef = gram.weights(answers.beta)
            coef[answers.constant] = 0
            intercept = answers.proofs.intercepts - coef @ self.centre
        fits = Fits(
            beta=_by_task(answers.beta, T),
            scores=_by_task(answers.scores, T),
            gaps=_by_task(answers.proofs.gaps, T).max(axis=1),
            C=tasks.C.copy(),
            coef=_by_task(coef, T),
            intercept=_by_task(intercept, T),
            constant=np.logical_or.reduce(_by_task(answers.constant, T), axis=1),
            crammer_singer=np.zeros(T, bool),
            calibrations=np.empty(T, object),
        )
        fits.gaps[posed.needs_plain_fit(gram.longest)] = np.inf
        refit_unproved(self, tasks, fits, with_coef, start)
        return fits


class LogisticGramFitter(GramFitter):
    def __init__(self, design: Design, formulation: Formulation, C: float) -> None:
        super().__init__(design, formulation, C)
        self.batch = max(LEAST_BATCH, self.batch // LOGISTIC_SLOWDOWN)

    def _tableau_pays(self, anchor: Anchor | None) -> bool:
        return False

    def _problems(self, posed: Posed) -> Any:
        Y, costs = _by_problem(posed.Y), _by_problem(posed.costs)
        return many_logistic.Problems(Y, costs, self.formulation.fit_intercept)

    def _solve(self, problems: Any, starts: Array | None) -> many.Answers:
        return many_logistic.solve(self.gram, problems, starts)
