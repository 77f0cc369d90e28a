"""Checks the caller's data, and turns it into a design, class codes and weights."""

from collections.abc import Mapping
from typing import Any, NamedTuple, NoReturn

import numpy as np
import scipy.sparse as sp
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from ..design import Design, as_design
from ..machine.arrays import Array

_SIGNS = np.array([-1.0, 1.0])


class Training(NamedTuple):
    """The rows that have weight. A row or a class without weight is as good as absent."""

    design: Design
    classes: Array
    codes: Array  # each row's place in `classes`
    sample_weight: Array | None
    weights: Array | None  # sample weight times class weight; None if all are 1
    live: Array | None  # these rows' places in the caller's X; None if they are all of it
    n_samples: int

    def signs(self) -> list[Array]:
        """The labels, as +1 and -1, of each binary problem."""
        positives = [1] if len(self.classes) == 2 else range(len(self.classes))
        return [_SIGNS.take((self.codes == k).view(np.uint8)) for k in positives]

    def spread_out(self, values: Array) -> Array:
        """Values of the live rows, along the last axis, placed among the caller's rows."""
        if self.live is None:
            return values
        out = np.zeros((*values.shape[:-1], self.n_samples))
        out[..., self.live] = values
        return out


def matrix(estimator: Any, X: Any, reset: bool) -> Any:
    """X as a real array or CSR matrix, copied only if it is neither. Its values are not read."""
    plain = type(X) is np.ndarray or (sp.issparse(X) and X.format == "csr")
    plain = plain and X.ndim == 2 and X.dtype.kind in "fiub" and 0 not in X.shape
    named = hasattr(estimator, "feature_names_in_")
    if plain and not named and (reset or X.shape[1] == estimator.n_features_in_):
        estimator.n_features_in_ = X.shape[1]  # scikit-learn's checks take longer than a small fit
        return X
    if np.ma.is_masked(X):
        raise ValueError("X has masked entries. Fill them in, or drop their rows or columns.")
    options = {"accept_sparse": "csr", "ensure_all_finite": False, "estimator": estimator}
    array = check_array(X, input_name="X", **options)
    if not sp.issparse(array) and array.dtype.kind not in "fiub":  # a list that holds None, say
        array = check_array(array.astype(object), input_name="X", **options)
    try:
        validate_data(
            estimator, X if hasattr(X, "columns") else array, reset=reset, skip_check_array=True
        )
    except ValueError as error:
        raise ValueError(f"{error} Pass the columns that the model was fitted on.") from None
    return array


def refuse_non_finite(X: Any) -> NoReturn:
    if sp.issparse(X):
        entries = X.tocoo()
        bad = np.flatnonzero(~np.isfinite(entries.data))
        found = [(entries.row[k], entries.col[k], entries.data[k]) for k in bad[:1]]
    else:
        bad = np.flatnonzero(~np.isfinite(X))
        found = [(*divmod(k, X.shape[1]), X.flat[k]) for k in bad[:1]]
    if not found:
        raise ValueError("X holds a value too large for float64. Rescale it.")
    row, column, value = found[0]
    raise ValueError(
        f"X contains {'NaN' if np.isnan(value) else 'infinity'} at row {row}, column {column} "
        f"({len(bad)} such value{'s' * (len(bad) > 1)} in all). Every value must be finite: "
        "impute them, or drop their rows or columns."
    )


def require_finite(X: Any, design: Design) -> None:
    if not design.is_finite():
        refuse_non_finite(X)


def _mixed_with_text(given: Any) -> bool:
    """NumPy would quietly turn a None or NaN in such a list into text."""
    return isinstance(given, list | tuple) and len({isinstance(x, str) for x in given}) > 1


def label_array(y: Any, n_samples: int) -> Array:
    if y is None:
        raise ValueError("This classifier requires y to be passed, but the target y is None.")
    if not (type(y) is np.ndarray and y.ndim == 1):
        if _mixed_with_text(y):
            y = np.array(y, dtype=object)
        y = column_or_1d(y, warn=True)
    if len(y) != n_samples:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: X has {n_samples} rows and y has "
            f"{len(y)} labels. Give one label for each row."
        )
    labels: Array = y
    return labels


def encode(y: Array) -> tuple[Array, Array]:
    """The sorted classes, and each row's place among them."""
    if y.dtype.kind in "iubf":
        ends = np.array([y.min(), y.max()])
        if not np.isfinite(ends).all():
            row = np.flatnonzero(~np.isfinite(y))[0]
            raise ValueError(f"y contains NaN or infinity at row {row}. Label that row or drop it.")
        upper = y == ends[1]
        if ends[0] != ends[1] and (upper | (y == ends[0])).all():  # no need to sort
            if y.dtype.kind == "f":
                check_classification_targets(ends)
            return ends, upper.view(np.uint8)
    try:
        classes, codes = np.unique(y, return_inverse=True)
        if (classes != classes).any():
            raise TypeError
    except TypeError:
        kinds = ", ".join(sorted({type(label).__name__ for label in y}))
        raise ValueError(
            f"y has missing labels, or labels that cannot be sorted (their types: {kinds}). "
            "Give every row a label, all of one type."
        ) from None
    if y.dtype.kind in "fc":
        check_classification_targets(classes)
    return classes, codes


def ids(name: str, given: Any, n_samples: int) -> Array | None:
    """The ids of groups or blocks, one for each row."""
    if given is None:
        return None
    values = np.asarray(given, dtype=object if _mixed_with_text(given) else None)
    values = values[:, 0] if values.shape[1:] == (1,) else values
    if values.shape != (n_samples,):
        raise ValueError(
            f"{name} has shape {values.shape}, and X has {n_samples} rows. "
            "Give one id for each row."
        )
    try:
        complete = not (np.unique(values) != np.unique(values)).any()
    except TypeError:
        complete = False
    if not complete:
        raise ValueError(
            f"{name} has missing ids, or ids that cannot be sorted. Give every row an id, all of "
            "one type."
        )
    return values


def sample_weights(given: Any, n_samples: int) -> Array:
    try:
        weights = np.asarray(given, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must hold one number for each row: {error}.") from None
    if weights.shape not in ((), (n_samples,)):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, and X has {n_samples} rows. "
            "Give one weight for each row."
        )
    weights = weights * np.ones(n_samples)
    bad = np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))
    if len(bad):
        raise ValueError(
            f"sample_weight is {weights[bad[0]]} at row {bad[0]}. Weights must be finite and not "
            "negative; use 0 to leave a row out."
        )
    return weights


def class_weights(given: Any, classes: Array, totals: Array) -> Array:
    if not isinstance(given, Mapping):  # "balanced"
        present = totals > 0
        return np.where(present, totals.sum() / present.sum() / np.where(present, totals, 1), 0)
    labels = classes.tolist()
    unknown = [label for label in given if label not in labels]
    # A training fold may lack a class, so a stray key is a mistake only if a class goes without.
    if unknown and any(label not in given for label in labels):
        raise ValueError(
            f"class_weight names {unknown}, which y does not hold. Its keys must be among {labels}."
        )
    return np.array([given.get(label, 1.0) for label in labels], dtype=np.float64)


def training(X: Any, y: Any, sample_weight: Any = None, class_weight: Any = None) -> Training:
    """`X` comes from `matrix`."""
    design, n, live = as_design(X), X.shape[0], None
    classes, codes = encode(label_array(y, n))
    weights = own = None if sample_weight is None else sample_weights(sample_weight, n)
    if class_weight is not None and (own is None or own.any()):
        totals = np.bincount(codes, own, len(classes))
        weights = class_weights(class_weight, classes, totals)[codes] * (1 if own is None else own)
    if weights is not None and not weights.all():
        live = np.flatnonzero(weights)
        if len(live) == 0:
            raise ValueError(
                "All weights are zero, so there is nothing to fit. Give rows of at least two "
                "classes a positive sample_weight and class_weight."
            )
        require_finite(X, design)  # the solvers will see the live rows only
        present, codes = np.unique(codes[live], return_inverse=True)
        design, classes, weights = design.rows(live), classes[present], weights[live]
        own = None if own is None else own[live]
    if len(classes) < 2:
        where = "y holds" if live is None else "The rows with positive weight hold"
        raise ValueError(
            f"{where} only one class, {classes.tolist()[0]!r}. A classifier needs rows of at "
            "least two classes."
        )
    return Training(design, classes, codes, own, weights, live, n)
