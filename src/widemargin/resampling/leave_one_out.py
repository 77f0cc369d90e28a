"""Leave-one-out on arrays."""

from typing import NamedTuple

import numpy as np

from ..design import Design
from ..machine.arrays import Array
from ..model.fits import Quality
from ..scoring.scorer import OutOfFold, Scorer, training_means
from ..tasks.batches import in_batches
from ..tasks.fitter import Anchor
from ..tasks.tasks import on_all_rows
from .deletions import MOST_ROWS_PER_BATCH, rows_that_matter, tasks_without
from .fitters.assemble import Plan, fitter_for
from .rebalancing import Rebalancing


class LeftOut(NamedTuple):
    values: OutOfFold  # each row under the model fitted without it
    training_means: Array  # of those models, for a regression
    quality: Quality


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
        matters = rows_that_matter(plan, task, full_fit)
        rows_to_refit = np.flatnonzero(np.any(matters, axis=0)[absent].any(axis=1))
        fitter = fitter.expecting(Anchor(task, full_fit))
    else:
        full_fit = None
        values = scorer.blank(every_row)
        qualities = []
        rows_to_refit = every_row

    def run(index: Array) -> Quality:
        left_out = rows_to_refit[index]
        start = None if full_fit is None else full_fit.take(np.zeros_like(index))
        tasks = tasks_without(absent[left_out], codes, plan.C)
        fits = fitter.fit(tasks, start=start)
        values.put(left_out, scorer.out_of_fold(fits, np.arange(len(left_out)), left_out))
        if scorer.coding.is_regression:
            means[left_out] = training_means(fits, tasks)
        return fits.quality

    size = min(fitter.batch, MOST_ROWS_PER_BATCH)
    qualities += in_batches(run, len(rows_to_refit), size, "Rows left out", verbose)
    return LeftOut(values, means, Quality.worst(qualities))
