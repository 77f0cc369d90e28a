"""A fold's own copy of the caller's estimator, fitted as the caller would have fitted it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import _safe_indexing

from ...design import Design
from ...inputs import matrix_checks
from ...inputs.data import CheckedData
from ...inputs.kernels import KernelMatrix
from ...machine import memory
from ...machine.arrays import Array
from ...resampling.fitters.nested import Choice
from ...steps.confounds import ConfoundRegression
from ...steps.from_sklearn.unfitted import parts_of
from ...tasks.fitter import masked
from ...tasks.tasks import Tasks
from .preparation import Preparation
from .raw_input import as_source


class FoldModels(NamedTuple):
    estimator: Any  # the caller's, which may be a Pipeline
    data: CheckedData
    groups: Array | None
    preparation: Preparation

    def rows(self, task: Tasks, rows: Array, columns: Array | slice) -> Any:
        """These rows of X as the task's model takes them: less the confounds, if there are any."""
        if not isinstance(self.data.X, KernelMatrix):
            return self._features(task, rows, columns)
        training_rows = task.rows(0)
        if self.preparation.confounds is None:
            return self.data.X.array[np.ix_(rows, training_rows)]
        factor = self._without_confounds(task, self.data.X.design())
        return factor.rows(rows).array() @ factor.rows(training_rows).array().T

    def _without_confounds(self, task: Tasks, design: Design) -> Design:
        removal = self.preparation.confound_removal
        if removal is None:
            return design
        weights = self.data.weighting.sample_weights(task.codes, task.counts)[0]
        return ConfoundRegression(removal, weights).residuals(design)

    def _features(self, task: Tasks, rows: Array, columns: Array | slice) -> Any:
        preparation = self.preparation
        if preparation.confounds is None:
            if preparation.opaque is not None:
                return _safe_indexing(preparation.source(columns), rows)
            is_whole_table = hasattr(preparation.X, "columns") and isinstance(columns, slice)
            if is_whole_table and self.data.X.is_here:
                return _safe_indexing(as_source(preparation.X), rows)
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

    def fitted(
        self, task: Tasks, columns: Any, choice: Choice | None = None, kept: Array | None = None
    ) -> Any:
        """An elimination brings its own `choice` of C, and the mask of the columns it `kept`."""
        copy = clone(self.estimator)
        transformers, svm = parts_of(copy)
        rows = task.rows(0)
        X = self.rows(task, rows, columns)
        X = self.preparation.fit_copies(transformers, X, self.data.classes[task.codes[0, rows]])
        if kept is None:
            self.fit_svm(svm, X, task, choice)
            return copy

        # The dropped columns are set to 0, and so get weights of exactly 0.
        record = BaseEstimator()  # of the columns' names, which a design does not carry
        design = matrix_checks.check_matrix(record, X, reset=True).design()
        self.fit_svm(svm, masked(design, np.flatnonzero(~kept)), task, choice)
        if hasattr(record, "feature_names_in_"):
            svm.feature_names_in_ = record.feature_names_in_
        return copy

    def fit_svm(self, svm: Any, X: Any, task: Tasks, choice: Choice | None) -> None:
        """X has the task's training rows, after every step."""
        rows = task.rows(0)
        y = self.data.classes[task.codes[0, rows]]
        keywords: dict[str, Any] = {}
        sample_weight = self.data.weighting.sample_weight
        if sample_weight is not None:
            keywords["sample_weight"] = sample_weight[rows]
        if self.groups is not None and hasattr(svm, "cv"):
            keywords["groups"] = self.groups[rows]
        class_weight = getattr(svm, "class_weight", None)
        if isinstance(class_weight, Mapping) and y.ndim == 1:  # it may name no class that y lacks
            present = set(y.tolist())
            svm.class_weight = {k: v for k, v in class_weight.items() if k in present}
        if choice is None:
            svm.fit(X, y, **keywords)
        else:
            svm._fit(X, y, choice=choice, **keywords)
