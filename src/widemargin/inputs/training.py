"""The part of the checked data that one plain fit sees, and the way back to all of it."""

from typing import Literal, NamedTuple

import numpy as np

from ..design import Design
from ..machine.arrays import Array, scattered
from ..problem.coding import Coding
from .data import CheckedData


class Training(NamedTuple):
    """The rows that have weight. A row or a class without weight is as good as absent."""

    design: Design
    classes: Array
    coding: Coding
    codes: Array  # each row's place in `classes`
    sample_weight: Array | None
    weights: Array | None  # times the class weights: (n,), or (labels, n) where those differ
    rows: Array | None  # their places in the caller's X; None if they are all of it
    columns: Array | None  # the same for the columns
    full_shape: tuple[int, int]  # of the caller's X

    def targets(self) -> Array:
        return self.coding.targets(self.codes)

    def on_all_rows(self, values: Array) -> Array:
        """Values of these rows, placed among the caller's, with 0 for the others."""
        return scattered(values, self.rows, self.full_shape[0])

    def on_all_columns(self, values: Array, order: Literal["C", "F"]) -> Array:
        wide = scattered(values, self.columns, self.full_shape[1], order)
        return np.asarray(wide, order=order)


def training_set(data: CheckedData, keep_empty_columns: bool = False) -> Training:
    X = data.X
    design, columns = (X.design(), None) if keep_empty_columns else X.used_columns()
    n_columns = design.n_columns_left if columns is None else X.shape[1]
    weights = data.weights
    if weights is not None and len(weights) == 1:
        weights = weights[0]
    everything = Training(
        design=design,
        classes=data.classes,
        coding=data.coding.on_columns(n_columns),
        codes=data.codes,
        sample_weight=data.weighting.sample_weight,
        weights=weights,
        rows=None,
        columns=columns,
        full_shape=X.shape,
    )
    if weights is None or weights.all():
        return everything
    X.require_finite()  # the solvers will not see the rows without weight
    rows = np.flatnonzero(np.atleast_2d(weights).any(axis=0))
    present, codes = np.unique(data.codes[rows], return_inverse=True)
    classes = data.classes[present]
    sample_weight = everything.sample_weight
    return everything._replace(
        design=design.rows(rows),
        classes=classes,
        coding=data.coding.of_classes(classes).on_columns(n_columns),
        codes=codes,
        sample_weight=None if sample_weight is None else sample_weight[rows],
        weights=weights.take(rows, axis=-1),
        rows=rows,
    )
