"""From a data file, and perhaps a file of labels, to what a fit or a prediction needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...machine.arrays import Array
from ..messages import InputError, blaming, listed, notice
from .cells.names import Names, sounds_like_a_key
from .cells.numerals import NumberParser, is_number, not_a_number
from .features import arrays, by_rows as tables, data_file
from .features.data_file import NO_TARGET, Data, Expected, Request, Source
from .labels import categories as labels, join, label_file
from .labels.keys import HEADER, Column
from .options import Columns, Layout
from .tables.table import Table


@dataclass(frozen=True)
class Dataset:
    table: Table
    source: Source
    y: Array | None  # for a prediction, as it stands in the file
    groups: Array | None = None
    blocks: Array | None = None
    weights: Array | None = None

    @property
    def X(self) -> Any:
        return self.table.X

    def feature(self, j: int) -> str:
        """A feature's name, or its number as the file counts."""
        if self.table.features:
            return self.table.features[j]
        base = self.source.index_base
        return str(j + (1 if base is None else base))


def _candidates(data: Data, request: Request) -> list[Column]:
    """The data's columns that might be the key of a join."""
    table = data.table
    if data.source.samples_as_columns:
        return [Column(HEADER, table.columns["id"], trusted=True)]
    values = dict(table.candidates)
    if table.features is None:
        values |= {name: table.columns[name] for name in table.ids}
    names = Names(list(values))
    declared = {j for name in request.columns.id for j in names.id_matches(name)}
    remembered = {j for name in request.remembered.ids for j in names.matches(name)}
    features = Names(request.features or ())
    vouched = Names(list(request.columns.feature))
    found = []
    for j, name in enumerate(names.names):
        # A model may have been fitted with an id among its features, and that still joins.
        in_model = bool(features.matches(name)) and not sounds_like_a_key(name)
        is_feature = in_model or bool(vouched.matches(name))
        found.append(Column(name, values[name], j in declared, j in remembered, is_feature))
    return found


def _with_ids(data: Data, keys: Sequence[str], request: Request) -> Table:
    """The table, in which the keys of its join are ids and no longer features."""
    table = data.table
    keys = [name for name in keys if name and name in table.candidates and name not in table.ids]
    table = table._replace(
        columns=table.columns | {name: table.candidates[name] for name in keys},
        ids=[*table.ids, *keys],
        unused=[name for name in table.unused if name not in keys],
    )
    dropped = {j for j, name in enumerate(data.column_names) if name in keys}
    if not dropped or (request.features and table.features):  # a model gets all that it names
        return table
    if len(dropped) == table.X.shape[1]:
        raise InputError(f"{request.path}: No column but the ids is left to be a feature.")
    features = table.features and [name for name in table.features if name not in keys]
    return table._replace(X=arrays.without_columns(table.X, dropped), features=features)


def _gathered(
    path: Path, columns: Columns, layout: Layout, expected: Expected | None
) -> tuple[Table, Table, Source]:
    """The data, the table that holds the target and its like, and how they were read."""
    remembered = list(expected.source.target) if expected else []
    second = None
    if columns.labels:
        with blaming(columns.labels):
            second = label_file.read(columns.labels, columns, layout, remembered)
    request = Request(path, columns, layout, expected, second)
    with blaming(path):
        data = data_file.read(request)
    if second and columns.labels:
        with blaming(columns.labels):
            roles, keys = join.joined(
                data.table, _candidates(data, request), second, data.absent_ids
            )
        table = _with_ids(data, keys, request)
        target = second.target
    else:
        table = roles = data.table
        choices = columns.target, remembered, data.source.target
        target = next(
            (names for names in choices if names and set(names) <= set(roles.columns)), ()
        )
    return table, roles, data.source._replace(target=list(target), ids=list(table.ids))


def _target(roles: Table, source: Source) -> tuple[Array, Source]:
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


def _zeros_and_ones(y: Array, names: Sequence[str], roles: Table) -> Array:
    def place(k: int) -> str:
        row, column = divmod(k, len(names))
        return f"{roles.place_of_row(row)}, column {names[column]!r}"

    found = NumberParser(None).convert(list(map(str, y.flat)), place)
    if not np.isin(found, (0, 1)).all():
        raise InputError("Several targets must each hold only 0 and 1. For classes, give one.")
    return found.reshape(y.shape).astype(np.uint8)


def _categories(roles: Table, name: str | None) -> Array | None:
    return labels.categories(roles.columns[name], name, roles.place_of_row) if name else None


def _weights(roles: Table, name: str | None, layout: Layout) -> Array | None:
    if not name:
        return None
    values = roles.columns[name]
    numerals = NumberParser(layout.decimal if values.dtype == object else ".")
    weights = numerals.convert(
        list(map(str, values)), lambda k: f"{roles.place_of_row(k)}, column {name!r}"
    )
    numerals.finish()
    if weights.min() < 0:
        raise InputError(
            f"{name!r} has a negative weight at {roles.place_of_row(int(weights.argmin()))}."
        )
    return weights


def _refuse_unused_text(table: Table) -> None:
    """A column of text that joined nothing is as wrong as any text among the features."""
    for name in table.unused:
        cells = list(map(str, table.candidates[name]))
        k = next(k for k, cell in enumerate(cells) if not is_number(cell))
        raise not_a_number(cells[k], f"{table.place_of_row(k)}, column {name!r}")


def for_fitting(path: Path, columns: Columns, layout: Layout) -> Dataset:
    table, roles, source = _gathered(path, columns, layout, None)
    with blaming(path):
        _refuse_unused_text(table)
    if table.features and not source.samples_as_columns:
        tables.warn_of_rising_columns(table, columns.feature)
    with blaming(columns.labels or path):
        if not source.target:
            raise InputError(NO_TARGET)
        y, source = _target(roles, source)
        if source.label_names:
            y = _zeros_and_ones(y, source.label_names, roles)
        else:
            y = labels.classes(y, source.target[0], roles.place_of_row)
        groups = _categories(roles, columns.groups)
        blocks = _categories(roles, columns.blocks)
        weights = _weights(roles, columns.sample_weight, layout)
    return Dataset(table, source, y, groups, blocks, weights)


def for_predicting(path: Path, columns: Columns, layout: Layout, expected: Expected) -> Dataset:
    table, roles, source = _gathered(path, columns, layout, expected)
    if not expected.features:
        with blaming(path):
            _refuse_unused_text(table)
    elif table.unused:
        notice(f"The model does not use {listed(table.unused)}.")
    if table.X.shape[1] != expected.width:
        raise InputError(
            f"{path} has {table.X.shape[1]:,} features, and the model has {expected.width:,}. They "
            "cannot be matched by name, so pass any others to --target, --id or --ignore."
        )
    if table.features and not expected.features:
        notice("The model does not name its features, so they are taken in the file's order.")
    if not source.target:
        return Dataset(table, source, None)
    y, source = _target(roles, source)
    if not source.label_names:
        return Dataset(table, source, y)
    if y.dtype == object and not "".join(map(str, y.flat)).strip():
        return Dataset(table, source, None)
    with blaming(columns.labels or path):
        return Dataset(table, source, _zeros_and_ones(y, source.label_names, roles))
