"""From a data file, and perhaps a file of labels, to what a fit or a prediction needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..machine.arrays import Array
from . import arrays, labels, tables
from .files import blaming
from .formats import as_text, format_of, sheet_of
from .names import Names, folded, sounds_like_an_id
from .numerals import Numerals
from .request import Columns, InputError, Layout, notice
from .sheet import Table

NO_TARGET = "Name the labels with --target, and with --labels if they are in another file."


class Source(NamedTuple):
    """What a model remembers of its training file, to read the next one in the same way."""

    target: Sequence[str] = ()
    ids: Sequence[str] = ()
    label_names: Sequence[str] | None = None  # of multilabel targets
    index_base: int | None = None
    samples_as_columns: bool = False


class Expected(NamedTuple):
    """What a model needs of a file."""

    width: int
    features: Sequence[str] | None
    source: Source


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
        features, base = self.table.features, self.source.index_base
        return features[j] if features else str(j + (1 if base is None else base))


def _label_table(path: Path, columns: Columns, layout: Layout, optional: list[str]) -> Table:
    kind = format_of(path, layout := Layout(encoding=layout.encoding, decimal=layout.decimal))
    if kind == "libsvm":
        raise InputError("--labels needs a table or an array, and not LIBSVM text.")
    if kind in ("npy", "npz"):
        found = arrays.load(path)
        found = {"y": found["X"]} if list(found) == ["X"] else found
        names = Names(list(found))
        own = {n: found[names.names[names.find(n, "array")]] for n in columns.roles}
        own = own if columns.target else own | {"y": found[names.names[names.find("y", "array")]]}
        if len(sizes := {array.shape[:1] for array in own.values()}) != 1 or () in sizes:
            raise InputError("Each of its arrays needs one entry for each sample.")
        return Table(np.empty((*sizes.pop(), 0)), None, own, lambda k: f"row {k + 1}")
    with sheet_of(path, kind, layout, set(map(folded, columns.roles + optional))) as sheet:
        names = Names(sheet.names)
        own = {name: names.find(name) for name in columns.roles}
        own |= {name: names.find(name) for name in optional if names.matches(name)}
        ids = [j for name in columns.id for j in names.matches(name)] or [
            j
            for j, name in enumerate(sheet.names)
            if j not in own.values() and (j == 0 or sounds_like_an_id(name))
        ]
        keys = {sheet.names[j] or "id": j for j in ids}
        return sheet.read([], own | keys)._replace(ids=list(keys))


def _libsvm(
    path: Path, layout: Layout, wanted: list[str], expected: Expected | None
) -> tuple[Table, Source]:
    from . import libsvm

    source = expected.source if expected else Source()
    base = source.index_base if layout.index_base is None else layout.index_base
    with as_text(path, layout) as file:
        lines = libsvm.parse(file)
    X, found = libsvm.matrix(lines, base, expected and expected.width)
    if expected and base is None and found == 1:
        notice("The model has no index base, so 1 is its first feature. --index-base changes that.")
    texts, codes = labels.coded(lines.labels)
    names = source.label_names
    if names or any("," in text for text in texts):
        y, names = labels.indicators(lines.labels, names)
    else:
        y = np.array([float(text or "nan") for text in texts])[codes]
    own, known = {"label": y, "qid": lines.qids}, Names(["label", "qid"])
    own |= {name: own[known.names[known.find(name)]] for name in wanted}
    table = Table(X, None, own, lambda k: f"line {lines.numbers[k]}")
    return table, Source(["label"], (), names, found)


def _table(
    path: Path, columns: Columns, layout: Layout, expected: Expected | None, second: Table | None
) -> tuple[Table, Source]:
    """`second` is the file of labels, which then holds the target and its like."""
    kind, (_, features, source) = format_of(path, layout), expected or (0, None, Source())
    wanted = [] if second else columns.roles
    optional = [] if second or columns.target else list(source.target)
    if kind in ("libsvm", "npy", "npz"):
        if kind == "libsvm" and (columns.ignore or layout.samples_as_columns):
            raise InputError("--ignore and --samples-as-columns do not apply to LIBSVM text.")
        if features:
            notice("This file does not name its features, so they are taken in the model's order.")
        wanted = [*wanted, *columns.id]
        if kind == "libsvm":
            table, source = _libsvm(path, layout, wanted, expected)
        else:
            optional += ["y"] * (not columns.target)
            table = arrays.read(
                path, [*wanted, *columns.ignore], optional, layout.samples_as_columns
            )
            source = Source(["y"])
        return table._replace(ids=columns.id), source
    if not (expected or second or columns.target):
        raise InputError(NO_TARGET)
    samples = (
        {folded(labels.text(v)) for key in second.ids for v in second.columns[key]}
        if second
        else set()
    )
    with sheet_of(
        path, kind, layout, set(map(folded, [*wanted, *optional, *(features or ())]))
    ) as sheet:
        header = set(map(folded, sheet.names))
        transposed = layout.samples_as_columns or 2 * len(header & samples) > min(
            len(header), len(samples)
        )
        if source.samples_as_columns and header.isdisjoint(map(folded, features or ())):
            transposed = True
        if not transposed:
            names = Names(sheet.names)
            ids = [
                n
                for n in columns.id or source.ids
                if names.matches(n) or (columns.id and not second)
            ]
            return tables.by_rows(
                sheet, replace(columns, id=ids), wanted, optional, features
            ), Source()
        if wanted:
            raise InputError("With samples as columns, the labels come from a file: pass --labels.")
        return tables.by_columns(sheet, columns, features, samples), Source(samples_as_columns=True)


def _gathered(
    path: Path, columns: Columns, layout: Layout, expected: Expected | None
) -> tuple[Table, Table, Source]:
    """The data, the table that holds the target and its like, and how they were read."""
    second, remembered = None, list(expected.source.target if expected else ())
    if columns.labels:
        with blaming(columns.labels):
            second = _label_table(columns.labels, columns, layout, remembered)
    with blaming(path):
        table, source = _table(path, columns, layout, expected, second)
    with blaming(columns.labels or path):
        roles = labels.joined(table, second) if second else table
    choices = columns.target, remembered, source.target, ["y"] * bool(second)
    target = next((names for names in choices if names and set(names) <= set(roles.columns)), ())
    return table, roles, source._replace(target=list(target), ids=list(table.ids))


def _target(roles: Table, source: Source) -> tuple[Array, Source]:
    """One label for each row, unchecked, or a matrix of 0 and 1."""
    y = np.column_stack(
        [
            roles.columns[name].astype(object) if len(source.target) > 1 else roles.columns[name]
            for name in source.target
        ]
    )
    if y.shape[1] == 1:
        return y[:, 0], source
    names = source.label_names or (source.target if len(source.target) > 1 else None)
    return y, source._replace(label_names=list(names or map(str, range(1, y.shape[1] + 1))))


def _zeros_and_ones(y: Array, names: Sequence[str], roles: Table) -> Array:
    numerals = Numerals(None)
    found = numerals.convert(
        list(map(str, y.flat)),
        lambda k: f"{roles.row(k // len(names))}, column {names[k % len(names)]!r}",
    )
    if not np.isin(found, (0, 1)).all():
        raise InputError("Several targets must each hold only 0 and 1. For classes, give one.")
    return found.reshape(y.shape).astype(np.uint8)


def for_fitting(path: Path, columns: Columns, layout: Layout) -> Dataset:
    table, roles, source = _gathered(path, columns, layout, None)
    with blaming(columns.labels or path):
        if not source.target:
            raise InputError(NO_TARGET)
        y, source = _target(roles, source)
        if source.label_names:
            y = _zeros_and_ones(y, source.label_names, roles)
        else:
            y = labels.classes(y, source.target[0], roles.row)
        groups, blocks = (
            labels.categories(roles.columns[name], name, roles.row) if name else None
            for name in (columns.groups, columns.blocks)
        )
        weights = None
        if name := columns.sample_weight:
            values = roles.columns[name]
            numerals = Numerals(layout.decimal if values.dtype == object else ".")
            weights = numerals.convert(
                list(map(str, values)), lambda k: f"{roles.row(k)}, column {name!r}"
            )
            numerals.finish()
            if weights.min() < 0:
                raise InputError(
                    f"{name!r} has a negative weight at {roles.row(int(weights.argmin()))}."
                )
    return Dataset(table, source, y, groups, blocks, weights)


def for_predicting(path: Path, columns: Columns, layout: Layout, expected: Expected) -> Dataset:
    table, roles, source = _gathered(path, columns, layout, expected)
    if table.X.shape[1] != expected.width:
        raise InputError(
            f"{path} has {table.X.shape[1]:,} features, and the model has {expected.width:,}. They "
            "cannot be matched by name, so pass any others to --target, --id or --ignore."
        )
    if table.features and not expected.features:
        notice("The model does not name its features, so they are taken in the file's order.")
    y = None
    if source.target:
        y, source = _target(roles, source)
        if source.label_names and y.dtype == object and not "".join(map(str, y.flat)).strip():
            y = None
        elif source.label_names:
            with blaming(columns.labels or path):
                y = _zeros_and_ones(y, source.label_names, roles)
    return Dataset(table, source, y)
