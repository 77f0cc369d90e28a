"""The second file, which holds the target and its like, and perhaps the samples' ids."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ....machine.arrays import Array
from ...messages import InputError, notice
from ..cells.names import Names, column_by_number, folded
from ..cells.numerals import is_number
from ..cells.spellings import canonical
from ..formats.contents import NamedArrays, SparseRows
from ..formats.opening import open_any
from ..options import Columns, Layout
from ..tables.reader import TableReader
from ..tables.table import Table
from ..tables.text_reader import TextReader
from .keys import Column


class LabelFile(NamedTuple):
    table: Table  # the columns that have a part
    target: Sequence[str]
    candidates: Sequence[Column]  # the columns that might be ids
    ids: Sequence[str]  # those of --id that it has


def _assembled(
    table: Table, target: Sequence[str], others: dict[str, Array], columns: Columns
) -> LabelFile:
    names = Names(list(others))
    ids = [name for name in columns.id if names.id_matches(name)]
    declared = {names.names[j] for name in ids for j in names.id_matches(name)}
    candidates = [Column(name, values, name in declared) for name, values in others.items()]
    return LabelFile(table, target, candidates, ids)


def _from_arrays(found: NamedArrays, columns: Columns, remembered: Sequence[str]) -> LabelFile:
    if list(found) == ["X"]:
        found = {"y": found["X"]}
    names = Names(list(found))
    remembered_is_here = bool(remembered) and all(map(names.matches, remembered))
    target = columns.target or (remembered if remembered_is_here else ["y"])
    stored = {name: names.names[names.find(name, "array")] for name in [*columns.roles, *target]}
    own = {name: found[key] for name, key in stored.items()}
    lengths = {array.shape[:1] for array in own.values()}
    if len(lengths) != 1 or () in lengths:
        raise InputError("Each of its arrays needs one entry for each sample.")
    (n,) = lengths.pop()
    never_ids = {stored.get(name) for name in [*target, columns.sample_weight or ""]}
    others = {
        name: array
        for name, array in found.items()
        if array.shape == (n,) and name not in never_ids
    }
    table = Table(np.empty((n, 0)), None, own, lambda k: f"row {k + 1}")
    return _assembled(table, target, others, columns)


def _starts_with_a_label(sheet: TableReader, column: int, wanted: Sequence[str]) -> bool:
    """A column's name does not come again below it, and is seldom a number."""
    first = sheet.names[column]
    if canonical(first) in map(canonical, sheet.peek(column)):
        return True
    return is_number(first) and first not in wanted


def _lacks_header(sheet: TableReader, columns: Columns, remembered: Sequence[str]) -> bool:
    names = Names(sheet.names)
    width = len(sheet.names)
    if not sheet.names[0]:
        return False
    numbers = [column_by_number(name, width) for name in columns.target]
    if numbers and None not in numbers:
        if width == 2 and not all(map(names.matches, columns.target)):
            # The first row may hold a class of its own. Then only its id shows it to be data.
            ids = [sheet.names[0], *sheet.peek(0)]
            if all(re.search(r"\d", own) for own in ids):
                return True
        places = [j for j in numbers if j is not None]
        return all(_starts_with_a_label(sheet, j, columns.target) for j in places)
    wanted = columns.target or [name for name in remembered if not re.fullmatch(r"-?\d+", name)]
    if wanted and all(map(names.matches, wanted)):
        return False
    return _starts_with_a_label(sheet, width - 1, wanted)


def _target_without_header(width: int, columns: Columns, remembered: Sequence[str]) -> list[str]:
    """A file of labels alone, or of ids and labels, needs no --target."""
    target = list(columns.target or ([str(width)] if width <= 2 else remembered))
    if not target or any(column_by_number(name, width) is None for name in target):
        raise InputError(
            f"It has no header, so give --target the number of a column, from 1 to {width}."
        )
    notice(f"The labels have no header, and are taken from column {', '.join(target)}.")
    return target


def _from_sheet(sheet: TableReader, columns: Columns, remembered: Sequence[str]) -> LabelFile:
    target = list(columns.target)
    if isinstance(sheet, TextReader) and _lacks_header(sheet, columns, remembered):
        sheet.read_header_as_data()
        target = _target_without_header(len(sheet.names), columns, remembered)
    names = Names(sheet.names)
    if not target and remembered:
        if all(map(names.matches, remembered)):
            target = list(remembered)
        else:
            notice(f"The labels have no column {remembered[0]!r}. Name theirs with --target.")

    def place(name: str) -> int:
        number = column_by_number(name, len(sheet.names))
        return names.find(name) if names.matches(name) or number is None else number

    roles = {name: place(name) for name in [*columns.roles, *target]}
    never_ids = {roles[name] for name in [*target, columns.sample_weight] if name}
    others = {
        name: j
        for j, name in enumerate(sheet.names)
        if j not in never_ids and len(names.matches(name)) == 1
    }
    body = sheet.read([], [*roles.values(), *others.values()])
    table = Table(
        body.X, None, {name: body.others[j] for name, j in roles.items()}, body.place_of_row
    )
    values = {name: body.others[j] for name, j in others.items()}
    return _assembled(table, target, values, columns)


def read(path: Path, columns: Columns, layout: Layout, remembered: Sequence[str]) -> LabelFile:
    """`remembered` is a model's target, which serves if the options name none."""
    layout = Layout(encoding=layout.encoding, decimal=layout.decimal)
    # A number may be a column's place, and in a row of labels it must not pass for a name.
    known = {folded(name) for name in [*columns.roles, *remembered] if not is_number(name)}
    with open_any(path, layout, known) as contents:
        if isinstance(contents, SparseRows):
            raise InputError("--labels needs a table or an array, and not LIBSVM text.")
        if isinstance(contents, TableReader):
            return _from_sheet(contents, columns, remembered)
        return _from_arrays(contents, columns, remembered)
