"""Parquet, a batch of rows at a time."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..machine.arrays import Array
from .names import folded, tidy
from .numerals import Numerals, refusal
from .request import Layout
from .sheet import Batch, Sheet, stacked

BATCH = 2**21  # values
PEEK = 200  # rows
FEWEST_ROWS = 128  # that are worth the cost of opening every column
COLUMNS_AT_ONCE = 256  # whose first pages are held together


def _is_number(kind: Any) -> bool:
    return pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind)


def _texts(column: Any) -> list[str]:
    return ["" if value is None else str(value) for value in column.to_pylist()]


def _plain(column: Any) -> Array:
    if _is_number(column.type) and column.null_count == 0:
        return np.array(column.to_numpy(zero_copy_only=False))
    if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
        return np.array(_texts(column), object)
    coded = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
    return np.array([*_texts(coded.dictionary), ""], object)[coded.indices.fill_null(-1).to_numpy()]


class ParquetSheet(Sheet):
    share = 0.125  # Arrow itself takes some 3 kB for each column

    def __init__(self, file: BinaryIO, layout: Layout) -> None:
        self.file = pq.ParquetFile(file, buffer_size=2**14, pre_buffer=False)
        self.schema = self.file.schema_arrow
        self.decimal = layout.decimal
        self._unwanted: tuple[int, Collection[str]] | None = None  # as in `leave_out_rows`
        self._left_out: list[str] = []
        self.fields = self.schema.names
        self.names = [tidy(name) for name in self.fields]

    def peek(self, column: int) -> list[str]:
        batch = next(self.file.iter_batches(PEEK, columns=[self.fields[column]]), None)
        return [] if batch is None else _texts(batch.column(0))

    def first_cells(self, count: int) -> Iterator[list[str]]:
        for first in range(0, len(self.fields), COLUMNS_AT_ONCE):
            fields = self.fields[first : first + COLUMNS_AT_ONCE]
            batch = next(self.file.iter_batches(count, columns=fields, use_threads=False), None)
            for field in fields:
                yield [] if batch is None else _texts(batch.column(field))

    def leave_out_rows(self, column: int, names: Collection[str]) -> list[str]:
        self._unwanted = column, names
        return self._left_out

    def _runs(self) -> Iterator[tuple[list[int], Array]]:
        """Row groups that are worth reading together, and their rows' numbers."""
        enough = max(FEWEST_ROWS, BATCH // len(self.fields))
        last = self.file.num_row_groups - 1
        groups = []
        done = count = 0
        for group in range(last + 1):
            groups.append(group)
            count += self.file.metadata.row_group(group).num_rows
            if count >= enough or (count and group == last):
                yield groups, 1 + done + np.arange(count)
                done += count
                groups = []
                count = 0

    def _read(self, groups: list[int], columns: Sequence[int], kept: Array | None) -> list[Any]:
        fields = [self.fields[j] for j in columns]
        table = self.file.read_row_groups(groups, sorted(set(fields)), use_threads=False)
        if kept is not None:
            table = table.filter(kept)
        return [table.column(field) for field in fields]

    def _kept(self, groups: list[int]) -> Array | None:
        """A mask of the rows, if some are to be left out."""
        if self._unwanted is None:
            return None
        column, unwanted = self._unwanted
        names = _texts(self._read(groups, [column], None)[0])
        self._left_out += [name for name in names if folded(name) in unwanted]
        kept = np.array([folded(name) not in unwanted for name in names])
        return None if kept.all() else kept

    def batches(self, numeric: Sequence[int], other: Sequence[int]) -> Iterator[Batch]:
        kinds = self.schema.types
        numerals = Numerals(self.decimal)
        dtype = np.float32 if all(kinds[j] == pa.float32() for j in numeric) else np.float64

        def numbers(columns: Sequence[int], read: list[Any], rows: Array) -> Array:
            X = np.empty((len(columns), len(rows)), dtype)
            for values, j, column in zip(X, columns, read, strict=True):
                if _is_number(kinds[j]):
                    values[:] = column.to_numpy()
                else:
                    values[:] = numerals.convert(_texts(column), lambda k: self.place(rows[k], j))  # noqa: B023
            if not np.isfinite(X).all():
                i, k = np.argwhere(~np.isfinite(X.T))[0]
                raise refusal(str(X[k, i]), self.place(rows[i], columns[k]))
            return X

        for groups, all_rows in self._runs():
            kept = self._kept(groups)
            rows = all_rows if kept is None else all_rows[kept]
            if not len(rows):
                continue
            X = np.empty((0, len(rows)))
            if numeric:
                # A few columns at a time: to read across them all, Arrow holds a page of each.
                width = max(1, BATCH // len(rows))
                parts = (numeric[k : k + width] for k in range(0, len(numeric), width))
                blocks = (numbers(part, self._read(groups, part, kept), rows) for part in parts)
                X = stacked(blocks, self.share)
            rest = [_plain(column.combine_chunks()) for column in self._read(groups, other, kept)]
            height = max(1, BATCH // max(1, len(numeric)))
            for part in (slice(k, k + height) for k in range(0, len(rows), height)):
                yield X[:, part].T, [column[part] for column in rest], rows[part]
        numerals.finish()
