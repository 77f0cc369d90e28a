"""Writes CSV in which the user's text stays text."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..machine.arrays import Array
from .files import replacing

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def _inert(value: Any) -> Any:
    """A spreadsheet runs a cell that begins like a formula, unless an apostrophe comes first."""
    if isinstance(value, str) and len(value) > 1 and value.lstrip().startswith(tuple("=+-@")):
        return value if _NUMBER.fullmatch(value) else f"'{value}"
    return value


def write(path: Path, columns: Sequence[tuple[str, Array]]) -> None:
    with replacing(path, "w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(_inert(name) for name, _ in columns)
        for first in range(0, len(columns[0][1]), 2**14):
            parts = (values[first : first + 2**14] for _, values in columns)
            cells = (
                p.tolist() if p.dtype.kind in "fiub" else map(_inert, p.astype(str)) for p in parts
            )
            writer.writerows(zip(*cells, strict=True))
