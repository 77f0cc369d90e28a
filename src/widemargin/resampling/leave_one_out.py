"""Leave-one-out on arrays. A row whose absence cannot change the model needs no new fit."""

from typing import NamedTuple

import numpy as np

from ..design import Design
from ..machine.arrays import Array
from ..model.fits import Fits, Quality
from ..problem.crammer_singer import all_tied
from ..scoring.scorer import OutOfFold, Scorer, training_means
from ..tasks.batches import in_batches
from ..tasks.fitter import Anchor
from ..tasks.formulation import Formulation
from ..tasks.tasks import Tasks, on_all_rows
from .fitters.assemble import Plan, fitter_for
from .rebalancing import Rebalancing

AT_BOUND = 1e-8  # a multiplier this near a bound, relative to its size, is there but for rounding
MOST_ROWS_PER_BATCH = 128


class LeftOut(NamedTuple):
    values: OutOfFold  # each row under the model fitted without it
    training_means: Array  # of those models, for a regression
    quality: Quality


def _intercepts_are_unique(formulation: Formulation, task: Tasks, fit: Fits) -> bool:
    """Whether free support vectors fix each b. Otherwise it is the midpoint of an interval."""
    if not (formulation.loss.piecewise_linear and formulation.fit_intercept):
        return True
    alpha = abs(fit.beta[0])
    above_zero = alpha > AT_BOUND * alpha.mean()
    below_cost = alpha < (1 - AT_BOUND) * formulation.costs(task).of_rows[0]
    if fit.crammer_singer[0]:
        is_own_class = formulation.coding.targets(task.codes[0]) > 0
        free = np.where(is_own_class, below_cost, above_zero)
        return bool(all_tied(free[None])[0])
    is_free = above_zero & below_cost
    return bool(is_free.any(axis=1).all())


def _rows_that_matter(plan: Plan, task: Tasks, full_fit: Fits) -> Array:
    """The mask of the rows whose absence can change the model."""
    formulation = plan.formulation
    codes = task.codes[0]
    every_row = np.ones(len(codes), bool)
    if plan.steps or formulation.weighting.balanced:  # each row helps to pose the problem
        return every_row
    has_exact_zeros = formulation.loss.has_margin and formulation.settings.exact
    if not has_exact_zeros:
        return every_row
    if not _intercepts_are_unique(formulation, task, full_fit):  # any row may bound the interval
        return every_row
    is_support_vector = full_fit.beta[0].any(axis=0)
    is_alone_in_its_class = np.bincount(codes)[codes] == 1
    return is_support_vector | is_alone_in_its_class


def _tasks_without(absent: Array, codes: Array, C: float) -> Tasks:
    """A fit for each row of `absent`, without those rows of X. It tests the first of them."""
    same_codes = np.tile(codes, (len(absent), 1))
    tasks = on_all_rows(same_codes, C, lambda t: f"the fold without row {absent[t, 0]}")
    np.put_along_axis(tasks.counts, absent, 0, axis=1)
    return tasks


def leave_each_out(
    design: Design,
    plan: Plan,
    codes: Array,
    scorer: Scorer,
    rebalancing: Rebalancing | None,
    verbose: bool,
) -> LeftOut:
    fitter = fitter_for(design, plan, neighbours=True)
    n = len(codes)
    every_row = np.arange(n)
    absent = every_row[:, None] if rebalancing is None else rebalancing.left_out_with_each(codes)
    means = np.zeros(n)
    if plan.search is None and not plan.pipeline and plan.formulation.folds_may_share_starts:
        task = on_all_rows(codes[None], plan.C)
        full_fit = fitter.fit(task)
        values = scorer.out_of_fold(full_fit, np.zeros_like(every_row), every_row)
        if scorer.coding.is_regression:
            means = (values.scores.sum() - values.scores[0]) / (n - 1)
        qualities = [full_fit.quality]
        rows_to_refit = np.flatnonzero(_rows_that_matter(plan, task, full_fit)[absent].any(axis=1))
        fitter = fitter.expecting(Anchor(task, full_fit))
    else:
        full_fit = None
        values = scorer.blank(every_row)
        qualities = []
        rows_to_refit = every_row

    def run(index: Array) -> Quality:
        left_out = rows_to_refit[index]
        start = None if full_fit is None else full_fit.take(np.zeros_like(index))
        tasks = _tasks_without(absent[left_out], codes, plan.C)
        fits = fitter.fit(tasks, start=start)
        values.put(left_out, scorer.out_of_fold(fits, np.arange(len(left_out)), left_out))
        if scorer.coding.is_regression:
            means[left_out] = training_means(fits, tasks)
        return fits.quality

    size = min(fitter.batch, MOST_ROWS_PER_BATCH)
    qualities += in_batches(run, len(rows_to_refit), size, "Rows left out", verbose)
    return LeftOut(values, means, Quality.worst(qualities))
