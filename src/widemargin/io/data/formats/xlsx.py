"""Excel workbooks. A formula counts as the value that was saved with it."""

import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl

from ...messages import listed, notice
from ..cells.names import Names, folded
from ..cells.numerals import UNCOMPUTED
from ..file_request import FileRequest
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


class Formulas:
    """A sheet as it was typed. It is read only as far as a blank cell raises the question."""

    def __init__(self, path: Path, title: str, files: ExitStack) -> None:
        self._rows = self._typed_rows(path, title, files)
        self._number = 0
        self._row: Sequence[Any] = ()

    @staticmethod
    def _typed_rows(path: Path, title: str, files: ExitStack) -> Iterator[Sequence[Any]]:
        file = files.enter_context(open_bytes(path))
        sheet = openpyxl.load_workbook(file, read_only=True)[title]
        sheet.reset_dimensions()
        yield from sheet.iter_rows()

    def has(self, cell: Any) -> bool:
        """The cells are asked for in their order."""
        while self._number < cell.row:
            self._row = next(self._rows)
            self._number += 1
        return bool(self._row[cell.column - 1].data_type == "f")


def _rows(sheet: Any, decimal: str = ".", formulas: Formulas | None = None) -> Iterator[Row]:
    def text(cell: Any) -> str:
        # A formula whose value is empty text has another type.
        is_valueless = cell.value is None and cell.data_type == "n"
        is_stored = is_valueless and isinstance(cell, openpyxl.cell.ReadOnlyCell)
        if is_stored and formulas and formulas.has(cell):
            return UNCOMPUTED
        return _text(cell.value, decimal)

    sheet.reset_dimensions()  # the size that a sheet declares may be wrong
    for number, cells in enumerate(sheet.iter_rows(), start=1):
        yield number, list(map(text, cells))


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
def open_file(request: FileRequest) -> Iterator[TextReader]:
    path, layout = request.path, request.layout
    with ExitStack() as files, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions
        file = files.enter_context(open_bytes(path))
        sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
        if layout.sheet is None:
            visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
            chosen = _likeliest(visible or sheets, request.expected_names)
        else:
            titles = Names([sheet.title for sheet in sheets])
            chosen = sheets[titles.find(layout.sheet, "sheet")]
        rows = _rows(chosen, layout.decimal or ".", Formulas(path, chosen.title, files))
        gene_layout, _, table = recognise(rows, _as_line)
        yield TextReader(table, request, gene_layout)
