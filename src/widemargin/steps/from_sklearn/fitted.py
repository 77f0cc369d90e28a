"""The way back through one of scikit-learn's fitted steps, for the weights of its columns."""

from typing import Any

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from ..columnwise import ColumnMap
from ..pca import projection_of
from ..protocol import KeptColumns, Transform


def centre_and_divisors(step: Any) -> tuple[Any, Any] | None:
    """Of a scaler. None for any other step, or for a subclass, which may do anything."""
    kind = type(step)
    if kind is StandardScaler:
        return step.mean_ if step.with_mean else 0, step.scale_ if step.with_std else 1
    if kind is RobustScaler:
        return step.center_ if step.with_centering else 0, step.scale_ if step.with_scaling else 1
    if kind is MinMaxScaler:
        return -step.min_ / step.scale_, 1 / step.scale_
    if kind is MaxAbsScaler:
        return 0, step.scale_
    return None


def _columns_with_values(imputer: Any) -> KeptColumns:
    numbers = np.arange(imputer.n_features_in_).astype(str)
    names = getattr(imputer, "feature_names_in_", numbers)
    return KeptColumns(np.isin(names, imputer.get_feature_names_out(names)))


def way_back(step: Any) -> Transform:
    """A step that is not linear, but keeps its columns, leaves their weights as they are."""
    if isinstance(step, SelectorMixin):
        return KeptColumns(step.get_support())
    if isinstance(step, SimpleImputer | KNNImputer) and not step.add_indicator:
        return _columns_with_values(step)
    if type(step) is PCA:
        return projection_of(step)
    is_marked_one_to_one = getattr(step, "feature_names_out", None) == "one-to-one"
    if not (isinstance(step, OneToOneFeatureMixin) or is_marked_one_to_one):
        raise ValueError(
            f"{type(step).__name__} makes new features, so the weights cannot be traced back to "
            "the columns of X. Use steps that scale, select or project them, or transform X first."
        )
    d = step.n_features_in_
    centre, divisors = centre_and_divisors(step) or (0, 1)
    return ColumnMap(np.ones(d, bool), np.full(d, centre, float), np.full(d, divisors, float))
