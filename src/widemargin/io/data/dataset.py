"""From a data file, and perhaps a file of labels, to what a fit or a prediction needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...machine.arrays import Array
from ..messages import InputError, blaming, listed, notice
from .cells.names import Names, sounds_like_a_key
from .cells.numerals import NumberParser, Place, is_missing, is_number, not_a_number
from .features import arrays, data_file
from .features.data_file import NO_TARGET, Data, Expected, Request, Source
from .features.row_numbers import without_row_numbers
from .labels import join, label_file, subjects
from .labels.categories import categories, classes, distinct, missing_cells, refuse_missing
from .labels.keys import HEADER, Column
from .labels.label_file import LabelFile
from .options import Columns, Layout
from .tables.table import Table

AS_CATEGORIES = "If its values are categories, write them all as words, such as b1 and b2."


@dataclass(frozen=True)
class Dataset:
    table: Table
    source: Source
    y: Array | None  # for a prediction, as it stands in the file
    groups: Array | None = None
    blocks: Array | None = None
    weights: Array | None = None
    is_regression: bool = False  # whether y holds numbers, and not classes
    confounds: Mapping[str, Array] = field(default_factory=dict)  # each is numbers, or text
    grouped_by_id: bool = False  # whether the groups are those of an id that repeats

    @property
    def X(self) -> Any:
        return self.table.X

    @cached_property
    def _classes_and_sizes(self) -> tuple[Array, Array]:
        assert self.y is not None
        return np.unique(self.y, return_counts=True)

    @property
    def classes(self) -> Array:
        """In sorted order, for one target that is no regression's."""
        return self._classes_and_sizes[0]

    @property
    def class_sizes(self) -> Array:
        return self._classes_and_sizes[1]

    def place(self, row: int, j: int) -> str:
        """Of a value of X."""
        kind = "row" if self.source.samples_as_columns else "column"
        return f"{self.table.place_of_row(row)}, {kind} {self.feature(j)!r}"

    def feature(self, j: int) -> str:
        """A feature's name, or its number as the file counts."""
        if self.table.features:
            return self.table.features[j]
        first_number = 1 if self.source.index_base is None else self.source.index_base
        return str(first_number + j)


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
    declared_features = Names(request.columns.feature)
    candidates = []
    for j, name in enumerate(names.names):
        # A model may have been fitted with an id among its features, and that still joins.
        in_model = bool(features.matches(name)) and not sounds_like_a_key(name)
        is_feature = in_model or bool(declared_features.matches(name))
        candidates.append(
            Column(
                name,
                values[name],
                declared=j in declared,
                trusted=j in remembered,
                is_feature=is_feature,
            )
        )
    return candidates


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
    is_chosen_by_model = bool(request.features and table.features)  # which gets all that it names
    if not dropped or is_chosen_by_model:
        return table
    if len(dropped) == table.X.shape[1]:
        raise InputError(f"{request.path}: No column but the ids is left to be a feature.")
    if table.features:
        table = table._replace(features=[name for name in table.features if name not in keys])
    return table._replace(X=arrays.without_columns(table.X, dropped))


class Files(NamedTuple):
    """What the data file and any file of labels hold, with their rows in one order."""

    table: Table
    roles: Table  # has the target, groups, blocks and weights. It may be `table` itself
    source: Source


def _first_present(choices: Sequence[Sequence[str]], table: Table) -> Sequence[str]:
    """The first choice of target whose columns the table has."""
    for names in choices:
        if names and all(name in table.columns for name in names):
            return names
    return ()


def _read_files(
    path: Path, columns: Columns, layout: Layout, expected: Expected | None, keeps_missing: bool
) -> Files:
    model_target = list(expected.source.target) if expected else []
    labels: LabelFile | None = None
    if columns.labels:
        with blaming(columns.labels):
            labels = label_file.read(columns.labels, columns, layout, model_target)
    request = Request(path, columns, layout, expected, labels, keeps_missing)
    with blaming(path):
        data = data_file.read(request)
    if labels and columns.labels:
        with blaming(columns.labels):
            candidates = _candidates(data, request)
            roles, keys = join.joined(
                data.table, candidates, labels, data.absent_ids, columns.drop_unlabelled
            )
        table = _with_ids(data, keys, request)
        target = labels.target
    else:
        table = roles = data.table
        target = _first_present([columns.target, model_target, data.source.target], table)
    source = data.source._replace(target=list(target), ids=list(table.ids))
    return Files(table, roles, source)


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

    values = NumberParser(None).convert(list(map(str, y.flat)), place)
    if not np.isin(values, (0, 1)).all():
        raise InputError("Several targets must each hold only 0 and 1. For classes, give one.")
    return values.reshape(y.shape).astype(np.uint8)


def _categories(roles: Table, name: str | None) -> Array | None:
    if not name:
        return None
    return categories(roles.columns[name], name, roles.place_of_row)


def _numbers(values: Array, name: str, place_of_row: Place, layout: Layout) -> Array:
    is_text = values.dtype == object
    parser = NumberParser(layout.decimal if is_text else ".")
    numbers = parser.convert(
        list(map(str, values)), lambda k: f"{place_of_row(k)}, column {name!r}"
    )
    parser.finish()
    return numbers


def _measurements(y: Array, source: Source, roles: Table, layout: Layout) -> Array:
    """The targets of a regression."""
    if source.label_names:
        raise InputError("--regression takes one target, with one number for each row.")
    return _numbers(y, source.target[0], roles.place_of_row, layout)


def _known_measurements(y: Array, source: Source, roles: Table, layout: Layout) -> Array:
    """The same for a prediction, where a missing one is NaN."""
    known = np.flatnonzero([not is_missing(str(cell)) for cell in y])
    measurements = np.full(len(y), np.nan)
    if len(known) > 0:
        name = source.target[0]
        measurements[known] = _numbers(
            y[known], name, lambda k: roles.place_of_row(known[k]), layout
        )
    return measurements


def _weights(roles: Table, name: str | None, layout: Layout) -> Array | None:
    if not name:
        return None
    weights = _numbers(roles.columns[name], name, roles.place_of_row, layout)
    if weights.min() < 0:
        place = roles.place_of_row(int(weights.argmin()))
        raise InputError(f"{name!r} has a negative weight at {place}.")
    return weights


def _refuse_unused_text(table: Table) -> None:
    """A column of text that joined nothing is as wrong as any text among the features."""
    for name in table.unused:
        for row, cell in enumerate(map(str, table.candidates[name])):
            if not is_number(cell):
                raise not_a_number(cell, f"{table.place_of_row(row)}, column {name!r}")


def _confounds(roles: Table, names: Sequence[str], layout: Layout) -> dict[str, Array]:
    """A column of numbers is a quantity, and one of words is a category."""
    confounds = {}
    for name in names:
        values = roles.columns[name]
        refuse_missing(values, name, roles.place_of_row)
        texts, _ = distinct(values)
        words = [text for text in texts if not is_number(text)]
        if 0 < len(words) < len(texts) / 2:
            raise InputError(
                f"The confound {name!r} has numbers, and also {listed(words)}. If it is a "
                f"quantity, correct that. {AS_CATEGORIES}"
            )
        if not words:
            confounds[name] = _numbers(values, name, roles.place_of_row, layout)
        else:
            confounds[name] = categories(values, name, roles.place_of_row)
    return confounds


def _subjects(table: Table, roles: Table, classes: Array | None) -> subjects.Subjects | None:
    ids = {name: table.columns[name] for name in table.ids}
    return subjects.among({**roles.subjects, **ids}, classes)


def _with_subjects_together(data: Dataset, roles: Table) -> Dataset:
    """As groups; or inside the given groups, as blocks if they can be."""
    assert data.y is not None
    has_classes = data.y.ndim == 1 and not data.is_regression
    found = _subjects(data.table, roles, data.y if has_classes else None)
    if found is None:
        return data
    if data.groups is None and (data.blocks is None or _are_nested(data.blocks, found)):
        notice(
            f"{found.name!r} repeats, so any folds and shuffles take its {found.n_distinct:,} "
            "values as groups. --ignore it, or name other --groups, if that is wrong."
        )
        return replace(data, groups=found.numbers, grouped_by_id=True)
    if data.groups is None or data.blocks is not None:
        return data
    is_finer = found.agree_in(data.groups) and found.n_distinct > len(np.unique(data.groups))
    if not (is_finer and found.agree_in(data.y)):
        return data
    notice(f"{found.name!r} repeats, so any shuffles move its rows together, as --blocks would.")
    return replace(data, blocks=found.numbers)


def _are_nested(blocks: Array, found: subjects.Subjects) -> bool:
    return len(set(zip(blocks.tolist(), found.numbers.tolist(), strict=True))) == len(set(blocks))


def _labelled(files: Files, drops_others: bool) -> Files:
    """Less the samples whose target is missing, if that was asked for."""
    table, roles, source = files
    targets = {name: roles.columns[name] for name in source.target}
    targets = {name: values for name, values in targets.items() if values.ndim == 1}
    if not drops_others:
        for name, values in targets.items():
            refuse_missing(values, name, roles.place_of_row, " --drop-unlabelled leaves those out.")
        return files
    is_unlabelled = np.zeros(table.X.shape[0], bool)
    for values in targets.values():
        is_unlabelled |= missing_cells(values)
    if is_unlabelled.all():
        raise InputError("No sample has a label.")
    if not is_unlabelled.any():
        return files
    places = [table.place_of_row(row) for row in np.flatnonzero(is_unlabelled).tolist()]
    notice(f"Left out, as samples with no label ({len(places):,}): {listed(places)}.")
    rows = np.flatnonzero(~is_unlabelled)
    return Files(table.rows(rows), roles.rows(rows), source)


def for_fitting(
    path: Path,
    columns: Columns,
    layout: Layout,
    regression: bool = False,
    keeps_missing: bool = False,
) -> Dataset:
    """With `keeps_missing`, a missing value of X is NaN."""
    table, roles, source = _read_files(path, columns, layout, None, keeps_missing)
    with blaming(path):
        _refuse_unused_text(table)
    if not source.samples_as_columns:
        table = without_row_numbers(table, columns.feature)
    with blaming(columns.labels or path):
        if not source.target:
            raise InputError(NO_TARGET)
        table, roles, source = _labelled(Files(table, roles, source), columns.drop_unlabelled)
        y, source = _target(roles, source)
        if regression:
            y = _measurements(y, source, roles, layout)
        elif source.label_names:
            y = _zeros_and_ones(y, source.label_names, roles)
        else:
            y = classes(y, source.target[0], roles.place_of_row)
        groups = _categories(roles, columns.groups)
        blocks = _categories(roles, columns.blocks)
        weights = _weights(roles, columns.sample_weight, layout)
        confounds = _confounds(roles, columns.confounds, layout)
    data = Dataset(table, source, y, groups, blocks, weights, regression, confounds)
    return _with_subjects_together(data, roles)


def _known_target(
    roles: Table, source: Source, layout: Layout, regression: bool
) -> tuple[Array | None, Source]:
    """As far as new data has one."""
    if not source.target:
        return None, source
    y, source = _target(roles, source)
    if not source.label_names:
        return _known_measurements(y, source, roles, layout) if regression else y, source
    is_blank = y.dtype == object and not any(str(cell).strip() for cell in y.flat)
    return None if is_blank else _zeros_and_ones(y, source.label_names, roles), source


def for_predicting(
    path: Path, columns: Columns, layout: Layout, expected: Expected, regression: bool = False
) -> Dataset:
    """A missing value is NaN. If both name their features, X has just the model's, or some."""
    table, roles, source = _read_files(path, columns, layout, expected, keeps_missing=True)
    if not expected.features:
        with blaming(path):
            _refuse_unused_text(table)
    elif table.unused:
        notice(f"The model does not use {listed(table.unused)}.")
    is_matched_by_name = bool(table.features and expected.features)
    if not is_matched_by_name and table.X.shape[1] != expected.width:
        raise InputError(
            f"{path} has {table.X.shape[1]:,} features, and the model has {expected.width:,}. They "
            "cannot be matched by name, so pass any others to --target, --id or --ignore."
        )
    if table.features and not expected.features:
        notice("The model does not name its features, so they are taken in the file's order.")
    with blaming(columns.labels or path):
        y, source = _known_target(roles, source, layout, regression)
        confounds = _confounds(roles, columns.confounds, layout)
    found = None if y is None else _subjects(table, roles, None if regression or y.ndim > 1 else y)
    groups = None if found is None else found.numbers
    return Dataset(table, source, y, groups, confounds=confounds)
