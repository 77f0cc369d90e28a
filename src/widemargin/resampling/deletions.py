"""The fits without single rows. A row whose absence cannot change the model needs none."""

import numpy as np

from ..machine.arrays import Array
from ..model.fits import Fits
from ..problem.crammer_singer import all_tied
from ..problem.tube import Tube
from ..tasks.formulation import Formulation
from ..tasks.tasks import Tasks, grouped, on_all_rows
from .fitters.assemble import Plan

AT_BOUND = 1e-8  # a multiplier this near a bound, relative to its size, is there but for rounding
MOST_ROWS_PER_BATCH = 128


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


def _rows_that_bound_intercepts(
    formulation: Formulation, task: Tasks, fit: Fits, is_candidate: Array
) -> Array:
    """Of the candidates, those that come closest to being support vectors, on each side."""
    coding = formulation.coding
    rows = np.flatnonzero(is_candidate)
    codes = task.codes[0, rows]
    scores = fit.scores[0][:, rows]
    targets = coding.targets(codes)
    if coding.is_regression:
        residuals = (targets - scores)[0]
        return rows[[residuals.argmin(), residuals.argmax()]]
    if fit.crammer_singer[0]:
        margins = scores[codes, np.arange(len(rows))] - scores
    else:
        margins = targets * scores
    closest = [own[margins[:, own].argmin(axis=1)] for own in grouped(codes.tolist())]
    return rows[np.concatenate(closest)]


def rows_that_matter(plan: Plan, task: Tasks, full_fit: Fits) -> Array:
    """(problems, n): whether the row's absence can change the problem's solution.

    The plan has no Pipeline and no search.
    """
    formulation = plan.formulation
    has_weight = formulation.sample_weights(task)[0] > 0
    helps_to_pose_the_problem = plan.steps or formulation.weighting.balanced
    has_free_zone = formulation.loss.has_margin or isinstance(formulation.loss, Tube)
    has_exact_zeros = has_free_zone and formulation.settings.exact
    may_decide_a_tie = not formulation.penalty.fixes_w
    if helps_to_pose_the_problem or may_decide_a_tie or not has_exact_zeros:
        return np.tile(has_weight, (formulation.problems, 1))
    matters = full_fit.beta[0] != 0
    is_support_vector = matters.any(axis=0)
    if full_fit.crammer_singer[0]:
        matters[:] = is_support_vector
    if not formulation.coding.is_regression:
        codes = task.codes[0]
        is_alone_in_its_class = np.bincount(codes, has_weight)[codes] == 1
        matters[:, has_weight & is_alone_in_its_class] = True
    is_outside = has_weight & ~is_support_vector
    if not _intercepts_are_unique(formulation, task, full_fit):
        matters[:, is_support_vector] = True  # it may bound b in a problem that it does not support
        if is_outside.any():
            matters[:, _rows_that_bound_intercepts(formulation, task, full_fit, is_outside)] = True
    return matters


def tasks_without(absent: Array, codes: Array, C: float) -> Tasks:
    """A fit for each row of `absent`, without those rows of X. It is named after the first."""
    same_codes = np.tile(codes, (len(absent), 1))
    tasks = on_all_rows(same_codes, C, lambda t: f"the fold without row {absent[t, 0]}")
    np.put_along_axis(tasks.counts, absent, 0, axis=1)
    return tasks
