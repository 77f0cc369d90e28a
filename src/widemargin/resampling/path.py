"""Fits along a range of C, each started from the last."""

from collections.abc import Iterator

import numpy as np

from ..machine.arrays import Array
from ..model.fits import Fits
from ..problem.coding import Coding
from ..problem.proof.on_gram import PROVED_GAP
from ..problem.proof.stretch import to_hard_margins
from ..tasks.fitter import Fitter
from ..tasks.formulation import Formulation
from ..tasks.tasks import Tasks


def _least_training_margins(
    formulation: Formulation, coding: Coding, tasks: Tasks, fits: Fits
) -> Array:
    """Of each task, and at most 1."""
    margins = coding.margins(fits.scores, coding.targets(tasks.codes))
    has_weight = formulation.sample_weights(tasks)[:, None] > 0
    return margins.min(axis=(1, 2), where=has_weight & ~np.isnan(margins), initial=1)


def _settle_hard_margins(formulation: Formulation, tasks: Tasks, fits: Fits) -> Array:
    """The mask of the fits that have no slack, and so are the answer for every larger C too.

    Those are stretched, in place, by their rounding, which a larger C would otherwise charge for.
    """
    is_hinge = formulation.loss.piecewise_linear and formulation.loss.has_margin
    if not is_hinge:
        return np.zeros(tasks.size, bool)
    coding = formulation.coding.as_fitted(bool(fits.crammer_singer.any()))
    least_margins = _least_training_margins(formulation, coding, tasks, fits)
    factors, gaps = to_hard_margins(least_margins, fits.gaps)
    is_proved = fits.gaps <= min(PROVED_GAP, formulation.settings.tol / 2)
    settled = is_proved & ~np.isnan(factors)
    if coding.is_crammer_singer:  # a task with other classes or columns may have other margins
        settled &= fits.crammer_singer
    fits.scores[settled] *= factors[settled, None, None]
    fits.coef[settled] *= factors[settled, None, None]
    fits.intercept[settled] *= factors[settled, None]
    fits.gaps[settled] = gaps[settled]
    return settled


def along(
    fitter: Fitter, tasks: Tasks, Cs: Array, with_coef: bool, may_settle: bool = True
) -> Iterator[tuple[int, Fits]]:
    """(Place in Cs, every task's fit there), from the least C up. Each overwrites the last.

    With `may_settle`, a task that has reached its hard margin is not fitted again.
    """
    is_sparse = fitter.formulation.penalty.is_sparse
    with_coef = with_coef or is_sparse  # whose next fit starts from the weights
    fits = fitter.blank(tasks, with_coef)
    unsettled = np.arange(tasks.size)
    for turn, place in enumerate(np.argsort(Cs, kind="stable")):
        if len(unsettled) > 0:
            at_this_C = tasks.take(unsettled).at(Cs[place])
            start = None if turn == 0 else fits.take(unsettled)
            new_fits = fitter.fit(at_this_C, with_coef, start)
            settled = _settle_hard_margins(fitter.formulation, at_this_C, new_fits)
            if is_sparse and Cs[place] < Cs.max():  # it begins at w = 0
                new_fits.constant[:] = False
            fits.put(unsettled, new_fits)
            if may_settle:
                unsettled = unsettled[~settled]
        yield int(place), fits
