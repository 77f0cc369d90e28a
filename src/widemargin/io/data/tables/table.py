"""What has been read from a file: X, and the columns that have another part."""

from collections.abc import Iterable, Mapping, Sequence
from tempfile import SpooledTemporaryFile
from typing import Any, NamedTuple

import numpy as np

from ....machine.arrays import Array
from ...messages import InputError
from ..cells.numerals import Place

IN_MEMORY = 2**27  # bytes of features, beyond which they go to a temporary file


class Table(NamedTuple):
    """A file's features, and the other columns that were asked for."""

    X: Any
    features: Sequence[str] | None  # the names of X's columns
    columns: dict[str, Array]
    place_of_row: Place
    ids: Sequence[str] = ()  # the columns that name the rows
    candidates: Mapping[str, Array] = {}  # the columns that might join it to a file of labels
    unused: Sequence[str] = ()  # the columns that have no part, unless a join gives them one
    lacking: Sequence[str] = ()  # the features of a model that the file does not have

    def rows(self, index: Array) -> "Table":
        return self._replace(
            X=self.X[index],
            columns={name: values[index] for name, values in self.columns.items()},
            place_of_row=lambda row: self.place_of_row(int(index[row])),
            candidates={name: values[index] for name, values in self.candidates.items()},
        )


def counted_from_one(row: int) -> str:
    """The place of a row in a file that has neither a header nor lines."""
    return f"row {row + 1}"


def stacked(blocks: Iterable[Array], memory_share: float = 1) -> Array:
    """The blocks one below another: mapped from a temporary file beyond this share of IN_MEMORY."""
    n_rows = 0
    most_bytes = int(memory_share * IN_MEMORY)
    with SpooledTemporaryFile(most_bytes) as file:
        for block in blocks:
            try:
                file.write(block.tobytes())
            except OSError as error:
                raise InputError(
                    f"Its numbers do not fit in the temporary folder ({error.strerror}). Set "
                    "TMPDIR to a folder with more room."
                ) from None
            n_rows += len(block)
        if n_rows == 0:
            raise InputError("It has no rows of data.")
        shape = n_rows, block.shape[1]
        if file.tell() > most_bytes:
            file.flush()
            return np.asarray(np.memmap(file, block.dtype, "r", shape=shape))
        file.seek(0)
        return np.frombuffer(file.read(), block.dtype).reshape(shape)
