"""Takes a scikit-learn Pipeline apart, and turns its steps into our own.

A step has a shortcut if it is exactly one of a few classes, with settings that the shortcut
reproduces. Every step up to the last that has none is left to scikit-learn, on the caller's own X.
"""

from collections.abc import Sequence
from itertools import groupby, takewhile
from typing import Any, NamedTuple

import numpy as np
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
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.utils import get_tags

from ...machine.arrays import Array
from ...problem.coding import Coding
from .. import columnwise
from ..normalize import NormalizeRows
from ..pca import PrincipalComponents
from ..step import Step
from .fitted import fills_nan

RULES: dict[type, type[columnwise.Rule]] = {
    StandardScaler: columnwise.Standardized,
    VarianceThreshold: columnwise.LeastVariance,
    SelectKBest: columnwise.BestByAnova,
    SelectPercentile: columnwise.BestByAnova,
}
INTEGER: Any = int, np.integer
REAL: Any = int, float, np.integer, np.floating
EXACT_SVD_SOLVERS = ("full", "covariance_eigh")


class PipelineParts(NamedTuple):
    transformers: list[Any]
    model: Any


def _flattened(estimator: Any) -> list[Any]:
    if not isinstance(estimator, Pipeline):
        return [estimator]
    return [part for _, step in estimator.steps for part in _flattened(step)]


def parts_of(estimator: Any) -> PipelineParts:
    """An estimator that is no Pipeline has no transformers."""
    *steps, model = _flattened(estimator) or [None]
    transformers = [step for step in steps if step is not None and step != "passthrough"]
    for step in transformers:
        if not (hasattr(step, "transform") and hasattr(step, "fit")):
            raise TypeError(
                f"Each step before the last needs fit and transform, and a {type(step).__name__} "
                "lacks them. In place of a step that resamples the rows, use class_weight."
            )
    return PipelineParts(transformers, model)


def _leaves_each_column_its_own(step: Any) -> bool:
    """Whether it neither mixes the columns nor reads the labels."""
    if isinstance(step, SelectorMixin | PCA):
        return isinstance(step, VarianceThreshold)
    return not (hasattr(step, "__sklearn_tags__") and get_tags(step).target_tags.required)


def before_choosing_columns(estimator: Any) -> Any:
    """The estimator with only its first steps, such as fill in values or take their logarithm.

    It is the estimator itself if it has no others.
    """
    transformers, model = parts_of(estimator)
    first_steps = list(takewhile(_leaves_each_column_its_own, transformers))
    if len(first_steps) == len(transformers):
        return estimator
    return make_pipeline(*first_steps, model) if first_steps else model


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
        return fills_nan(step) and step.strategy in ("mean", "median")
    return kind is Normalizer and step.norm in ("l1", "l2", "max")


def suits_the_targets(step: Any, coding: Coding) -> bool:
    if RULES.get(type(step)) is not columnwise.BestByAnova:
        return True
    suitable = f_regression if coding.is_regression else f_classif
    return step.score_func is suitable and not coding.multilabel


def may_fill(transformers: Sequence[Any]) -> bool:
    """Whether any of them may fill in missing values."""
    return any(type(step) is SimpleImputer or not has_shortcut(step) for step in transformers)


def shortcuts(transformers: Sequence[Any], labels: Array) -> list[Step]:
    steps: list[Step] = []
    follows_imputer = False
    for is_columnwise, run in groupby(transformers, lambda step: type(step) in RULES):
        if is_columnwise:
            rules = [RULES[type(step)](step, labels) for step in run]
            steps.append(columnwise.Columnwise(rules, follows_imputer))
            continue
        for step in run:
            if isinstance(step, PCA):
                steps.append(PrincipalComponents(step))
            elif isinstance(step, Normalizer):
                steps.append(NormalizeRows(step.norm))
            else:  # an imputer, which is left out: by now nothing is missing
                follows_imputer = True
    return steps
