"""Checks the caller's labels, and turns them into class codes."""

from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from ..design.kinds import to_host
from ..machine.arrays import Array

MOST_PLAIN_CLASSES = 20  # beyond this many, numbers as labels may be ages, doses or scores
FEW_ROWS_A_CLASS = 3  # with fewer on average, even 0, 1, 2, ... is more likely a count


def unmasked(name: str, values: Any) -> Any:
    """The values on this machine. NumPy would quietly use whatever lies under a mask."""
    values = to_host(values)
    if not isinstance(values, np.ma.MaskedArray):
        return values
    if np.ma.is_masked(values):
        row = np.argwhere(np.atleast_1d(values.mask))[0, 0]
        raise ValueError(
            f"{name} is masked at row {row}, so its value there is missing. Fill it in, or drop "
            "that row."
        )
    return np.asarray(values.data)


def native(labels: Array) -> Array:
    """Whole numbers or truth values that are held as objects, in the type that NumPy has for them.

    scikit-learn's scores and splitters refuse them as objects.
    """
    if labels.dtype != object or not all(isinstance(x, Real | np.bool_) for x in labels.flat):
        return labels
    numbers = np.array(labels.tolist())
    exact = numbers.dtype != object and (numbers.astype(object) == labels).all()
    whole = exact and np.isfinite(numbers).all() and (numbers % 1 == 0).all()
    return numbers if whole else labels


def _indicators(y: Array) -> Array:
    bad = np.argwhere(~np.isin(y, (0, 1)))
    if len(bad):
        row, column = bad[0]
        raise ValueError(
            f"y has {y.shape[1]} columns, and holds {y[row].tolist()[column]!r} at row {row}, "
            f"column {column}. Give one label for each row, or for multilabel targets a matrix of "
            "0 and 1."
        )
    return y.astype(np.uint8)


def mixed_with_text(given: Any) -> bool:
    """NumPy would quietly turn a None or NaN in such a list into text."""
    return isinstance(given, list | tuple) and len({isinstance(x, str) for x in given}) > 1


def label_array(y: Any, n_samples: int, multilabel: bool = False) -> Array:
    """A label for each row, or if `multilabel` allows it a matrix of 0 and 1."""
    if y is None:
        raise ValueError("This classifier requires y to be passed, but the target y is None.")
    if not (type(y) is np.ndarray and y.ndim == 1):
        y = unmasked("y", y)
        if mixed_with_text(y):
            y = np.array(y, dtype=object)
        y = y.toarray() if sp.issparse(y) else y
        shape = np.asarray(y).shape
        several = multilabel and len(shape) == 2 and shape[1] > 1
        y = _indicators(np.asarray(y)) if several else column_or_1d(y, warn=True)
    if len(y) != n_samples:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: X has {n_samples} rows and y has "
            f"{len(y)} labels. Give one label for each row."
        )
    return native(y)


def encode(y: Array) -> tuple[Array, Array]:
    """The sorted classes, and each row's place among them. Multilabel rows are classes whole."""
    if y.ndim == 2:
        _, firsts, codes = np.unique(np.packbits(y, axis=1), True, True, axis=0)
        return y[firsts], codes.ravel()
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
    if y.dtype.kind == "c" or (y.dtype.kind == "f" and (classes % 1).any()):
        check_classification_targets(classes)
    return classes, codes


def quantity_warnings(classes: Array, codes: Array) -> list[Warning]:
    """A warning if the labels look like a measurement, such as ages, and otherwise none.

    Many classes are taken as meant if they are all of one size, or are numbered from 0 or 1.
    """
    count = len(classes)
    if classes.ndim == 2 or classes.dtype.kind not in "iuf" or count <= MOST_PLAIN_CLASSES:
        return []
    sizes = np.bincount(codes)
    equal_sizes = sizes.min() == sizes.max() and sizes.min() > 1
    # A training fold may lack a few of the numbers.
    numbered = classes[0] in (0, 1) and classes[-1] <= count + count // 10
    if equal_sizes or (numbered and sizes.mean() >= FEW_ROWS_A_CLASS):
        return []
    text = (
        f"y holds {count} different numbers, from {classes[0]:g} to {classes[-1]:g}, and each is "
        "being fitted as a class. If y is a quantity, such as age, use regression, or cut it into "
        "a few classes. If these are classes, give them as text."
    )
    return [UserWarning(text)]


def places(y: Array, classes: Array) -> Array:
    """Each label's place among a fitted model's classes."""
    member = np.column_stack([y == label for label in classes])
    unknown = np.flatnonzero(~member.any(axis=1))
    if len(unknown):
        raise ValueError(
            f"y is {y[unknown].tolist()[0]!r} at row {unknown[0]}, a class that the model was "
            f"not fitted on. Give labels among {classes.tolist()}."
        )
    return member.argmax(axis=1)
