"""The second file, which holds the target and its like, and perhaps the samples' ids."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ....machine.arrays import Array
from ...messages import InputError, notice
from ..cells.names import Names, column_by_number, folded, sounds_like_a_subject
from ..cells.numerals import is_number
from ..cells.spellings import canonical
from ..file_request import FileRequest
from ..formats.contents import LibsvmLines, NamedArrays
from ..formats.opening import open_any
from ..options import Columns, Layout
from ..tables.reader import TableReader
from ..tables.table import Table, counted_from_one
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
    confounds = Names(columns.confounds)
    candidates = [
        Column(name, values, name in declared, is_feature=bool(confounds.matches(name)))
        for name, values in others.items()
    ]
    subjects = {
        name: values
        for name, values in others.items()
        if name in declared or (sounds_like_a_subject(name) and name not in table.columns)
    }
    return LabelFile(table._replace(subjects=subjects), target, candidates, ids)


def _from_arrays(arrays: NamedArrays, columns: Columns, remembered: Sequence[str]) -> LabelFile:
    if list(arrays) == ["X"]:  # as a lone array is called
        arrays = {"y": arrays["X"]}
    names = Names(list(arrays))
    default_target = remembered if names.has_all(remembered) else ["y"]
    target = columns.target or default_target
    stored_as = {name: names.as_written(name, "array") for name in [*columns.roles, *target]}
    roles = {name: arrays[key] for name, key in stored_as.items()}
    lengths = {array.shape[:1] for array in roles.values()}
    has_scalar = () in lengths
    if has_scalar or len(lengths) != 1:
        raise InputError("Each of its arrays needs one entry for each sample.")
    (n,) = lengths.pop()
    never_ids = {stored_as[name] for name in [*target, columns.sample_weight] if name}
    others = {
        name: array
        for name, array in arrays.items()
        if array.shape == (n,) and name not in never_ids
    }
    table = Table(np.empty((n, 0)), None, roles, counted_from_one)
    return _assembled(table, target, others, columns)


def _starts_with_a_label(sheet: TableReader, column: int, wanted: Sequence[str]) -> bool:
    """A column's name does not come again below it, and is seldom a number."""
    first = sheet.names[column]
    if canonical(first) in map(canonical, sheet.peek(column)):
        return True
    return is_number(first) and first not in wanted


def _lacks_header(sheet: TableReader, columns: Columns, remembered: Sequence[str]) -> bool:
    if not sheet.names[0]:  # a saved index, which comes with a header
        return False
    names = Names(sheet.names)
    width = len(sheet.names)
    by_number = [column_by_number(name, width) for name in columns.target]
    positions = [j for j in by_number if j is not None]
    is_target_numbered = bool(positions) and None not in by_number
    if is_target_numbered:
        # The first row may hold a class of its own. Then only its id shows it to be data.
        starts_with_an_id = all(re.search(r"\d", cell) for cell in [sheet.names[0], *sheet.peek(0)])
        if width == 2 and not names.has_all(columns.target) and starts_with_an_id:
            return True
        return all(_starts_with_a_label(sheet, j, columns.target) for j in positions)
    remembered_names = [name for name in remembered if not re.fullmatch(r"-?\d+", name)]
    wanted = columns.target or remembered_names
    if names.has_all(wanted):
        return False
    return _starts_with_a_label(sheet, width - 1, wanted)


def _target_without_header(width: int, columns: Columns, remembered: Sequence[str]) -> list[str]:
    """A file of labels alone, or of ids and labels, needs no --target."""
    last_column = [str(width)]
    default_target = last_column if width <= 2 else remembered
    target = list(columns.target or default_target)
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
        if names.has_all(remembered):
            target = list(remembered)
        else:
            notice(f"The labels have no column {remembered[0]!r}. Name theirs with --target.")

    def position(name: str) -> int:
        by_number = column_by_number(name, len(sheet.names))
        if by_number is None or names.matches(name):
            return names.find(name)
        return by_number

    roles = {name: position(name) for name in [*columns.roles, *target]}
    never_ids = {roles[name] for name in [*target, columns.sample_weight] if name}
    others = {
        name: j
        for j, name in enumerate(sheet.names)
        if j not in never_ids and len(names.matches(name)) == 1
    }
    body = sheet.read([], [*roles.values(), *others.values()])
    role_values = {name: body.others[j] for name, j in roles.items()}
    table = Table(body.X, None, role_values, body.place_of_row)
    values = {name: body.others[j] for name, j in others.items()}
    if sheet.has_default_index:
        values[""] = np.arange(len(body.X))
    return _assembled(table, target, values, columns)


def _is_several_columns(sheet: TableReader, columns: Columns) -> bool:
    """Whether a lone column of phrases, such as "face 3", is columns with spaces between them."""
    if len(sheet.names) > 1 or Names(sheet.names).has_all(columns.target):
        return False
    lines = {tuple(line.split()) for line in [sheet.names[0], *sheet.peek(0)]}
    widths = set(map(len, lines))
    if len(widths) > 1 or widths == {1}:
        return False
    numbered = list(filter(is_number, columns.roles))
    if set(numbered) - {"1", "-1"}:  # which a lone column is too
        return True
    firsts = {words[0] for words in lines}
    lasts = {words[-1] for words in lines}
    end_in_digits = all(last[-1].isdigit() for last in lasts)
    are_crossed = end_in_digits and len(lines) > max(len(firsts), len(lasts))
    if are_crossed and not numbered:
        raise InputError(
            f"Its lines, such as {sheet.names[0]!r}, may be one label or several columns. Give "
            "--target the number of a column; or put a header above the labels, and give its name."
        )
    return are_crossed


def read(path: Path, columns: Columns, layout: Layout, remembered: Sequence[str]) -> LabelFile:
    """`remembered` is a model's target, which serves if the options name none."""
    layout = Layout(encoding=layout.encoding, decimal=layout.decimal, na=layout.na)
    # A number may be a column's place, and in a row of labels it must not pass for a name.
    known = {folded(name) for name in [*columns.roles, *remembered] if not is_number(name)}
    with open_any(FileRequest(path, layout, known)) as contents:
        if isinstance(contents, LibsvmLines):
            raise InputError("--labels needs a table or an array, and not LIBSVM text.")
        if not isinstance(contents, TableReader):
            return _from_arrays(contents, columns, remembered)
        asked = replace(columns, target=columns.target or remembered)
        if not _is_several_columns(contents, asked):
            return _from_sheet(contents, columns, remembered)
    with open_any(FileRequest(path, replace(layout, delimiter=" "), known)) as contents:
        assert isinstance(contents, TableReader)
        return _from_sheet(contents, columns, remembered)
