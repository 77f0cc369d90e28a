"""From a data file, and perhaps a file of labels, to what a fit or a prediction needs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ...machine.arrays import Array
from ..messages import InputError, blaming, listed, notice
from . import role_values
from .cells.markers import Markers
from .cells.numerals import Keeps, is_word, not_a_number
from .features import categorical, missing_values
from .features.data_file import NO_TARGET
from .features.request import Expected, Source
from .features.row_numbers import without_row_numbers
from .file_request import do_nothing
from .joined_files import labelled, read_files
from .labels import subjects
from .labels.categories import classes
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
    is_regression: bool = False  # whether y holds numbers, and not classes
    confounds: Mapping[str, Array] = field(default_factory=dict)  # each is numbers, or text
    grouped_by_id: bool = False  # whether the groups are those of an id that repeats

    @property
    def X(self) -> Any:
        return self.table.X

    @property
    def labels(self) -> Array | None:
        """y, if it holds one class for each row."""
        has_classes = self.y is not None and self.y.ndim == 1 and not self.is_regression
        return self.y if has_classes else None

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


def _subjects(table: Table, roles: Table, classes: Array | None) -> subjects.Subjects | None:
    ids = {name: table.columns[name] for name in table.ids}
    return subjects.among({**roles.subjects, **ids}, classes)


def _with_subjects_together(data: Dataset, roles: Table) -> Dataset:
    """As groups; or inside the given groups, as blocks if they can be."""
    assert data.y is not None
    found = _subjects(data.table, roles, data.labels)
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


def _refuse_words(table: Table, column: str) -> None:
    for row, cell in enumerate(map(str, table.texts[column])):
        if is_word(cell):
            raise not_a_number(cell, table.place(row, column))


def _with_categories_coded(data: Dataset, columns: Columns, keeps_missing: bool) -> Dataset:
    table = data.table
    if not table.texts:
        return data
    for column, cells in table.texts.items():
        if not categorical.is_text(map(str, cells)):
            _refuse_words(table, column)
    categories = categorical.found_in(table)
    assert data.y is not None
    if data.y.ndim == 1:
        categorical.refuse_copies_of_labels(table, categories, data.y, columns.feature)
    features = categorical.in_file_order(table, categories)
    table = categorical.encoded(table, categories, features, keeps_missing)
    return replace(data, table=table, source=data.source._replace(categories=categories))


def _without_markers(data: Dataset, keeps_missing: bool) -> Dataset:
    markers = Markers.of(data.source.na)
    X = missing_values.without_markers(data.X, markers, data.place, keeps_missing)
    return replace(data, table=data.table._replace(X=X))


def _without_missing_codes(data: Dataset, keeps_missing: bool) -> Dataset:
    if not isinstance(data.X, np.ndarray):
        return data
    X = missing_values.without_codes(data.X, data.place, keeps_missing)
    return replace(data, table=data.table._replace(X=X))


def for_fitting(
    path: Path,
    columns: Columns,
    layout: Layout,
    regression: bool = False,
    keeps_missing: bool = False,
    while_parsing: Callable[[], None] = do_nothing,
) -> Dataset:
    """With `keeps_missing`, a missing value of X is NaN.

    `while_parsing` is called if this thread would otherwise wait for those that parse a large file.
    """
    keeps = Keeps.MISSING if keeps_missing else Keeps.NUMBERS
    if columns.drop_unlabelled:
        keeps = Keeps.ALL
    files = read_files(path, columns, layout, None, keeps, while_parsing)
    with blaming(columns.labels or path):
        if not files.source.target:
            raise InputError(NO_TARGET)
        table, roles, source = labelled(files, columns.drop_unlabelled)
        y, source = role_values.target(roles, source)
        if regression:
            y = role_values.measurements(y, source, roles, layout)
        elif source.label_names:
            y = role_values.zeros_and_ones(y, source.label_names, roles)
        else:
            y = classes(y, source.target[0], roles.place_of_row)
        groups = role_values.grouping(roles, columns.groups)
        blocks = role_values.grouping(roles, columns.blocks)
        weights = role_values.weights(roles, columns.sample_weight, layout)
        confounds = role_values.confounds(roles, columns.confounds, layout)
    data = Dataset(table, source, y, groups, blocks, weights, regression, confounds)
    with blaming(path):
        if keeps is Keeps.ALL and isinstance(data.X, np.ndarray):
            missing_values.refuse_bad_values(data.X, data.place, keeps_missing)
        if not source.samples_as_columns:
            data = replace(data, table=without_row_numbers(data.table, columns.feature))
        data = _without_missing_codes(_without_markers(data, keeps_missing), keeps_missing)
        data = _with_categories_coded(data, columns, keeps_missing)
    return _with_subjects_together(data, roles)


def for_predicting(
    path: Path, columns: Columns, layout: Layout, expected: Expected, regression: bool = False
) -> Dataset:
    """A missing value is NaN. If both name their features, X has just the model's, or some."""
    if any(expected.source.na) and not layout.na:
        notice(f"Taken as missing, as in the fit: {listed(expected.source.na)}. --na '' undoes it.")
        layout = replace(layout, na=expected.source.na)
    table, roles, source = read_files(path, columns, layout, expected, Keeps.MISSING)
    with blaming(path):
        table = _without_markers(Dataset(table, source, y=None), keeps_missing=True).table
        if not expected.features:
            for column in table.texts:
                _refuse_words(table, column)
        elif expected.source.categories and table.features is not None:
            categories = expected.source.categories
            table = categorical.encoded(table, categories, expected.features, keeps_missing=True)
    if table.unused:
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
        y, source = role_values.known_target(roles, source, layout, regression)
        confounds = role_values.confounds(roles, columns.confounds, layout)
    found = None if y is None else _subjects(table, roles, None if regression or y.ndim > 1 else y)
    groups = None if found is None else found.numbers
    data = Dataset(table, source, y, groups, confounds=confounds)
    return _without_missing_codes(data, keeps_missing=True)
