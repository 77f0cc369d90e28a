"""LIBSVM text: `label [qid:group] index:value ... [# comment]` on each line.

Arrow splits and converts a block of lines at a time. A block that fails is halved until one line
is left, so there is a single parser and it still names the line.
"""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any, NamedTuple, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from ..machine.arrays import Array
from .request import InputError, notice

LARGEST_INDEX = 2**28
BLOCK = 2**20  # characters
_LINE = re.compile(r"\s*[^\s:#]*(\s+(qid|\d+):[^\s:]+)+\s*(#.*)?")
# With spaces after the colons, only numbers will do: a title such as "Table 1: results" is close.
_PADDED_LINE = re.compile(r"[-+.,\deE]+(\s+(qid|\d+):\s*[-+.\deE]+)+\s*(#.*)?")
LINE_START = 2000  # characters, which are enough to recognise a line


class Lines(NamedTuple):
    numbers: Array  # of the lines that hold a row
    labels: Array  # as text: empty where there is none, and with commas where there are several
    qids: Array  # NaN where there is none
    counts: Array
    indices: Array
    values: Array


def _resembles(line: str) -> bool:
    start = line.strip()
    if len(start) > LINE_START:
        start = re.sub(r"\s+\S+:\s*\S*(\s+\S*)?$", "", start[:LINE_START])  # the pair that was cut
    return bool(_LINE.fullmatch(start) or _PADDED_LINE.fullmatch(start))


def resembles(lines: list[str]) -> bool:
    return any(map(_resembles, lines))


def _converted(texts: Any, kind: Any, fault: str) -> Array:
    try:
        values = texts.cast(kind).to_numpy()
    except pa.ArrowInvalid as error:
        quoted = re.search("'.{0,60}?'", str(error))
        raise InputError(fault.format(quoted[0] if quoted else "")) from None
    finite = np.isfinite(values)
    if not finite.all():
        raise InputError(fault.format(repr(texts[int(finite.argmin())].as_py())))
    return values


def _without_comments_or_padding(lines: Any) -> Any:
    lines = pc.ascii_trim_whitespace(pc.list_element(pc.split_pattern(lines, "#", max_splits=1), 0))
    if pc.any(pc.match_substring_regex(lines, r":\s")).as_py():
        return pc.replace_substring_regex(lines, r":\s+", ":")
    return lines


def _labels(words: Any) -> Array:
    """Each line's first word as text, or nothing if that word is already a pair."""
    heads = pc.list_element(words, 0)
    labels = pc.if_else(pc.match_substring(heads, ":"), "", heads).dictionary_encode()
    each = pc.split_pattern(labels.dictionary, ",").flatten()
    _converted(each.filter(pc.not_equal(each, "")), pa.float64(), "its label {} is not a number")
    return np.array(labels.dictionary.to_pylist(), object)[labels.indices.to_numpy()]


def _pairs(words: Any, labels: Array) -> tuple[Array, Any, Array]:
    """The row, the key and the value of each key:value."""
    rows = pc.list_parent_indices(words).to_numpy()
    parts = pc.split_pattern(words.flatten(), ":")
    offsets = parts.offsets.to_numpy()
    is_pair = np.ones(len(rows), bool)
    first_words = words.offsets.to_numpy()[:-1]
    is_pair[first_words[labels != ""]] = False
    malformed = np.flatnonzero(is_pair & (np.diff(offsets) != 2))
    if len(malformed):
        raise InputError(f"{words.flatten()[int(malformed[0])].as_py()[:60]!r} is not index:value")
    pieces = parts.flatten()
    starts = offsets[:-1][is_pair]
    values = _converted(pieces.take(starts + 1), pa.float64(), "{} is not a finite number")
    return rows[is_pair], pieces.take(starts), values


def _indices(keys: Any) -> Array:
    bounds = f"is not an index from 0 to {LARGEST_INDEX:,}, the limit"
    indices = _converted(keys, pa.int32(), "{} " + bounds)
    outside = indices[(indices < 0) | (indices > LARGEST_INDEX)]
    if len(outside):
        raise InputError(f"'{outside[0]}' {bounds}")
    return indices


def _sorted_in_rows(rows: Array, indices: Array, values: Array) -> tuple[Array, Array]:
    cells = rows * 2 * LARGEST_INDEX + indices
    if (cells[1:] > cells[:-1]).all():
        return indices, values
    order = cells.argsort()
    twice = indices[order][1:][np.diff(cells[order]) == 0]
    if len(twice):
        raise InputError(f"index {twice[0]} comes twice")
    return indices[order], values[order]


def _parse(lines: Any, first: int) -> Lines:
    lines = _without_comments_or_padding(lines)
    (filled,) = pc.binary_length(lines).to_numpy().nonzero()
    words = pc.ascii_split_whitespace(lines.take(filled))
    labels = _labels(words)
    rows, keys, values = _pairs(words, labels)
    qids = np.full(len(filled), np.nan)
    is_qid = pc.equal(keys, "qid").to_numpy(zero_copy_only=False)
    if is_qid.any():
        qids[rows[is_qid]] = values[is_qid]
        keys, rows, values = keys.filter(~is_qid), rows[~is_qid], values[~is_qid]
    indices, values = _sorted_in_rows(rows, _indices(keys), values)
    counts = np.bincount(rows, minlength=len(filled))
    return Lines(first + filled, labels, qids, counts, indices, values)


def _parse_or_blame(lines: Any, first: int) -> Lines:
    try:
        return _parse(lines, first)
    except InputError as error:
        if len(lines) == 1:
            raise InputError(f"Line {first} is not LIBSVM text: {error}.") from None
    half = len(lines) // 2
    _parse_or_blame(lines[:half], first)
    return _parse_or_blame(lines[half:], first + half)


def _blocks(file: TextIO) -> Iterator[tuple[Any, int]]:
    first = 1
    while lines := file.readlines(BLOCK):
        yield pa.array(lines), first
        first += len(lines)


def parse(file: TextIO) -> Lines:
    blocks = _blocks(file)
    parts = []
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        while jobs := [pool.submit(_parse_or_blame, *block) for block in islice(blocks, 32)]:
            parts += [job.result() for job in jobs]
    if not any(len(part.numbers) for part in parts):
        raise InputError("It has no rows of data.")
    return Lines(*map(np.concatenate, zip(*parts, strict=True)))


def matrix(lines: Lines, base: int | None, width: int | None) -> tuple[Any, int]:
    """X, and its index base. A `width` is a model's, which gives later features no weight."""
    indices = lines.indices
    indptr = np.append(0, lines.counts.cumsum())
    least = int(indices.min(initial=1))
    if base not in (None, 0, 1):
        raise InputError(f"--index-base is {base}, and must be 0 or 1.")
    if base == 1 and least == 0:
        line = lines.numbers[np.searchsorted(indptr, indices.argmin(), "right") - 1]
        raise InputError(
            f"Line {line} has index 0, and the features are numbered from 1. If this file numbers "
            "them from 0, pass --index-base 0. If the training file did too, pass that to fit."
        )
    base = least if base is None else base
    indices -= base
    d = int(indices.max(initial=-1)) + 1
    if not (d or width):
        raise InputError("No line has a feature. Each needs index:value after its label.")
    indptr = indptr.astype(np.int32 if len(indices) < 2**31 else np.int64)
    X = sp.csr_array((lines.values, indices, indptr), shape=(len(indptr) - 1, max(d, width or 0)))
    if width is not None and d > width:
        notice(f"The model's last feature is {width + base - 1}. Later ones have no weight.")
        X = X[:, :width]
    return X, base
