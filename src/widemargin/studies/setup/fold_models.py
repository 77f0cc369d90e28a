"""A fold's own copy of the caller's estimator, fitted as the caller would have fitted it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from ...design import Design
from ...estimators.linear import LinearModel
from ...inputs import matrix_checks
from ...inputs.data import CheckedData
from ...inputs.kernels import KernelMatrix
from ...machine import memory
from ...machine.arrays import Array
from ...steps.confounds import residualisation
from ...steps.from_sklearn.unfitted import parts_of
from ...steps.refitted import rows_of
from ...tasks.fitter import masked
from ...tasks.tasks import Tasks
from .preparation import Preparation
from .raw_input import as_source


class FoldModels(NamedTuple):
    estimator: Any  # the caller's, which may be a Pipeline
    X: Any  # the caller's
    data: CheckedData
    groups: Array | None
    preparation: Preparation

    def rows(self, task: Tasks, rows: Array, columns: Array | slice) -> Any:
        """These rows of X as the task's model takes them: less the confounds, if there are any."""
        if not isinstance(self.data.X, KernelMatrix):
            return self._features(task, rows, columns)
        training_rows = task.rows(0)
        if self.preparation.confounds is None:
            return self.data.X.K[np.ix_(rows, training_rows)]
        factor = self._without_confounds(task, self.data.X.design())
        return factor.rows(rows).array() @ factor.rows(training_rows).array().T

    def _without_confounds(self, task: Tasks, design: Design) -> Design:
        preparation = self.preparation
        if preparation.confounds is None:
            return design
        weights = self.data.weighting.sample_weights(task.codes, task.counts)[0]
        transform = residualisation(preparation.confounds, weights, preparation.has_missing)
        return transform.apply(design)

    def _features(self, task: Tasks, rows: Array, columns: Array | slice) -> Any:
        preparation = self.preparation
        if preparation.confounds is None:
            if preparation.opaque is not None:
                return rows_of(preparation.source(columns), rows)
            if hasattr(self.X, "columns") and self.data.X.is_here and isinstance(columns, slice):
                return rows_of(as_source(self.X), rows)
            if self.data.X.is_here:
                return self.data.X.entries(rows, columns)
        design = self.data.X.design()
        if not isinstance(columns, slice):
            design = design.columns(columns)
        design = self._without_confounds(task, design).rows(rows)
        is_large = design.stored > design.copy_limit
        if is_large and not preparation.transformers:
            return design  # which the library's own estimators take as it is
        memory.require(design.stored, "A fold's model", "Leave return_models out")
        return preparation.reformed(design.array(), columns)

    def fitted(self, task: Tasks, columns: Array | slice, survivors: Array | None = None) -> Any:
        """`survivors` is the mask of the estimator's columns that elimination keeps."""
        copy = clone(self.estimator)
        transformers, model = parts_of(copy)
        rows = task.rows(0)
        X = self.rows(task, rows, columns)
        y = self.data.classes[task.codes[0, rows]]
        X = self.preparation.fit_copies(transformers, X, y)
        if survivors is None:
            self._fit(model, X, y, rows)
            return copy

        # The dropped columns are set to 0, and so get weights of exactly 0.
        record = LinearModel()  # of the columns' names, which a design does not carry
        design = matrix_checks.check_matrix(record, X, reset=True).design()
        self._fit(model, masked(design, np.flatnonzero(~survivors)), y, rows)
        if hasattr(record, "feature_names_in_"):
            model.feature_names_in_ = record.feature_names_in_
        return copy

    def _fit(self, model: Any, X: Any, y: Array, rows: Array) -> None:
        keywords = {}
        sample_weight = self.data.weighting.sample_weight
        if sample_weight is not None:
            keywords["sample_weight"] = sample_weight[rows]
        if self.groups is not None and hasattr(model, "cv"):
            keywords["groups"] = self.groups[rows]
        class_weight = getattr(model, "class_weight", None)
        if isinstance(class_weight, Mapping) and y.ndim == 1:  # it may name no class that y lacks
            present = set(y.tolist())
            model.class_weight = {k: v for k, v in class_weight.items() if k in present}
        model.fit(X, y, **keywords)
