"""`standardize`: each column is divided by its deviation in the training rows."""

from ..design import Design
from ..machine.arrays import Array
from ..problem.penalty import column_scale
from .protocol import Fold, Step, Transform


class Rescaling(Transform):
    scale: Array

    def __init__(self, scale: Array) -> None:
        self.scale = scale

    def apply(self, design: Design) -> Design:
        return design.scaled(1 / self.scale)

    def map_back(self, lines: Array) -> Array:
        lines[..., :-1] /= self.scale
        return lines


class Standardize(Step):
    reads_labels = False

    def fit(self, fold: Fold) -> Transform:
        rows = fold.rows
        scale = column_scale(
            fold.design.rows(rows), fold.weights[rows], fold.formulation.fit_intercept
        )
        return Rescaling(scale)
