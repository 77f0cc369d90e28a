"""A sheet whose cells are text, with the title rows and empty cells that people leave around it."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice
from operator import itemgetter
from sys import intern

import numpy as np

from . import headers
from .headers import Row, filled
from .layouts import GEO_END, MAY_BE_BROKEN, GeneTable
from .names import folded, tidy
from .numerals import Numerals
from .request import InputError, Layout, listed, notice
from .sheet import MOST_COLUMNS, Batch, Sheet

BATCH = 2**16  # cells
LOOK_AHEAD_ROWS = 200
LOOK_AHEAD_CELLS = 2**19
FEWEST_ROWS = 4  # to look ahead, however wide they are


def _first_rows(rows: Iterator[Row]) -> list[Row]:
    top: list[Row] = []
    size = 0
    for number, cells in rows:
        if len(cells) > MOST_COLUMNS:
            raise InputError(f"Row {number} has more than {MOST_COLUMNS:,} columns, the limit.")
        top.append((number, cells))
        size += len(cells)
        too_many_cells = size >= LOOK_AHEAD_CELLS and len(top) >= FEWEST_ROWS
        if too_many_cells or len(top) == LOOK_AHEAD_ROWS:
            break
    return top


def _table_rows(rows: Iterator[Row], gene_table: GeneTable | None) -> Iterator[Row]:
    """The header and the data, without what a known layout puts between and below them."""
    if gene_table and gene_table.annotation_rows:
        yield from islice(rows, 1)
        metadata = [cells[0] for _, cells in islice(rows, gene_table.annotation_rows)]
        notice(f"Left out, as rows of metadata about the samples: {listed(metadata)}.")
    for row in rows:
        if row[1][0].lstrip().startswith(GEO_END):
            if next(rows, None):
                notice(f"The table ends at row {row[0]}. What follows it was left out.")
            return
        yield row
    if gene_table and gene_table.has_end_marker:
        notice(f"It lacks its last line, {GEO_END}. {MAY_BE_BROKEN}")


def _numbered_columns(first: Row) -> list[str]:
    return [str(j + 1) for j in range(filled(first[1])[-1] + 1)]


class TextSheet(Sheet):
    def __init__(
        self,
        rows: Iterator[Row],
        layout: Layout,
        known: Collection[str],
        gene_table: GeneTable | None = None,
    ) -> None:
        """`known` holds folded names that the header is expected to have."""
        self.gene_table = gene_table
        self.decimal = layout.decimal
        first = layout.header_row or 0
        rows = (row for row in rows if row[0] >= first and any(map(str.strip, row[1])))
        self._rest = _table_rows(rows, gene_table)
        top = _first_rows(self._rest)
        if not top:
            raise InputError(f"It is empty from row {first} on." if first else "It is empty.")
        if layout.header_row == 0:
            self._name_columns(_numbered_columns(top[0]), top)
        else:
            self._header_row, header, data = headers.split(top, known, is_first=bool(first))
            self._name_columns(header, data)

    def _name_columns(self, header: list[str], top: list[Row]) -> None:
        def is_blank(j: int) -> bool:
            return not any(j < len(cells) and cells[j].strip() for _, cells in top)

        header = header[: filled(header)[-1] + 1]
        self.width = len(header)
        self.blank = [j for j, name in enumerate(header) if not name and is_blank(j)]
        self.places = sorted(set(range(self.width)) - set(self.blank))
        first, *later = self.places
        self.names = [header[first], *(header[j] or f"column {j + 1}" for j in later)]
        self.top = top
        self.rows: Iterator[Row] = chain(top, self._rest)

    def read_header_as_data(self) -> None:
        """Name the columns 1, 2, ... as the first row has turned out to be no header."""
        self._name_columns(_numbered_columns(self._header_row), [self._header_row, *self.top])

    def peek(self, column: int) -> list[str]:
        j = self.places[column]
        return [cells[j] for _, cells in self.top if j < len(cells)]

    def first_cells(self, count: int) -> Iterator[list[str]]:
        rows = [cells for _, cells in self.top[:count]]
        return ([cells[j] for cells in rows if j < len(cells)] for j in self.places)

    def leave_out_rows(self, column: int, names: Collection[str]) -> list[str]:
        j = self.places[column]
        left_out: list[str] = []

        def kept(rows: Iterator[Row]) -> Iterator[Row]:
            for number, cells in rows:
                if j < len(cells) and folded(cells[j]) in names:
                    left_out.append(tidy(cells[j]))
                else:
                    yield number, cells

        self.rows = kept(self.rows)
        return left_out

    def _squared(self, number: int, cells: list[str]) -> list[str]:
        """A row with just the header's width."""
        if len(cells) == self.width and not self.blank:
            return cells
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
        numerals = Numerals(self.decimal, self.trust_points)
        d = len(numeric)
        places = [self.places[j] for j in numeric]
        first = places[0] if places else 0
        adjacent = places == list(range(first, first + d))
        pick = itemgetter(slice(first, first + d)) if adjacent else itemgetter(*places)
        while batch := list(islice(self.rows, 1 + BATCH // self.width)):
            numbers = np.array([number for number, _ in batch])
            rows = [self._squared(number, cells) for number, cells in batch]
            X = numerals.convert(
                list(chain.from_iterable(map(pick, rows))),
                lambda k: self.place(numbers[k // d], numeric[k % d]),  # noqa: B023
            )
            texts = ([intern(cells[self.places[j]]) for cells in rows] for j in other)
            yield X.reshape(len(rows), d), [np.array(text, object) for text in texts], numbers
        numerals.finish()
