"""Excel workbooks. A formula counts as the value that was saved with it."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl

from ...messages import listed, notice
from ..cells.names import Names, folded
from ..options import Layout
from ..tables.gene_layouts import recognise
from ..tables.headers import Row
from ..tables.text_reader import LOOK_AHEAD_ROWS, TextReader
from .streams import open_bytes


def _text(value: Any, decimal: str) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", decimal)
    if isinstance(value, bool):
        return str(value).upper()
    return "" if value is None else str(value)


def _rows(sheet: Any, decimal: str = ".") -> Iterator[Row]:
    sheet.reset_dimensions()  # the size that a sheet declares may be wrong
    for number, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        yield number, [_text(value, decimal) for value in values]


def _as_line(row: Row) -> str:
    _, cells = row
    return "\t".join(cells)


def _words_near_top(sheet: Any) -> set[str]:
    rows = islice(_rows(sheet), LOOK_AHEAD_ROWS)
    return {folded(cell) for _, cells in rows for cell in cells} - {""}


def _likeliest(sheets: list[Any], expected_names: Collection[str]) -> Any:
    """The first sheet with an expected name near its top, or failing that with anything there."""
    if len(sheets) == 1:
        return sheets[0]
    filled = []
    named = []
    for sheet in sheets:
        words = _words_near_top(sheet)
        if words:
            filled.append(sheet)
        if not words.isdisjoint(expected_names):
            named.append(sheet)
    best = (named or filled or sheets)[0]
    others = [sheet.title for sheet in filled if sheet is not best]
    if others:
        notice(f"Sheet {best.title!r} was read, and not {listed(others)}. --sheet chooses.")
    return best


@contextmanager
def open_file(path: Path, layout: Layout, expected_names: Collection[str]) -> Iterator[TextReader]:
    with open_bytes(path) as file:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
        if layout.sheet is None:
            chosen = _likeliest(sheets, expected_names)
        else:
            titles = Names([sheet.title for sheet in sheets])
            chosen = sheets[titles.find(layout.sheet, "sheet")]
        recognised = recognise(_rows(chosen, layout.decimal or "."), _as_line)
        yield TextReader(recognised.lines, layout, expected_names, recognised.gene_layout)
