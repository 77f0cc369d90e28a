"""A fitted Pipeline's steps as plain data, and that data as a Pipeline again."""

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer
from sklearn.utils.validation import check_is_fitted, validate_data

from ..model import steps as fixed_steps
from ..model.steps import FixedStep
from ..steps.from_sklearn.fitted import centre_and_divisors
from ..steps.pca import projection_of


class FixedSteps(TransformerMixin, BaseEstimator):
    """The steps of a model that was loaded from a file. Pickles name this class."""

    _cohort: dict[str, Any] | None = None  # as a model's

    def __init__(self, steps: Sequence[FixedStep]) -> None:
        self.steps = steps

    def fit(self, X: Any, y: Any = None) -> NoReturn:
        raise ValueError(
            "A model file holds what its steps learnt, and not how to learn it, so they cannot be "
            "fitted again. Build the Pipeline from scikit-learn's own steps."
        )

    def transform(self, X: Any) -> Any:
        options = {"accept_sparse": "csr", "dtype": np.float64, "ensure_all_finite": False}
        return fixed_steps.applied(self.steps, validate_data(self, X, reset=False, **options))


def pipeline_of(steps: Sequence[FixedStep], model: Any, width: int, names: Any) -> Pipeline:
    """`width` and `names` are those of the columns that the first step takes."""
    first = FixedSteps(steps)
    first.n_features_in_ = width
    first._cohort, model._cohort = model._cohort, None  # as it describes those columns
    if names is not None:
        first.feature_names_in_ = np.array(names, object)
    return Pipeline([("steps", first), (type(model).__name__.lower(), model)])


def _of_imputer(step: SimpleImputer) -> list[FixedStep] | None:
    fills_nan = isinstance(step.missing_values, float) and np.isnan(step.missing_values)
    if step.add_indicator or not fills_nan or step.statistics_.dtype.kind == "U":
        return None
    values = step.statistics_.astype(float)
    has_values = ~np.isnan(values)  # scikit-learn drops a column that had none
    fill = fixed_steps.Fill(values)
    return [fill] if has_values.all() else [fill, fixed_steps.Keep(has_values)]


def _of_step(step: Any) -> list[FixedStep] | None:
    """None if only code could restore it. A subclass may do anything, but for a selector's."""
    kind = type(step)
    if kind is FixedSteps:
        return list(step.steps)
    if isinstance(step, SelectorMixin) and kind.transform is SelectorMixin.transform:
        return [fixed_steps.Keep(step.get_support())]
    if kind is SimpleImputer:
        return _of_imputer(step)
    if kind is PCA:
        return [fixed_steps.Project(*projection_of(step).mean_and_axes)]
    if kind is Normalizer:
        return [fixed_steps.Normalize(step.norm)]
    if kind is FunctionTransformer and step.func is np.log1p and not step.kw_args:
        return [fixed_steps.Log(np.e, step.n_features_in_)]
    scaling = centre_and_divisors(step)
    if scaling is None or getattr(step, "clip", False):
        return None
    return [fixed_steps.Scale(*(np.full(step.n_features_in_, part, float) for part in scaling))]


def steps_of(transformers: Sequence[Any]) -> list[FixedStep]:
    """Raises TypeError for a step that is code."""
    steps = []
    for transformer in transformers:
        check_is_fitted(transformer)
        parts = _of_step(transformer)
        if parts is None:
            raise TypeError(
                f"A model file holds no code, and so cannot hold the step {transformer!r}. It "
                "takes scalers, selectors, SimpleImputer, PCA, Normalizer and "
                "FunctionTransformer(np.log1p). Use pickle for any other."
            )
        steps += parts
    return steps
