"""CSV, TSV and their kin."""

import csv
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import chain, islice

from ...messages import InputError
from ..cells.names import folded, has_any
from ..cells.numerals import is_number
from ..file_request import FileRequest
from ..tables.gene_layouts import recognise, refusing_a_cut_row
from ..tables.headers import Row
from ..tables.text_reader import FEWEST_LOOK_AHEAD_ROWS, LOOK_AHEAD_ROWS, Lines, TextReader
from .streams import open_text

DELIMITERS = "\t;|, "  # a comma or a space may also stand inside a cell, so they come last
LOOK_AHEAD_CHARACTERS = 2**22  # from which the delimiter is found
LINE_START = 100_000  # characters, which is below the csv module's limit on a cell


def _split(lines: list[str], delimiter: str) -> list[list[str]]:
    """Each line alone, so that a quote that this delimiter leaves open spoils no other."""
    return [next(csv.reader([line[:LINE_START]], delimiter=delimiter)) for line in lines]


def _are_mostly_split(rows: list[list[str]]) -> bool:
    half = len(rows) // 2  # any titles are above it
    return len([cells for cells in rows[half:] if len(cells) > 1]) > half / 2


def _are_phrases(lines: list[str], expected_names: Collection[str]) -> bool:
    """Lines that repeat whole, such as "not ill", are one column of labels."""
    are_mostly_different = len(set(lines[1:])) > len(lines) / 2
    if are_mostly_different:
        return False
    if folded(lines[0]) in expected_names:
        return True
    first_words = (line.split()[0] for line in lines)
    return not any(map(is_number, first_words))


def _likeliest_delimiter(top: list[str], expected_names: Collection[str]) -> str:
    """A file of one column gets the comma."""
    lines = [line.strip(" \r\n") for line in top if line.strip()]
    rows = {delimiter: _split(lines, delimiter) for delimiter in DELIMITERS}
    splitting = [delimiter for delimiter in DELIMITERS if _are_mostly_split(rows[delimiter])]
    if splitting in ([], [","]):
        return ","
    for delimiter in splitting:
        if any(has_any(cells, expected_names) for cells in rows[delimiter] if len(cells) > 1):
            return delimiter
    is_one_column = splitting == [" "] and _are_phrases(lines, expected_names)
    return "," if is_one_column else splitting[0]


def _given_delimiter(option: str) -> str:
    if option in ("tab", "\\t"):
        return "\t"
    if len(option) != 1:
        raise InputError(f"--delimiter is {option!r}. Give one character, or 'tab'.")
    return option


def _has_swallowed_rows(cells: list[str], delimiter: str) -> bool:
    delimiters_in_a_row = max(1, len(cells) - 1)
    return any("\n" in cell and cell.count(delimiter) >= delimiters_in_a_row for cell in cells)


def _rows(lines: Lines) -> Iterator[Row]:
    delimiter = lines.delimiter
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    lines_read = 0
    try:
        for cells in reader:
            spans_lines = reader.line_num > lines_read + 1
            if spans_lines and _has_swallowed_rows(cells, delimiter):
                raise csv.Error("a cell has swallowed the rows below it")
            lines_read = reader.line_num
            if delimiter == " " and len(cells) > 1 and cells[0] == "#":
                cells = [f"# {cells[1]}", *cells[2:]]  # the mark of a comment is no cell
            lines.next_row += 1
            yield lines.next_row - 1, cells
    except csv.Error as error:
        raise InputError(f"Row {lines.next_row} may have an unclosed quote: {error}.") from None


def _look_ahead(lines: Iterator[str]) -> list[str]:
    top = list(islice(lines, FEWEST_LOOK_AHEAD_ROWS))
    longest = max(map(len, top), default=1)
    n_more = min(LOOK_AHEAD_ROWS, LOOK_AHEAD_CHARACTERS // longest)
    return [*top, *islice(lines, n_more)]


@contextmanager
def open_file(request: FileRequest) -> Iterator[TextReader]:
    with open_text(request) as file:
        gene_layout, n_skipped, table = recognise(iter(file), str)
        if gene_layout and (gene_layout.shape or gene_layout.end_marker):
            table = refusing_a_cut_row(table)
        top = _look_ahead(table)
        if request.layout.delimiter is None:
            delimiter = _likeliest_delimiter(top, request.expected_names)
        else:
            delimiter = _given_delimiter(request.layout.delimiter)
        lines = Lines(chain(top, table), delimiter, n_skipped + 1)
        yield TextReader(_rows(lines), request, gene_layout, lines)
