"""A table whose cells are text, with the title rows and empty cells that people leave around it."""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import chain, islice
from operator import itemgetter
from sys import intern

import numpy as np

from ....machine.arrays import Array
from ...messages import MOST_QUOTED, InputError, listed, notice
from ..cells.names import folded, tidy
from ..cells.numerals import NumberParser, Place
from ..options import Layout
from .gene_layouts import GEO_END, MAY_BE_BROKEN, GeneLayout
from .headers import Row, find_header, last_filled
from .reader import Batch, TableReader

MOST_COLUMNS = 5_000_000
BATCH = 2**16  # cells that are converted at once
# The header is sought among the first rows: so many, or fewer if they hold too many cells.
LOOK_AHEAD_ROWS = 200
LOOK_AHEAD_CELLS = 2**19
FEWEST_LOOK_AHEAD_ROWS = 4


def _filled_rows(rows: Iterator[Row], first_number: int) -> Iterator[Row]:
    for number, cells in rows:
        if number >= first_number and any(map(str.strip, cells)):
            yield number, cells


def _table_rows(rows: Iterator[Row], gene_layout: GeneLayout | None) -> Iterator[Row]:
    """The header and the data, without what a gene table's layout puts between and below them."""
    if gene_layout and gene_layout.annotation_rows:
        yield from islice(rows, 1)  # the header
        metadata = [cells[0] for _, cells in islice(rows, gene_layout.annotation_rows)]
        notice(f"Left out, as rows of metadata about the samples: {listed(metadata)}.")
    for number, cells in rows:
        if cells[0].lstrip().startswith(GEO_END):
            if next(rows, None):
                notice(f"The table ends at row {number}. What follows it was left out.")
            return
        yield number, cells
    if gene_layout and gene_layout.has_end_marker:
        notice(f"It lacks its last line, {GEO_END}. {MAY_BE_BROKEN}")


def _look_ahead(rows: Iterator[Row]) -> list[Row]:
    top: list[Row] = []
    n_cells = 0
    for number, cells in rows:
        if len(cells) > MOST_COLUMNS:
            raise InputError(f"Row {number} has more than {MOST_COLUMNS:,} columns, the limit.")
        top.append((number, cells))
        n_cells += len(cells)
        has_enough_cells = n_cells >= LOOK_AHEAD_CELLS and len(top) >= FEWEST_LOOK_AHEAD_ROWS
        if has_enough_cells or len(top) == LOOK_AHEAD_ROWS:
            break
    return top


def _numbers_as_names(first_row: Row) -> list[str]:
    _, cells = first_row
    width = last_filled(cells) + 1
    return [str(j + 1) for j in range(width)]


def _cells_at(position: int, rows: list[Row]) -> list[str]:
    return [cells[position] for _, cells in rows if position < len(cells)]


def _picker(positions: list[int]) -> Callable[[list[str]], Sequence[str]]:
    """A function from a row to its cells at these positions: a slice if it can be, for speed."""
    start = positions[0] if positions else 0
    stop = start + len(positions)
    if positions == list(range(start, stop)):
        return itemgetter(slice(start, stop))
    return itemgetter(*positions)


class TextReader(TableReader):
    """Empty columns without a name are hidden, so `_positions` has each column's in the file."""

    def __init__(
        self,
        rows: Iterator[Row],
        layout: Layout,
        expected_names: Collection[str],
        gene_layout: GeneLayout | None = None,
        trust_points: bool = True,  # as in `NumberParser`
    ) -> None:
        self.gene_layout = gene_layout
        self._parser = NumberParser(layout.decimal, trust_points)
        first_number = layout.header_row or 0
        self._unread_rows = _table_rows(_filled_rows(rows, first_number), gene_layout)
        top = _look_ahead(self._unread_rows)
        if not top:
            extent = f" from row {first_number} on" if first_number else ""
            raise InputError(f"It is empty{extent}.")
        if layout.header_row == 0:
            self._name_columns(_numbers_as_names(top[0]), top)
        else:
            header = find_header(top, expected_names, is_first=layout.header_row is not None)
            self._header_row = header.row
            self._name_columns(header.names, header.data_rows)

    def _name_columns(self, header: list[str], top: list[Row]) -> None:
        def is_blank(position: int) -> bool:
            return not header[position] and not any(map(str.strip, _cells_at(position, top)))

        self._width = last_filled(header) + 1
        self._blank = [j for j in range(self._width) if is_blank(j)]
        self._positions = sorted(set(range(self._width)) - set(self._blank))
        # The first column keeps an empty name, which marks a saved index.
        first, *later = self._positions
        self.names = [header[first], *(header[j] or f"column {j + 1}" for j in later)]
        self._top = top
        self._rows: Iterator[Row] = chain(top, self._unread_rows)

    def read_header_as_data(self) -> None:
        """Name the columns 1, 2, ... as the first row has turned out to be no header."""
        self._name_columns(_numbers_as_names(self._header_row), [self._header_row, *self._top])

    def peek(self, column: int) -> list[str]:
        return _cells_at(self._positions[column], self._top)

    def first_cells(self, count: int) -> Iterator[list[str]]:
        rows = self._top[:count]
        return (_cells_at(position, rows) for position in self._positions)

    def leave_out_rows(self, column: int, names: Collection[str]) -> list[str]:
        position = self._positions[column]
        left_out: list[str] = []

        def kept(rows: Iterator[Row]) -> Iterator[Row]:
            for number, cells in rows:
                if position < len(cells) and folded(cells[position]) in names:
                    left_out.append(tidy(cells[position]))
                else:
                    yield number, cells

        self._rows = kept(self._rows)
        return left_out

    def batches(self, numeric: Sequence[int], others: Sequence[int]) -> Iterator[Batch]:
        pick_numeric = _picker([self._positions[column] for column in numeric])
        rows_at_once = 1 + BATCH // self._width
        while batch := list(islice(self._rows, rows_at_once)):
            row_numbers = np.array([number for number, _ in batch])
            rows = [self._padded(number, cells) for number, cells in batch]
            numerals = list(chain.from_iterable(map(pick_numeric, rows)))
            values = self._parser.convert(numerals, self._places(row_numbers, numeric))
            X = values.reshape(len(rows), len(numeric))
            yield Batch(X, [self._texts(rows, column) for column in others], row_numbers)
        self._parser.finish()

    def _padded(self, number: int, cells: list[str]) -> list[str]:
        """A row with at least the header's width, and nothing where the header has no name."""
        if len(cells) == self._width and not self._blank:
            return cells
        cells = cells + [""] * (self._width - len(cells))
        beyond_header = range(self._width, len(cells))
        for j in chain(self._blank, beyond_header):
            if cells[j].strip():
                raise InputError(
                    f"Row {number} has {cells[j][:MOST_QUOTED]!r} in column {j + 1}, which the "
                    "header does not name. Quote any cell that holds the delimiter, or check "
                    "--delimiter and --header-row."
                )
        return cells

    def _places(self, row_numbers: Array, columns: Sequence[int]) -> Place:
        """For the cells of a batch, counted row by row."""

        def place(index: int) -> str:
            row, column = divmod(index, len(columns))
            return self.place(row_numbers[row], columns[column])

        return place

    def _texts(self, rows: list[list[str]], column: int) -> Array:
        """Interned, so that a label is stored once however many rows have it."""
        position = self._positions[column]
        return np.array([intern(cells[position]) for cells in rows], object)
