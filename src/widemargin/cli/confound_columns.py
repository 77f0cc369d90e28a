"""A file's confounds as columns of numbers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..io.data.dataset import Dataset
from ..io.data.labels.categories import KnownLabels, distinct
from ..io.data.role_values import AS_CATEGORIES
from ..io.messages import InputError, listed, notice
from ..machine.arrays import Array

Levels = Mapping[str, Sequence[Any] | None]  # each confound's categories, or None for a quantity
MOST_NUMBERED_SITES = 20  # up to which whole numbers may have been meant as categories


def _levels(name: str, values: Array, data: Dataset) -> Sequence[Any] | None:
    from ..inputs.confounds import numbers_categories, subjects_of  # not for a prediction

    if values.dtype.kind != "f":
        return np.unique(values).tolist()
    numbers = np.unique(values)
    if numbers_categories(values, subjects_of(data.groups, data.labels)):
        notice(
            f"The confound {name!r} has {len(numbers)} whole numbers, taken as categories, so a "
            "prediction can take no others. For one slope instead, add 0.5 to them."
        )
        return [int(number) for number in numbers]
    is_few = 2 < len(numbers) <= min(MOST_NUMBERED_SITES, len(values) / 2)
    if is_few and not (numbers % 1).any():
        notice(f"The confound {name!r} is taken as a quantity, with one slope. {AS_CATEGORIES}")
    return None


def levels_of(data: Dataset) -> Levels:
    return {name: _levels(name, values, data) for name, values in data.confounds.items()}


def confound_names(levels: Levels) -> list[str]:
    """Of the columns of `confound_matrix`."""
    names = []
    for name, categories in levels.items():
        names += [name] if categories is None else [f"{name}={own}" for own in categories]
    return names


def _indicators(name: str, values: Array, categories: Sequence[Any]) -> Array:
    texts, codes = distinct(values)
    known = KnownLabels(categories)
    positions = [known.position(text) for text in texts]
    unknown = [text for text, place in zip(texts, positions, strict=True) if place is None]
    if unknown:
        raise InputError(
            f"The confound {name!r} has {listed(unknown)}, and the model knows the effect only of "
            f"{listed(categories)}."
        )
    return np.eye(len(categories))[np.array(positions)[codes]]


def confound_matrix(confounds: Mapping[str, Array], levels: Levels) -> Array:
    """A column for each quantity, and one of 0 and 1 for each category."""
    columns = []
    for name, categories in levels.items():
        values = confounds[name]
        if categories is not None:
            columns.append(_indicators(name, values, categories))
        elif values.dtype.kind == "f":
            columns.append(values)
        else:
            raise InputError(f"The confound {name!r} held numbers in training, and here has text.")
    return np.column_stack(columns)
