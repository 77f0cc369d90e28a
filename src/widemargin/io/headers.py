"""Finds a table's header among the titles and comments that people leave above it."""

import re
from collections.abc import Collection
from itertools import takewhile
from statistics import median_high

from .names import folded, tidy, uncommented
from .numerals import is_number
from .request import listed, notice

Row = tuple[int, list[str]]  # its number as a spreadsheet shows it, and its cells
FULL = 0.6  # of the data's filled cells: a header has at least so many, and a title fewer
QIIME_DIRECTIVE = "#q2:"


def filled(cells: list[str]) -> list[int]:
    return [j for j, cell in enumerate(cells) if cell.strip()]


def _last_filled(cells: list[str]) -> int:
    return next(j for j in reversed(range(len(cells))) if cells[j].strip())


def _is_comment(row: Row) -> bool:
    return row[1][0].lstrip().startswith("#")


def _is_named(cells: list[str], known: Collection[str]) -> bool:
    """A lone known name in a row of numbers is a feature's, in a table of samples as columns."""
    if not known:
        return False
    first, *rest = filter(None, map(folded, cells))
    hits = sum(cell in known for cell in rest)
    if hits == 1 and len(known) > 2 and first not in known:
        return not any(is_number(cell) for cell in rest if cell not in known)
    if hits:
        return True
    ends_in_a_number = bool(rest) and re.fullmatch(r"[-+.,e\d]*\d", rest[-1]) is not None
    return (first in known or uncommented(first) in known) and not ends_in_a_number


def _is_like_the_data(cells: list[str], below: list[Row]) -> bool:
    """A header's cells do not come again in their columns, as labels do."""
    return any(
        own and own == theirs for _, row in below for own, theirs in zip(cells, row, strict=False)
    )


def _full_rows(top: list[Row], known: Collection[str]) -> list[int]:
    """The rows that fill enough of the data's columns to be its header."""
    later = [cells for _, cells in top[len(top) // 2 :]]
    usual = median_high(len(filled(cells)) for cells in later)
    has_first_column = all(cells[0].strip() for cells in later)

    def is_full(cells: list[str]) -> bool:
        count = len(filled(cells))
        # A saved index has no name, so its header has an empty first cell, or one cell fewer.
        if count == usual - 1 and has_first_column:
            is_lone_name = count == 1 and folded(cells[0]) in known
            if is_lone_name or not cells[0].strip():
                return True
        return count >= max(min(2, usual), FULL * usual)

    return [k for k, (_, cells) in enumerate(top) if is_full(cells)]


def _header_place(top: list[Row], known: Collection[str]) -> int:
    """The first row that is about as full as the data; or a later one, if it holds a known name.

    A row that starts with # is the header only if the first row without a # is not.
    """
    full = _full_rows(top, known)
    named = next((k for k in full if _is_named(top[k][1], known)), None)
    place = full[0] if named is None else named
    plain = next((k for k in full if k > place and not _is_comment(top[k])), None)
    if plain is None or not _is_comment(top[place]):
        return place
    cells = top[plain][1]
    if _is_like_the_data(cells, top[plain + 1 :]):
        return place
    if named is not None:
        return plain if _is_named(cells, known) else place
    return place if any(map(is_number, cells)) else plain


def _names(cells: list[str], data: list[Row]) -> list[str]:
    header = [tidy(cell) for cell in cells]
    last_filled = {_last_filled(row) for _, row in data}
    if re.fullmatch(r"# \S+", header[0]):
        header[0] = uncommented(header[0])  # numpy.savetxt puts "# " before a header
    if header[0] and last_filled == {len(header)}:
        return ["", *header]  # R writes no name above its row names
    return header


def _shown(rows: list[Row]) -> str:
    return listed([" ".join(cells).strip() for _, cells in rows], 2)


def split(
    top: list[Row], known: Collection[str], is_first: bool
) -> tuple[Row, list[str], list[Row]]:
    """The header's row, its names, and the rows of data. `known` holds folded names to expect."""
    place = 0 if is_first else _header_place(top, known)
    header, below = top[place], top[place + 1 :]
    if place:
        notice(f"Row {header[0]} is the header. Above it, {_shown(top[:place])} was skipped.")
    if _is_comment(header) and not all(map(_is_comment, below)):
        comments = list(takewhile(_is_comment, below))
    else:
        comments = list(takewhile(lambda row: row[1][0].startswith(QIIME_DIRECTIVE), below))
    if comments:
        notice(f"Below the header, {_shown(comments)} was skipped as a comment.")
    data = below[len(comments) :]
    return header, _names(header[1], data), data
