"""CSV, TSV and their kin."""

import csv
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from typing import TextIO

from . import layouts
from .cells import FEWEST_ROWS, LOOK_AHEAD_ROWS, TextSheet
from .headers import Row
from .names import folded
from .numerals import is_number
from .request import InputError, Layout

DELIMITERS = "\t;|, "  # a comma or a space may also stand inside a cell, so they come last
LOOK_AHEAD = 2**22  # characters
LINE_START = 100_000  # characters, which is below the csv module's limit on a cell


def _are_phrases(lines: list[str], known: Collection[str]) -> bool:
    """Lines that repeat whole, such as "not ill", are one column of labels."""
    if 2 * len(set(lines[1:])) > len(lines):
        return False
    return folded(lines[0]) in known or not any(is_number(line.split()[0]) for line in lines)


def _likeliest_delimiter(lines: list[str], known: Collection[str]) -> str:
    def evidence(delimiter: str) -> tuple[bool, bool]:
        """Whether it splits most of the later lines, and whether it brings out a known name."""
        # Each line alone, so that a quote that this delimiter leaves open spoils no other.
        rows = [next(csv.reader([line[:LINE_START]], delimiter=delimiter)) for line in lines]
        half = len(rows) // 2
        later_split = [cells for cells in rows[half:] if len(cells) > 1]
        split_cells = (cell for cells in rows if len(cells) > 1 for cell in cells)
        named = bool(known) and any(folded(cell) in known for cell in split_cells)
        return 2 * len(later_split) > half, named

    best = max(DELIMITERS, key=evidence)
    splits_most, named = evidence(best)
    if best == " " and not named and _are_phrases(lines, known):
        return ","
    return best if splits_most else ","


def _delimiter(top: list[str], layout: Layout, known: Collection[str]) -> str:
    if layout.delimiter is None:
        return _likeliest_delimiter([line.strip(" \r\n") for line in top if line.strip()], known)
    if layout.delimiter in ("tab", "\\t"):
        return "\t"
    if len(layout.delimiter) != 1:
        raise InputError(f"--delimiter is {layout.delimiter!r}. Give one character, or 'tab'.")
    return layout.delimiter


def _has_swallowed_rows(cells: list[str], delimiter: str) -> bool:
    a_row = max(1, len(cells) - 1)  # delimiters
    return any("\n" in cell and cell.count(delimiter) >= a_row for cell in cells)


def _rows(lines: Iterable[str], delimiter: str, skipped: int) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    number = skipped + 1
    lines_read = 0
    try:
        for cells in reader:
            spans_lines = reader.line_num > lines_read + 1
            if spans_lines and _has_swallowed_rows(cells, delimiter):
                raise csv.Error("a cell has swallowed the rows below it")
            lines_read = reader.line_num
            if delimiter == " " and len(cells) > 1 and cells[0] == "#":
                cells = [f"# {cells[1]}", *cells[2:]]  # the mark of a comment is no cell
            yield number, cells
            number += 1
    except csv.Error as error:
        raise InputError(f"Row {number} may have an unclosed quote: {error}.") from None


def sheet(file: TextIO, layout: Layout, known: Collection[str]) -> TextSheet:
    recognised, lines = layouts.recognise(iter(file), str)
    if recognised.table:
        lines = layouts.refusing_a_cut_row(lines, recognised.table)
    top = list(islice(lines, FEWEST_ROWS))
    longest = max(map(len, top), default=1)
    top += islice(lines, min(LOOK_AHEAD_ROWS, LOOK_AHEAD // longest))
    delimiter = _delimiter(top, layout, known)
    rows = _rows(chain(top, lines), delimiter, recognised.skipped)
    found = TextSheet(rows, layout, known, recognised.table)
    found.trust_points = delimiter != ";"
    return found
