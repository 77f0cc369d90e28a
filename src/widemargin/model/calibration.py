"""The map from scores to log-odds, and where it puts the boundary.

A calibration describes the rows as they are, and its even odds need not lie on the SVM's boundary.
So a calibrated model adds `boundary_shifts` to its scores. Under class weights, `predict` then
agrees with the weighted probabilities: each class's times its weight.
"""

from typing import NamedTuple

import numpy as np

from ..machine.arrays import Array
from ..problem.coding import Coding


class Calibration(NamedTuple):
    """Log-odds of slope * score + offset: a pair for each label, or one pair for all classes."""

    slope: Array
    offset: Array
    # Under class weights: the logarithm of each class's weight. For two classes, and for each
    # label, that of the positive side's weight over the negative side's.
    log_weights: Array | None = None

    @property
    def lean(self) -> Array:
        """What the class weights add to the log-odds of each binary problem."""
        return np.zeros_like(self.offset) if self.log_weights is None else self.log_weights


def boundary_shifts(coding: Coding, calibration: Calibration | None) -> Array:
    """What is added to each problem's scores, so that 0 is where the weighted odds are even."""
    if calibration is None or coding.kind not in ("binary", "multilabel"):
        return np.zeros(1)  # one temperature for all the classes keeps their order
    return (calibration.offset + calibration.lean) / calibration.slope


def after_shifting(coding: Coding, calibration: Calibration) -> Calibration:
    """The same calibration, of a model whose intercepts have had their `boundary_shifts`."""
    if coding.kind not in ("binary", "multilabel"):
        return calibration
    return calibration._replace(offset=-calibration.lean)
