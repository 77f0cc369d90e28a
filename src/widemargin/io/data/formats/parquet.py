"""Parquet, a batch of rows at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ....machine.arrays import Array
from ..cells.names import folded, tidy
from ..cells.numerals import Keeps, NumberParser, is_word, not_a_feature
from ..file_request import FileRequest
from ..tables.reader import Batch, TableReader
from ..tables.table import concatenated
from .streams import open_bytes

BATCH = 2**21  # values that are held at once
PEEK_ROWS = 200  # as many as a text table shows
FEWEST_ROWS = 128  # that are worth the cost of opening every column
COLUMNS_AT_ONCE = 256  # whose first pages are held together
BUFFER_BYTES = 2**14  # for each open column, so it is small
UNNAMED_INDEX = "__index_level_0__"  # as pandas calls it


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


def _index_ranges(index: list[Any], fields: list[str], n_rows: int) -> dict[str, range]:
    """pandas keeps an evenly spaced index in the metadata alone. Its default one says nothing."""
    ranges = {}
    for level in index:
        if isinstance(level, dict):
            numbers = range(level["start"], level["stop"], level["step"])
            name = UNNAMED_INDEX if level["name"] is None else str(level["name"])
            is_default = name == UNNAMED_INDEX and numbers == range(n_rows)
            if len(numbers) == n_rows and not is_default and name not in fields:
                ranges[name] = numbers
    return ranges


class ParquetReader(TableReader):
    memory_share = 0.125  # Arrow itself takes some 3 kB for each column

    def __init__(self, file: BinaryIO, request: FileRequest) -> None:
        super().__init__(request)
        self._file = pq.ParquetFile(file, buffer_size=BUFFER_BYTES, pre_buffer=False)
        schema = self._file.schema_arrow
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        stored_index = [field for field in index if field in schema.names]
        self._ranges = _index_ranges(index, schema.names, self._file.metadata.num_rows)
        type_of = dict(zip(schema.names, schema.types, strict=True))
        others = [field for field in schema.names if field not in stored_index]
        self._fields = [*self._ranges, *stored_index, *others]  # as pandas shows them
        self._types = [type_of.get(field, pa.int64()) for field in self._fields]
        self.index_columns = range(len(self._fields) - len(others))
        self.has_default_index = bool(index) and not self.index_columns
        self.names = [tidy(field) for field in self._fields]
        self._parser = NumberParser(request.layout.decimal)

    def _top(self, count: int, fields: list[str]) -> list[list[str]]:
        """So many cells of each."""
        stored = [field for field in fields if field not in self._ranges]
        batch = next(self._file.iter_batches(count, columns=stored, use_threads=False), None)

        def cells(field: str) -> list[str]:
            if field in self._ranges:
                return list(map(str, self._ranges[field][:count]))
            return [] if batch is None else self.markers.without_words(_texts(batch.column(field)))

        return list(map(cells, fields))

    def peek(self, column: int) -> list[str]:
        return self._top(PEEK_ROWS, [self._fields[column]])[0]

    def first_cells(self, count: int) -> Iterator[Sequence[str]]:
        for start in range(0, len(self._fields), COLUMNS_AT_ONCE):
            yield from self._top(count, self._fields[start : start + COLUMNS_AT_ONCE])

    def columns_with_words(self) -> list[int]:
        doubtful = [j for j, arrow_type in enumerate(self._types) if not _is_numeric(arrow_type)]
        return [j for j in doubtful if any(map(is_word, self.peek(j)))]

    def batches(self, numeric: Sequence[int], others: Sequence[int]) -> Iterator[Batch]:
        is_single = bool(numeric) and all(self._types[column] == pa.float32() for column in numeric)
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
        kept = np.ones(len(run.row_numbers), bool)
        for column, unwanted in self.unwanted.items():
            (row_names,) = map(_texts, self._read(run, [column]))
            self.left_out += [name for name in row_names if folded(name) in unwanted]
            kept &= [folded(name) not in unwanted for name in row_names]
        return run if kept.all() else Run(run.groups, run.row_numbers[kept], kept)

    def _read(self, run: Run, columns: Sequence[int]) -> list[Any]:
        fields = [self._fields[column] for column in columns]
        stored = sorted(set(fields) - self._ranges.keys())
        table = self._file.read_row_groups(run.groups, stored, use_threads=False)
        if stored and run.kept is not None:
            table = table.filter(run.kept)

        def values(field: str) -> Any:
            if field not in self._ranges:
                return table.column(field)
            numbers = self._ranges[field]
            return pa.chunked_array([numbers.start + numbers.step * (run.row_numbers - 1)])

        return list(map(values, fields))

    def _transposed_features(self, run: Run, numeric: Sequence[int], dtype: Any) -> Array:
        """A few columns at a time: to read across them all, Arrow holds a page of each."""
        n_rows = len(run.row_numbers)
        if not numeric:
            return np.empty((0, n_rows))
        step = max(1, BATCH // n_rows)
        starts = range(0, len(numeric), step)
        blocks = (self._numbers(run, numeric[start : start + step], dtype) for start in starts)
        return concatenated(blocks, self.memory_share)

    def _numbers(self, run: Run, columns: Sequence[int], dtype: Any) -> Array:
        """An array with a row for each of these columns."""
        block = np.empty((len(columns), len(run.row_numbers)), dtype)
        keeps = self.request.keeps
        for k, values in enumerate(self._read(run, columns)):
            if _is_numeric(self._types[columns[k]]):
                block[k] = values.to_numpy()
            else:
                places = self.places(run.row_numbers, [columns[k]])
                cells = self.markers.without_words(_texts(values))
                block[k] = self._parser.convert(cells, places, keeps)
        is_bad = ~np.isfinite(block) if keeps is Keeps.NUMBERS else np.isinf(block)
        if is_bad.any() and keeps is not Keeps.ALL:
            first = int(is_bad.T.argmax())
            place = self.places(run.row_numbers, columns)(first)
            raise not_a_feature(str(block.T.flat[first]), place)
        return block


@contextmanager
def open_file(request: FileRequest) -> Iterator[ParquetReader]:
    with open_bytes(request.path) as file:
        yield ParquetReader(file, request)
