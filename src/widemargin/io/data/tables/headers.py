"""Finds a table's header among the titles and comments that people leave above it.

`expected_names` are folded names that the header should hold, such as the target's.
"""

import re
from collections.abc import Collection
from itertools import takewhile
from statistics import median_high

from ...messages import listed, notice
from ..cells.names import folded, tidy, uncommented
from ..cells.numerals import is_missing, is_number

FULL_SHARE = 0.6  # of the data's filled cells: a header has at least so many, and a title fewer
FEW_NUMBERED_NAMES = 2  # that a row of counts may hold by chance
QIIME_DIRECTIVE = "#q2:"
_NUMBER_LIKE = re.compile(r"[-+.,e\d]*\d")

Row = tuple[int, list[str]]  # its number as a spreadsheet shows it, and its cells


def last_filled(cells: list[str]) -> int:
    """The position of the last cell that is not blank."""
    return next(j for j in reversed(range(len(cells))) if cells[j].strip())


def _count_filled(cells: list[str]) -> int:
    return len(cells) - list(map(str.strip, cells)).count("")


def _is_comment(row: Row) -> bool:
    _, cells = row
    return cells[0].lstrip().startswith("#")


def _is_qiime_directive(row: Row) -> bool:
    _, cells = row
    return cells[0].startswith(QIIME_DIRECTIVE)


def _telling_names(cells: list[str], expected_names: Collection[str]) -> set[str]:
    """The expected names among these. Genes may be numbered, and so a few counts prove nothing."""
    found = {cell for cell in cells if cell in expected_names}
    if len(found) > max(FEW_NUMBERED_NAMES, len(expected_names) / 2):
        return found
    return {name for name in found if len(expected_names) <= 2 or not is_number(name)}


def _has_expected_name(row: Row, expected_names: Collection[str]) -> bool:
    """A lone such name in a row of numbers is a feature's, in a table of samples as columns."""
    if not expected_names:
        return False
    _, cells = row
    first, *rest = [name for name in map(folded, cells) if name]
    hits = _telling_names(rest, expected_names)
    unexpected = [name for name in rest if name not in hits]
    if first in expected_names or uncommented(first) in expected_names:
        hits.add(first)
    if len(hits) != 1:
        return bool(hits)
    expects_features = len(expected_names) > 2  # more than a target and its groups
    if expects_features and first not in hits:
        return not any(map(is_number, unexpected))
    last = rest[-1] if rest else first
    return last in hits or not (_NUMBER_LIKE.fullmatch(last) or is_missing(last))


def _is_like_the_data(cells: list[str], below: list[Row]) -> bool:
    """A header's cells do not come again in their columns, as labels do."""
    for _, lower_cells in below:
        for cell, lower_cell in zip(cells, lower_cells, strict=False):
            if cell and cell == lower_cell:
                return True
    return False


def _full_rows(top: list[Row], expected_names: Collection[str]) -> list[int]:
    """The positions of the rows that fill enough of the data's columns to be its header."""
    lower_half = [cells for _, cells in top[len(top) // 2 :]]
    usual_count = median_high(map(_count_filled, lower_half))
    has_first_column = all(cells[0].strip() for cells in lower_half)

    def is_full(cells: list[str]) -> bool:
        count = _count_filled(cells)
        # A saved index has no name, so its header has an empty first cell, or one cell fewer.
        if has_first_column and count == usual_count - 1:
            is_lone_name = count == 1 and folded(cells[0]) in expected_names
            if is_lone_name or not cells[0].strip():
                return True
        is_one_cell_title = count == 1 and usual_count > 1
        return not is_one_cell_title and count >= FULL_SHARE * usual_count

    return [k for k, (_, cells) in enumerate(top) if is_full(cells)]


def _header_position(top: list[Row], expected_names: Collection[str]) -> int:
    """The first row that is about as full as the data; or a later one with an expected name.

    A row that starts with # is the header only if the first row without a # is not.
    """
    full = _full_rows(top, expected_names)
    named = next((k for k in full if _has_expected_name(top[k], expected_names)), None)
    likeliest = full[0] if named is None else named
    if not _is_comment(top[likeliest]):
        return likeliest

    rival = next((k for k in full if k > likeliest and not _is_comment(top[k])), None)
    if rival is None:
        return likeliest
    _, rival_cells = top[rival]
    if _is_like_the_data(rival_cells, top[rival + 1 :]):
        return likeliest
    if named is None:
        rival_is_header = not any(map(is_number, rival_cells))
    else:
        rival_is_header = _has_expected_name(top[rival], expected_names)
    return rival if rival_is_header else likeliest


def names_in(header: Row, data_rows: list[Row]) -> list[str]:
    _, header_cells = header
    names = [tidy(cell) for cell in header_cells]
    if re.fullmatch(r"# \S+", names[0]):
        names[0] = uncommented(names[0])  # numpy.savetxt puts "# " before a header
    data_widths = {last_filled(cells) + 1 for _, cells in data_rows}
    if names[0] and data_widths == {len(names) + 1}:
        return ["", *names]  # R writes no name above its row names
    return names


def _comments_below(header: Row, below: list[Row]) -> list[Row]:
    """If every row starts with #, that is a part of the ids and marks no comment."""
    if _is_comment(header) and not all(map(_is_comment, below)):
        return list(takewhile(_is_comment, below))
    return list(takewhile(_is_qiime_directive, below))


def _shown(rows: list[Row]) -> str:
    return listed([" ".join(cells).strip() for _, cells in rows], most=2)


def find_header(
    top: list[Row], expected_names: Collection[str], is_first: bool
) -> tuple[Row, list[Row]]:
    """The header and the data among a file's first rows. With `is_first`, the user has named it."""
    position = 0 if is_first else _header_position(top, expected_names)
    above = top[:position]
    below = top[position + 1 :]
    number, _ = top[position]
    if above:
        notice(f"Row {number} is the header. Above it, {_shown(above)} was skipped.")
    comments = _comments_below(top[position], below)
    if comments:
        notice(f"Below the header, {_shown(comments)} was skipped as a comment.")
    return top[position], below[len(comments) :]
