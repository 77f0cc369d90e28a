"""Fits along a range of C, each started from the last."""

from collections.abc import Iterator

import numpy as np

from ..machine.arrays import Array
from ..problem.proof.on_gram import PROVED_GAP
from ..problem.proof.stretch import to_hard_margins
from .tasks import Fits, Fitter, Tasks

VARIANCES = 1e-290, 1e290  # within these, the range of C stays inside float64's
BEYOND_HARD_MARGIN = 1e3  # times the C at which the multipliers of wide data stop growing


def default_range(fitter: Fitter, task: Tasks, count: int) -> Array:
    """From a C that leaves the model nearly constant to one that wide data cannot tell from inf.

    Both ends scale as one over the rows' mean squared distance from their mean.
    """
    weights = fitter.recipe.own_weights(task)[0]
    live = np.flatnonzero(weights)
    weights = weights[live]
    deviations = fitter.design.rows(live).column_deviations(weights) / fitter.units(task)
    variance = np.clip(deviations @ deviations, *VARIANCES) if deviations.any() else 1.0
    least = 1 / (variance * weights.sum())
    rows = max(len(live), weights.sum())  # a weight of k is k rows
    most = least * rows * BEYOND_HARD_MARGIN
    if count == 1:
        return np.geomspace(least, most, 3)[1:2]
    return np.geomspace(least, most, count)


def _hard_margins(fitter: Fitter, tasks: Tasks, fits: Fits) -> Array:
    """Which fits have no slack, and so are the answer for every larger C too.

    They are stretched by their rounding, which a larger C would otherwise charge for.
    """
    coding = fitter.recipe.coding
    margins = coding.margins(fits.scores, coding.signs(tasks.codes))
    training = (fitter.recipe.own_weights(tasks)[:, None] > 0) & ~np.isnan(margins)
    least = margins.min(axis=(1, 2), where=training, initial=1)
    factors, gaps = to_hard_margins(least, fits.gaps)
    reached = ~np.isnan(factors) & (fits.gaps <= min(PROVED_GAP, fitter.recipe.settings.tol / 2))
    if coding.joint:  # with only two classes left, the problem was the binary one
        reached &= np.isfinite(fits.scores[:, :, 0]).sum(axis=1) > 2
    fits.scores[reached] *= factors[reached, None, None]
    fits.lines[reached] *= factors[reached, None, None]
    fits.gaps[reached] = gaps[reached]
    return reached


def along(fitter: Fitter, tasks: Tasks, Cs: Array, lines: bool) -> Iterator[tuple[int, Fits]]:
    """(place in Cs, every task's fit there), from the least C up. Each overwrites the last."""
    fits, going = None, np.arange(len(tasks.C))
    for place in np.argsort(Cs, kind="stable"):
        if len(going):
            own = tasks.take(going)._replace(C=np.full(len(going), Cs[place]))
            found = fitter.fit(own, lines, None if fits is None else fits.take(going))
            hinge = fitter.recipe.loss.piecewise_linear
            reached = _hard_margins(fitter, own, found) if hinge else np.zeros(len(going), bool)
            if fits is None:
                fits = found
            else:
                fits.put(going, found)
            going = going[~reached]
        assert fits is not None
        yield int(place), fits
