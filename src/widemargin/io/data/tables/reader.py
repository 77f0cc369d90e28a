"""The interface to a table with named columns, whatever the format of its file."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ....machine.arrays import Array
from ..cells.markers import Markers
from ..cells.numerals import Place, are_plain, is_word
from ..file_request import FileRequest
from .gene_layouts import GeneLayout
from .table import concatenated

# Words are sought in so many cells at a table's top, or in a very wide one in so many rows.
CELLS_SEARCHED = 50_000
FEWEST_SEARCHED = 2


class Batch(NamedTuple):
    """Some rows of a table."""

    X: Array
    others: Sequence[Array]  # each column that is not in X
    row_numbers: Array  # as the user would count them


class Body(NamedTuple):
    """All the rows of a table."""

    X: Array
    others: dict[int, Array]  # by their positions in the header
    place_of_row: Place


class TableReader(ABC):
    """A column is given by its position in `names`."""

    names: list[str]
    gene_layout: GeneLayout | None = None
    index_columns: Sequence[int] = ()  # which the file itself declares to name its rows
    has_default_index = False  # whether it says, in no column, that they are numbered from 0
    memory_share = 1.0  # as in `concatenated`

    def __init__(self, request: FileRequest) -> None:
        self.request = request
        # Their words are emptied as they are read, so that a column of numbers is seen to be one.
        self.markers = Markers.of(request.layout.na)
        # A row is skipped if it has one of these folded names in that column.
        self.unwanted: dict[int, Collection[str]] = {}
        self.left_out: list[str] = []  # the names of the unwanted rows that have been met

    @abstractmethod
    def peek(self, column: int) -> list[str]:
        """The first few cells of a column."""

    @abstractmethod
    def first_cells(self, count: int) -> Iterator[Sequence[str]]:
        """At most so many cells of each column in turn."""

    @abstractmethod
    def batches(self, numeric: Sequence[int], others: Sequence[int]) -> Iterator[Batch]:
        """The `numeric` columns as numbers, and the `others` as they are written."""

    def columns_with_words(self) -> list[int]:
        """Near their tops."""
        depth = max(FEWEST_SEARCHED, CELLS_SEARCHED // len(self.names))
        doubtful = [j for j, cells in enumerate(self.first_cells(depth)) if not are_plain(cells)]
        return [j for j in doubtful if any(map(is_word, set(self.peek(j))))]

    def places(self, row_numbers: Array, columns: Sequence[int]) -> Place:
        """For the cells of a batch, counted row by row."""

        def place(index: int) -> str:
            row, column = divmod(index, len(columns))
            return f"row {row_numbers[row]}, column {self.names[columns[column]]!r}"

        return place

    def read(self, numeric: Sequence[int], others: Sequence[int]) -> Body:
        """All the batches together. It can be called once."""
        pieces: dict[int, list[Array]] = {column: [] for column in others}
        row_number_pieces = []

        def blocks_of_X() -> Iterator[Array]:
            for batch in self.batches(numeric, list(pieces)):
                for column, piece in zip(pieces, batch.others, strict=True):
                    pieces[column].append(piece)
                row_number_pieces.append(batch.row_numbers)
                yield batch.X

        X = concatenated(blocks_of_X(), self.memory_share)
        whole_columns = {column: np.concatenate(pieces[column]) for column in pieces}
        row_numbers = np.concatenate(row_number_pieces)
        return Body(X, whole_columns, lambda row: f"row {row_numbers[row]}")
