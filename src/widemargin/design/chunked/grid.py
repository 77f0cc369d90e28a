"""A Dask array, chunked along either axis or both. A pass is one task for each chunk."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial, reduce
from itertools import product
from typing import Any, Self
from uuid import uuid4

import numpy as np
import scipy.sparse as sp
from dask import delayed
from dask.utils import funcname
from numpy.typing import DTypeLike

from ...machine.arrays import Array
from .. import precise
from ..base import Design, Scan
from ..derived.statistics import ColumnSums, Ranges
from ..host import host_design
from ..passes import Ramp
from ..remote import RemoteDesign
from . import cluster, tiles
from .layout import ChunkLayout, Span, spans
from .row_order import OrderCheck

MERGED_HERE = 2**20  # the most partial sums that are added up here, and not on the workers
LONG_VECTOR = 2**13  # entries from which a vector is sent once to a worker, not with each task
SLABS_AT_ONCE = 4  # put together at a time in this process, each time from all the chunks

Operation = Callable[..., Any]  # one of those in `tiles`
Task = Any  # Dask's `Delayed`


def _message(span: Span, vectors: Sequence[Array], readers: int) -> tiles.Message | Task:
    """The span's parts of the vectors, for so many tasks. An empty vector stays empty."""
    parts = [vector[..., span.place] if vector.shape[-1] else vector for vector in vectors]
    message = tiles.Message(span.length, span.index_in_chunk, parts)
    is_worth_sharing = readers > 1 and span.length > LONG_VECTOR
    return delayed(message) if is_worth_sharing else message


def _sum_of_slabs(tasks: list[Task], cut_across_chunks: bool) -> Array:
    # Slabs that cut across the chunks are all held at once, and only workers spill to disk.
    must_save_memory = cut_across_chunks and cluster.client() is None
    step = SLABS_AT_ONCE if must_save_memory else len(tasks)
    rounds = (cluster.merged(np.add, tasks[k : k + step]) for k in range(0, len(tasks), step))
    return reduce(np.add, (cluster.run([task])[0] for task in rounds))


class ChunkedDesign(RemoteDesign):
    has_costly_passes = True
    chosen_columns: Array | None = None  # None is all

    def __init__(self, X: Any) -> None:
        # Without a cluster nothing is kept, so that X may be larger than memory. With one, the
        # workers keep the chunks for as long as `self._kept` lives.
        self._kept = X if cluster.client() is None else X.persist()
        self.chunks = self._kept.to_delayed()
        self.given_type = X.dtype
        # An array made from delayed sparse matrices says that it is dense.
        (self.omits_zeros,) = cluster.run([delayed(tiles.is_sparse)(self.chunks[0, 0])])
        self.density = 1.0
        self.orders = {place: OrderCheck() for place in np.ndindex(self.chunks.shape)}

        heights, widths = X.chunks
        sizes_are_unknown = np.isnan(X.size)
        # In this process the first pass notes the rows' order. Elsewhere its notes would be lost.
        if self.omits_zeros or sizes_are_unknown or not cluster.runs_in_this_process():
            heights, widths = self._measure()
        self.row_edges = np.cumsum([0, *heights])
        self.column_edges = np.cumsum([0, *widths])
        self.shape = int(self.row_edges[-1]), int(self.column_edges[-1])

    def _measure(self) -> tuple[list[int], list[int]]:
        """The chunks' heights and widths, from a pass that also notes density and row order."""
        found = cluster.run([delayed(tiles.measure)(chunk) for chunk in self.chunks.flat])
        measured = dict(zip(np.ndindex(self.chunks.shape), found, strict=True))
        self.orders = {place: chunk.order for place, chunk in measured.items()}
        entries = sum(chunk.height * chunk.width for chunk in found)
        self.density = sum(chunk.stored for chunk in found) / max(1, entries)
        band_count, strip_count = self.chunks.shape
        heights = [measured[i, 0].height for i in range(band_count)]
        widths = [measured[0, j].width for j in range(strip_count)]
        return heights, widths

    def __getstate__(self) -> dict[str, Any]:
        """A copy in a worker's job knows the shape, and cannot reach the data."""
        return vars(self) | {"_kept": None, "chunks": None, "orders": {}}

    @property
    def stored(self) -> int:
        return int(self.density * self.shape[0] * self.shape[1])

    # Tasks

    def _layout(self) -> ChunkLayout:
        if self.chunks is None:
            raise cluster.NeedsTheDataError
        has_all_rows = len(self.chosen) == 0 and self.shape[0] > 0
        bands = spans(self.row_edges, None if has_all_rows else self.chosen)
        strips = spans(self.column_edges, self.chosen_columns)
        return ChunkLayout(bands, strips)

    def _tasks(
        self,
        operation: Operation,
        layout: ChunkLayout,
        row_vectors: Sequence[Array] = (),
        column_vectors: Sequence[Array] = (),
    ) -> list[Task]:
        """A task for each of the layout's chunks."""
        bands, strips = layout
        column_vectors = [self.centre, self.scale, *column_vectors]
        to_band = {band.number: _message(band, row_vectors, len(strips)) for band in bands}
        to_strip = {strip.number: _message(strip, column_vectors, len(bands)) for strip in strips}
        # The scheduler learns how long tasks take by their name.
        name = f"{funcname(operation)}-{uuid4().hex}"
        visit = delayed(partial(tiles.visit, operation, self.omits_zeros), name=name)
        tasks = []
        for i, j in product(to_band, to_strip):
            arguments = self.chunks[i, j], self.orders[i, j], to_band[i], to_strip[j]
            tasks.append(visit(*arguments, dask_key_name=(name, i, j)))
        return tasks

    def _merged_pass(
        self,
        operation: Callable[..., tiles.Results],
        row_vectors: Sequence[Array] = (),
        column_vectors: Sequence[Array] = (),
        per_row: int = 0,
        per_column: int = 0,
        merge: Callable[[Array, Array], Array] = np.add,
    ) -> tiles.Results:
        """The chunks' results, merged into so many values for each row and for each column."""
        n, d = self.shape
        found = tiles.Results(np.zeros((per_row, n)), np.zeros((per_column, d)))
        layout = self._layout()
        bands, strips = layout
        if not bands or not strips:
            return found

        parts = self._tasks(operation, layout, row_vectors, column_vectors)
        partial_sums = per_row * n * (len(strips) - 1) + per_column * d * (len(bands) - 1)
        merges_here = partial_sums <= MERGED_HERE
        if merges_here:
            parts = cluster.run(parts)

        totals = []
        destinations = []
        if per_row:
            for band, in_band in zip(bands, layout.by_band(parts), strict=True):
                totals.append(cluster.merged(merge, [part.per_row for part in in_band]))
                destinations.append((found.per_row, band.place))
        if per_column:
            for strip, in_strip in zip(strips, layout.by_strip(parts), strict=True):
                totals.append(cluster.merged(merge, [part.per_column for part in in_strip]))
                destinations.append((found.per_column, strip.place))
        if not merges_here:
            totals = cluster.run(totals)

        for (out, place), total in zip(destinations, totals, strict=True):
            out[:, place] = total
        return found

    def array_task(self) -> Task:
        """`array`, as a task that puts the view together on one worker."""
        layout = self._layout()
        pieces = layout.by_band(self._tasks(tiles.array, layout))
        return delayed(tiles.joined)(pieces, layout.row_places)

    def one_task(self, operation: Operation, *row_vectors: Array) -> Task:
        """The operation on the whole view, which one worker puts together if it must."""
        layout = self._layout()
        is_in_one_chunk = len(layout.bands) == 1 and len(layout.strips) == 1
        if is_in_one_chunk and layout.row_places is None:
            (task,) = self._tasks(operation, layout, row_vectors)
            return task
        pieces = layout.by_band(self._tasks(tiles.array, layout))
        return delayed(tiles.visit_joined)(operation, pieces, layout.row_places, *row_vectors)

    def _slabs(self, count: int, along: list[Span], across: list[Span]) -> list[Array]:
        """Cut `count` rows, or columns, into slabs that one task can hold at their full length."""
        everything = np.arange(count)
        if len(across) == 1:
            return [everything[span.place] for span in along]
        slab_count = 1 + int(self.stored // self.copy_limit)
        return np.array_split(everything, min(count, slab_count))

    # The core

    def columns(self, index: Array) -> Self:
        view = self._view_for_columns(index)
        view.chosen_columns = index if self.chosen_columns is None else self.chosen_columns[index]
        return view

    def array(self) -> Any:
        if self.shape[0] == 0:
            return sp.csr_array(self.shape) if self.omits_zeros else np.empty(self.shape)
        layout = self._layout()
        pieces = cluster.run(self._tasks(tiles.array, layout))
        return tiles.joined(layout.by_band(pieces), layout.row_places)

    # Passes that run where the chunks are

    def _products(self, W: Array, B: Array) -> tuple[Array, Array]:
        return self._merged_pass(tiles.products, [B], [W], per_row=len(W), per_column=len(B))

    def precise_products(self, w: Array, beta: Array) -> tuple[Array, Array]:
        return self._merged_pass(
            tiles.precise_products, [beta], [w], per_row=2, per_column=2, merge=precise.added
        )

    def squared_norms(self) -> Array:
        (norms,) = self._merged_pass(tiles.squared_norms, per_row=1).per_row
        return norms

    def longest(self) -> float:
        """Where chunks hold whole rows, each sends one number."""
        layout = self._layout()
        if len(layout.strips) > 1:
            return super().longest()
        return float(np.max(cluster.run(self._tasks(Design.longest, layout))))

    def column_sums(self, weights: Array, about: Array) -> ColumnSums:
        found = self._merged_pass(tiles.column_sums, [weights], [about], per_column=3)
        return ColumnSums(*found.per_column)

    def ranges(self) -> Ranges:
        found = self._merged_pass(tiles.ranges, per_column=3, merge=np.maximum)
        minus_low, high, has_omitted_zeros = found.per_column
        return Ranges(-minus_low, high, full=has_omitted_zeros == 0)

    def scan(self, w: Array, y: Array, costs: Array, ramp: Ramp, most: int) -> Scan:
        layout = self._layout()
        if len(layout.strips) > 1 or most > self.row_copy_limit:
            return self._scan_in_two_passes(w, y, costs, ramp, most)
        tasks = self._tasks(partial(tiles.scan, ramp, most / len(y)), layout, [y, costs], [w])
        fetch_margins, totals = cluster.run_leaving_first(tasks)

        def margins() -> Array:
            out = np.empty(len(y))
            for band, part in zip(layout.bands, fetch_margins(), strict=True):
                out[band.place] = part
            return out

        return Scan(
            margins=margins,
            loss=sum(part.loss for part in totals),
            on_bend=sum(part.on_bend for part in totals),
            sums=np.sum([part.sums for part in totals], axis=0),
            bend=host_design(tiles.joined([[part.bend] for part in totals], None)),
            bend_costs=np.concatenate([part.bend_costs for part in totals]),
        )

    def _scan_in_two_passes(self, w: Array, y: Array, costs: Array, ramp: Ramp, most: int) -> Scan:
        """It needs no chunk to hold whole rows, and leaves the rows of the bend where they are."""
        margins = y * (self.dot(w) + ramp.b)
        heights = np.clip((ramp.high - margins) / (ramp.high - ramp.low), 0, 1)
        weights = np.where([y < 0, y > 0], costs * heights, 0.0)
        sums = np.column_stack([self.tdot(weights), weights.sum(axis=1)])
        return self._finished_scan(margins, sums, costs, ramp, most)

    def gram(self, dtype: DTypeLike = np.float64) -> Array:
        bands, strips = self._layout()
        slabs = self._slabs(self.shape[1], along=strips, across=bands)
        tasks = [self.columns(slab).one_task(tiles.gram) for slab in slabs]
        return np.array(_sum_of_slabs(tasks, cut_across_chunks=len(bands) > 1), order="C")

    def add_moments(self, weights: Array, out: Array) -> None:
        weighted_rows = np.flatnonzero(weights)
        if len(weighted_rows):
            out += np.triu(self.rows(weighted_rows).moments(weights[weighted_rows]))

    def moments(self, weights: Array) -> Array:
        """The matrix that `add_moments` adds, from all the view's rows."""
        bands, strips = self._layout()
        slabs = self._slabs(self.shape[0], along=bands, across=strips)
        tasks = [self.rows(slab).one_task(tiles.moments, weights[slab]) for slab in slabs]
        return _sum_of_slabs(tasks, cut_across_chunks=len(strips) > 1)

    # Whole jobs on the workers

    @property
    def can_delegate(self) -> bool:
        return cluster.client() is not None

    def delegate(
        self, job: Callable[..., Any], arguments: Iterable[tuple[Any, ...]]
    ) -> Iterator[tuple[int, Any]]:
        if self.can_delegate:
            calls = [[_as_sent(argument) for argument in call] for call in arguments]
            yield from cluster.share(job, calls)


def _as_sent(argument: Any) -> Any:
    """What a delegated job is given in place of this argument."""
    if not isinstance(argument, ChunkedDesign):
        return argument
    if argument.stored > argument.copy_limit:
        return delayed(argument)  # without its data, so the call is left to the driver
    return argument.array_task()
