"""What every file with a header offers."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from tempfile import SpooledTemporaryFile
from typing import Any, NamedTuple

import numpy as np

from ..machine.arrays import Array
from .layouts import GeneTable
from .numerals import Place
from .request import InputError

MOST_COLUMNS = 5_000_000
IN_MEMORY = 2**27  # bytes of features, beyond which they go to a temporary file


class Table(NamedTuple):
    """A file's features, and the other columns that were asked for."""

    X: Any
    features: Sequence[str] | None
    columns: dict[str, Array]
    row: Place
    ids: Sequence[str] = ()  # the columns that name the rows
    candidates: Mapping[str, Array] = {}  # the columns that might join it to a file of labels
    unused: Sequence[str] = ()  # the columns that have no part, unless a join gives them one


Batch = tuple[Array, list[Array], Array]  # the numbers, each other column, and the rows' numbers


class Sheet(ABC):
    names: list[str]
    trust_points = True  # as in `Numerals`
    share = 1.0  # as in `stacked`
    gene_table: GeneTable | None = None  # if it is in a known layout

    @abstractmethod
    def peek(self, column: int) -> list[str]:
        """The first few cells of a column."""

    @abstractmethod
    def first_cells(self, count: int) -> Iterator[list[str]]:
        """At most so many cells of each column in turn."""

    @abstractmethod
    def leave_out_rows(self, column: int, names: Collection[str]) -> list[str]:
        """Skip the rows with these folded names in a column. The list fills as they are met."""

    @abstractmethod
    def batches(self, numeric: Sequence[int], other: Sequence[int]) -> Iterator[Batch]: ...

    def place(self, row: int, column: int) -> str:
        return f"row {row}, column {self.names[column]!r}"

    def read(self, numeric: Sequence[int], other: dict[str, int]) -> Table:
        """It can be called once."""
        rest: list[list[Array]] = []

        def numbers() -> Iterator[Array]:
            for X, columns, rows in self.batches(numeric, list(other.values())):
                rest.append([*columns, rows])
                yield X

        X = stacked(numbers(), self.share)
        *columns, rows = map(np.concatenate, zip(*rest, strict=True))
        features = [self.names[j] for j in numeric]
        return Table(
            X, features, dict(zip(other, columns, strict=True)), lambda k: f"row {rows[k]}"
        )


def stacked(blocks: Iterable[Array], share: float = 1) -> Array:
    """The blocks one below another: mapped from a temporary file beyond this share of IN_MEMORY."""
    n = 0
    most = int(share * IN_MEMORY)
    with SpooledTemporaryFile(most) as file:
        for block in blocks:
            try:
                file.write(block.tobytes())
            except OSError as error:
                raise InputError(
                    f"Its numbers do not fit in the temporary folder ({error.strerror}). Set "
                    "TMPDIR to a folder with more room."
                ) from None
            n += len(block)
        if n == 0:
            raise InputError("It has no rows of data.")
        if file.tell() > most:
            file.flush()
            return np.asarray(np.memmap(file, block.dtype, "r", shape=(n, block.shape[1])))
        file.seek(0)
        return np.frombuffer(file.read(), block.dtype).reshape(n, block.shape[1])
