"""The quick way through a table's body: Arrow splits and converts a block of lines at a time.

It takes only plain lines, with a cell for each column and nothing but numbers among the features.
At the first block that is not plain it hands the lines back, to be read a cell at a time.
"""

from collections import deque
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from ....machine.arrays import Array
from ....machine.meanwhile import use_the_wait
from ..cells.names import has_any
from ..cells.numerals import MISSING
from .reader import Batch

BLOCK_CELLS = 2**18
HELPERS = 2  # threads, which parse a block each in a turn
FEWEST_CELLS = 2**17  # on fewer, Python is done before Arrow is loaded
TURNS_AHEAD = 48  # that are parsed before they are asked for, which take 200 MB
POINTS_SOUGHT_AT_ONCE = 2**15
UNQUOTED_OR_WHOLLY_QUOTED = r'^(?:[^"]*|"[^"]*")$'
USUAL_MISSING = [*MISSING, *map(str.upper, MISSING), "NaN"]  # any other spelling is not plain

# With the place and the text of its first number that has a point, if any does.
Block = tuple[Batch, tuple[int, str] | None]


class PlainLines:
    """A file's lines, of which `csv.reader` and `batches` may each take some."""

    def __init__(self, lines: Iterator[str], delimiter: str, first_row: int) -> None:
        self.rest = lines
        self.delimiter = delimiter
        self.next_row = first_row  # the number of the row that the next line begins

    def __iter__(self) -> "PlainLines":
        return self

    def __next__(self) -> str:
        return next(self.rest)

    def hand_back(self, lines: list[str]) -> None:
        self.rest = chain(lines, self.rest)


class Unwanted(NamedTuple):
    """The rows that have one of these folded names at this position."""

    position: int
    names: Collection[str]


class BodyLayout(NamedTuple):
    width: int
    numeric: Sequence[int]  # positions in a line
    others: Sequence[int]
    keeps_missing: bool
    unwanted: Unwanted | None


class _NotPlainError(Exception):
    pass


class _Parser:
    """Reads the blocks in turn, until one is not plain."""

    def __init__(self, lines: PlainLines, layout: BodyLayout) -> None:
        import pyarrow as pa
        import pyarrow.compute as pc

        self.pa, self.pc = pa, pc
        self.lines = lines
        self.layout = layout
        self.height = 1 + BLOCK_CELLS // layout.width
        line_starts = layout.width * np.arange(self.height)[:, None]
        self.numeric_cells = pa.array((line_starts + layout.numeric).ravel())
        not_numeric = np.delete(np.arange(layout.width), layout.numeric)
        self.other_cells = pa.array((line_starts + not_numeric).ravel())
        self.missing = pa.array(USUAL_MISSING)
        self.has_ended = False

    def _cells(self, lines: list[str]) -> Any:
        """All of them, line after line."""
        pc = self.pc
        texts = pc.ascii_rtrim(self.pa.array(lines, self.pa.string()), "\n")
        rows = pc.split_pattern(texts, self.lines.delimiter)
        if (np.diff(rows.offsets.to_numpy()) != self.layout.width).any():
            raise _NotPlainError
        cells = rows.flatten()
        n_others = len(lines) * (self.layout.width - len(self.layout.numeric))
        others = cells.take(self.other_cells[:n_others])
        # Any other quote may hide a delimiter or a line break.
        if pc.all(pc.match_substring_regex(others, UNQUOTED_OR_WHOLLY_QUOTED)).as_py() is False:
            raise _NotPlainError
        return cells

    def _numbers(self, numerals: Any, n_rows: int) -> Array:
        pc = self.pc
        if self.layout.keeps_missing:
            numerals = pc.if_else(pc.is_in(numerals, self.missing), None, numerals)
        try:
            X = numerals.cast(self.pa.float64()).to_numpy(zero_copy_only=False).reshape(n_rows, -1)
        except self.pa.ArrowInvalid:
            raise _NotPlainError from None
        is_finite = np.isfinite(X)
        has_bad_values = is_finite.size - np.count_nonzero(is_finite) > numerals.null_count
        if has_bad_values or not is_finite.any(axis=1).all():  # which may be a blank row
            raise _NotPlainError
        return X

    def _texts(self, cells: Any, position: int) -> Array:
        """Each distinct text is stored once."""
        coded = cells.take(np.arange(position, len(cells), self.layout.width)).dictionary_encode()
        texts = [text.lstrip(" ").strip('"') for text in coded.dictionary.to_pylist()]
        unwanted = self.layout.unwanted
        if unwanted and unwanted.position == position and has_any(texts, unwanted.names):
            raise _NotPlainError
        return np.array(texts, object)[coded.indices.to_numpy()]

    def _block(self, lines: list[str], first_row: int) -> Block:
        cells = self._cells(lines)
        numerals = cells.take(self.numeric_cells[: len(lines) * len(self.layout.numeric)])
        X = self._numbers(numerals, len(lines))
        others = [self._texts(cells, position) for position in self.layout.others]
        row_numbers = first_row + np.arange(len(lines))
        return Batch(X, others, row_numbers), self._first_with_point(numerals)

    def next_blocks(self, helpers: ThreadPoolExecutor) -> list[Block]:
        """One for each helper; or none, if the lines have ended or any of these is not plain."""
        if self.has_ended:
            return []
        lines = list(islice(self.lines.rest, HELPERS * self.height))
        jobs = [
            helpers.submit(self._block, lines[k : k + self.height], self.lines.next_row + k)
            for k in range(0, len(lines), self.height)
        ]
        try:
            blocks = [job.result() for job in jobs]
        except _NotPlainError:
            self.has_ended = True
            self.lines.hand_back(lines)
            return []
        self.lines.next_row += len(lines)
        return blocks

    def _first_with_point(self, numerals: Any) -> tuple[int, str] | None:
        for start in range(0, len(numerals), POINTS_SOUGHT_AT_ONCE):
            part = numerals[start : start + POINTS_SOUGHT_AT_ONCE]
            index = self.pc.index(self.pc.match_substring(part, "."), True).as_py()
            if index >= 0:
                return start + index, part[index].as_py()
        return None


def batches(lines: PlainLines, layout: BodyLayout) -> Iterator[Block]:
    first_lines = list(islice(lines.rest, 1 + FEWEST_CELLS // layout.width))
    lines.hand_back(first_lines)
    if len(first_lines) * layout.width <= FEWEST_CELLS or lines.delimiter == " ":
        return
    parser = _Parser(lines, layout)
    reader = ThreadPoolExecutor(max_workers=1)
    helpers = ThreadPoolExecutor(HELPERS)
    try:
        ahead = deque(reader.submit(parser.next_blocks, helpers) for _ in range(TURNS_AHEAD))
        use_the_wait()
        while blocks := ahead.popleft().result():
            ahead.append(reader.submit(parser.next_blocks, helpers))
            yield from blocks
    finally:
        reader.shutdown(cancel_futures=True)
        helpers.shutdown()
