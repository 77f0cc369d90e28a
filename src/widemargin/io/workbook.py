"""Excel workbooks. A formula counts as the value that was saved with it."""

import warnings
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any, BinaryIO

import openpyxl

from . import layouts
from .cells import LOOK_AHEAD_ROWS, TextSheet
from .headers import Row
from .names import Names, folded
from .request import Layout, listed, notice


def _text(value: Any, decimal: str) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", decimal)
    if isinstance(value, bool):
        return str(value).upper()
    return "" if value is None else str(value)


def _rows(page: Any, decimal: str = ".") -> Iterator[Row]:
    page.reset_dimensions()  # the size that a sheet declares may be wrong
    for number, values in enumerate(page.iter_rows(values_only=True), 1):
        yield number, [_text(value, decimal) for value in values]


def _likeliest(pages: list[Any], known: Collection[str]) -> Any:
    """The first sheet with a known name near its top, or failing that with anything there."""

    def evidence(page: Any) -> int:
        rows = islice(_rows(page), LOOK_AHEAD_ROWS)
        cells = {folded(cell) for _, row in rows for cell in row} - {""}
        if not cells:
            return 0
        return 1 if cells.isdisjoint(known) else 2

    scores = [evidence(page) for page in pages] if len(pages) > 1 else [1]
    best = pages[scores.index(max(scores))]
    if others := [p.title for p, score in zip(pages, scores, strict=True) if score and p != best]:
        notice(f"Sheet {best.title!r} was read, and not {listed(others)}. --sheet chooses.")
    return best


def sheet(file: BinaryIO, layout: Layout, known: Collection[str]) -> TextSheet:
    with warnings.catch_warnings(action="ignore"):  # about styles and extensions
        pages = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
    if layout.sheet is None:
        page = _likeliest(pages, known)
    else:
        page = pages[Names([page.title for page in pages]).find(layout.sheet, "sheet")]
    rows = _rows(page, layout.decimal or ".")
    recognised, rows = layouts.recognise(rows, lambda row: "\t".join(row[1]))
    return TextSheet(rows, layout, known, recognised.table)
