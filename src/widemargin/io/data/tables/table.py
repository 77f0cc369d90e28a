"""What has been read from a file: X, and the columns that have another part."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import numpy as np

from ....machine.arrays import Array
from ...messages import InputError
from ..cells.numerals import Place

IN_MEMORY = 2**27  # bytes of features, beyond which they go to a temporary file
BLOCK = 2**20  # entries that are copied or checked at once, as X may be mapped from a huge file


class Table(NamedTuple):
    """A file's features, and the other columns that were asked for."""

    X: Any
    features: Sequence[str] | None  # the names of X's columns
    columns: dict[str, Array]
    place_of_row: Place
    ids: Sequence[str] = ()  # the columns that name the rows
    candidates: Mapping[str, Array] = {}  # the columns that might join it to a file of labels
    texts: Mapping[str, Array] = {}  # columns of words, which are categories unless they join
    header: Sequence[str] = ()  # all the columns, in the file's order
    unused: Sequence[str] = ()  # the columns that a model has no use for
    lacking: Sequence[str] = ()  # the features of a model that the file does not have
    subjects: Mapping[str, Array] = {}  # a file of labels' columns of patients and the like

    def place(self, row: int, column: str) -> str:
        return f"{self.place_of_row(row)}, column {column!r}"

    def rows(self, index: Array | slice) -> "Table":
        places = np.arange(self.X.shape[0])[index]
        return self._replace(
            X=self.X[index],
            columns={name: values[index] for name, values in self.columns.items()},
            place_of_row=lambda row: self.place_of_row(int(places[row])),
            candidates={name: values[index] for name, values in self.candidates.items()},
            texts={name: values[index] for name, values in self.texts.items()},
            subjects={name: values[index] for name, values in self.subjects.items()},
        )


def counted_from_one(row: int) -> str:
    """The place of a row in a file that has neither a header nor lines."""
    return f"row {row + 1}"


def _mapped(first: deque[Array], rest: Iterator[Array]) -> Array:
    """From a temporary file. Each of the `first` is let go once it is written."""
    dtype, width = first[0].dtype, first[0].shape[1]
    with TemporaryFile() as file:
        drained = (first.popleft() for _ in range(len(first)))
        for block in chain(drained, rest):
            try:
                file.write(np.ascontiguousarray(block).data)
                file.flush()
            except OSError as error:
                raise InputError(
                    f"Its numbers do not fit in the temporary folder ({error.strerror}). Set "
                    "TMPDIR to a folder with more room."
                ) from None
        return np.asarray(np.memmap(file, dtype, "r")).reshape(-1, width)


def concatenated(blocks: Iterable[Array], memory_share: float = 1) -> Array:
    """The blocks one below another: mapped from a temporary file beyond this share of IN_MEMORY."""
    rest = iter(blocks)
    held: deque[Array] = deque()
    n_bytes = 0
    for block in rest:
        held.append(block)
        n_bytes += block.nbytes
        if n_bytes > memory_share * IN_MEMORY:
            return _mapped(held, rest)
    if not any(map(len, held)):
        raise InputError("It has no rows of data.")
    return np.ascontiguousarray(np.concatenate(held))


def without_columns(X: Any, dropped: Collection[int]) -> Any:
    if not dropped:
        return X
    kept = np.delete(np.arange(X.shape[1]), list(dropped))
    is_contiguous = len(kept) > 0 and kept[-1] - kept[0] + 1 == len(kept)
    if is_contiguous:
        return X[:, kept[0] : kept[-1] + 1]
    if not isinstance(X, np.ndarray):  # but sparse
        return X[:, kept]
    step = max(1, BLOCK // X.shape[1])
    return concatenated(X[first : first + step, kept] for first in range(0, len(X), step))
