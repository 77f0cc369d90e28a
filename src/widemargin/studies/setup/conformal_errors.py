"""The errors of a search's own folds, from which its model gets prediction sets or intervals."""

import numpy as np

from ...machine.arrays import Array
from ...model.calibration import Calibration, boundary_shifts
from ...model.conformal import Conformal, class_errors
from ...resampling.row_order import RowOrder
from ...scoring.scorer import OutOfFold
from ...tasks.formulation import Formulation
from ...tasks.tasks import Tasks


def _errors(
    formulation: Formulation, task: Tasks, values: OutOfFold, calibration: Calibration | None
) -> Array:
    codes = task.codes[0, values.rows]
    coding = formulation.coding
    if coding.is_regression:
        return abs(coding.targets(codes) - values.scores)[0]
    present = formulation.costs(task).present[0]
    own_coding, problems = coding.among(present)
    scores = values.scores[problems] + boundary_shifts(own_coding, calibration)[:, None]
    if coding.multilabel:
        is_true = coding.targets(codes) > 0
    else:
        is_true = codes == np.flatnonzero(present)[:, None]
    return class_errors(own_coding, scores, calibration).max(axis=0, where=is_true, initial=0)


def _units(order: RowOrder) -> tuple[Array, str]:
    """The few segments into which a regression's series is cut are far more than a row is like."""
    if order.groups is not None:
        return order.group_numbers, "groups"
    if order.has_steady_labels and order.keeps_stretches:
        return order.stretches, "stretches"
    return np.arange(len(order.codes)), "rows"


def conformal_of(
    formulation: Formulation,
    task: Tasks,
    order: RowOrder,
    values: OutOfFold,
    calibration: Calibration | None,
) -> Conformal | None:
    """For the fit on all the task's rows. None if the folds tested none that has weight."""
    row_weights = formulation.sample_weights(task)[0]
    values = values.take(row_weights[values.rows] > 0)
    rows = values.rows
    if len(rows) == 0:
        return None
    times_tested = np.bincount(rows)[rows]
    weights = row_weights[rows] / row_weights.max() / times_tested
    units, unit = _units(order)
    return Conformal.of(_errors(formulation, task, values, calibration), weights, units[rows], unit)
