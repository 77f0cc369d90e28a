"""Checks the caller's labels and ids, and turns the labels into class codes."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from ..design.foreign_arrays import to_host
from ..machine.arrays import Array
from ..problem.coding import Coding

MOST_PLAIN_CLASSES = 20  # beyond this many, numbers as labels may be ages, doses or scores
FEW_ROWS_A_CLASS = 3  # with fewer on average, even 0, 1, 2, ... is more likely a count
CLASSES_PER_GAP = 10  # a training fold may lack one in this many of the numbered classes


class Encoded(NamedTuple):
    classes: Array  # sorted; for multilabel targets, the distinct rows
    codes: Array  # each row's place among them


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
    if labels.dtype != object:
        return labels
    if not all(isinstance(label, Real | np.bool_) for label in labels.flat):
        return labels
    numbers = np.array(labels.tolist())
    is_exact = numbers.dtype != object and (numbers.astype(object) == labels).all()
    if not is_exact:
        return labels
    is_whole = np.isfinite(numbers).all() and (numbers % 1 == 0).all()
    return numbers if is_whole else labels


def _indicators(y: Array) -> Array:
    bad = np.argwhere(~np.isin(y, (0, 1)))
    if len(bad) > 0:
        row, column = bad[0]
        raise ValueError(
            f"y has {y.shape[1]} columns, and holds {y[row].tolist()[column]!r} at row {row}, "
            f"column {column}. Give one label for each row, or for multilabel targets a matrix of "
            "0 and 1."
        )
    return y.astype(np.uint8)


def _mixed_with_text(given: Any) -> bool:
    """NumPy would quietly turn a None or NaN in such a list into text."""
    if not isinstance(given, list | tuple):
        return False
    is_text = [isinstance(value, str) for value in given]
    return any(is_text) and not all(is_text)


def _converted(y: Any, multilabel: bool) -> Array:
    y = unmasked("y", y)
    if _mixed_with_text(y):
        y = np.array(y, dtype=object)
    if sp.issparse(y):
        y = y.toarray()
    array = np.asarray(y)
    has_several_columns = array.ndim == 2 and array.shape[1] > 1
    if multilabel and has_several_columns:
        return _indicators(array)
    return column_or_1d(y, warn=True)


def require_one_per_row(y: Array, n_samples: int, noun: str) -> None:
    if len(y) != n_samples:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: X has {n_samples} rows and y has "
            f"{len(y)} {noun}s. Give one {noun} for each row."
        )


def label_array(y: Any, n_samples: int, multilabel: bool = False) -> Array:
    """A label for each row, or if `multilabel` allows it a matrix of 0 and 1."""
    if y is None:
        raise ValueError("This classifier requires y to be passed, but the target y is None.")
    if type(y) is not np.ndarray or y.ndim != 1:
        y = _converted(y, multilabel)
    require_one_per_row(y, n_samples, "label")
    return native(y)


def _sorted_distinct(values: Array) -> Encoded | None:
    """None if a value is missing, or if they cannot be sorted."""
    try:
        distinct, codes = np.unique(values, return_inverse=True)
        has_nan = bool((distinct != distinct).any())
    except TypeError:
        return None
    return None if has_nan else Encoded(distinct, codes)


def _encode_two_numbers(y: Array) -> Encoded | None:
    """The common case, which needs no sort. None unless y holds exactly two numbers."""
    extremes = np.array([y.min(), y.max()])
    if not np.isfinite(extremes).all():
        row = np.flatnonzero(~np.isfinite(y))[0]
        raise ValueError(f"y contains NaN or infinity at row {row}. Label that row or drop it.")
    least, greatest = extremes
    is_greatest = y == greatest
    if least == greatest or not (is_greatest | (y == least)).all():
        return None
    if y.dtype.kind == "f":
        check_classification_targets(extremes)
    return Encoded(extremes, is_greatest.view(np.uint8))


def encode(y: Array) -> Encoded:
    if y.ndim == 2:
        packed = np.packbits(y, axis=1)
        _, firsts, codes = np.unique(packed, return_index=True, return_inverse=True, axis=0)
        return Encoded(y[firsts], codes.ravel())
    if y.dtype.kind in "iubf":
        encoded = _encode_two_numbers(y)
        if encoded is not None:
            return encoded
    encoded = _sorted_distinct(y)
    if encoded is None:
        kinds = ", ".join(sorted({type(label).__name__ for label in y}))
        raise ValueError(
            f"y has missing labels, or labels that cannot be sorted (their types: {kinds}). "
            "Give every row a label, all of one type."
        )
    has_fractions = y.dtype.kind == "f" and (encoded.classes % 1).any()
    if has_fractions or y.dtype.kind == "c":
        check_classification_targets(encoded.classes)  # raises scikit-learn's own error
    return encoded


def _looks_like_a_quantity(classes: Array, codes: Array) -> bool:
    """Many classes are taken as meant if they are all of one size, or are numbered from 0 or 1."""
    count = len(classes)
    are_numbers = classes.ndim == 1 and classes.dtype.kind in "iuf"
    if not are_numbers or count <= MOST_PLAIN_CLASSES:
        return False
    sizes = np.bincount(codes)
    are_numbered = classes[0] in (0, 1) and classes[-1] <= count + count // CLASSES_PER_GAP
    if sizes.min() == sizes.max():  # as a quantity's are too, if no value comes twice
        return not (are_numbered or sizes.min() > 1)
    return not (are_numbered and sizes.mean() >= FEW_ROWS_A_CLASS)


def quantity_warnings(coding: Coding, classes: Array, codes: Array) -> list[Warning]:
    """A warning if the labels look like a measurement, such as ages, and otherwise none."""
    if coding.is_regression or not _looks_like_a_quantity(classes, codes):
        return []
    text = (
        f"y holds {len(classes)} different numbers, from {classes[0]:g} to {classes[-1]:g}, and "
        "each is being fitted as a class. If y is a quantity, such as age, fit a regression "
        "(LinearSVR, or --regression), or cut it into a few classes. If these are classes, give "
        "them as text."
    )
    return [UserWarning(text)]


def places(y: Array, classes: Array) -> Array:
    """Each label's place among a fitted model's classes."""
    is_member = np.column_stack([y == label for label in classes])
    unknown = np.flatnonzero(~is_member.any(axis=1))
    if len(unknown) > 0:
        raise ValueError(
            f"y is {y[unknown].tolist()[0]!r} at row {unknown[0]}, a class that the model was "
            f"not fitted on. Give labels among {classes.tolist()}."
        )
    return is_member.argmax(axis=1)


def signs(y: Any, coding: Coding, classes: Array, shape: tuple[int, ...]) -> Array:
    """The caller's labels as a model's +1, -1 or 0, in the shape (problems, n_samples)."""
    problems, n_samples = shape
    y = label_array(y, n_samples, coding.multilabel)
    if not coding.multilabel:
        return coding.targets(places(y, classes))
    if y.shape != (n_samples, problems):
        raise ValueError(f"y has shape {y.shape}. Give a column for each of the {problems} labels.")
    return 2.0 * y.T - 1


def ids(name: str, given: Any, n_samples: int) -> Array | None:
    """The ids of groups or blocks, one for each row."""
    if given is None:
        return None
    values = np.asarray(unmasked(name, given), dtype=object if _mixed_with_text(given) else None)
    is_column = values.shape[1:] == (1,)
    if is_column:
        values = values[:, 0]
    if values.shape != (n_samples,):
        raise ValueError(
            f"{name} has shape {values.shape}, and X has {n_samples} rows. "
            "Give one id for each row."
        )
    if _sorted_distinct(values) is None:
        raise ValueError(
            f"{name} has missing ids, or ids that cannot be sorted. Give every row an id, all of "
            "one type."
        )
    return values
