"""Ordinary fits on the data itself, warm-started: what every shortcut falls back to."""

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ...problem.certificate import Candidate
from ...problem.losses import HINGE
from ...problem.solution import NotSeparableError
from ...solvers import classes
from ...solvers.choose import InseparableError
from ..tasks import Fits, Fitter, Recipe, Tasks, masked


class PlainFitter(Fitter):
    def __init__(self, design: Design, recipe: Recipe) -> None:
        self.design, self.recipe = design, recipe

    def without(self, columns: Array) -> Fitter:
        return PlainFitter(masked(self.design, columns), self.recipe)

    def fit(self, tasks: Tasks, lines: bool = False, start: Fits | None = None) -> Fits:
        fits, (costs, present) = self.blank(tasks, lines), self.recipe.costs(tasks)
        for t in range(len(costs)):
            own = None if start is None else start.take([t])
            if own is None and t and np.array_equal(tasks.codes[t], tasks.codes[t - 1]):
                own = fits.take([t - 1])
            self._fit_one(tasks, t, costs[t], present[t], own, fits)
        return fits

    def _start(self, start: Fits, C: float, posed: Array, live: Array) -> Candidate:
        beta, scores = start.beta[0, posed], start.scores[0, posed]
        W = self.design.tdot(beta)
        b = scores[:, 0] - self.design.rows(np.arange(1)).dot(W)[:, 0]
        # Under the hinge most multipliers sit at their bound, and move with it.
        growth = C / start.C[0] if self.recipe.loss is HINGE and np.inf > C else 1.0
        return Candidate(W, b, growth * abs(beta.take(live, axis=1)))

    def _fit_one(
        self, tasks: Tasks, t: int, costs: Array, present: Array, start: Fits | None, fits: Fits
    ) -> None:
        recipe, live, C = self.recipe, np.flatnonzero(costs[0]), float(tasks.C[t])
        design = self.design if len(live) == costs.shape[1] else self.design.rows(live)
        coding, posed = recipe.coding.among(present)[0], recipe.coding.posed(present)
        Y, own = recipe.coding.signs(tasks.codes[t, live])[posed], costs.take(live, axis=1)
        loss = HINGE if np.inf == C else recipe.loss
        family = classes.Family(
            coding, design, Y, own[0] if len(own) == 1 else own, loss, recipe.fit_intercept
        )
        try:
            model = classes.solve(
                family, recipe.settings, start and self._start(start, C, posed, live)
            )
        except InseparableError as error:
            witness = np.zeros((*error.witness.shape[:-1], costs.shape[1]))
            witness[..., live] = error.witness
            raise NotSeparableError(
                f"No hyperplane separates the classes in the training rows of {tasks.name(t)}, so "
                "there is no hard margin (C=inf). Use a finite C, such as C=1.0.",
                witness,
            ) from None
        W, b, alpha, solutions = model
        fits.constant[t] = len(model.constant_problems(Y)) > 0
        fits.scores[t] = -np.inf
        fits.scores[t, posed] = self.design.dot(W) + b[:, None]
        fits.beta[t, posed[:, None], live] = Y * alpha
        fits.gaps[t] = max(s.certificate.gap for s in solutions)
        if fits.lines.size:
            fits.lines[t, :, -1] = -np.inf
            fits.lines[t, posed] = np.column_stack([W, b])
