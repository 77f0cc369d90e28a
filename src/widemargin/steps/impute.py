"""`SimpleImputer`: fills NaN in dense data with the training rows' mean or median."""

from typing import Any

import numpy as np

from ..design import as_design
from ..model.steps import Fill, FittedStep, Keep, applied
from .step import Fold, Step, Transformed, step_error


class Impute(Step):
    reads_labels = False

    def __init__(self, imputer: Any) -> None:
        self.average: Any = np.nanmean if imputer.strategy == "mean" else np.nanmedian
        self.keeps_empty_columns = imputer.keep_empty_features

    def fit(self, fold: Fold) -> Transformed:
        X = fold.design.array()
        trained = X[fold.task.among(self.counted_rows).rows(0)]
        steps: list[FittedStep] = [Fill.with_averages(trained, self.average)]
        is_kept = self.keeps_empty_columns | ~np.isnan(trained).all(axis=0)
        if not is_kept.any():
            raise step_error("SimpleImputer", fold.task.name(0), "every value is missing.")
        if not is_kept.all():
            steps.append(Keep(is_kept))
        return Transformed(as_design(applied(steps, X)), lambda: steps)
