"""Cells of text as numbers, with either decimal mark and no guess between them."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from enum import Enum

import numpy as np

from ....machine.arrays import Array
from ...messages import MOST_QUOTED, InputError

Place = Callable[[int], str]  # says in words where the cell or row with this index is
MISSING = {
    *("", "na", "n/a", "n.a.", "<na>", "nan", "null", "not available", "not reported"),
    *("?", ".", "\\n"),  # as Weka, SAS and MySQL write it
    *("#n/a", "#div/0!", "#name?", "#null!", "#num!", "#ref!", "#value!"),  # Excel's errors
    *("--", "'--", "[not available]", "[not applicable]", "[not evaluated]"),  # in TCGA's tables
    *("[not reported]", "[unknown]", "[discrepancy]", "[pending]"),
}
UNCOMPUTED = "#UNCOMPUTED!"  # stands for a workbook's formula that was saved without its value
TRUTH_VALUES = {"true": 1.0, "false": 0.0}
SEPARATOR = "\0"  # between the cells of a batch, which are searched as one text
_SPACED_THOUSANDS = re.compile(r"[+-]?\d{1,3}([\s']\d{3})+(\.\d*)?")  # 1 234.5 or 1'234.5
_DIGITS_AND_MARKS = re.compile(r"[+-]?[\d.,]*\d[\d.,]*")


class Keeps(Enum):
    """Which cells among the features are no error yet."""

    NUMBERS = "numbers"
    MISSING = "missing"  # also missing ones, as NaN
    ALL = "all"  # also any others, as infinity, since their samples may yet be dropped


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def missing_value(cell: str, place: str, more: str = "") -> InputError:
    written = f" ({cell.strip()!r})" if cell.strip() else ""
    return InputError(f"The value at {place} is missing{written}. Fill it in, or remove it.{more}")


def missing_feature(cell: str, place: str) -> InputError:
    return missing_value(cell, place, " Or pass --missing mean, for its feature's training mean.")


def not_a_feature(cell: str, place: str) -> InputError:
    """`not_a_number`, for a cell of X."""
    return missing_feature(cell, place) if is_missing(cell) else not_a_number(cell, place)


def not_a_number(cell: str, place: str) -> InputError:
    """The error for a cell that should have held a finite number."""
    cell = cell.strip()
    if is_missing(cell):
        return missing_value(cell, place)
    if cell == UNCOMPUTED:
        return InputError(
            f"The value at {place} is a formula that was never computed. Open the workbook in a "
            "spreadsheet program, and save it again."
        )
    if _DIGITS_AND_MARKS.fullmatch(cell):
        advice = "Say which mark is the decimal one, with --decimal . or --decimal ,"
    else:
        advice = "Correct it, or if the column is not a feature pass it to --id or --ignore."
    return InputError(
        f"The value at {place} is {cell[:MOST_QUOTED]!r}, not a finite number. {advice}"
    )


def as_float(cell: str) -> float:
    """As `float`, but it also reads what spreadsheets write, and gives NaN for the rest."""
    cell = cell.strip().lower().replace("\N{MINUS SIGN}", "-")
    if cell in TRUTH_VALUES:
        return TRUTH_VALUES[cell]
    if "_" in cell:  # Python would read 1_0 as 10
        return math.nan
    if _SPACED_THOUSANDS.fullmatch(cell):
        cell = re.sub(r"[\s']", "", cell)
    try:
        return float(cell)
    except ValueError:
        return math.nan


def is_number(cell: str) -> bool:
    """With either decimal mark, and with or without marks between the thousands."""
    if math.isfinite(as_float(cell.replace(",", "."))):
        return True
    without_marks = re.sub("[.,]", "", cell)
    return math.isfinite(as_float(without_marks))


def are_plain(cells: Sequence[str]) -> bool:
    """Whether Python reads each as a number, which is quick to see."""
    try:
        return math.isfinite(sum(map(float, cells))) and "_" not in "".join(cells)
    except ValueError:
        return False


def is_word(cell: str) -> bool:
    is_fault = cell == UNCOMPUTED or math.isinf(as_float(cell))
    return not (is_number(cell) or is_missing(cell) or is_fault)


def are_words(cells: Iterable[str]) -> bool:
    """Most of those that are not missing. A stray word among numbers is a fault to be placed."""
    present = [cell for cell in cells if not is_missing(cell)]
    return sum(map(is_word, present)) > len(present) / 2


def _grouped_thousands(mark: str) -> str:
    """A pattern for numbers such as 1,234,567, in which this mark may group thousands."""
    return rf"(?<![\d.,])[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?![\deE])"


class NumberParser:
    """Converts one file's cells, a batch at a time. `finish` checks that their marks agreed."""

    def __init__(self, decimal: str | None, trust_points: bool = True) -> None:
        """Without `trust_points`, 1.234 is as doubtful as 1,234."""
        self.decimal = decimal
        self.example_of_mark: dict[str, str] = {}  # for each mark that was seen
        self.proved_decimal = {"."} if trust_points else set()

    @property
    def expects_points(self) -> bool:
        """Whether a point is known to be the decimal mark."""
        return self.decimal == "." or (self.decimal is None and "." in self.proved_decimal)

    def convert(self, cells: Sequence[str], place: Place, keeps: Keeps | None = None) -> Array:
        """`keeps` is given for features. Among other numbers, none may be missing."""
        text = SEPARATOR.join(cells)
        n_separators = max(0, len(cells) - 1)
        if text.count(SEPARATOR) > n_separators:
            raise InputError("It holds NUL characters. If it is UTF-16, pass --encoding utf-16-le.")
        with_points = self._with_decimal_points(text)
        numerals = cells if with_points == text else with_points.split(SEPARATOR)
        quickest = as_float if "_" in text else float
        try:
            values = np.fromiter(map(quickest, numerals), float, len(cells))
        except ValueError:
            values = np.fromiter(map(as_float, numerals), float, len(cells))
        for k in np.flatnonzero(~np.isfinite(values)).tolist():
            if keeps in (Keeps.MISSING, Keeps.ALL) and is_missing(cells[k]):
                continue
            if keeps is None:
                raise not_a_number(cells[k], place(k))
            if keeps is not Keeps.ALL:
                raise not_a_feature(cells[k], place(k))
            values[k] = math.inf
        if self.decimal is None:
            self._record_marks(text, cells, place)
        return values

    def note_mark(self, mark: str, cell: str, place: str) -> None:
        if self.decimal is None:
            self.example_of_mark.setdefault(mark, f"{cell.strip()!r} at {place}")

    def finish(self) -> None:
        marks = set(self.example_of_mark)
        if len(marks) > 1 or not marks <= self.proved_decimal:
            examples = " and in ".join(self.example_of_mark.values())
            raise InputError(
                f"The mark in {examples} may be a decimal one, or "
                "may group thousands. Name the decimal mark, with --decimal . or --decimal ,"
            )

    def _with_decimal_points(self, text: str) -> str:
        grouping = "," if self.decimal == "." else "."
        if self.decimal is not None and grouping in text:
            pattern = _grouped_thousands(grouping)
            text = re.sub(pattern, lambda number: number[0].replace(grouping, ""), text)
            text = text.replace(grouping, "?")  # anywhere else, it spoils its number
        return text.replace(",", ".")

    def _record_marks(self, text: str, cells: Sequence[str], place: Place) -> None:
        """A mark is proved to be decimal where it cannot be grouping thousands."""
        for mark in ".,":
            if mark not in text:
                continue
            if mark not in self.example_of_mark:
                first_cell = text.count(SEPARATOR, 0, text.index(mark))
                self.note_mark(mark, cells[first_cell], place(first_cell))
            if mark in self.proved_decimal:
                continue
            without_thousands = re.sub(_grouped_thousands(mark), "", text)
            if mark in without_thousands:
                self.proved_decimal.add(mark)
