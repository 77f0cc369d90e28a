"""Takes a scikit-learn Pipeline apart, and turns its steps into those of `resampling.steps`.

A step has a shortcut if it is exactly one of a few classes, with settings that the shortcut
reproduces. Every step up to the last that has none is left to scikit-learn, on the caller's own X.
"""

from collections.abc import Sequence
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.feature_selection import (
    SelectKBest,
    SelectorMixin,
    SelectPercentile,
    VarianceThreshold,
    f_classif,
    f_regression,
)
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.utils import _safe_indexing

from ..design.kinds import is_dask, is_device_array
from ..inputs.confounds import confound_matrix
from ..inputs.data import CheckedData
from ..inputs.matrices import REAL_KINDS
from ..machine.arrays import Array
from ..problem.coding import Coding
from ..resampling.steps import columnwise, rowwise
from ..resampling.steps.confounds import RemoveConfounds
from ..resampling.steps.pca import PrincipalComponents, made_exact
from ..resampling.steps.protocol import Step
from ..resampling.steps.refitted import Refit, fit_step

RULES: dict[type, type[columnwise.Rule]] = {
    StandardScaler: columnwise.Scale,
    VarianceThreshold: columnwise.LeastVariance,
    SelectKBest: columnwise.BestByAnova,
    SelectPercentile: columnwise.BestByAnova,
}
INTEGER: Any = int, np.integer
REAL: Any = int, float, np.integer, np.floating
SEEDS = 2**32  # that scikit-learn takes
EXACT_SVD_SOLVERS = ("full", "covariance_eigh")


class Given(NamedTuple):
    """What the caller passed."""

    estimator: Any  # which may be a Pipeline
    X: Any
    confounds: Any = None
    is_opaque: bool = False  # whether X is for the steps alone to read, as a table or text may be


class Parts(NamedTuple):
    transformers: list[Any]
    model: Any


def _flattened(estimator: Any) -> list[Any]:
    if not isinstance(estimator, Pipeline):
        return [estimator]
    return [part for _, step in estimator.steps for part in _flattened(step)]


def parts_of(estimator: Any) -> Parts:
    """An estimator that is no Pipeline has no transformers."""
    *steps, model = _flattened(estimator) or [None]
    transformers = [step for step in steps if step is not None and step != "passthrough"]
    for step in transformers:
        if not (hasattr(step, "transform") and hasattr(step, "fit")):
            raise TypeError(
                f"Each step before the last needs fit and transform, and a {type(step).__name__} "
                "lacks them. In place of a step that resamples the rows, use class_weight."
            )
    return Parts(transformers, model)


def _is_flag(value: Any) -> bool:
    return isinstance(value, bool | np.bool_)


def _is_exact_pca(step: PCA) -> bool:
    """A seeded approximation must be repeated. One without a seed may as well be exact."""
    count = step.n_components
    is_share = isinstance(count, float) and 0 < count < 1
    is_count = isinstance(count, INTEGER) and count > 0
    is_unseeded = step.svd_solver == "auto" and step.random_state is None
    is_exact = step.svd_solver in EXACT_SVD_SOLVERS or is_unseeded
    return (count is None or is_share or is_count) and is_exact and _is_flag(step.whiten)


def _fills_by_average(step: SimpleImputer) -> bool:
    fills_nan = isinstance(step.missing_values, float) and np.isnan(step.missing_values)
    return fills_nan and step.strategy in ("mean", "median") and step.add_indicator is False


def has_shortcut(step: Any) -> bool:
    """A setting that is not valid has none, so that scikit-learn names it."""
    kind = type(step)
    if kind is StandardScaler:
        return _is_flag(step.with_mean) and _is_flag(step.with_std)
    if kind is VarianceThreshold:
        return isinstance(step.threshold, REAL) and step.threshold >= 0
    if kind is SelectKBest:
        is_count = isinstance(step.k, INTEGER) and step.k >= 0
        return step.score_func in (f_classif, f_regression) and (is_count or step.k == "all")
    if kind is SelectPercentile:
        is_share = isinstance(step.percentile, REAL) and 0 <= step.percentile <= 100
        return step.score_func in (f_classif, f_regression) and is_share
    if kind is PCA:
        return _is_exact_pca(step)
    if kind is SimpleImputer:
        return _fills_by_average(step)
    return kind is Normalizer and step.norm in ("l1", "l2", "max")


def _suits_the_targets(step: Any, coding: Coding) -> bool:
    if RULES.get(type(step)) is not columnwise.BestByAnova:
        return True
    suitable = f_regression if coding.is_regression else f_classif
    return step.score_func is suitable and not coding.multilabel


def may_fill(transformers: Sequence[Any]) -> bool:
    """Whether any of them may fill in missing values."""
    return any(type(step) is SimpleImputer or not has_shortcut(step) for step in transformers)


def _is_numeric_matrix(X: Any) -> bool:
    if isinstance(X, np.ndarray):
        return X.ndim == 2 and X.dtype.kind in REAL_KINDS
    return sp.issparse(X) or is_dask(X) or is_device_array(X)


def as_source(X: Any) -> Any:
    """X in a form whose rows and columns scikit-learn can pick."""
    if sp.issparse(X):
        return X.tocsr()
    is_list_of_rows = isinstance(X, list) and all(isinstance(row, list | tuple) for row in X)
    if is_list_of_rows and len({len(row) for row in X}) == 1:
        return np.array(X, dtype=None if np.asarray(X).dtype.kind in REAL_KINDS else object)
    return X


def _is_opaque(X: Any, transformers: Sequence[Any]) -> bool:
    return not (all(map(has_shortcut, transformers)) or _is_numeric_matrix(as_source(X)))


def _numbers_of(X: Any) -> Array:
    """An opaque X, for the confounds to be regressed out of."""
    try:
        values = np.asarray(X, np.float64)
    except (TypeError, ValueError):
        raise ValueError(
            "confounds are regressed out of X before any step, so X must hold only numbers. Encode "
            "its text or categories first."
        ) from None
    return values.reshape(len(values), -1)


def take_in(estimator: Any, X: Any, confounds: Any) -> tuple[Given, Any]:
    """Also the matrix that stands for X."""
    if not _is_opaque(X, parts_of(estimator).transformers):
        return Given(estimator, X, confounds), X
    if confounds is not None:
        return Given(estimator, X, confounds), _numbers_of(X)
    source = as_source(X)
    return Given(estimator, source, is_opaque=True), _placeholder(source)


def _placeholder(X: Any) -> Any:
    """An empty matrix that stands for an opaque X, with its columns if it has any."""
    shape: Sequence[int] = getattr(X, "shape", None) or [len(X)]
    return sp.csr_array((shape[0], shape[1] if len(shape) == 2 else 1))


def _shortcuts(transformers: Sequence[Any], labels: Array) -> list[Step]:
    steps: list[Step] = []
    for is_columnwise, run in groupby(transformers, lambda step: type(step) in RULES):
        if is_columnwise:
            steps.append(columnwise.Columnwise([RULES[type(step)](step, labels) for step in run]))
            continue
        for step in run:
            if isinstance(step, PCA):
                steps.append(PrincipalComponents(step))
            elif isinstance(step, Normalizer):
                steps.append(rowwise.Normalize(step.norm))
            # An imputer is left out: by now nothing is missing.
    return steps


def _seed_in_place(step: Any, seed: int) -> None:
    """So that a fold's scores and its returned model come from the same steps."""
    settings = step.get_params() if hasattr(step, "get_params") else {}
    names = [name for name in settings if name.endswith("random_state") and settings[name] is None]
    if names:
        step.set_params(**dict.fromkeys(names, seed % SEEDS))


class Preparation:
    """All that is done to X in a training fold before the estimator sees it."""

    def __init__(self, given: Given, data: CheckedData, seed: int) -> None:
        self.transformers = parts_of(given.estimator).transformers
        self.confounds = confound_matrix(given.confounds, len(data.codes))
        self.classes = data.classes
        self.X = given.X
        self.opaque = given.X if given.is_opaque else None
        self.seed = seed
        n_without_shortcuts = self._count_without_shortcuts(data)
        imputers = [k for k, step in enumerate(self.transformers) if type(step) is SimpleImputer]
        may_be_filled = n_without_shortcuts > 0 or len(imputers) > 0
        if not may_be_filled:
            data.X.require_finite()
        self.has_missing = may_be_filled and not data.X.design().is_finite()
        if n_without_shortcuts or self.has_missing or self._copies_X():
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
            if not (has_shortcut(step) and _suits_the_targets(step, data.coding)):
                count = place + 1
        return count

    def _copies_X(self) -> bool:
        return any(isinstance(step, Normalizer) for step in self.transformers)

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

    def steps(self, columns: Array | slice) -> list[Step]:
        """For a design of these columns of X."""
        steps: list[Step] = []
        if self.confounds is not None:
            steps.append(RemoveConfounds(self.confounds, self.has_missing))
        if self.fills_first:
            steps.append(rowwise.Impute(self.transformers[0]))
        if self.n_refitted:
            refitted = [clone(step) for step in self.transformers[: self.n_refitted]]
            for step in refitted:
                _seed_in_place(step, self.seed)
            reformed = partial(self.reformed, columns=columns)
            steps.append(Refit(refitted, self.classes, self.source(columns), reformed))
        return steps + _shortcuts(self.transformers[self.n_refitted :], self.classes)


def _is_dense_without_infinity(data: CheckedData) -> bool:
    values = data.X.in_memory("This Pipeline")
    return not (sp.issparse(values) or np.isinf(values).any())
