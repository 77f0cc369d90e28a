"""Ordinary fits on the data itself, warm-started: what every shortcut falls back to."""

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ...problem.solution import Candidate, NotSeparableError
from ...solvers import model
from ...solvers.routes import InseparableError
from ..tasks import Fits, Fitter, Recipe, Tasks, masked


def _refusal(name: str, witness: Array, live: Array, n: int) -> NotSeparableError:
    on_all_rows = np.zeros((*witness.shape[:-1], n))
    on_all_rows[..., live] = witness
    return NotSeparableError(
        f"No hyperplane separates the classes in the training rows of {name}, so there is no hard "
        "margin (C=inf). Use a finite C, such as C=1.0.",
        on_all_rows,
    )


class PlainFitter(Fitter):
    def __init__(self, design: Design, recipe: Recipe) -> None:
        self.design = design
        self.recipe = recipe

    def without(self, columns: Array) -> Fitter:
        return PlainFitter(masked(self.design, columns), self.recipe)

    def fit(self, tasks: Tasks, lines: bool = False, start: Fits | None = None) -> Fits:
        fits = self.blank(tasks, lines)
        costs, present = self.recipe.costs(tasks)
        for t in range(len(costs)):
            nearby = None
            if start is not None:
                nearby = start.take([t])
            elif t > 0 and np.array_equal(tasks.codes[t], tasks.codes[t - 1]):
                nearby = fits.take([t - 1])  # another fold of the same labels
            self._fit_one(tasks, t, costs[t], present[t], nearby, fits)
        return fits

    def _start(self, nearby: Fits, C: float, problems: Array, live: Array) -> Candidate:
        beta, scores = nearby.beta[0, problems], nearby.scores[0, problems]
        W = self.design.tdot(beta)
        b = scores[:, 0] - self.design.rows(np.arange(1)).dot(W)[:, 0]
        growth = C / nearby.C[0] if self.recipe.loss.piecewise_linear and np.isfinite(C) else 1.0
        return Candidate(W, b, growth * beta.take(live, axis=1))

    def _fit_one(
        self, tasks: Tasks, t: int, costs: Array, present: Array, nearby: Fits | None, fits: Fits
    ) -> None:
        """Fill in task t's entries of `fits`."""
        recipe = self.recipe
        n = costs.shape[1]
        C = float(tasks.C[t])
        live = np.flatnonzero(costs[0])
        costs = costs.take(live, axis=1)
        problems = recipe.coding.posed(present)
        signs = recipe.coding.signs(tasks.codes[t, live])[problems]
        family = model.Family(
            coding=recipe.coding.among(present)[0],
            design=self.design if len(live) == n else self.design.rows(live),
            signs=signs,
            costs=costs[0] if len(costs) == 1 else costs,
            loss=recipe.loss.at(C),
            fit_intercept=recipe.fit_intercept,
        )
        start = None if nearby is None else self._start(nearby, C, problems, live)
        try:
            found = model.fit(family, recipe.settings, start)
        except InseparableError as error:
            raise _refusal(tasks.name(t), error.witness, live, n) from None

        fits.scores[t] = -np.inf
        fits.scores[t, problems] = self.design.dot(found.W) + found.b[:, None]
        fits.beta[t, problems[:, None], live] = found.beta
        fits.gaps[t] = max(solution.certificate.gap for solution in found.solutions)
        fits.constant[t] = len(found.constant_problems(signs)) > 0
        if fits.lines.size:
            fits.lines[t, :, -1] = -np.inf
            fits.lines[t, problems] = np.column_stack([found.W, found.b])
