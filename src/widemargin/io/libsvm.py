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


class Lines(NamedTuple):
    numbers: Array  # of the lines that hold a row
    labels: Array  # as text: empty where there is none, and with commas where there are several
    qids: Array  # NaN where there is none
    counts: Array
    indices: Array
    values: Array


def resembles(lines: list[str]) -> bool:
    return any(
        _LINE.fullmatch(line.strip()[:2000].rsplit(" ", len(line) > 2000)[0]) for line in lines
    )


def _converted(texts: Any, kind: Any, fault: str) -> Array:
    try:
        values = texts.cast(kind).to_numpy()
    except pa.ArrowInvalid as error:
        quoted = re.search("'.{0,60}?'", str(error))
        raise InputError(fault.format(quoted[0] if quoted else "")) from None
    if not (finite := np.isfinite(values)).all():
        raise InputError(fault.format(repr(texts[int(finite.argmin())].as_py())))
    return values


def _parse(lines: Any, first: int) -> Lines:
    lines = pc.ascii_trim_whitespace(pc.list_element(pc.split_pattern(lines, "#", max_splits=1), 0))
    (filled,) = pc.binary_length(lines).to_numpy().nonzero()
    words = pc.ascii_split_whitespace(lines.take(filled))
    n, heads = len(filled), pc.list_element(words, 0)
    labels = pc.if_else(pc.match_substring(heads, ":"), "", heads).dictionary_encode()
    each = pc.split_pattern(labels.dictionary, ",").flatten()
    _converted(each.filter(pc.not_equal(each, "")), pa.float64(), "its label {} is not a number")
    texts = np.array(labels.dictionary.to_pylist(), object)[labels.indices.to_numpy()]
    parts, rows = pc.split_pattern(words.flatten(), ":"), pc.list_parent_indices(words).to_numpy()
    offsets, pieces = parts.offsets.to_numpy(), parts.flatten()
    pairs = np.ones(len(rows), bool)
    pairs[words.offsets.to_numpy()[:-1][texts != ""]] = False
    if len(odd := np.flatnonzero(pairs & (np.diff(offsets) != 2))):
        raise InputError(f"{words.flatten()[int(odd[0])].as_py()[:60]!r} is not index:value")
    keys, rows, qids = pieces.take(offsets[:-1][pairs]), rows[pairs], np.full(n, np.nan)
    values = _converted(
        pieces.take(offsets[:-1][pairs] + 1), pa.float64(), "{} is not a finite number"
    )
    if (is_qid := pc.equal(keys, "qid").to_numpy(zero_copy_only=False)).any():
        qids[rows[is_qid]] = values[is_qid]
        keys, rows, values = keys.filter(~is_qid), rows[~is_qid], values[~is_qid]
    bounds = f"is not an index from 0 to {LARGEST_INDEX:,}, the limit"
    indices = _converted(keys, pa.int32(), "{} " + bounds)
    if len(outside := indices[(indices < 0) | (indices > LARGEST_INDEX)]):
        raise InputError(f"'{outside[0]}' {bounds}")
    cells = rows * 2 * LARGEST_INDEX + indices
    if not (cells[1:] > cells[:-1]).all():
        order = cells.argsort()
        indices, values = indices[order], values[order]
        if len(twice := indices[1:][np.diff(cells[order]) == 0]):
            raise InputError(f"index {twice[0]} comes twice")
    return Lines(first + filled, texts, qids, np.bincount(rows, minlength=n), indices, values)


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
    blocks, parts = _blocks(file), []
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        while jobs := [pool.submit(_parse_or_blame, *block) for block in islice(blocks, 32)]:
            parts += [job.result() for job in jobs]
    if not any(len(part.numbers) for part in parts):
        raise InputError("It has no rows of data.")
    return Lines(*map(np.concatenate, zip(*parts, strict=True)))


def matrix(lines: Lines, base: int | None, width: int | None) -> tuple[Any, int]:
    """X, and its index base. A `width` is a model's, which gives later features no weight."""
    indices, indptr = lines.indices, np.append(0, lines.counts.cumsum())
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
