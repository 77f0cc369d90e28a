"""Recursive feature elimination (Guyon et al., 2002), in the steps of scikit-learn's RFE."""

import math
from collections.abc import Callable

import numpy as np

from ...machine.arrays import Array
from ...machine.threads import checkpoint
from ..tasks import Fits, Fitter, Tasks


def eliminate(
    fitter: Fitter,
    task: Tasks,
    n_features: int,
    step: int,
    advance: Callable[[int], None] = lambda _: None,
) -> tuple[Array, Fits]:
    """Each column's rank, which is 1 for the survivors, and the one task's fit on those."""
    units = fitter.units(task)
    steps = fitter.narrowing(task)
    left = fitter.design.shape[1]
    ranking = np.ones(left, np.intp)
    fits = next(steps)
    gap, constant = fits.quality
    while left > n_features:
        checkpoint()
        W = fits.lines[0, :, :-1]
        size = units * (abs(W[0]) if len(W) == 1 else np.hypot.reduce(W))
        size[ranking > 1] = np.inf
        count = min(step, left - n_features)
        weakest = size.argmin(keepdims=True) if count == 1 else size.argsort(kind="stable")[:count]
        left -= count
        steps_to_come = math.ceil((left - n_features) / step)
        ranking[weakest] = 2 + steps_to_come
        weakest.sort()
        fits = steps.send(weakest)
        gap = max(gap, fits.gaps[0])
        constant |= fits.constant[0]
        advance(count)
    return ranking, fits._replace(gaps=np.array([gap]), constant=np.array([constant]))


class EliminatingFitter(Fitter):
    """Eliminates inside each task's own training rows."""

    def __init__(self, inner: Fitter, n_features: int, step: int) -> None:
        self.inner, self.n_features, self.step = inner, n_features, step
        self.design, self.recipe = inner.design, inner.recipe

    def without(self, columns: Array) -> Fitter:
        return EliminatingFitter(self.inner.without(columns), self.n_features, self.step)

    def fit(self, tasks: Tasks, lines: bool = False, start: Fits | None = None) -> Fits:
        fits = self.blank(tasks, lines)
        for index in np.arange(len(tasks.C))[:, None]:
            found = eliminate(self.inner, tasks.take(index), self.n_features, self.step)[1]
            fits.put(index, found._replace(lines=found.lines[..., : fits.lines.shape[2]]))
        return fits
