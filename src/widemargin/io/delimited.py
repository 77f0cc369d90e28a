"""CSV, TSV and their kin."""

import csv
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from typing import TextIO

from .cells import Row, TextSheet
from .names import folded
from .request import InputError, Layout

DELIMITERS = "\t;|, "  # a comma or a space may also stand inside a cell, so they come last


def _delimiter(lines: list[str], known: Collection[str]) -> str:
    def evidence(delimiter: str) -> tuple[bool, bool]:
        # Each line alone, so that a quote that this delimiter leaves open spoils no other.
        rows = [next(csv.reader([line[:100_000]], delimiter=delimiter)) for line in lines]
        split = [cells for cells in rows if len(cells) > 1]
        named = any(folded(cell) in known for cells in split for cell in cells)
        return 2 * sum(len(cells) > 1 for cells in rows[len(rows) // 2 :]) > len(rows) // 2, named

    best = max(DELIMITERS, key=evidence)
    return best if evidence(best)[0] else ","


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    reader, number, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 0, 0
    try:
        for number, cells in enumerate(reader, 1):
            if reader.line_num > line + 1 and any(
                "\n" in cell and cell.count(delimiter) >= max(1, len(cells) - 1) for cell in cells
            ):
                number -= 1
                raise csv.Error("a cell has swallowed the rows below it")
            line = reader.line_num
            yield number, cells
    except csv.Error as error:
        raise InputError(f"Row {number + 1} may have an unclosed quote: {error}.") from None


def sheet(file: TextIO, layout: Layout, known: Collection[str]) -> TextSheet:
    top = list(islice(file, 4))
    top += islice(file, min(200, 2**22 // (1 + max(map(len, top), default=0))))
    delimiter = "\t" if layout.delimiter in ("tab", "\\t") else layout.delimiter
    if delimiter is None:
        delimiter = _delimiter([line.strip(" \r\n") for line in top if line.strip()], known)
    elif len(delimiter) != 1:
        raise InputError(f"--delimiter is {delimiter!r}. Give one character, or 'tab'.")
    found = TextSheet(_rows(chain(top, file), delimiter), layout, known)
    found.trust_points = delimiter != ";"
    return found
