"""Parquet, a batch of rows at a time."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ....machine.arrays import Array
from ..cells.names import folded, tidy
from ..cells.numerals import NumberParser, not_a_feature
from ..options import Layout
from ..tables.reader import Batch, TableReader
from ..tables.table import stacked
from .streams import open_bytes

BATCH = 2**21  # values that are held at once
PEEK_ROWS = 200  # as many as a text table shows
FEWEST_ROWS = 128  # that are worth the cost of opening every column
COLUMNS_AT_ONCE = 256  # whose first pages are held together
BUFFER_BYTES = 2**14  # for each open column, so it is small


class Run(NamedTuple):
    """Row groups that are read together."""

    groups: list[int]
    row_numbers: Array  # of the rows that are kept
    kept: Array | None = None  # a mask, if some rows are left out


def _is_numeric(arrow_type: Any) -> bool:
    tests = pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean
    return any(test(arrow_type) for test in tests)


def _texts(column: Any) -> list[str]:
    return ["" if value is None else str(value) for value in column.to_pylist()]


def _as_written(column: Any) -> Array:
    """Numbers if it has nothing else, and otherwise text, which is empty for a null."""
    if _is_numeric(column.type) and column.null_count == 0:
        return np.array(column.to_numpy(zero_copy_only=False))
    if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
        return np.array(_texts(column), object)
    coded = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
    distinct = np.array([*_texts(coded.dictionary), ""], object)
    codes = coded.indices.fill_null(-1).to_numpy()  # -1 is the empty text at the end
    return distinct[codes]


class ParquetReader(TableReader):
    memory_share = 0.125  # Arrow itself takes some 3 kB for each column

    def __init__(self, file: BinaryIO, layout: Layout) -> None:
        self._file = pq.ParquetFile(file, buffer_size=BUFFER_BYTES, pre_buffer=False)
        schema = self._file.schema_arrow
        self._fields = schema.names
        self._types = schema.types
        self.names = [tidy(field) for field in self._fields]
        self._parser = NumberParser(layout.decimal)
        self._unwanted: tuple[int, Collection[str]] | None = None  # as in `leave_out_rows`
        self._left_out: list[str] = []

    def peek(self, column: int) -> list[str]:
        batch = next(self._file.iter_batches(PEEK_ROWS, columns=[self._fields[column]]), None)
        return [] if batch is None else _texts(batch.column(0))

    def first_cells(self, count: int) -> Iterator[list[str]]:
        for start in range(0, len(self._fields), COLUMNS_AT_ONCE):
            fields = self._fields[start : start + COLUMNS_AT_ONCE]
            batch = next(self._file.iter_batches(count, columns=fields, use_threads=False), None)
            for field in fields:
                yield [] if batch is None else _texts(batch.column(field))

    def leave_out_rows(self, column: int, names: Collection[str]) -> list[str]:
        self._unwanted = column, names
        return self._left_out

    def batches(self, numeric: Sequence[int], others: Sequence[int]) -> Iterator[Batch]:
        is_single = all(self._types[column] == pa.float32() for column in numeric)
        dtype = np.float32 if is_single else np.float64
        rows_at_once = max(1, BATCH // max(1, len(numeric)))
        for run in map(self._without_unwanted_rows, self._runs()):
            n_rows = len(run.row_numbers)
            if n_rows == 0:
                continue
            transposed = self._transposed_features(run, numeric, dtype)
            written = [_as_written(column.combine_chunks()) for column in self._read(run, others)]
            for start in range(0, n_rows, rows_at_once):
                rows = slice(start, start + rows_at_once)
                pieces = [column[rows] for column in written]
                yield Batch(transposed[:, rows].T, pieces, run.row_numbers[rows])
        self._parser.finish()

    def _runs(self) -> Iterator[Run]:
        enough_rows = max(FEWEST_ROWS, BATCH // len(self._fields))
        groups = []
        n_rows = 0
        first_number = 1
        for group in range(self._file.num_row_groups):
            groups.append(group)
            n_rows += self._file.metadata.row_group(group).num_rows
            if n_rows >= enough_rows:
                yield Run(groups, first_number + np.arange(n_rows))
                first_number += n_rows
                groups = []
                n_rows = 0
        if n_rows:
            yield Run(groups, first_number + np.arange(n_rows))

    def _without_unwanted_rows(self, run: Run) -> Run:
        if self._unwanted is None:
            return run
        column, unwanted = self._unwanted
        (row_names,) = map(_texts, self._read(run, [column]))
        self._left_out += [name for name in row_names if folded(name) in unwanted]
        kept = np.array([folded(name) not in unwanted for name in row_names])
        return run if kept.all() else Run(run.groups, run.row_numbers[kept], kept)

    def _read(self, run: Run, columns: Sequence[int]) -> list[Any]:
        fields = [self._fields[column] for column in columns]
        table = self._file.read_row_groups(run.groups, sorted(set(fields)), use_threads=False)
        if run.kept is not None:
            table = table.filter(run.kept)
        return [table.column(field) for field in fields]

    def _transposed_features(self, run: Run, numeric: Sequence[int], dtype: Any) -> Array:
        """A few columns at a time: to read across them all, Arrow holds a page of each."""
        n_rows = len(run.row_numbers)
        if not numeric:
            return np.empty((0, n_rows))
        step = max(1, BATCH // n_rows)
        starts = range(0, len(numeric), step)
        blocks = (self._numbers(run, numeric[start : start + step], dtype) for start in starts)
        return stacked(blocks, self.memory_share)

    def _numbers(self, run: Run, columns: Sequence[int], dtype: Any) -> Array:
        """An array with a row for each of these columns."""
        block = np.empty((len(columns), len(run.row_numbers)), dtype)
        for k, values in enumerate(self._read(run, columns)):
            block[k] = self._column_as_numbers(run, columns[k], values)
        is_bad = np.isinf(block) if self.keeps_missing else ~np.isfinite(block)
        if is_bad.any():
            row, k = np.argwhere(is_bad.T)[0]
            raise not_a_feature(str(block[k, row]), self.place(run.row_numbers[row], columns[k]))
        return block

    def _column_as_numbers(self, run: Run, column: int, values: Any) -> Array:
        if _is_numeric(self._types[column]):
            return values.to_numpy()
        return self._parser.features(
            _texts(values), lambda row: self.place(run.row_numbers[row], column), self.keeps_missing
        )


@contextmanager
def open_file(
    path: Path, layout: Layout, expected_names: Collection[str]
) -> Iterator[ParquetReader]:
    with open_bytes(path) as file:
        yield ParquetReader(file, layout)
