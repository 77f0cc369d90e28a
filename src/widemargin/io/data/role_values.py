"""The values of the columns that are no features: the target, groups, weights and confounds."""

from collections.abc import Sequence

import numpy as np

from ...machine.arrays import Array
from ..messages import InputError, listed
from .cells.numerals import NumberParser, Place, is_number
from .features.request import Source
from .labels.categories import (
    categories,
    coded_cells,
    distinct,
    missing_cells,
    refuse_codes,
    refuse_missing,
)
from .options import Layout
from .tables.table import Table

AS_CATEGORIES = "If its values are categories, write them all as words, such as b1 and b2."


def target(roles: Table, source: Source) -> tuple[Array, Source]:
    """One label for each row, unchecked, or a matrix of 0 and 1."""
    targets = [roles.columns[name] for name in source.target]
    if len(targets) > 1:
        y = np.column_stack([target.astype(object) for target in targets])
        return y, source._replace(label_names=list(source.label_names or source.target))
    y = np.column_stack(targets)
    if y.shape[1] == 1:
        return y[:, 0], source
    numbers = map(str, range(1, y.shape[1] + 1))
    return y, source._replace(label_names=list(source.label_names or numbers))


def zeros_and_ones(y: Array, names: Sequence[str], roles: Table) -> Array:
    def place(k: int) -> str:
        row, column = divmod(k, len(names))
        return roles.place(row, names[column])

    values = NumberParser(None).convert(list(map(str, y.flat)), place)
    if not np.isin(values, (0, 1)).all():
        raise InputError("Several targets must each hold only 0 and 1. For classes, give one.")
    return values.reshape(y.shape).astype(np.uint8)


def grouping(roles: Table, name: str | None) -> Array | None:
    if not name:
        return None
    return categories(roles.columns[name], name, roles.place_of_row)


def _numbers(values: Array, name: str, place_of_row: Place, layout: Layout) -> Array:
    def place(row: int) -> str:
        return f"{place_of_row(row)}, column {name!r}"

    is_text = values.dtype == object
    parser = NumberParser(layout.decimal if is_text else ".")
    numbers = parser.convert(list(map(str, values)), place)
    parser.finish()
    return numbers


def measurements(y: Array, source: Source, roles: Table, layout: Layout) -> Array:
    """The targets of a regression."""
    if source.label_names:
        raise InputError("--regression takes one target, with one number for each row.")
    return _numbers(y, source.target[0], roles.place_of_row, layout)


def weights(roles: Table, name: str | None, layout: Layout) -> Array | None:
    if not name:
        return None
    values = _numbers(roles.columns[name], name, roles.place_of_row, layout)
    if values.min() < 0:
        place = roles.place_of_row(int(values.argmin()))
        raise InputError(f"{name!r} has a negative weight at {place}.")
    return values


def confounds(roles: Table, names: Sequence[str], layout: Layout) -> dict[str, Array]:
    """A column of numbers is a quantity, and one of words is a category."""
    found = {}
    for name in names:
        values = roles.columns[name]
        refuse_missing(values, name, roles.place_of_row)
        refuse_codes(values, name, roles.place_of_row)
        texts, _ = distinct(values)
        words = [text for text in texts if not is_number(text)]
        if 0 < len(words) < len(texts) / 2:
            raise InputError(
                f"The confound {name!r} has numbers, and also {listed(words)}. If it is a "
                f"quantity, correct that. {AS_CATEGORIES}"
            )
        if words:
            found[name] = categories(values, name, roles.place_of_row)
        else:
            found[name] = _numbers(values, name, roles.place_of_row, layout)
    return found


def known_target(
    roles: Table, source: Source, layout: Layout, regression: bool
) -> tuple[Array | None, Source]:
    """As far as new data has one. A regression's missing targets are NaN."""
    if not source.target:
        return None, source
    y, source = target(roles, source)
    if source.label_names:
        is_blank = y.dtype == object and not any(str(cell).strip() for cell in y.flat)
        known = None if is_blank else zeros_and_ones(y, source.label_names, roles)
    elif regression:
        rows = np.flatnonzero(~(missing_cells(y) | coded_cells(y)))
        name = source.target[0]
        known = np.full(len(y), np.nan)
        known[rows] = _numbers(y[rows], name, lambda k: roles.place_of_row(rows[k]), layout)
    else:
        is_code = coded_cells(y)
        known = np.where(is_code, "", y.astype(object)) if is_code.any() else y
    return known, source
