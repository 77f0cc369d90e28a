"""scikit-learn's fitted transformers as fitted steps. Any subclass of theirs stays code."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from sklearn import preprocessing
from sklearn.base import OneToOneFeatureMixin
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import KNNImputer, SimpleImputer

from ...machine.arrays import Array
from ...model import steps
from ...model.steps import Fill, FittedStep, Keep, Log, Normalize, Scale, Weights
from ..pca import projection_of


def _scaling(scaler: Any) -> list[FittedStep]:
    """Empty for any other transformer."""
    kind = type(scaler)
    if kind is preprocessing.StandardScaler:
        centre = scaler.mean_ if scaler.with_mean else 0
        divisors = scaler.scale_ if scaler.with_std else 1
    elif kind is preprocessing.RobustScaler:
        centre = scaler.center_ if scaler.with_centering else 0
        divisors = scaler.scale_ if scaler.with_scaling else 1
    elif kind is preprocessing.MinMaxScaler:
        centre, divisors = -scaler.min_ / scaler.scale_, 1 / scaler.scale_
    elif kind is preprocessing.MaxAbsScaler:
        centre, divisors = 0, scaler.scale_
    else:
        return []
    d = scaler.n_features_in_
    return [Scale(np.full(d, centre, float), np.full(d, divisors, float))]


def _columns_with_values(imputer: Any) -> Keep:
    """scikit-learn drops a column that had none."""
    numbers = np.arange(imputer.n_features_in_).astype(str)
    names = getattr(imputer, "feature_names_in_", numbers)
    return Keep(np.isin(names, imputer.get_feature_names_out(names)))


@dataclass(frozen=True, eq=False, repr=False)
class Foreign(FittedStep):
    """A transformer that only its own code can apply, and that no model file can hold."""

    transformer: Any

    def apply(self, X: Any) -> Any:
        return self.transformer.transform(X)

    def _likeness(self) -> Sequence[FittedStep]:
        """Steps that do the same to the columns' places and units."""
        transformer = self.transformer
        if isinstance(transformer, SelectorMixin):
            return [Keep(transformer.get_support())]
        if isinstance(transformer, SimpleImputer | KNNImputer) and not transformer.add_indicator:
            return [_columns_with_values(transformer)]
        is_marked_one_to_one = getattr(transformer, "feature_names_out", None) == "one-to-one"
        if isinstance(transformer, OneToOneFeatureMixin) or is_marked_one_to_one:
            return _scaling(transformer)
        raise ValueError(
            f"{type(transformer).__name__} makes new features, so the weights cannot be traced "
            "back to the columns of X. Use steps that scale, select or project them, or transform "
            "X first."
        )

    def traced(self, coef: Array, intercept: Array) -> Weights:
        return steps.traced(self._likeness(), coef, intercept)

    def scale_before(self, scale: Array) -> Array:
        return steps.scale_before(self._likeness(), scale)

    def sources(self, columns: Array) -> Array:
        return steps.sources(self._likeness(), columns)


def fills_nan(imputer: SimpleImputer) -> bool:
    """Whether it does that, and adds no columns."""
    is_nan = isinstance(imputer.missing_values, float) and np.isnan(imputer.missing_values)
    return is_nan and imputer.add_indicator is False


def _filling(imputer: SimpleImputer) -> list[FittedStep]:
    """Empty unless it puts numbers in place of NaN."""
    if not (fills_nan(imputer) and all(isinstance(value, Real) for value in imputer.statistics_)):
        return []
    fill = Fill(imputer.statistics_.astype(float))
    keep = _columns_with_values(imputer)
    return [fill] if keep.kept.all() else [fill, keep]


def _as_data(transformer: Any) -> list[FittedStep]:
    """Empty if no data can stand for it."""
    kind = type(transformer)
    if isinstance(transformer, SelectorMixin) and kind.transform is SelectorMixin.transform:
        return [Keep(transformer.get_support())]
    if kind is SimpleImputer:
        return _filling(transformer)
    if kind is PCA:
        return [projection_of(transformer)]
    if kind is preprocessing.Normalizer:
        return [Normalize(transformer.norm)]
    if kind is preprocessing.FunctionTransformer:
        is_log = transformer.func is np.log1p and not transformer.kw_args
        return [Log(np.e, transformer.n_features_in_)] if is_log else []
    return [] if getattr(transformer, "clip", False) else _scaling(transformer)


def fitted_steps_of(transformers: Iterable[Any]) -> list[FittedStep]:
    found: list[FittedStep] = []
    for transformer in transformers:
        found += _as_data(transformer) or [Foreign(transformer)]
    return found
