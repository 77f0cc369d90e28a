"""Turns a Dask DataFrame of one numeric type into a Dask array. Nothing is computed."""

from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize


def optimised_array(frame: Any) -> Any:
    """The rows in order, in the chunks that Dask's optimiser finds best."""
    array = frame.to_dask_array()
    return array.map_blocks(np.ascontiguousarray, meta=np.empty((0, 0), array.dtype))


def aligned_array(frame: Any) -> Any:
    """A chunk for each partition, so that a result for each row can be assigned to the frame.

    The full optimiser would fuse small files, and it drops the files that a filter rules out.
    """
    simplified = frame.simplify()  # which reads only the columns that are needed
    if simplified.npartitions == frame.npartitions:
        frame = simplified
    partitions = frame.__dask_keys__()
    name = f"partitions-{tokenize(partitions)}"
    graph = dict(frame.__dask_graph__())
    for number, partition in enumerate(partitions):
        graph[name, number, 0] = (np.ascontiguousarray, partition)
    chunks = (np.nan,) * len(partitions), (len(frame.columns),)
    return da.Array(graph, name, chunks, meta=np.empty((0, 0), frame.dtypes.iloc[0]))
