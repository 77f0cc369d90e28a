"""Checks the caller's data, and turns it into a design, class codes and weights."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from ..design import Design, as_design
from ..machine.arrays import Array
from ..problem.coding import Coding, label_weights
from .matrices import require_finite
from .targets import encode, label_array, mixed_with_text, unmasked


class Training(NamedTuple):
    """The rows that have weight. A row or a class without weight is as good as absent."""

    design: Design
    classes: Array
    coding: Coding
    codes: Array  # each row's place in `classes`
    sample_weight: Array | None
    weights: Array | None  # times the class weights, which for labels differ by problem
    live: Array | None  # these rows' places in the caller's X; None if they are all of it
    used: Array | None  # the same for the columns
    shape: tuple[int, int]  # of the caller's X

    @property
    def names(self) -> Array:
        """What `classes_` holds."""
        return np.arange(self.coding.problems) if self.coding.multilabel else self.classes

    def signs(self) -> Array:
        return self.coding.signs(self.codes)

    def spread_out(self, values: Array, axis: int = 0) -> Array:
        """Values of the live rows, or with axis 1 the used columns, placed among the caller's."""
        places = self.used if axis else self.live
        if places is None:
            return values
        out = np.zeros((*values.shape[:-1], self.shape[axis]))
        out[..., places] = values
        return out


def ids(name: str, given: Any, n_samples: int) -> Array | None:
    """The ids of groups or blocks, one for each row."""
    if given is None:
        return None
    values = np.asarray(unmasked(name, given), dtype=object if mixed_with_text(given) else None)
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
    given = unmasked("sample_weight", given)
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


def given_label_weights(given: Any) -> Array | None:
    """The weights of 0 and 1 in multilabel targets. None stands for balanced ones."""
    if not isinstance(given, Mapping):
        return None
    if not (set(given) <= {0, 1} and all(given.values())):
        raise ValueError(
            f"class_weight={given!r} does not suit multilabel targets. Use 'balanced', or positive "
            "weights for the keys 0 and 1, which then hold for every label."
        )
    return class_weights(given, np.arange(2), np.ones(2))


def _occupied(X: Any) -> tuple[Any, Array | None]:
    """Sparse X less its empty columns, if they are nearly all, and the places of those left."""
    if not (sp.issparse(X) and X.shape[1] > max(2**16, 4 * X.nnz) and X.nnz):
        return X, None
    used, indices = np.unique(X.indices, return_inverse=True)
    parts = X.data, indices.astype(X.indptr.dtype), X.indptr
    return sp.csr_array(parts, shape=(X.shape[0], len(used))), used


def training(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    class_weight: Any = None,
    multi_class: str | None = None,
) -> Training:
    """`X` comes from `matrices.matrix`. Only a model, which gives its `multi_class`, may be
    multilabel or lose columns."""
    kept, used = (X, None) if multi_class is None else _occupied(X)
    design, n, live = as_design(kept), X.shape[0], None
    classes, codes = encode(label_array(y, n, multi_class is not None))
    multilabel = classes.ndim == 2
    if multilabel and multi_class != "ovr":
        raise ValueError(
            f"multi_class={multi_class!r} needs one label for each row, and y has "
            f"{classes.shape[1]} columns. Use multi_class='ovr' for multilabel targets."
        )
    weights = own = None if sample_weight is None else sample_weights(sample_weight, n)
    if class_weight is not None and not multilabel and (own is None or own.any()):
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
    coding = Coding.of(classes, multi_class or "ovr")
    if class_weight is not None and multilabel:
        each = np.ones(len(codes)) if own is None else own
        weights = each * label_weights(coding.signs(codes), each, given_label_weights(class_weight))
    return Training(design, classes, coding, codes, own, weights, live, used, X.shape)
