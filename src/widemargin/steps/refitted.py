"""Any steps of a Pipeline that have no shortcut. scikit-learn fits them, on the caller's own X."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.utils import _safe_indexing, check_array

from ..design import Design, as_design
from ..machine.arrays import Array
from .from_sklearn.fitted import fitted_steps_of
from .step import Fold, Step, Transformed, step_error, values_as_given

# scikit-learn's own classes that never look at y. Any other step is taken to read the labels.
IGNORE_LABELS = {
    *("Binarizer", "CountVectorizer", "FactorAnalysis", "FastICA", "FeatureAgglomeration"),
    *("GaussianRandomProjection", "HashingVectorizer", "KBinsDiscretizer", "KNNImputer"),
    *("KernelPCA", "MaxAbsScaler", "MinMaxScaler", "NMF", "Normalizer", "Nystroem"),
    *("OneHotEncoder", "PCA", "PolynomialFeatures", "PowerTransformer", "QuantileTransformer"),
    *("RobustScaler", "SimpleImputer", "SparseRandomProjection", "StandardScaler"),
    *("TfidfTransformer", "TfidfVectorizer", "TruncatedSVD", "VarianceThreshold"),
    "FunctionTransformer",
}
# The types that ANOVA computes in float32 stay as they are. Any other becomes the first.
KEPT_TYPES = (
    *(np.float64, np.float32, np.bool_),
    *(np.int8, np.int16, np.int32, np.uint8, np.uint16, np.uint32),
)


def _ignores_labels(step: Any) -> bool:
    kind = type(step)
    return kind.__module__.startswith("sklearn.") and kind.__name__ in IGNORE_LABELS


def fit_step(step: Any, X: Any, y: Array) -> Any:
    """The training rows, as a Pipeline hands them on."""
    if hasattr(step, "fit_transform"):
        return step.fit_transform(X, y)
    return step.fit(X, y).transform(X)


def _named(step: Any, where: str, call: Callable[..., Any], *arguments: Any) -> Any:
    """The call's result, or its error with the names of the step and of the fold."""
    try:
        return call(*arguments)
    except ValueError as error:
        raise step_error(type(step).__name__, where, str(error)) from error
    except Exception as error:
        error.add_note(f"Raised by {type(step).__name__}, fitted on the training rows of {where}.")
        raise


def _as_numbers(X: Any) -> Any:
    X = check_array(X, accept_sparse="csr", dtype=KEPT_TYPES, ensure_all_finite=False)
    if not np.isfinite(X.data if sp.issparse(X) else X).all():
        raise ValueError(
            "its output contains NaN or infinity. If X has missing values, add a SimpleImputer."
        )
    return X


def _transformed(steps: Sequence[Any], X: Any, where: str) -> Any:
    for step in steps:
        X = _named(step, where, step.transform, X)
    return _named(steps[-1], where, _as_numbers, X)


@dataclass(eq=False)
class Refit(Step):
    steps: Sequence[Any]
    classes: Array
    source: Any  # the caller's X, which may be a table or text; or None, to take the design
    reformed: Callable[[Any], Any]  # gives the design's values the form of the caller's X

    def __post_init__(self) -> None:
        self.reads_labels = not all(map(_ignores_labels, self.steps))

    def fit(self, fold: Fold) -> Transformed:
        task = fold.task
        where = task.name(0)
        source = self.reformed(fold.once(values_as_given)) if self.source is None else self.source
        trained_rows = task.rows(0)
        other_rows = np.flatnonzero(task.counts[0] == 0)

        steps = [clone(step) for step in self.steps]
        X = _safe_indexing(source, trained_rows)
        y = self.classes[task.codes[0, trained_rows]]
        for step in steps:
            X = _named(step, where, fit_step, step, X, y)
            if np.shape(X)[1:] == (0,):
                fault = "it drops every column. SelectKBest keeps some under any labels."
                raise step_error(type(step).__name__, where, fault)
        parts = [_named(steps[-1], where, _as_numbers, X)]
        if len(other_rows):
            parts.append(_transformed(steps, _safe_indexing(source, other_rows), where))

        stacked = sp.vstack(parts, format="csr") if sp.issparse(parts[0]) else np.vstack(parts)
        _, places = np.unique(np.concatenate([trained_rows, other_rows]), return_index=True)

        def transfer(other: Design) -> Design:
            return as_design(_transformed(steps, values_as_given(other), where))

        fitted = partial(fitted_steps_of, steps)
        return Transformed(as_design(stacked[places]), fitted, transfer=transfer)
