"""Checks `confounds`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from ..design.foreign_arrays import to_host
from ..machine.arrays import Array
from .labels import unmasked

MOST_NUMBERED_CATEGORIES = 10  # such as sites or batches. An age in years has more values


class Confounds(NamedTuple):
    values: Array  # a column for each quantity, and one of 0 and 1 for each numbered category
    names: list[str]


def subjects_of(groups: Array | None, classes: Array | None) -> Array | None:
    """A number for each row's group and class. The rows of one tell of a confound only once."""
    if groups is None:
        return None
    numbers = np.unique(groups, return_inverse=True)[1]
    if classes is None:
        return numbers
    return numbers * len(classes) + np.unique(classes, return_inverse=True)[1]


def numbers_categories(values: Array, subjects: Array | None) -> bool:
    """Whether it has a few whole numbers, each in several rows or `subjects_of` them.

    For two numbers it makes no difference.
    """
    distinct, counts = np.unique(values, return_counts=True)
    if not 2 < len(distinct) <= MOST_NUMBERED_CATEGORIES or (distinct % 1).any():
        return False
    if subjects is not None:
        counts = np.array([len(np.unique(subjects[values == value])) for value in distinct])
    return bool(counts.min() > 1)


def _as_numbers(given: Any) -> Array:
    """A missing date or duration becomes NaN. NumPy would make it the least of all integers."""
    values = np.asarray(given)
    if values.dtype.kind in "mM":
        return np.where(np.isnat(values), np.nan, values.astype(np.float64))
    numbers = np.array(given, dtype=np.float64)
    if values.dtype == object:
        numbers[values != values] = np.nan
    return numbers


def _with_indicators(values: Array, names: Sequence[str], subjects: Array | None) -> Confounds:
    columns = [values[:, :0]]
    column_names = []
    for own, name in zip(values.T, names, strict=True):
        if numbers_categories(own, subjects):
            categories = np.unique(own)
            columns.append(own[:, None] == categories)
            column_names += [f"{name}={category:.0f}" for category in categories]
        else:
            columns.append(own)
            column_names.append(name)
    return Confounds(np.column_stack(columns), column_names)


def checked_confounds(given: Any, n_samples: int, subjects: Array | None) -> Confounds:
    """A single confound may come as a vector."""
    if isinstance(given, Confounds):  # as the commands make them
        return given
    names = [str(name) for name in getattr(given, "columns", ())]
    given = unmasked("confounds", given.toarray() if sp.issparse(given) else to_host(given))
    try:
        values = _as_numbers(given)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"confounds must hold numbers, with none missing: {error}. Give a category, such as "
            "the site, as a column of 0 and 1 for each of its values."
        ) from None
    if values.ndim not in (1, 2) or len(values) != n_samples:
        raise ValueError(
            f"confounds has shape {values.shape}, and X has {n_samples} rows. Give it a row for "
            "each, and a column for each confound."
        )
    if values.ndim == 1:
        values = values[:, None]
    bad = np.argwhere(~np.isfinite(values))
    if len(bad) > 0:
        row, column = bad[0]
        what = "a missing value (NaN or NaT)" if np.isnan(values[row, column]) else "infinity"
        raise ValueError(
            f"confounds holds {what} at row {row}, column {column} ({len(bad)} in all). Every "
            "value must be finite: fill them in, or drop those rows from X, y and confounds."
        )
    names = names or [f"column {j}" for j in range(values.shape[1])]
    return _with_indicators(values, names, subjects)
