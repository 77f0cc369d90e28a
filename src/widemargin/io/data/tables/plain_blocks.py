"""Converts the plain lines of a large table with Arrow, a block at a time.

A plain line has a cell for each column, only numbers among the features, and no quote that hides
anything. So it need only be cut at each delimiter.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from io import StringIO
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ....machine.arrays import Array
from ..cells.names import has_any
from ..cells.numerals import MISSING
from ..parsing_threads import parsed_ahead

BLOCK_CELLS = 2**19  # many, since a thread waits for the GIL after each call of Arrow
UNQUOTED_OR_WHOLLY_QUOTED = r'^(?:[^"]*|"[^"]*")$'
USUAL_MISSING = [*MISSING, *map(str.upper, MISSING), "NaN"]  # any other spelling is not plain

Texts = Any  # an Arrow array of strings


class LineLayout(NamedTuple):
    delimiter: str
    width: int
    numeric: Sequence[int]  # positions in a line
    others: Sequence[int]
    unwanted: dict[int, Collection[str]]  # a line is not plain if it has one of these folded names
    keeps_missing: bool
    markers: Sequence[str]  # of a missing value, beside the usual ones
    seeks_point: bool


class Block(NamedTuple):
    text: Texts  # of one string, which holds whole lines
    X: Array | None = None  # None unless every line is plain
    others: Sequence[Array] = ()
    first_with_point: tuple[int, str] | None = None  # a numeral's flat index in X, and its text

    def lines(self) -> Iterator[str]:
        return StringIO(self.text[0].as_py())


class _NotPlainError(Exception):
    pass


def _cells(text: Texts, layout: LineLayout) -> Texts:
    """All of them, line after line."""
    lines = pc.split_pattern(text, "\n").flatten()
    ends_with_a_break = lines[-1].as_py() == ""
    rows = pc.split_pattern(lines[:-1] if ends_with_a_break else lines, layout.delimiter)
    if (np.diff(rows.offsets.to_numpy()) != layout.width).any():
        raise _NotPlainError
    cells = rows.flatten()
    not_numeric = _columns(cells, np.delete(np.arange(layout.width), layout.numeric), layout.width)
    if pc.match_substring_regex(not_numeric, UNQUOTED_OR_WHOLLY_QUOTED).false_count:
        raise _NotPlainError
    return cells


def _columns(cells: Texts, positions: Sequence[int] | Array, width: int) -> Texts:
    """The cells at these positions, line after line."""
    line_starts = np.arange(0, len(cells), width)
    return cells.take(np.add.outer(line_starts, positions).ravel())


def _numbers(numerals: Texts, layout: LineLayout) -> Array:
    if layout.keeps_missing:
        markers = pa.array([*USUAL_MISSING, *layout.markers])
        numerals = pc.if_else(pc.is_in(numerals, markers), None, numerals)
    values = numerals.cast(pa.float64()).to_numpy(zero_copy_only=False)
    X = values.reshape(-1, len(layout.numeric))
    is_finite = np.isfinite(X)
    has_bad_values = X.size - np.count_nonzero(is_finite) > numerals.null_count
    may_have_blank_row = not is_finite.any(axis=1).all()
    if has_bad_values or may_have_blank_row:
        raise _NotPlainError
    return X


def _texts(cells: Texts, position: int, layout: LineLayout) -> Array:
    """Each distinct text is stored once."""
    coded = _columns(cells, [position], layout.width).dictionary_encode()
    texts = [text.lstrip(" ").strip('"') for text in coded.dictionary.to_pylist()]
    if has_any(texts, layout.unwanted.get(position, ())):
        raise _NotPlainError
    return np.array(texts, object)[coded.indices.to_numpy()]


def _first_with_point(numerals: Texts) -> tuple[int, str] | None:
    index = pc.index(pc.match_substring(numerals, "."), True).as_py()
    return None if index < 0 else (index, numerals[index].as_py())


def _converted(layout: LineLayout, text: Texts) -> Block:
    try:
        cells = _cells(text, layout)
        numerals = _columns(cells, layout.numeric, layout.width)
        X = _numbers(numerals, layout)
        others = [_texts(cells, position, layout) for position in layout.others]
    except (_NotPlainError, pa.ArrowInvalid):
        return Block(text)
    return Block(text, X, others, _first_with_point(numerals) if layout.seeks_point else None)


def blocks(
    lines: Iterator[str], layout: LineLayout, while_parsing: Callable[[], None]
) -> Iterator[Block]:
    def texts() -> Iterator[Texts]:
        while text := "".join(islice(lines, 1 + BLOCK_CELLS // layout.width)):
            yield pa.array([text])

    return parsed_ahead(partial(_converted, layout), texts(), while_parsing)
