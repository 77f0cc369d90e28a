"""Columns that name things: classes, groups and blocks."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ....machine.arrays import Array
from ...messages import InputError, listed, notice
from ..cells.missing_codes import about_a_code, are_codes, may_be_a_code
from ..cells.numerals import (
    UNCOMPUTED,
    Place,
    as_float,
    is_missing,
    is_word,
    missing_value,
    not_a_number,
)
from ..cells.spellings import (
    LABEL_SPELLINGS,
    as_number,
    as_text,
    bare_exponent,
    canonical,
    is_integer,
)

MOST_CLASSES = 100_000
FEW_CLASSES = 20  # so many are believed, however few the rows
MOST_DIGITS = 18  # that always fit in 64 bits


def distinct(values: Array) -> tuple[list[str], Array]:
    """The distinct cells as they are written, and each row's position among them."""
    if values.dtype != object:
        unique, codes = np.unique(values, return_inverse=True)
        return [as_text(value) for value in unique], codes
    # Objects of mixed types cannot be sorted, so they are numbered as they come.
    cells = values.tolist()
    code_of = {value: code for code, value in enumerate(dict.fromkeys(cells))}
    codes = np.fromiter(map(code_of.__getitem__, cells), np.intp, len(cells))
    return [as_text(value) for value in code_of], codes


def _distinct_texts(values: Array) -> set[str]:
    """Quicker than `distinct`, for a check that most columns pass."""
    return set(map(as_text, set(values) if values.dtype == object else np.unique(values)))


def _with_exponents_read(texts: list[str]) -> list[str]:
    """1E5 may be a well's name. No well is 1E0, so that marks a column of numbers."""
    if not any(bare_exponent(text) == 0 for text in texts):
        return texts
    numbers = [as_number(text) for text in texts]
    if not all(is_integer(number) or is_missing(number) for number in numbers):
        return texts
    doubtful = list(filter(bare_exponent, texts))
    if doubtful:
        notice(f"These are read as numbers, like the rest of their column: {listed(doubtful)}.")
    return numbers


class KnownLabels:
    """Finds a class by any spelling of it. The closest spelling wins."""

    def __init__(self, labels: Sequence[Any]) -> None:
        self._positions = {
            spelling: {spelling(as_text(label)): k for k, label in enumerate(labels)}
            for spelling in LABEL_SPELLINGS
        }

    def position(self, label: str) -> int | None:
        for spelling, positions in self._positions.items():
            if spelling(label) in positions:
                return positions[spelling(label)]
        return None


def missing_cells(values: Array) -> Array:
    """Their mask."""
    texts, codes = distinct(values)
    return np.array([is_missing(text) for text in texts])[codes]


def coded_cells(values: Array) -> Array:
    """The mask of those such as -9999, in a column of numbers."""
    written = _distinct_texts(values)
    if not any(map(may_be_a_code, written)) or any(map(is_word, written)):
        return np.zeros(len(values), bool)
    texts, codes = distinct(values)
    return are_codes(np.array([as_float(text.replace(",", ".")) for text in texts]))[codes]


def refuse_codes(values: Array, name: str, row: Place, remedy: str = "") -> None:
    coded = coded_cells(values)
    if coded.any():
        first = int(coded.argmax())
        code = as_float(as_text(values[first]).replace(",", "."))
        raise InputError(about_a_code(code, f"{row(first)}, column {name!r}") + remedy)


def refuse_missing(values: Array, name: str, row: Place, other_remedy: str = "") -> None:
    if not any(map(is_missing, _distinct_texts(values))):
        return
    missing = missing_cells(values)
    first = int(missing.argmax())
    others = f" {missing.sum():,} are missing in all." if missing.sum() > 1 else ""
    place = f"{row(first)}, column {name!r}"
    raise missing_value(as_text(values[first]), place, others + other_remedy)


def categories(values: Array, name: str, row: Place) -> Array:
    """Integers if they all are, and otherwise text. None may be missing."""
    if values.ndim != 1:
        raise InputError(f"{name!r} has shape {values.shape}. It needs one entry for each row.")
    cells, cell_codes = distinct(values)
    spelled = _with_exponents_read([canonical(text) for text in cells])
    texts, merged = np.unique(np.array(spelled, object), return_inverse=True)
    codes = merged[cell_codes]
    if UNCOMPUTED in texts:
        first = int((texts[codes] == UNCOMPUTED).argmax())
        raise not_a_number(UNCOMPUTED, f"{row(first)}, column {name!r}")
    if any(map(is_missing, texts)):
        refuse_missing(values, name, row)
    if all(is_integer(text) and len(text.lstrip("-")) <= MOST_DIGITS for text in texts):
        return np.array([int(text) for text in texts])[codes]
    return texts[codes]


def classes(values: Array, name: str, row: Place) -> Array:
    y = categories(values, name, row)
    counts = Counter(y.tolist())
    is_mostly_distinct = len(counts) > FEW_CLASSES and len(counts) > len(y) / 2
    if is_mostly_distinct or len(counts) > MOST_CLASSES:
        raise InputError(
            f"{name!r} has {len(counts):,} different values in {len(y):,} rows, so it is a "
            f"measurement or an id. --target needs classes, and at most {MOST_CLASSES:,}. For a "
            "measurement, add --regression."
        )
    spellings = Counter(str(label).casefold() for label in counts)
    alike = [label for label in counts if spellings[str(label).casefold()] > 1]
    if alike:
        notice(f"The labels {listed(alike)} differ only in letter case, and are different classes.")
    lone = [label for label, count in counts.items() if count == 1]
    if lone:
        noun = "labels" if len(lone) > 1 else "label"
        notice(f"Only one row has the {noun} {listed(lone)}.")
    return y


def _label_set(text: str) -> set[str]:
    return {canonical(float(label)) for label in text.split(",") if label}


def indicators(values: Array, names: Sequence[str] | None) -> tuple[Array, list[str]]:
    """A matrix of 0 and 1, and its columns' names, from lists of numbers such as "1,4"."""
    texts, codes = np.unique(values, return_inverse=True)
    label_sets = [_label_set(text) for text in texts]
    if not names:
        every_label = set().union(*label_sets)
        names = sorted(every_label, key=float)
    rows = [[canonical(name) in labels for name in names] for labels in label_sets]
    return np.array(rows, np.uint8)[codes], list(names)
