"""A Dask array, chunked along either axis or both. A pass is one task for each chunk."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial, reduce
from itertools import product
from typing import Any, NamedTuple, Self
from uuid import uuid4

import numpy as np
import scipy.sparse as sp
from dask import delayed
from dask.utils import funcname

from ...machine.arrays import Array
from .. import passes, precise
from ..base import Ramp, Scan
from ..remote import RemoteDesign
from ..single import design_of
from . import cluster, tiles
from .row_order import RowOrder

FEW = 2**20  # partial sums that may be added up here, and not on the workers
SLABS = 4  # put together at a time in this process, each time from all the chunks
LONG = 2**13  # entries from which a vector is sent once to a worker, and not with each task


class Span(NamedTuple):
    """The part of a view's rows, or columns, that lies in one band or strip of chunks."""

    number: int
    length: int  # of the chunks
    index_in_chunk: Array | None  # None is all
    place: Array | slice  # in the view


def _spans(edges: Array, index: Array | None) -> list[Span]:
    """The spans that hold some of a view's rows or columns. An index of None takes them all."""
    order = None
    if index is not None and (index[1:] < index[:-1]).any():
        order = np.argsort(index, kind="stable")
        index = index[order]
    cuts = edges if index is None else np.searchsorted(index, edges)
    found = []
    for number in np.flatnonzero(np.diff(cuts)).tolist():
        part = slice(cuts[number], cuts[number + 1])
        length = int(edges[number + 1] - edges[number])
        own = None if index is None else index[part] - edges[number]
        is_whole_chunk = own is None or (len(own) == length and np.diff(own).all())
        place = part if order is None else order[part]
        found.append(Span(number, length, None if is_whole_chunk else own, place))
    return found


def _edges(sizes: Any) -> Array:
    return np.cumsum([0, *sizes])


class ChunkedDesign(RemoteDesign):
    picked: Array | None = None  # the view's columns

    def __init__(self, X: Any) -> None:
        # Without a cluster nothing is kept, so that X may be larger than memory.
        self.source = X if cluster.client() is None else X.persist()
        self.chunks = self.source.to_delayed()
        # An array made from delayed sparse matrices says that it is dense.
        (self.sparse,) = cluster.run([delayed(tiles.is_sparse)(self.chunks[0, 0])])
        self.density = 1.0
        self.orders = {place: RowOrder() for place in np.ndindex(self.chunks.shape)}
        heights, widths = X.chunks
        # In this process the first pass notes the rows' order. Elsewhere its notes would be lost.
        if self.sparse or np.isnan(X.size) or not cluster.runs_in_this_process():
            heights, widths = self._measure()
        self.edges = _edges(heights), _edges(widths)
        self.shape = int(self.edges[0][-1]), int(self.edges[1][-1])
        self.single = X.dtype == np.float32

    def _measure(self) -> tuple[Array, Array]:
        """The chunks' heights and widths, from a pass that also notes density and row order."""
        found = cluster.run([delayed(tiles.measure)(chunk) for chunk in self.chunks.flat])
        counts, orders = zip(*found, strict=True)
        self.orders = dict(zip(np.ndindex(self.chunks.shape), orders, strict=True))
        rows, columns, stored = np.transpose(counts).reshape(3, *self.chunks.shape)
        self.density = stored.sum() / max(1, (rows * columns).sum())
        return rows[:, 0], columns[0]

    def __getstate__(self) -> dict[str, Any]:
        """A copy in a worker's job knows the shape, and cannot reach the data."""
        return vars(self) | {"source": None, "chunks": None, "orders": {}}

    @property
    def stored(self) -> int:
        return int(self.density * self.shape[0] * self.shape[1])

    def _layout(self) -> tuple[list[Span], list[Span]]:
        """The bands of rows and the strips of columns."""
        if self.chunks is None:
            raise cluster.AwayError
        chosen = self.chosen if len(self.chosen) or self.shape[0] == 0 else None
        return _spans(self.edges[0], chosen), _spans(self.edges[1], self.picked)

    def _tasks(
        self,
        operation: Callable[..., Any],
        by_row: Sequence[Array] = (),
        by_column: Sequence[Array] = (),
    ) -> tuple[list[Span], list[Span], list[Any]]:
        """The layout, and a task for each of its chunks, band by band."""
        bands, strips = self._layout()

        def side(span: Span, vectors: Sequence[Array], uses: int) -> Any:
            parts = [v[..., span.place] if v.shape[-1] else v for v in vectors]
            own = tiles.Side(span.length, span.index_in_chunk, parts)
            return span.number, delayed(own) if uses > 1 and span.length > LONG else own

        across = [side(band, by_row, len(strips)) for band in bands]
        down = [side(strip, [self.centre, self.scale, *by_column], len(bands)) for strip in strips]
        # The scheduler learns how long tasks take by their name.
        name = f"{funcname(operation)}-{uuid4().hex}"
        visit = delayed(partial(tiles.visit, operation, self.sparse), name=name)
        tasks = [
            visit(self.chunks[i, j], self.orders[i, j], band, strip, dask_key_name=(name, i, j))
            for (i, band), (j, strip) in product(across, down)
        ]
        return bands, strips, tasks

    def _pass(
        self,
        operation: Callable[..., tiles.Pair],
        heights: tuple[int, int],
        by_row: Sequence[Array] = (),
        by_column: Sequence[Array] = (),
        merge: Callable[[Array, Array], Array] = np.add,
    ) -> tiles.Pair:
        """The chunks' results, merged into so many values for each row and for each column."""
        n, d = self.shape
        bands, strips, parts = self._tasks(operation, by_row, by_column)
        found = np.zeros((heights[0], n)), np.zeros((heights[1], d))
        width = len(strips)
        partial_sums = found[0].size * (width - 1) + found[1].size * (len(bands) - 1)
        merge_here = partial_sums <= FEW
        if merge_here:
            parts = cluster.run(parts)
        groups = [(0, band, parts[k * width : (k + 1) * width]) for k, band in enumerate(bands)]
        groups += [(1, strip, parts[k::width]) for k, strip in enumerate(strips)]
        groups = [(axis, span, own) for axis, span, own in groups if found[axis].size and own]
        totals = [cluster.total(merge, [part[axis] for part in own]) for axis, _, own in groups]
        if not merge_here:
            totals = cluster.run(totals)
        for (axis, span, _), total in zip(groups, totals, strict=True):
            found[axis][:, span.place] = total
        return found

    def _products(self, W: Array, B: Array) -> tiles.Pair:
        return self._pass(tiles.products, (len(W), len(B)), [B], [W])

    def _precise(self, w: Array, beta: Array) -> tiles.Pair:
        return self._pass(tiles.precise, (2, 2), [beta], [w], precise.added)

    def squared_norms(self) -> Array:
        return self._pass(tiles.squared_norms, (1, 0))[0][0]

    def longest(self) -> float:
        if len(self._layout()[1]) > 1:
            return super().longest()
        return float(np.max(cluster.run(self._tasks(tiles.longest)[2])))

    def _squares(self, weights: Array, about: Array) -> Array:
        return self._pass(tiles.squares, (0, 3), [weights], [about])[1]

    def _ranges(self) -> tuple[Array, Array, Array]:
        below, above, gaps = self._pass(tiles.ranges, (0, 3), merge=np.maximum)[1]
        return -below, above, gaps == 0

    def _offsets(self) -> Array | None:
        if not self.sparse:
            return super()._offsets()
        centre = np.empty(self.shape[1])  # as in `SparseDesign`
        if passes.middle(self._spaced().panel(0, len(centre)), centre)[0] == 0:
            return None
        centre *= self._ranges()[2]
        return centre if centre.any() else None

    def scan(self, w: Array, y: Array, costs: Array, ramp: Ramp, most: int) -> Scan:
        if len(self._layout()[1]) > 1 or most > self.row_copy_limit:  # then it takes two passes
            margins = y * (self.dot(w) + ramp.b)
            shares = np.clip((ramp.high - margins) / (ramp.high - ramp.low), 0, 1)
            weights = costs * shares * np.array([y < 0, y > 0])
            sums = np.column_stack([self.tdot(weights), weights.sum(axis=1)])
            return self._with_bend(margins, sums, costs, ramp, most)
        bands, _, tasks = self._tasks(partial(tiles.scan, ramp, most / len(y)), [y, costs], [w])
        found, fetch = cluster.run_but_first(tasks)
        losses, counts, totals, rows, bend_costs = zip(*found, strict=True)

        def fetched() -> Array:
            out = np.empty(len(y))
            for band, part in zip(bands, fetch(), strict=True):
                out[band.place] = part
            return out

        bend = design_of(tiles.joined([[own] for own in rows], None))
        sums = np.sum(totals, axis=0)
        return Scan(fetched, sum(losses), sum(counts), sums, bend, np.concatenate(bend_costs))

    def columns(self, index: Array) -> Self:
        view = self._narrowed(index)
        view.picked = index if self.picked is None else self.picked[index]
        return view

    def _pieces(self, fetch: bool) -> tuple[list[list[Any]], Array | None]:
        """The arguments of `tiles.joined`: arrays here, or else tasks."""
        bands, strips, parts = self._tasks(tiles.array)
        if fetch:
            parts = cluster.run(parts)
        width = len(strips)
        in_order = isinstance(bands[0].place, slice)
        places = None if in_order else np.concatenate([band.place for band in bands])
        return [parts[k : k + width] for k in range(0, len(parts), width)], places

    def array(self) -> Any:
        if self.shape[0] == 0:
            return sp.csr_array(self.shape) if self.sparse else np.empty(self.shape)
        return tiles.joined(*self._pieces(fetch=True))

    def _in_one_task(self, operation: Callable[..., Any], *by_row: Array) -> Any:
        """The operation on the whole view, which one worker puts together if it must."""
        bands, strips = self._layout()
        if len(bands) == len(strips) == 1 and isinstance(bands[0].place, slice):
            return self._tasks(operation, by_row)[2][0]
        return delayed(tiles.visit_joined)(operation, *self._pieces(fetch=False), *by_row)

    def _slabs(self, axis: int) -> list[Array]:
        """The rows, or the columns, cut into parts that one task can hold at their full length."""
        layout = self._layout()
        everything = np.arange(self.shape[axis])
        if len(layout[1 - axis]) == 1:
            return [everything[span.place] for span in layout[axis]]
        return np.array_split(
            everything, min(len(everything), 1 + int(self.stored // self.copy_limit))
        )

    def _summed(self, parts: list[Any], axis: int) -> Array:
        """The sum of the slabs' tasks."""
        # Slabs that cut across the chunks are all held at once, and only workers spill to disk.
        crossing = len(self._layout()[1 - axis]) > 1 and cluster.client() is None
        step = SLABS if crossing else len(parts)
        rounds = (cluster.total(np.add, parts[k : k + step]) for k in range(0, len(parts), step))
        return reduce(np.add, (cluster.run([task])[0] for task in rounds))

    def gram(self, dtype: Any = np.float64) -> Array:
        parts = [self.columns(slab)._in_one_task(tiles.gram) for slab in self._slabs(1)]
        return np.array(self._summed(parts, axis=1), order="C")

    def add_moments(self, weights: Array, out: Array) -> None:
        (live,) = weights.nonzero()
        if len(live):
            slabs = [live[slab] for slab in self.rows(live)._slabs(0)]
            parts = [self.rows(slab)._in_one_task(tiles.moments, weights[slab]) for slab in slabs]
            out += np.triu(self._summed(parts, axis=0))

    @property
    def can_delegate(self) -> bool:
        return cluster.client() is not None

    def delegate(
        self, job: Callable[..., Any], arguments: Iterable[tuple[Any, ...]]
    ) -> Iterator[tuple[int, Any]]:
        def sent(value: Any) -> Any:
            if not isinstance(value, ChunkedDesign):
                return value
            if value.stored > value.copy_limit:
                return delayed(value)  # without its data, so the call is left to the driver
            return delayed(tiles.joined)(*value._pieces(fetch=False))

        if self.can_delegate:
            yield from cluster.share(job, [list(map(sent, own)) for own in arguments])
