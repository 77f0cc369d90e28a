"""`Normalizer`, which learns nothing, and `SimpleImputer`. Neither map is affine."""

from typing import Any

import numpy as np
from sklearn.preprocessing import normalize

from ..design import Design, as_design
from ..machine.arrays import Array
from .protocol import Fold, KeptColumns, Step, Transform, step_error


class Normalize(Step, Transform):
    reads_labels = False
    reads_rows = False
    copies = True

    def __init__(self, norm: str) -> None:
        self.norm = norm

    def fit(self, fold: Fold) -> Transform:
        return self

    def apply(self, design: Design) -> Design:
        return as_design(normalize(design.array(), self.norm, copy=False))

    def map_back(self, lines: Array) -> Array:
        return lines


class Filling(KeptColumns):
    def __init__(self, kept: Array, fills: Array) -> None:
        super().__init__(kept)
        self.fills = fills

    def apply(self, design: Design) -> Design:
        X = design.array()
        np.copyto(X, self.fills, where=np.isnan(X))
        return as_design(X if self.kept.all() else X[:, self.kept])


class Impute(Step):
    """Fills NaN in dense data with the training rows' mean or median."""

    reads_labels = False

    def __init__(self, step: Any) -> None:
        self.average = np.nanmean if step.strategy == "mean" else np.nanmedian
        self.keeps_empty_columns = step.keep_empty_features

    def fit(self, fold: Fold) -> Transform:
        X = fold.design.rows(fold.task.rows(0)).array()
        lows, highs = np.fmin.reduce(X, axis=0), np.fmax.reduce(X, axis=0)
        has_values = ~np.isnan(lows)
        if not (has_values.any() or self.keeps_empty_columns):
            raise step_error("SimpleImputer", fold.task.name(0), "every value is missing.")
        X[:, ~has_values] = 0
        # A rounded mean would make a constant column vary.
        fills = np.where(lows == highs, lows, self.average(X, axis=0))
        return Filling(has_values | self.keeps_empty_columns, fills)
