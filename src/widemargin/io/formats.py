"""Which reader a file needs."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from . import delimited, layouts
from .files import compressed, opened
from .request import Format, InputError, Layout
from .sheet import Sheet

SUFFIXES: dict[str, Format] = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".gct"), "csv"),
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".svm", ".libsvm", ".svmlight"), "libsvm"),
    ".npy": "npy",
    ".npz": "npz",
}
UNREAD = ".xls", ".ods", ".numbers", ".zip", ".zst", ".mat", ".h5", ".rds"
SAMPLE = 2**16  # characters, from which text under any other name is recognised


def as_text(path: Path, layout: Layout, **options: Any) -> Any:
    encoding = "utf-8-sig" if layout.encoding.lower() in ("utf8", "utf-8") else layout.encoding
    return opened(path, "rt", encoding=encoding, **options)


def format_of(path: Path, layout: Layout) -> Format:
    if path.exists() and not path.is_file():
        raise InputError("It is a folder or a pipe. Name a file.")
    suffix = (path.with_suffix("") if compressed(path) else path).suffix.lower()
    if found := layout.input_format or SUFFIXES.get(suffix):
        return found
    if suffix == ".arff":
        raise InputError(layouts.ARFF_REFUSAL)
    if suffix in UNREAD:
        raise InputError(f"{suffix} files are not read. Save it as CSV, xlsx, Parquet or .npz.")
    from . import libsvm

    with as_text(path, layout) as file:
        lines = file.readlines(SAMPLE)
    if any(map(layouts.marked, lines)):
        return "csv"
    return "libsvm" if libsvm.resembles(lines) else "csv"


@contextmanager
def sheet_of(path: Path, kind: Format, layout: Layout, known: Collection[str]) -> Iterator[Sheet]:
    """The readers load only when they are needed, as their libraries are slow to import."""
    with as_text(path, layout) if kind == "csv" else opened(path) as file:
        if kind == "csv":
            yield delimited.sheet(file, layout, known)
        elif kind == "xlsx":
            from . import workbook

            yield workbook.sheet(file, layout, known)
        else:
            from .parquet import ParquetSheet

            yield ParquetSheet(file, layout)
