"""A table whose cells are text, with the title rows and empty cells that people leave around it."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from operator import itemgetter
from sys import intern

import numpy as np

from ....machine.arrays import Array
from ...messages import MOST_QUOTED, InputError, listed, notice
from ..cells.names import folded, tidy
from ..cells.numerals import UNCOMPUTED, Keeps, NumberParser, not_a_number
from ..file_request import FileRequest
from .gene_layouts import GeneLayout, ends_a_table
from .headers import Row, find_header, last_filled, names_in
from .reader import Batch, TableReader

MOST_COLUMNS = 5_000_000
BATCH = 2**16  # cells that are converted at once
# The header is sought among the first rows: so many, or fewer if they hold too many cells.
LOOK_AHEAD_ROWS = 200
LOOK_AHEAD_CELLS = 2**19
FEWEST_LOOK_AHEAD_ROWS = 4
FEWEST_CELLS_FOR_ARROW = 2**17  # on fewer, Python is done before Arrow is loaded


class Lines:
    """The lines of a file that have not been read yet, by `csv.reader` or by `plain_blocks`."""

    def __init__(self, unread: Iterator[str], delimiter: str, next_row: int) -> None:
        self.unread = unread
        self.delimiter = delimiter
        self.next_row = next_row  # the number of the row that the next line begins

    def __iter__(self) -> Iterator[str]:
        while (line := next(self.unread, None)) is not None:
            yield line

    def are_more_than(self, count: int) -> bool:
        first = list(islice(self.unread, count + 1))
        self.unread = chain(first, self.unread)
        return len(first) > count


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
        if ends_a_table(cells[0]):
            if next(rows, None):
                notice(f"The table ends at row {number}. What follows it was left out.")
            return
        yield number, cells
    if gene_layout and gene_layout.end_marker:
        raise InputError(
            f"It lacks its last line, {gene_layout.end_marker}, so it is probably a broken "
            "download. Download it again; or if you shortened it yourself, put that line back."
        )


def _is_long_enough(top: list[Row]) -> bool:
    """To find the header in."""
    has_enough_cells = sum(len(cells) for _, cells in top) >= LOOK_AHEAD_CELLS
    return len(top) >= (FEWEST_LOOK_AHEAD_ROWS if has_enough_cells else LOOK_AHEAD_ROWS)


def _look_ahead(rows: Iterator[Row]) -> list[Row]:
    top: list[Row] = []
    for number, cells in rows:
        if len(cells) > MOST_COLUMNS:
            raise InputError(f"Row {number} has more than {MOST_COLUMNS:,} columns, the limit.")
        top.append((number, cells))
        if _is_long_enough(top):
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
        request: FileRequest,
        gene_layout: GeneLayout | None,
        lines: Lines | None = None,  # that `rows` come from, if they are a file's
    ) -> None:
        super().__init__(request)
        layout = request.layout
        self.gene_layout = gene_layout
        self._lines = lines
        # Semicolons come from places where a point may group thousands.
        trust_points = lines is None or lines.delimiter != ";"
        self._parser = NumberParser(layout.decimal, trust_points)
        first_number = layout.header_row or 0
        self._unread_rows = _table_rows(_filled_rows(rows, first_number), gene_layout)
        top = _look_ahead(self._unread_rows)
        self._has_more_rows = _is_long_enough(top)
        if not top:
            extent = f" from row {first_number} on" if first_number else ""
            raise InputError(f"It is empty{extent}.")
        if layout.header_row == 0:
            self._name_columns(_numbers_as_names(top[0]), top)
        else:
            is_first = layout.header_row is not None
            self._header_row, data_rows = find_header(top, request.expected_names, is_first)
            self._name_columns(names_in(self._header_row, data_rows), data_rows)

    def _name_columns(self, header: list[str], top: list[Row]) -> None:
        def is_blank(position: int) -> bool:
            return not header[position] and not any(map(str.strip, _cells_at(position, top)))

        self._width = last_filled(header) + 1
        self._blank = [j for j in range(self._width) if is_blank(j)]
        self._positions = sorted(set(range(self._width)) - set(self._blank))
        # The first column keeps an empty name, which marks a saved index.
        first, *later = self._positions
        self.names = [header[first], *(header[j] or f"column {j + 1}" for j in later)]
        self._top = list(self._unmarked(top))

    def _unmarked(self, rows: Iterable[Row]) -> Iterator[Row]:
        return ((number, self.markers.without_words(cells)) for number, cells in rows)

    def read_header_as_data(self) -> None:
        """Name the columns 1, 2, ... as the first row has turned out to be no header."""
        self._name_columns(_numbers_as_names(self._header_row), [self._header_row, *self._top])

    def peek(self, column: int) -> list[str]:
        return _cells_at(self._positions[column], self._top)

    def first_cells(self, count: int) -> Iterator[Sequence[str]]:
        rows = [cells + [""] * (self._width - len(cells)) for _, cells in self._top[:count]]
        columns = list(zip(*rows, strict=False)) or [()] * self._width
        return (columns[position] for position in self._positions)

    def _without(self, rows: Iterator[Row], position: int, names: Collection[str]) -> Iterator[Row]:
        for number, cells in rows:
            if position < len(cells) and folded(cells[position]) in names:
                self.left_out.append(tidy(cells[position]))
            else:
                yield number, cells

    def batches(self, numeric: Sequence[int], others: Sequence[int]) -> Iterator[Batch]:
        yield from self._by_cells(iter(self._top), numeric, others)
        if self._lines is not None and numeric and self._suits_arrow(self._lines):
            yield from self._while_plain(self._lines, numeric, others)
        yield from self._by_cells(self._unmarked(self._unread_rows), numeric, others)
        self._parser.finish()

    def _suits_arrow(self, lines: Lines) -> bool:
        may_be_plain = lines.delimiter != " " and not self._blank and self._parser.expects_points
        fewest_lines = FEWEST_CELLS_FOR_ARROW // self._width
        return may_be_plain and self._has_more_rows and lines.are_more_than(fewest_lines)

    def _while_plain(
        self, lines: Lines, numeric: Sequence[int], others: Sequence[int]
    ) -> Iterator[Batch]:
        """Several times quicker than `_by_cells`, to which it leaves all from the first oddity."""
        from . import plain_blocks  # only here, as Arrow is slow to import

        layout = plain_blocks.LineLayout(
            lines.delimiter,
            self._width,
            numeric,  # with no blank columns, each column's position is its number
            others,
            self.unwanted,
            keeps_missing=self.request.keeps is not Keeps.NUMBERS,
            markers=self.request.layout.na,
            seeks_point="." not in self._parser.example_of_mark,
        )
        blocks = plain_blocks.blocks(lines.unread, layout, self.request.while_parsing)
        for block in blocks:
            if block.X is None:
                rest = chain([block], blocks)
                lines.unread = chain.from_iterable(later.lines() for later in rest)
                return
            row_numbers = lines.next_row + np.arange(len(block.X))
            lines.next_row += len(block.X)
            if block.first_with_point:  # which a later decimal comma would contradict
                index, numeral = block.first_with_point
                self._parser.note_mark(".", numeral, self.places(row_numbers, numeric)(index))
            yield Batch(block.X, block.others, row_numbers)

    def _by_cells(
        self, rows: Iterator[Row], numeric: Sequence[int], others: Sequence[int]
    ) -> Iterator[Batch]:
        """Slowly, but it reads all that people write, and can name a bad cell."""
        pick_numeric = _picker([self._positions[column] for column in numeric])
        for column, names in self.unwanted.items():
            rows = self._without(rows, self._positions[column], names)
        while batch := list(islice(rows, 1 + BATCH // self._width)):
            row_numbers = np.array([number for number, _ in batch])
            padded = [self._padded(number, cells) for number, cells in batch]
            numerals = list(chain.from_iterable(map(pick_numeric, padded)))
            places = self.places(row_numbers, numeric)
            values = self._parser.convert(numerals, places, self.request.keeps)
            X = values.reshape(len(padded), len(numeric))
            yield Batch(X, [self._texts(padded, column) for column in others], row_numbers)

    def _padded(self, number: int, cells: list[str]) -> list[str]:
        """A row with at least the header's width, and nothing where the header has no name."""
        if len(cells) == self._width and not self._blank:
            return cells
        cells = cells + [""] * (self._width - len(cells))
        beyond_header = range(self._width, len(cells))
        for j in chain(self._blank, beyond_header):
            if cells[j] == UNCOMPUTED:
                raise not_a_number(UNCOMPUTED, f"row {number}, column {j + 1}")
            if cells[j].strip():
                raise InputError(
                    f"Row {number} has {cells[j][:MOST_QUOTED]!r} in column {j + 1}, which the "
                    "header does not name. Quote any cell that holds the delimiter, or check "
                    "--delimiter and --header-row."
                )
        return cells

    def _texts(self, rows: list[list[str]], column: int) -> Array:
        """Interned, so that a label is stored once however many rows have it."""
        position = self._positions[column]
        return np.array([intern(cells[position]) for cells in rows], object)
