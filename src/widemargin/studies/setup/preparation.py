"""Which of a study's steps have shortcuts on its data, and which scikit-learn refits."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.utils import _safe_indexing

from ...design.foreign_arrays import is_dask
from ...inputs.confounds import Confounds
from ...inputs.data import CheckedData
from ...machine.arrays import Array
from ...machine.lazy import lazy
from ...resampling.default_folds import SEEDS
from ...steps.confounds import RemoveConfounds
from ...steps.from_sklearn.unfitted import has_shortcut, parts_of, shortcuts, suits_the_targets
from ...steps.impute import Impute
from ...steps.pca import made_exact
from ...steps.refitted import Refit, fit_step
from ...steps.step import Step
from .raw_input import RawInput


def _seed_in_place(step: Any, seed: int) -> None:
    """So that a fold's scores and its returned model come from the same steps."""
    settings = step.get_params() if hasattr(step, "get_params") else {}
    names = [name for name in settings if name.endswith("random_state") and settings[name] is None]
    if names:
        step.set_params(**dict.fromkeys(names, seed % SEEDS))


class Recipe(Pipeline):
    """The commands' Pipeline.

    C is chosen around its steps, which learn nothing from a row without weight. Confounds are
    removed after its imputer.
    """


class Preparation:
    """All that is done to X in a training fold before the estimator sees it."""

    def __init__(
        self, raw: RawInput, data: CheckedData, confounds: Confounds | None, seed: int
    ) -> None:
        self.transformers = parts_of(raw.estimator).transformers
        self.is_recipe = isinstance(raw.estimator, Recipe)
        self.confounds = None if confounds is None else confounds.values
        self.confound_names = [] if confounds is None else confounds.names
        self.classes = data.classes
        self.sample_weight = data.weighting.sample_weight
        self.X = raw.X
        self.opaque = raw.X if raw.is_opaque else None
        self.seed = seed
        n_without_shortcuts = self._count_without_shortcuts(data)
        imputers = [k for k, step in enumerate(self.transformers) if type(step) is SimpleImputer]
        may_be_filled = n_without_shortcuts > 0 or len(imputers) > 0
        if not may_be_filled:
            data.X.require_finite()
        self.has_missing = may_be_filled and not data.X.design().is_finite()
        copies_X = any(isinstance(step, Normalizer) for step in self.transformers)
        if n_without_shortcuts or self.has_missing or copies_X:
            data.X.require_in_memory("This Pipeline")

        # An imputer is needless if nothing can be missing. It has a shortcut if it comes first.
        needs_imputers = len(imputers) > 0 and (self.has_missing or n_without_shortcuts > 0)
        is_first_alone = imputers == [0] and n_without_shortcuts == 0
        self.fills_first = needs_imputers and is_first_alone and _is_dense_without_infinity(data)
        self.n_refitted = n_without_shortcuts  # of the first steps, which scikit-learn fits
        if needs_imputers and not self.fills_first:
            self.n_refitted = max(n_without_shortcuts, imputers[-1] + 1)

    def _count_without_shortcuts(self, data: CheckedData) -> int:
        """The steps up to the last that has none."""
        count = 0
        for place, step in enumerate(self.transformers):
            if not (has_shortcut(step) and suits_the_targets(step, data.coding)):
                count = place + 1
        return count

    @property
    def is_empty(self) -> bool:
        return not self.transformers and self.confounds is None

    @property
    def keeps_units(self) -> bool:
        """Whether the estimator sees the values of X at about their own size."""
        only_selects = all(isinstance(step, SelectorMixin) for step in self.transformers)
        return only_selects and self.opaque is None

    @property
    def only_scales(self) -> bool:
        are_scalers = all(type(step) is StandardScaler for step in self.transformers)
        return are_scalers and self.confounds is None and self.n_refitted == 0

    def source(self, columns: Array | slice) -> Any:
        """These columns of an opaque X, and otherwise None."""
        if self.opaque is None or isinstance(columns, slice):
            return self.opaque
        return _safe_indexing(self.opaque, columns, axis=1)

    def reformed(self, values: Any, columns: Array | slice) -> Any:
        """Numbers for these columns of X, as a table with its names, or with its further axes."""
        if isinstance(self.X, np.ndarray) and self.X.ndim > 2 and isinstance(columns, slice):
            return values.reshape(len(values), *self.X.shape[1:])
        if not hasattr(self.X, "columns") or is_dask(self.X):
            return values
        names = np.asarray(self.X.columns, object)[columns].tolist()
        is_polars = hasattr(self.X, "schema")
        if is_polars:
            return type(self.X)(values, schema=names, orient="row")
        return type(self.X)(values, columns=names)

    def fit_copies(self, copies: Sequence[Any], X: Any, y: Array) -> Any:
        """Fit copies of the transformers as the folds fit them. Returns their output."""
        for place, step in enumerate(copies):
            if place < self.n_refitted:
                _seed_in_place(step, self.seed)
            elif isinstance(step, PCA):
                made_exact(step, X)
            X = fit_step(step, X, y)
        return X

    @lazy
    def confound_removal(self) -> RemoveConfounds | None:
        if self.confounds is None:
            return None
        return RemoveConfounds(self.confounds, has_missing=self.has_missing and not self.is_recipe)

    def steps(self, columns: Array | slice) -> list[Step]:
        """For a design of these columns of X."""
        steps: list[Step] = []
        if self.fills_first:
            steps.append(Impute(self.transformers[0]))
        if self.confound_removal is not None:
            steps.insert(len(steps) if self.is_recipe else 0, self.confound_removal)
        if self.n_refitted:
            refitted = [clone(step) for step in self.transformers[: self.n_refitted]]
            for step in refitted:
                _seed_in_place(step, self.seed)
            reformed = partial(self.reformed, columns=columns)
            steps.append(Refit(refitted, self.classes, self.source(columns), reformed))
        steps += shortcuts(self.transformers[self.n_refitted :], self.classes)
        if self.is_recipe and self.sample_weight is not None:
            for step in steps:
                step.counted_rows = self.sample_weight > 0
        return steps


def _is_dense_without_infinity(data: CheckedData) -> bool:
    values = data.X.in_memory("This Pipeline")
    return not (sp.issparse(values) or np.isinf(values).any())
