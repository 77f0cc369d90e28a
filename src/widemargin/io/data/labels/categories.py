"""Columns that name things: classes, groups and blocks."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from ....machine.arrays import Array
from ...messages import InputError, listed, notice
from ..cells.numerals import MISSING, Place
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
    """The distinct cells as they are written, and each row's place among them."""
    if values.dtype != object:
        found, codes = np.unique(values, return_inverse=True)
        return [as_text(value) for value in found], codes
    places: dict[Any, int] = {}
    codes = np.fromiter((places.setdefault(value, len(places)) for value in values), np.intp)
    return [as_text(value) for value in places], codes


def _with_exponents_read(texts: list[str]) -> list[str]:
    """1E5 may be a well's name. No well is 1E0, so that marks a column of numbers."""
    if not any(bare_exponent(own) == 0 for own in texts):
        return texts
    numbers = [as_number(own) for own in texts]
    if not all(is_integer(number) or number.lower() in MISSING for number in numbers):
        return texts
    if doubtful := [own for own in texts if bare_exponent(own)]:
        notice(f"These are read as numbers, like the rest of their column: {listed(doubtful)}.")
    return numbers


def coded(values: Array) -> tuple[list[str], Array]:
    """The distinct labels, each in one spelling, and each row's place among them."""
    cells, codes = distinct(values)
    spelled = _with_exponents_read([canonical(own) for own in cells])
    texts, merged = np.unique(np.array(spelled, object), return_inverse=True)
    return texts.tolist(), merged[codes]


class KnownLabels:
    """Finds a class by any spelling of it. The closest spelling wins."""

    def __init__(self, labels: Sequence[Any]) -> None:
        self._places = [
            (spelling, {spelling(as_text(label)): k for k, label in enumerate(labels)})
            for spelling in LABEL_SPELLINGS
        ]

    def place(self, label: str) -> int | None:
        for spelling, places in self._places:
            if spelling(label) in places:
                return places[spelling(label)]
        return None


def _refuse_missing(texts: list[str], codes: Array, name: str, row: Place) -> None:
    missing = np.array([own.lower() in MISSING for own in texts])[codes]
    if not missing.any():
        return
    first = int(missing.argmax())
    written = texts[codes[first]]
    found = f" ({written!r})" if written else ""
    others = f" ({missing.sum():,} are missing in all)" if missing.sum() > 1 else ""
    raise InputError(
        f"The value at {row(first)}, column {name!r} is missing{found}. Fill it in, or remove "
        f"that row{others}."
    )


def categories(values: Array, name: str, row: Place) -> Array:
    """Integers if they all are, and otherwise text. None may be missing."""
    if values.ndim != 1:
        raise InputError(f"{name!r} has shape {values.shape}. It needs one entry for each row.")
    texts, codes = coded(values)
    _refuse_missing(texts, codes, name, row)
    if all(is_integer(own) and len(own.lstrip("-")) <= MOST_DIGITS for own in texts):
        return np.array([int(own) for own in texts])[codes]
    return np.array(texts, object)[codes]


def classes(values: Array, name: str, row: Place) -> Array:
    y = categories(values, name, row)
    counts = Counter(y.tolist())
    if len(counts) > min(MOST_CLASSES, max(FEW_CLASSES, len(y) / 2)):
        raise InputError(
            f"{name!r} has {len(counts):,} different values in {len(y):,} rows, so it is a "
            f"measurement or an id. --target needs classes, and at most {MOST_CLASSES:,}."
        )
    spellings = Counter(str(label).casefold() for label in counts)
    if alike := [label for label in counts if spellings[str(label).casefold()] > 1]:
        notice(f"The labels {listed(alike)} differ only in letter case, and are different classes.")
    if lone := [label for label, count in counts.items() if count == 1]:
        noun = "labels" if len(lone) > 1 else "label"
        notice(f"Only one row has the {noun} {listed(lone)}.")
    return y


def indicators(values: Array, names: Sequence[str] | None) -> tuple[Array, list[str]]:
    """A matrix of 0 and 1, and its columns' names, from lists of numbers such as "1,4"."""
    lists, codes = np.unique(values, return_inverse=True)
    sets = [{canonical(float(part)) for part in own.split(",") if part} for own in lists]
    names = list(names or sorted(set().union(*sets), key=float))
    rows = [[canonical(name) in own for name in names] for own in sets]
    return np.array(rows, np.uint8)[codes], names
