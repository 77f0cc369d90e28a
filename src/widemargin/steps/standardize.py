"""`standardize`: each column is divided by its deviation in the training rows."""

import numpy as np

from ..model.steps import Scale
from ..problem.penalty import column_scale
from .step import Fold, Step, Transformed


class Standardize(Step):
    reads_labels = False

    def fit(self, fold: Fold) -> Transformed:
        rows = fold.rows
        fit_intercept = fold.formulation.fit_intercept
        deviations = column_scale(fold.design.rows(rows), fold.weights[rows], fit_intercept)
        scaled = fold.design.scaled(1 / deviations)
        return Transformed(
            scaled, lambda: [Scale(np.zeros_like(deviations), deviations)], copies=False
        )
