"""Ordinary fits on the data itself, warm-started: what every shortcut falls back to."""

import numpy as np

from ..design import Design
from ..machine.arrays import Array
from ..problem.certificate import Candidate
from ..problem.losses import HINGE
from ..problem.problem import Problem
from ..problem.solution import NotSeparableError
from ..solvers import choose
from .tasks import Fits, Fitter, Recipe, Tasks, masked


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
            self._fit_one(tasks, t, costs[t], np.flatnonzero(present[t]), own, fits)
        return fits

    def _starts(self, start: Fits, C: float, posed: Array, live: Array) -> list[Candidate | None]:
        beta, scores = start.beta[0, posed], start.scores[0, posed]
        W = self.design.tdot(beta)
        b = scores[:, 0] - self.design.rows(np.arange(1)).dot(W)[:, 0]
        # Under the hinge most multipliers sit at their bound, and move with it.
        growth = C / start.C[0] if self.recipe.loss is HINGE and np.inf > C else 1.0
        return [Candidate(*point) for point in zip(W, b, growth * abs(beta[:, live]), strict=True)]

    def _fit_one(
        self, tasks: Tasks, t: int, costs: Array, posed: Array, start: Fits | None, fits: Fits
    ) -> None:
        recipe, live, C = self.recipe, np.flatnonzero(costs), float(tasks.C[t])
        design = self.design if len(live) == len(costs) else self.design.rows(live)
        Y, loss = recipe.signs(tasks.codes[t, live][None])[0, posed], recipe.loss
        loss, own = HINGE if np.inf == C else loss, costs[live]
        problems = [Problem(design, y, own, loss, recipe.fit_intercept) for y in Y]
        starts = [] if start is None else self._starts(start, C, posed, live)
        try:
            solutions = choose.solve(problems, recipe.settings, starts)
        except choose.InseparableError as error:
            witness = np.zeros(len(costs))
            witness[live] = error.witness
            raise NotSeparableError(
                f"No hyperplane separates the classes in the training rows of {tasks.name(t)}, so "
                "there is no hard margin (C=inf). Use a finite C, such as C=1.0.",
                witness,
            ) from None
        W, b = np.array([s.w for s in solutions]), np.array([s.b for s in solutions])
        fits.scores[t] = -np.inf
        fits.scores[t, posed] = self.design.dot(W) + b[:, None]
        fits.beta[t, posed[:, None], live] = Y * [s.alpha for s in solutions]
        fits.gaps[t] = max(s.certificate.gap for s in solutions)
        if fits.lines.size:
            fits.lines[t, :, -1] = -np.inf
            fits.lines[t, posed] = np.column_stack([W, b])
