"""Parquet, a batch of rows at a time."""

from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..machine.arrays import Array
from .names import tidy
from .numerals import Numerals, refusal
from .request import Layout
from .sheet import Batch, Sheet, stacked

BATCH = 2**21  # values


def _is_number(kind: Any) -> bool:
    return pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind)


def _texts(column: Any) -> list[str]:
    return ["" if value is None else str(value) for value in column.to_pylist()]


def _plain(column: Any) -> Array:
    if _is_number(column.type) and column.null_count == 0:
        return np.array(column.to_numpy(zero_copy_only=False))
    coded = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
    return np.array([*_texts(coded.dictionary), ""], object)[coded.indices.fill_null(-1).to_numpy()]


class ParquetSheet(Sheet):
    share = 0.125  # Arrow itself takes some 3 kB for each column

    def __init__(self, file: BinaryIO, layout: Layout) -> None:
        self.file = pq.ParquetFile(file, buffer_size=2**14, pre_buffer=False)
        self.schema, self.decimal = self.file.schema_arrow, layout.decimal
        self.fields = self.schema.names
        self.names = [tidy(name) for name in self.fields]

    def peek(self, column: int) -> list[str]:
        batch = next(self.file.iter_batches(200, columns=[self.fields[column]]), None)
        return [] if batch is None else _texts(batch.column(0))

    def _runs(self) -> Iterator[tuple[list[int], Array]]:
        """Row groups that are worth reading together, and their rows' numbers."""
        groups, done, count, last = [], 0, 0, self.file.num_row_groups - 1
        for group in range(last + 1):
            groups.append(group)
            count += self.file.metadata.row_group(group).num_rows
            if count >= max(128, BATCH // len(self.fields)) or (count and group == last):
                yield groups, 1 + done + np.arange(count)
                groups, done, count = [], done + count, 0

    def _read(self, groups: list[int], columns: Sequence[int]) -> list[Any]:
        fields = [self.fields[j] for j in columns]
        table = self.file.read_row_groups(groups, sorted(set(fields)), use_threads=False)
        return [table.column(field) for field in fields]

    def batches(self, numeric: Sequence[int], other: Sequence[int]) -> Iterator[Batch]:
        kinds, numerals = self.schema.types, Numerals(self.decimal)
        dtype = np.float32 if all(kinds[j] == pa.float32() for j in numeric) else np.float64

        def numbers(groups: list[int], rows: Array, columns: Sequence[int]) -> Array:
            X = np.empty((len(columns), len(rows)), dtype)
            for values, j, column in zip(X, columns, self._read(groups, columns), strict=True):
                if _is_number(kinds[j]):
                    values[:] = column.to_numpy()
                else:
                    values[:] = numerals.convert(_texts(column), lambda k: self.place(rows[k], j))  # noqa: B023
            if not np.isfinite(X).all():
                i, k = np.argwhere(~np.isfinite(X.T))[0]
                raise refusal(str(X[k, i]), self.place(rows[i], columns[k]))
            return X

        for groups, rows in self._runs():
            # A few columns at a time: to read across them all, Arrow holds a page of each.
            step, X = max(1, BATCH // len(rows)), np.empty((0, len(rows)))
            if numeric:
                parts = (numeric[k : k + step] for k in range(0, len(numeric), step))
                X = stacked((numbers(groups, rows, part) for part in parts), self.share)
            rest = [_plain(column.combine_chunks()) for column in self._read(groups, other)]
            step = max(1, BATCH // max(1, len(numeric)))
            for part in (slice(k, k + step) for k in range(0, len(rows), step)):
                yield X[:, part].T, [column[part] for column in rest], rows[part]
        numerals.finish()
