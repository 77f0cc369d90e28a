"""The errors of a search's own folds, from which its model gets prediction sets or intervals."""

import numpy as np

from ...machine.arrays import Array
from ...model.calibration import boundary_shifts
from ...model.conformal import Conformal, class_errors
from ...resampling.fitters.nested import Choice
from ...scoring.scorer import OutOfFold
from ...tasks.formulation import Formulation
from ...tasks.tasks import Tasks


def _as_on_all_rows(scores: Array, weights: Array, training_share: float) -> Array:
    """The folds' scores, spread as widely as those of the fit on all the rows may be.

    On wide data or at a small C, each row adds its noise to w, which so grows with the root of
    their number. The final model's mistakes are then firmer than the folds' were.
    """
    is_posed = scores > -np.inf
    totals = np.where(is_posed, scores, 0) @ weights
    means = (totals / np.maximum(is_posed @ weights, weights.min()))[:, None]
    return means + (scores - means) / np.sqrt(min(1, training_share))


def _errors(
    formulation: Formulation, task: Tasks, choice: Choice, values: OutOfFold, weights: Array
) -> Array:
    codes = task.codes[0, values.rows]
    coding = formulation.coding
    if coding.is_regression:
        return abs(coding.targets(codes) - values.scores)[0]
    present = formulation.costs(task).present[0]
    own_coding, problems = coding.among(present)
    scores = _as_on_all_rows(values.scores[problems], weights, choice.training_share)
    scores += boundary_shifts(own_coding, choice.calibration)[:, None]
    if coding.multilabel:
        is_true = coding.targets(codes) > 0
    else:
        is_true = codes == np.flatnonzero(present)[:, None]
    errors = class_errors(own_coding, scores, choice.calibration)
    return errors.max(axis=0, where=is_true, initial=0)


def conformal_of(
    formulation: Formulation, task: Tasks, groups: Array | None, choice: Choice
) -> Conformal | None:
    """For the fit on all the task's rows. None unless the search kept any that has weight."""
    if choice.out_of_fold is None:
        return None
    row_weights = formulation.sample_weights(task)[0]
    values = choice.out_of_fold.take(row_weights[choice.out_of_fold.rows] > 0)
    rows = values.rows
    if len(rows) == 0:
        return None
    times_tested = np.bincount(rows)[rows]
    weights = row_weights[rows] / row_weights.max() / times_tested
    errors = _errors(formulation, task, choice, values, weights)
    if groups is None:
        return Conformal.of(errors, weights, rows, "rows")
    return Conformal.of(errors, weights, np.unique(groups[rows], return_inverse=True)[1], "groups")
