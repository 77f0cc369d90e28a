"""Which chunks hold a view. A band is a row of chunks, and a strip is a column of them."""

from typing import Any, NamedTuple

import numpy as np

from ...machine.arrays import Array


class Span(NamedTuple):
    """The part of a view's rows, or columns, that lies in one band or strip."""

    number: int  # of the band or strip
    length: int  # of its chunks
    index_in_chunk: Array | None  # None is all
    place: Array | slice  # in the view


class ChunkLayout(NamedTuple):
    """The chunks that hold some of a view. A list with an item for each goes band by band."""

    bands: list[Span]
    strips: list[Span]

    def by_band(self, items: list[Any]) -> list[list[Any]]:
        width = len(self.strips)
        return [items[k * width : (k + 1) * width] for k in range(len(self.bands))]

    def by_strip(self, items: list[Any]) -> list[list[Any]]:
        width = len(self.strips)
        return [items[k::width] for k in range(width)]

    @property
    def row_places(self) -> Array | None:
        """Where the bands' rows, one after another, belong in the view. None if in that order."""
        if isinstance(self.bands[0].place, slice):
            return None
        return np.concatenate([band.place for band in self.bands])


def _takes_all(sorted_index: Array, length: int) -> bool:
    """Whether the index is 0, 1, ..., length - 1."""
    return len(sorted_index) == length and bool((np.diff(sorted_index) > 0).all())


def spans(edges: Array, index: Array | None) -> list[Span]:
    """The spans that hold these rows or columns, or with None all. `edges` bound the chunks."""
    order = None
    if index is not None and (index[1:] < index[:-1]).any():
        order = np.argsort(index, kind="stable")
        index = index[order]
    cuts = edges if index is None else np.searchsorted(index, edges)

    found = []
    for number in np.flatnonzero(np.diff(cuts)).tolist():
        part = slice(cuts[number], cuts[number + 1])
        length = int(edges[number + 1] - edges[number])
        index_in_chunk = None if index is None else index[part] - edges[number]
        if index_in_chunk is not None and _takes_all(index_in_chunk, length):
            index_in_chunk = None
        place = part if order is None else order[part]
        found.append(Span(number, length, index_in_chunk, place))
    return found
