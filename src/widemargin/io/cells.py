"""A sheet whose cells are text, with the title rows and empty cells that people leave around it."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice
from operator import itemgetter
from statistics import median_high
from sys import intern

import numpy as np

from .names import folded, tidy
from .numerals import Numerals
from .request import InputError, Layout, listed, notice
from .sheet import MOST_COLUMNS, Batch, Sheet

Row = tuple[int, list[str]]  # its number as a spreadsheet shows it, and its cells
BATCH = 2**16  # cells
LOOK_AHEAD = 200, 2**19  # rows, and cells


def _filled(cells: list[str]) -> list[int]:
    return [j for j, cell in enumerate(cells) if cell.strip()]


def _first_rows(rows: Iterator[Row]) -> list[Row]:
    top: list[Row] = []
    size = 0
    while len(top) < LOOK_AHEAD[0] and (size < LOOK_AHEAD[1] or len(top) < 4):
        if (row := next(rows, None)) is None:
            break
        if len(row[1]) > MOST_COLUMNS:
            raise InputError(f"Row {row[0]} has more than {MOST_COLUMNS:,} columns, the limit.")
        top.append(row)
        size += len(row[1])
    return top


def _is_named(cells: list[str], known: Collection[str]) -> bool:
    """A known name that opens a row of numbers is a feature's, in a table of samples as columns."""
    first, *rest = filter(None, map(folded, cells))
    numbers = bool(rest) and re.fullmatch(r"[-+.,e\d]*\d", rest[-1]) is not None
    return any(cell in known for cell in rest) or (first in known and not numbers)


def _header_place(top: list[Row], known: Collection[str]) -> int:
    """The first row that is about as full as the data; or a later one, if it holds a known name."""
    counts = [len(_filled(cells)) for _, cells in top]
    usual = median_high(counts[len(counts) // 2 :])
    full = [k for k, count in enumerate(counts) if count >= max(min(2, usual), 0.6 * usual)]
    return next((k for k in full if _is_named(top[k][1], known)), full[0])


class TextSheet(Sheet):
    def __init__(self, rows: Iterator[Row], layout: Layout, known: Collection[str]) -> None:
        """`known` holds folded names that the header is expected to have."""
        first = layout.header_row or 0
        rows = (row for row in rows if row[0] >= first and any(map(str.strip, row[1])))
        top = _first_rows(rows)
        if not top:
            raise InputError("It is empty" + f" from row {first} on" * bool(first) + ".")
        if layout.header_row == 0:
            header = [str(j + 1) for j in range(_filled(top[0][1])[-1] + 1)]
        else:
            place = 0 if first else _header_place(top, known)
            if place:
                skipped = listed([" ".join(cells).strip() for _, cells in top[:place]], 2)
                notice(f"Row {top[place][0]} is the header. Above it, {skipped} was skipped.")
            header, top = [tidy(cell) for cell in top[place][1]], top[place + 1 :]
        named, ends = _filled(header), {_filled(cells)[-1] for _, cells in top}
        if len(named) > 1 and named[0] == 0 and ends == {len(header)}:
            header = ["", *header]  # R writes no name above its row names
        header = header[: _filled(header)[-1] + 1]
        nameless = [j for j, name in enumerate(header) if not name]
        self.blank = [j for j in nameless if not any("".join(c[j : j + 1]).strip() for _, c in top)]
        self.places = sorted(set(range(len(header))) - set(self.blank))
        self.names = [header[j] or f"column {j + 1}" * (j != self.places[0]) for j in self.places]
        self.width, self.decimal = len(header), layout.decimal
        self.top, self.rows = top, chain(top, rows)

    def peek(self, column: int) -> list[str]:
        j = self.places[column]
        return [cells[j] for _, cells in self.top if j < len(cells)]

    def _squared(self, number: int, cells: list[str]) -> list[str]:
        """A row with just the header's width."""
        cells = cells + [""] * (self.width - len(cells))
        for j in chain(self.blank, range(self.width, len(cells))):
            if cells[j].strip():
                raise InputError(
                    f"Row {number} has {cells[j][:60]!r} in column {j + 1}, which the header does "
                    "not name. Quote any cell that holds the delimiter, or check --delimiter and "
                    "--header-row."
                )
        return cells

    def batches(self, numeric: Sequence[int], other: Sequence[int]) -> Iterator[Batch]:
        numerals, d = Numerals(self.decimal, self.trust_points), len(numeric)
        places = [self.places[j] for j in numeric]
        first = places[0] if places else 0
        adjacent = places == list(range(first, first + d))
        pick = itemgetter(slice(first, first + d)) if adjacent else itemgetter(*places)
        while batch := list(islice(self.rows, 1 + BATCH // self.width)):
            numbers = np.array([number for number, _ in batch])
            rows = [
                cells if len(cells) == self.width and not self.blank else self._squared(k, cells)
                for k, cells in batch
            ]
            X = numerals.convert(
                list(chain.from_iterable(map(pick, rows))),
                lambda k: self.place(numbers[k // d], numeric[k % d]),  # noqa: B023
            )
            texts = ([intern(cells[self.places[j]]) for cells in rows] for j in other)
            yield X.reshape(len(rows), d), [np.array(text, object) for text in texts], numbers
        numerals.finish()
