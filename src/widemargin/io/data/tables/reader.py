"""The interface to a table with named columns, whatever the format of its file."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ....machine.arrays import Array
from ..cells.numerals import Keeps, Place, are_words, is_number
from .gene_layouts import GeneLayout
from .table import stacked

FIRST_TO_SHOW_NUMBERS = 2  # cells, which spare nearly every column of a wide table a closer look


class Batch(NamedTuple):
    """Some rows of a table."""

    X: Array
    others: list[Array]  # each column that is not in X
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
    keeps = Keeps.NUMBERS
    memory_share = 1.0  # as in `stacked`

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
    def batches(self, numeric: Sequence[int], others: Sequence[int]) -> Iterator[Batch]:
        """The `numeric` columns as numbers, and the `others` as they are written."""

    def text_columns(self) -> set[int]:
        """Those that begin with words."""
        firsts = enumerate(self.first_cells(FIRST_TO_SHOW_NUMBERS))
        doubtful = [j for j, cells in firsts if not all(map(is_number, cells))]
        return {j for j in doubtful if are_words(self.peek(j))}

    def place(self, row_number: int, column: int) -> str:
        return f"row {row_number}, column {self.names[column]!r}"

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

        X = stacked(blocks_of_X(), self.memory_share)
        whole_columns = {column: np.concatenate(pieces[column]) for column in pieces}
        row_numbers = np.concatenate(row_number_pieces)
        return Body(X, whole_columns, lambda row: f"row {row_numbers[row]}")
