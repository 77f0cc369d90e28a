"""Any steps of a Pipeline that have no shortcut. scikit-learn fits them, on the caller's own X."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np
import scipy.sparse as sp
from sklearn.base import OneToOneFeatureMixin, clone
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.utils import _safe_indexing, check_array

from ...design import Design, as_design
from ...machine.arrays import Array
from .protocol import Fold, KeptColumns, Step, Transform, step_error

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


def _ignores_labels(step: Any) -> bool:
    kind = type(step)
    return kind.__module__.startswith("sklearn.") and kind.__name__ in IGNORE_LABELS


def rows_of(X: Any, rows: Array) -> Any:
    """Of an array, a sparse matrix, a DataFrame or a list."""
    return _safe_indexing(X, rows)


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
    return check_array(
        X, accept_sparse="csr", dtype=(np.float64, np.float32), input_name="its output"
    )


def _values_of(design: Design) -> Any:
    values = design.array()
    return values.astype(np.float32) if design.from_float32 else values


def _kept_by(step: Any) -> Array | slice | None:
    """Which of its columns a fitted step hands on, in order. None if it makes others."""
    if isinstance(step, SelectorMixin):
        return np.asarray(step.get_support(indices=True))
    if isinstance(step, SimpleImputer | KNNImputer) and not step.add_indicator:
        names = np.arange(step.n_features_in_).astype(str)
        names = getattr(step, "feature_names_in_", names)
        return np.flatnonzero(np.isin(names, step.get_feature_names_out(names)))
    is_one_to_one = isinstance(step, OneToOneFeatureMixin)
    is_labelled_so = getattr(step, "feature_names_out", None) == "one-to-one"
    return slice(None) if is_one_to_one or is_labelled_so else None


class Refitted(Transform):
    """Its weights go back to their columns, in the units of the steps' output."""

    copies = True

    def __init__(self, steps: Sequence[Any], where: str, seen: Design, output: Design) -> None:
        self.steps = steps
        self.where = where
        self.seen = seen
        self.output = output

    def apply(self, design: Design) -> Design:
        if design is self.seen:
            return self.output
        return as_design(_transformed(self.steps, _values_of(design), self.where))

    def _refuse(self, step: Any) -> NoReturn:
        raise ValueError(
            f"{type(step).__name__} makes new features, so the weights cannot be traced back to "
            "the columns of X. Use steps that scale or select columns, or PCA with "
            "svd_solver='full'; or transform X first."
        )

    def _selection(self) -> KeptColumns:
        d = self.seen.shape[1]
        columns = np.arange(d)
        for step in self.steps:
            kept = _kept_by(step)
            if kept is None:
                self._refuse(step)
            columns = columns[kept]
        return KeptColumns(np.isin(np.arange(d), columns))

    def map_back(self, lines: Array) -> Array:
        return self._selection().map_back(lines)

    def scale_back(self, scale: Array) -> Array:
        return self._selection().scale_back(scale)

    def sources(self, columns: Array) -> Array:
        return self._selection().sources(columns)


def _transformed(steps: Sequence[Any], X: Any, where: str) -> Any:
    for step in steps:
        X = _named(step, where, step.transform, X)
    return _named(steps[-1], where, _as_numbers, X)


class Refit(Step):
    def __init__(self, steps: Sequence[Any], classes: Array, source: Any = None) -> None:
        """`source` is the caller's X, which may be a table or text. None stands for the design."""
        self.steps = steps
        self.classes = classes
        self.source = source
        self.reads_labels = not all(map(_ignores_labels, steps))

    def fit(self, fold: Fold) -> Transform:
        task = fold.task
        where = task.name(0)
        source = fold.once(_values_of) if self.source is None else self.source
        trained_rows = task.rows(0)
        other_rows = np.flatnonzero(task.counts[0] == 0)

        steps = [clone(step) for step in self.steps]
        X = rows_of(source, trained_rows)
        y = self.classes[task.codes[0, trained_rows]]
        for step in steps:
            X = _named(step, where, fit_step, step, X, y)
            if np.shape(X)[1:] == (0,):
                raise step_error(type(step).__name__, where, "it drops every column.")
        parts = [_named(steps[-1], where, _as_numbers, X)]
        if len(other_rows):
            parts.append(_transformed(steps, rows_of(source, other_rows), where))

        stacked = sp.vstack(parts, format="csr") if sp.issparse(parts[0]) else np.vstack(parts)
        _, places = np.unique(np.concatenate([trained_rows, other_rows]), return_index=True)
        return Refitted(steps, where, fold.design, as_design(stacked[places]))
