"""Writes CSV in which the user's text stays text."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ..machine.arrays import Array
from .writing import replacing

ROWS_AT_ONCE = 2**14  # that become Python objects, which bounds the memory
FORMULA_STARTS = ("=", "+", "-", "@")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def _escaped(text: str) -> str:
    """A spreadsheet runs a cell that begins like a formula, unless an apostrophe comes first."""
    begins_like_a_formula = len(text) > 1 and text.lstrip().startswith(FORMULA_STARTS)
    if begins_like_a_formula and not _NUMBER.fullmatch(text):
        return f"'{text}"
    return text


def _cells(values: Array) -> Iterable[Any]:
    is_numeric = values.dtype.kind in "fiub"
    return values.tolist() if is_numeric else map(_escaped, values.astype(str))


def write(path: Path, columns: Sequence[tuple[str, Array]]) -> None:
    """Each column is a name and its values."""
    names, arrays = zip(*columns, strict=True)
    with replacing(path, "w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_escaped, names))
        for start in range(0, len(arrays[0]), ROWS_AT_ONCE):
            pieces = [_cells(values[start : start + ROWS_AT_ONCE]) for values in arrays]
            writer.writerows(zip(*pieces, strict=True))
