"""A recipe that has been fitted on some rows: its steps, and the estimator after them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..design import as_design
from ..machine.arrays import Array
from ..model.steps import FittedStep, sources


class FittedRecipe(NamedTuple):
    steps: Sequence[FittedStep]
    estimator: Any
    X: Any  # what the estimator was fitted on: an array, or a `Design`

    @property
    def features(self) -> Array:
        """The place of each of the estimator's columns among those from before the steps."""
        return sources(self.steps, np.arange(self.X.shape[1]))

    @property
    def signature(self) -> Array:
        """The places of the features that a prediction needs."""
        if not self.estimator.l1_ratio:
            return self.features
        return self.features[np.atleast_2d(self.estimator.coef_).any(axis=0)]

    def deviations(self, weights: Array | None, columns: Array) -> Array:
        """The weighted standard deviations of these columns of the estimator."""
        if len(columns) == 0:
            return np.zeros(0)
        design = as_design(self.X)
        n, d = design.shape
        if weights is None:
            weights = np.ones(n)
        rows = np.flatnonzero(weights)
        # Copying the columns pays only for a sparse X that has more of them than it has entries.
        is_mostly_empty = design.stored < d
        if is_mostly_empty:
            design = design.columns(columns)
        if len(rows) < n:
            design = design.rows(rows)
        deviations = design.column_deviations(weights[rows])
        return deviations if is_mostly_empty else deviations[columns]
