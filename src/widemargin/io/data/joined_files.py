"""Reads the data file and any file of labels, and puts their rows in one order."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..messages import InputError, blaming, listed, notice
from .cells.markers import Markers
from .cells.names import Names, sounds_like_a_key
from .cells.numerals import Keeps
from .features import data_file
from .features.request import DataFile, Expected, Request, Source
from .file_request import do_nothing
from .labels import join, label_file
from .labels.categories import coded_cells, missing_cells, refuse_codes, refuse_missing
from .labels.keys import HEADER, Column
from .options import Columns, Layout
from .tables.table import Table, without_columns

DROPPING = " --drop-unlabelled leaves those out."


def _candidates(data: DataFile, request: Request) -> list[Column]:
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
    features = Names(request.features)
    declared_features = Names(request.columns.feature)
    candidates = []
    for j, name in enumerate(names.names):
        # A model may have been fitted with an id among its features, and that still joins.
        in_model = bool(features.matches(name)) and not sounds_like_a_key(name)
        is_feature = in_model or bool(declared_features.matches(name))
        column = Column(name, values[name], j in declared, j in remembered, is_feature)
        candidates.append(column)
    return candidates


def _with_ids(data: DataFile, keys: Sequence[str], request: Request) -> Table:
    """The table, in which the keys of its join are ids and no longer features."""
    table = data.table
    keys = [name for name in keys if name and name in table.candidates and name not in table.ids]
    table = table._replace(
        columns=table.columns | {name: table.candidates[name] for name in keys},
        ids=[*table.ids, *keys],
        texts={name: values for name, values in table.texts.items() if name not in keys},
        unused=[name for name in table.unused if name not in keys],
    )
    dropped = {j for j, name in enumerate(data.column_names) if name in keys}
    if request.features and table.features is not None:  # a model gets all that it names
        return table
    if len(dropped) == table.X.shape[1] and not table.texts:
        raise InputError(f"{request.path}: No column but the ids is left to be a feature.")
    if dropped and table.features:
        table = table._replace(features=[name for name in table.features if name not in keys])
    return table._replace(X=without_columns(table.X, dropped))


class JoinedFiles(NamedTuple):
    """What the data file and any file of labels hold, with their rows in one order."""

    table: Table
    roles: Table  # has the target, groups, blocks and weights. It may be `table` itself
    source: Source


def _without_markers(table: Table, columns: Columns, layout: Layout) -> Table:
    """In the columns that are not in X. A number that names a sample or a group is no marker."""
    if not layout.na:
        return table
    markers = Markers.of(layout.na)
    only_words = Markers(markers.words)
    naming = {*table.ids, columns.groups, columns.blocks}
    return table._replace(
        columns={
            name: (only_words if name in naming else markers).emptied(values)
            for name, values in table.columns.items()
        },
        texts={name: markers.emptied(values) for name, values in table.texts.items()},
    )


def read_files(
    path: Path,
    columns: Columns,
    layout: Layout,
    expected: Expected | None,
    keeps: Keeps,
    while_parsing: Callable[[], None] = do_nothing,
) -> JoinedFiles:
    model_target = list(expected.source.target) if expected else []
    labels = None
    if columns.labels:
        with blaming(columns.labels):
            labels = label_file.read(columns.labels, columns, layout, model_target)
    request = Request(path, columns, layout, expected, labels, keeps, while_parsing)
    with blaming(path):
        data = data_file.read(request)
    if labels and columns.labels:
        with blaming(columns.labels):
            candidates = _candidates(data, request)
            roles, keys = join.joined(data.table, candidates, labels, data.absent_ids, columns)
        table = _with_ids(data, keys, request)
        target = labels.target
    else:
        table = roles = data.table
        choices = columns.target, model_target, data.source.target
        present = [names for names in choices if names and set(names) <= table.columns.keys()]
        target = present[0] if present else ()
    source = data.source._replace(target=list(target), ids=list(table.ids), na=list(layout.na))
    table, roles = (_without_markers(own, columns, layout) for own in (table, roles))
    return JoinedFiles(table, roles, source)


def labelled(files: JoinedFiles, drops_others: bool) -> JoinedFiles:
    """Less the samples whose target is missing, if that was asked for."""
    table, roles, source = files
    targets = {name: roles.columns[name] for name in source.target}
    targets = {name: values for name, values in targets.items() if values.ndim == 1}
    if not drops_others:
        for name, values in targets.items():
            refuse_missing(values, name, roles.place_of_row, DROPPING)
            refuse_codes(values, name, roles.place_of_row, DROPPING)
        return files
    is_unlabelled = np.zeros(table.X.shape[0], bool)
    for values in targets.values():
        is_unlabelled |= missing_cells(values) | coded_cells(values)
    if is_unlabelled.all():
        raise InputError("No sample has a label.")
    if not is_unlabelled.any():
        return files
    places = [table.place_of_row(row) for row in np.flatnonzero(is_unlabelled).tolist()]
    notice(f"Left out, as samples with no label ({len(places):,}): {listed(places)}.")
    rows = np.flatnonzero(~is_unlabelled)
    return JoinedFiles(table.rows(rows), roles.rows(rows), source)
