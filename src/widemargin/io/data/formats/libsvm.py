"""LIBSVM text: `label [qid:group] index:value ... [# comment]` on each line.

Arrow splits and converts a block of lines at a time. A block that fails is halved until one line
is left, so there is a single parser and it still names the line.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ....machine.arrays import Array
from ...messages import MOST_QUOTED, InputError
from ..file_request import FileRequest, do_nothing
from ..parsing_threads import parsed_ahead
from .contents import LibsvmLines
from .streams import open_text

LARGEST_INDEX = 2**28
BLOCK = 2**22  # characters that Arrow parses at once
LINE_START = 2000  # characters, which are enough to recognise a line
_LINE = re.compile(r"\s*[^\s:#]*(\s+(qid|\d+):[^\s:]+)+\s*(#.*)?")
# With spaces after the colons, only numbers will do: a title such as "Table 1: results" is close.
_PADDED_LINE = re.compile(r"[-+.,\deE]+(\s+(qid|\d+):\s*[-+.\deE]+)+\s*(#.*)?")
_LAST_PAIR = re.compile(r"\s+\S+:\s*\S*(\s+\S*)?$")


class Pairs(NamedTuple):
    """An entry for each key:value of a block."""

    rows: Array
    keys: Any  # an Arrow array of text: an index, or "qid"
    values: Array


def resembles(line: str) -> bool:
    start = line.strip()
    if len(start) > LINE_START:
        start = _LAST_PAIR.sub("", start[:LINE_START])  # which may have been cut
    return bool(_LINE.fullmatch(start) or _PADDED_LINE.fullmatch(start))


def _converted(texts: Any, arrow_type: Any, fault: str) -> Array:
    """The texts as finite numbers. `fault` is the message, with {} for a text that is none."""
    try:
        values = texts.cast(arrow_type).to_numpy()
    except pa.ArrowInvalid as error:
        quoted = re.search(f"'.{{0,{MOST_QUOTED}}}?'", str(error))
        raise InputError(fault.format(quoted[0] if quoted else "")) from None
    finite = np.isfinite(values)
    if not finite.all():
        bad_text = texts[int(finite.argmin())].as_py()
        raise InputError(fault.format(repr(bad_text)))
    return values


def _without_comments_or_padding(lines: Any) -> Any:
    before_comment = pc.list_element(pc.split_pattern(lines, "#", max_splits=1), 0)
    trimmed = pc.ascii_trim_whitespace(before_comment)
    if pc.any(pc.match_substring_regex(trimmed, r":\s")).as_py():
        return pc.replace_substring_regex(trimmed, r":\s+", ":")
    return trimmed


def _labels(words: Any) -> Array:
    """Each line's first word as text, or nothing if that word is already a pair."""
    first_words = pc.list_element(words, 0)
    is_pair = pc.match_substring(first_words, ":")
    labels = pc.if_else(is_pair, "", first_words).dictionary_encode()
    single_labels = pc.split_pattern(labels.dictionary, ",").flatten()
    given = single_labels.filter(pc.not_equal(single_labels, ""))
    _converted(given, pa.float64(), "its label {} is not a number")  # only as a check
    distinct = np.array(labels.dictionary.to_pylist(), object)
    return distinct[labels.indices.to_numpy()]


def _pairs(words: Any, labels: Array) -> Pairs:
    """Split each word that is no label at its colon."""
    row_of_word = pc.list_parent_indices(words).to_numpy()
    first_word_of_row = words.offsets.to_numpy()[:-1]
    is_pair = np.ones(len(row_of_word), bool)
    is_pair[first_word_of_row[labels != ""]] = False

    split_words = pc.split_pattern(words.flatten(), ":")
    offsets = split_words.offsets.to_numpy()
    n_pieces = np.diff(offsets)
    malformed = np.flatnonzero(is_pair & (n_pieces != 2))
    if len(malformed):
        word = words.flatten()[int(malformed[0])].as_py()
        raise InputError(f"{word[:MOST_QUOTED]!r} is not index:value")

    pieces = split_words.flatten()
    key_positions = offsets[:-1][is_pair]
    values = _converted(pieces.take(key_positions + 1), pa.float64(), "{} is not a finite number")
    return Pairs(row_of_word[is_pair], pieces.take(key_positions), values)


def _split_off_qids(pairs: Pairs, n_rows: int) -> tuple[Array, Pairs]:
    """Each row's qid, or NaN; and the pairs that are features."""
    qids = np.full(n_rows, np.nan)
    is_qid = pc.equal(pairs.keys, "qid").to_numpy(zero_copy_only=False)
    if not is_qid.any():
        return qids, pairs
    qids[pairs.rows[is_qid]] = pairs.values[is_qid]
    kept = ~is_qid
    return qids, Pairs(pairs.rows[kept], pairs.keys.filter(kept), pairs.values[kept])


def _indices(keys: Any) -> Array:
    bounds = f"is not an index from 0 to {LARGEST_INDEX:,}, the limit"
    indices = _converted(keys, pa.int32(), "{} " + bounds)
    outside = indices[(indices < 0) | (indices > LARGEST_INDEX)]
    if len(outside):
        raise InputError(f"'{outside[0]}' {bounds}")
    return indices


def _sorted_in_rows(rows: Array, indices: Array, values: Array) -> tuple[Array, Array]:
    """The indices and the values, in rising order of index within each row."""
    flat_positions = rows * (LARGEST_INDEX + 1) + indices
    if (flat_positions[1:] > flat_positions[:-1]).all():
        return indices, values
    order = flat_positions.argsort()
    sorted_indices = indices[order]
    repeats_previous = np.diff(flat_positions[order]) == 0
    repeated = sorted_indices[1:][repeats_previous]
    if len(repeated):
        raise InputError(f"index {repeated[0]} comes twice")
    return sorted_indices, values[order]


def _parse_block(lines: Any, first_line_number: int) -> LibsvmLines:
    lines = _without_comments_or_padding(lines)
    filled = np.flatnonzero(pc.binary_length(lines).to_numpy())
    words = pc.ascii_split_whitespace(lines.take(filled))
    labels = _labels(words)
    qids, pairs = _split_off_qids(_pairs(words, labels), len(filled))
    indices, values = _sorted_in_rows(pairs.rows, _indices(pairs.keys), pairs.values)
    row_lengths = np.bincount(pairs.rows, minlength=len(filled))
    return LibsvmLines(first_line_number + filled, labels, qids, row_lengths, indices, values)


def _parse_or_name_the_line(lines: Any, first: int) -> LibsvmLines:
    try:
        return _parse_block(lines, first)
    except InputError as error:
        if len(lines) == 1:
            raise InputError(f"Line {first} is not LIBSVM text: {error}.") from None
    # One of the halves holds the bad line, and raises.
    half = len(lines) // 2
    _parse_or_name_the_line(lines[:half], first)
    return _parse_or_name_the_line(lines[half:], first + half)


def _parse_text(numbered_text: tuple[Any, int]) -> LibsvmLines:
    text, first_line_number = numbered_text
    lines = pc.split_pattern(text, "\n").flatten()
    return _parse_or_name_the_line(lines, first_line_number)


def _texts(file: TextIO) -> Iterator[tuple[Any, int]]:
    """An Arrow array whose one text holds many whole lines, and the number of the first."""
    line_number = 1
    while text := file.read(BLOCK) + file.readline():
        yield pa.array([text]), line_number
        line_number += text.count("\n")


def parse(file: TextIO, while_parsing: Callable[[], None] = do_nothing) -> LibsvmLines:
    parts = list(parsed_ahead(_parse_text, _texts(file), while_parsing))
    if not any(len(part.line_numbers) for part in parts):
        raise InputError("It has no rows of data.")
    pieces_by_field = zip(*parts, strict=True)
    return LibsvmLines(*(np.concatenate(pieces) for pieces in pieces_by_field))


@contextmanager
def open_file(request: FileRequest) -> Iterator[LibsvmLines]:
    with open_text(request) as file:
        yield parse(file, request.while_parsing)
