"""How the decision values of new rows change when each training row is deleted."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..design import Design
from ..inputs.matrix import Matrix
from ..machine import memory
from ..machine.arrays import Array
from ..model.fits import Fits, Quality
from ..problem.coding import Coding
from ..tasks.batches import in_batches
from ..tasks.fitter import WEIGHTS_PER_BATCH, Anchor
from ..tasks.tasks import Tasks, on_all_rows
from .deletions import MOST_ROWS_PER_BATCH, rows_that_matter, tasks_without
from .fitters.assemble import Plan, fitter_for


class Scored(NamedTuple):
    """What some fits say of the m new rows."""

    scores: Array  # (T, problems, m); -inf for a problem whose class the training rows lack
    quality: Quality


class Deletions(NamedTuple):
    """How to fit without any row."""

    whole: Scored  # by the fit on all rows
    matters: Array  # (problems, n): whether the row's absence can change the problem's solution
    fit: Callable[[Tasks], Scored]
    batch: int  # how many tasks are worth asking for at once


def _scored(fits: Fits, new: Matrix, is_kernel: bool) -> Scored:
    W = fits.beta if is_kernel else fits.coef
    T, k, d = W.shape
    products = new.products(W.reshape(T * k, d)).T.reshape(T, k, -1)
    return Scored(products + fits.intercept[..., None], fits.quality)


def by_fitter(design: Design, plan: Plan, codes: Array, new: Matrix) -> Deletions:
    """For a plan without a Pipeline. Unless it searches for C, each fit starts from the whole."""
    fitter = fitter_for(design, plan, neighbours=True)
    task = on_all_rows(codes[None], plan.C)
    full_fit = fitter.fit(task, with_coef=True)
    if plan.search is None:
        matters = rows_that_matter(plan, task, full_fit)
        fitter = fitter.expecting(Anchor(task, full_fit))
    else:  # any row shapes the folds
        matters = np.ones(full_fit.beta.shape[1:], bool)

    def fit(tasks: Tasks) -> Scored:
        start = full_fit.take(np.zeros(tasks.size, np.intp))
        return _scored(fitter.fit(tasks, True, start), new, design.stands_for_kernel)

    whole = _scored(full_fit, new, design.stands_for_kernel)
    return Deletions(whole, matters, fit, fitter.batch_size(with_coef=True))


def effects_of(
    deletions: Deletions, coding: Coding, codes: Array, is_present: Array, C: float, verbose: bool
) -> tuple[Array, Quality]:
    """(n, m, decision values), of the classes that are present: those that have any weight."""
    whole, matters = deletions.whole.scores[0], deletions.matters
    own_coding, problems = coding.among(is_present)
    before = own_coding.decisions(whole[problems])
    n_values, m = before.shape
    memory.require(len(codes) * m * n_values, "The array of effects", "Pass fewer rows as X_new")
    effects = np.zeros((len(codes), m, n_values))
    rows_to_refit = np.flatnonzero(matters.any(axis=0))

    def run(index: Array) -> Quality:
        rows = rows_to_refit[index]
        scores, quality = deletions.fit(tasks_without(rows[:, None], codes, C))
        scores = np.where(matters.T[rows, :, None], scores, whole)  # which spares their rounding
        effects[rows] = (before - own_coding.decisions(scores[:, problems])).mT
        return quality

    size = min(deletions.batch, MOST_ROWS_PER_BATCH, WEIGHTS_PER_BATCH // whole.size)
    qualities = in_batches(run, len(rows_to_refit), size, "Rows left out", verbose)
    return effects, Quality.worst([deletions.whole.quality, *qualities])
