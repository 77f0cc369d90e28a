"""Cells of text as numbers, with either decimal mark and no guess between them."""

import math
import re
from collections.abc import Callable, Sequence

import numpy as np

from ..machine.arrays import Array
from .request import InputError

Place = Callable[[int], str]  # where the cell with this number is, in words
MISSING = {"", "na", "n/a", "#n/a", "nan", "null"}
_SPACED = re.compile(r"[+-]?\d{1,3}([\s']\d{3})+(\.\d*)?")


def _thousands(mark: str) -> str:
    return rf"(?<![\d.,])[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?![\deE])"


def refusal(cell: str, place: str) -> InputError:
    cell = cell.strip()
    if cell.lower() in MISSING:
        found = f" ({cell!r})" if cell else ""
        return InputError(f"The value at {place} is missing{found}. Fill it in, or remove it.")
    advice = "Correct it, or if the column is not a feature pass it to --id or --ignore."
    if re.fullmatch(r"[+-]?[\d.,]*\d[\d.,]*", cell):
        advice = "Say which mark is the decimal one, with --decimal . or --decimal ,"
    return InputError(f"The value at {place} is {cell[:60]!r}, not a finite number. {advice}")


def _unusual(cell: str) -> float:
    cell = cell.strip().lower().replace("\N{MINUS SIGN}", "-")
    cell = re.sub(r"[\s']", "", cell) if _SPACED.fullmatch(cell) else cell
    try:
        return math.nan if "_" in cell else float({"true": 1, "false": 0}.get(cell, cell))
    except ValueError:
        return math.nan


def is_number(cell: str) -> bool:
    """With either decimal mark, and with or without marks between the thousands."""
    return math.isfinite(_unusual(cell)) or math.isfinite(_unusual(re.sub("[.,]", "", cell)))


class Numerals:
    """Converts one file's cells, a batch at a time. `finish` checks that they agreed."""

    def __init__(self, decimal: str | None, trust_points: bool = True) -> None:
        """Without `trust_points`, 1.234 is as doubtful as 1,234."""
        self.decimal = decimal
        self.examples: dict[str, str] = {}  # for each mark that was seen
        self.proved = {"."} if trust_points else set()

    def _with_points(self, text: str) -> str:
        if self.decimal is not None:
            other = ".,".replace(self.decimal, "")
            if other in text:
                text = re.sub(_thousands(other), lambda found: found[0].replace(other, ""), text)
                text = text.replace(other, "?")
        return text.replace(",", ".")

    def convert(self, cells: Sequence[str], place: Place) -> Array:
        text = "\0".join(cells)
        plain = self._with_points(text)
        if text.count("\0") >= max(1, len(cells)):
            raise InputError("It holds NUL characters. If it is UTF-16, pass --encoding utf-16-le.")
        ready = cells if plain == text else plain.split("\0")
        try:
            values = np.fromiter(map(_unusual if "_" in text else float, ready), float, len(cells))
        except ValueError:
            values = np.fromiter(map(_unusual, ready), float, len(cells))
        finite = np.isfinite(values)
        if not finite.all():
            k = int(finite.argmin())
            raise refusal(cells[k], place(k))
        if self.decimal is None:
            self._record_marks(text, cells, place)
        return values

    def _record_marks(self, text: str, cells: Sequence[str], place: Place) -> None:
        """A mark is proved to be decimal where it cannot be grouping thousands."""
        for mark in ".,":
            if mark not in text:
                continue
            if mark not in self.examples:
                k = text.count("\0", 0, text.index(mark))
                self.examples[mark] = f"{cells[k].strip()!r} at {place(k)}"
            if mark not in self.proved and mark in re.sub(_thousands(mark), "", text):
                self.proved.add(mark)

    def finish(self) -> None:
        if len(self.examples) > 1 or not self.proved.issuperset(self.examples):
            raise InputError(
                f"The mark in {' and in '.join(self.examples.values())} may be a decimal one, or "
                "may group thousands. Name the decimal mark, with --decimal . or --decimal ,"
            )
