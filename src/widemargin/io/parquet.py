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
from .sheet import Batch, Sheet

BATCH = 2**22  # values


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
    def __init__(self, file: BinaryIO, layout: Layout) -> None:
        self.file = pq.ParquetFile(file, buffer_size=2**14, pre_buffer=False)
        self.schema, self.decimal = self.file.schema_arrow, layout.decimal
        self.fields = self.schema.names
        self.names = [tidy(name) for name in self.fields]

    def peek(self, column: int) -> list[str]:
        batch = next(self.file.iter_batches(200, columns=[self.fields[column]]), None)
        return [] if batch is None else _texts(batch.column(0))

    def batches(self, numeric: Sequence[int], other: Sequence[int]) -> Iterator[Batch]:
        kinds, numerals, done = self.schema.types, Numerals(self.decimal), 0
        dtype = np.float32 if all(kinds[j] == pa.float32() for j in numeric) else np.float64
        for batch in self.file.iter_batches(max(128, BATCH // len(kinds)), use_threads=False):
            rows = 1 + done + np.arange(len(batch))
            X, done = np.empty((len(numeric), len(batch)), dtype), done + len(batch)
            for values, j in zip(X, numeric, strict=True):
                column = batch.column(j)
                if _is_number(kinds[j]):
                    values[:] = column.to_numpy(zero_copy_only=False)
                else:
                    values[:] = numerals.convert(_texts(column), lambda k: self.place(rows[k], j))  # noqa: B023
            if not np.isfinite(X).all():
                i, k = np.argwhere(~np.isfinite(X.T))[0]
                raise refusal(str(X[k, i]), self.place(rows[i], numeric[k]))
            yield X.T, [_plain(batch.column(j)) for j in other], rows
        numerals.finish()
