"""`standardize` inside each fold: every training set has its own scale, and so its own fitter."""

from collections.abc import Callable, Generator

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ...problem.penalty import column_scale
from ..tasks import Anchor, Fits, Fitter, Recipe, Tasks, masked

MEMORY = 2**25  # numbers kept in the fitters of training sets that may come again


class ScaledFitter(Fitter):
    def __init__(self, design: Design, recipe: Recipe, make: Callable[[Design], Fitter]) -> None:
        self.design, self.recipe, self.make = design, recipe, make
        self.known: dict[bytes, tuple[Fitter, Array]] = {}
        self.batch = 64 if design.shape[0] <= 600 else 1

    def without(self, columns: Array) -> Fitter:
        new = ScaledFitter(masked(self.design, columns), self.recipe, self.make)
        new.known = {key: (own.without(columns), scale) for key, (own, scale) in self.known.items()}
        return new

    def narrowing(self, task: Tasks) -> Generator[Fits, Array, None]:
        self.recipe.costs(task)  # refuses a training set without two classes
        fitter, scale = self._scaled(self.recipe.own_weights(task)[0])
        steps, units = fitter.narrowing(task), np.append(scale, 1)
        fits = next(steps)
        while True:
            fits = steps.send((yield fits._replace(lines=fits.lines / units)))

    def expecting(self, anchor: Anchor | None) -> Fitter:
        if anchor is not None:
            return self
        return ScaledFitter(self.design, self.recipe, lambda view: self.make(view).expecting(None))

    def fresh(self) -> Fitter:
        return ScaledFitter(self.design, self.recipe, self.make)

    def units(self, task: Tasks) -> Array:
        self.recipe.costs(task)  # refuses a training set without two classes
        return self._scale(self.recipe.own_weights(task)[0])

    def _scale(self, weights: Array) -> Array:
        live = np.flatnonzero(weights)
        return column_scale(self.design.rows(live), weights[live], self.recipe.fit_intercept)

    def _scaled(self, weights: Array) -> tuple[Fitter, Array]:
        scale = self._scale(weights)
        return self.make(self.design.scaled(1 / scale)), scale

    def _own(self, weights: Array) -> tuple[Fitter, Array]:
        key, (n, d) = weights.tobytes(), self.design.shape
        if key in self.known:
            return self.known[key]
        found = self._scaled(weights)
        if len(self.known) < min(128, MEMORY // (2 * n * n + 6 * d)):
            self.known[key] = found
        return found

    def fit(self, tasks: Tasks, lines: bool = False, start: Fits | None = None) -> Fits:
        self.recipe.costs(tasks)  # refuses a training set without two classes
        fits, weights = self.blank(tasks, lines), self.recipe.own_weights(tasks)
        sharing: dict[bytes, list[int]] = {}
        for t, row in enumerate(weights):
            sharing.setdefault(row.tobytes(), []).append(t)
        for index in map(np.array, sharing.values()):
            fitter, scale = self._own(weights[index[0]])
            found = fitter.fit(
                tasks.take(index), lines, None if start is None else start.take(index)
            )
            if lines:
                found.lines[..., :-1] /= scale
            fits.put(index, found)
        return fits
