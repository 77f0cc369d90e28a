"""Runs tasks on the active `distributed.Client`, or on Dask's local scheduler without one."""

import pickle
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, reduce
from operator import itemgetter
from typing import Any

import cloudpickle
import dask
import dask.threaded
import numpy as np
from dask.base import get_scheduler

from ...machine.threads import checkpoint, thread_budget

FAN_IN = 4
_submitting = threading.Lock()


class AwayError(Exception):
    """A job on a worker needs a pass over all the data, which only the driver can ask for."""


def client() -> Any:
    owner = getattr(get_scheduler(), "__self__", None)
    return owner if hasattr(owner, "gather") else None


def runs_in_this_process() -> bool:
    """Whether a task works on the very objects that it is given, and not on copies."""
    return get_scheduler() in (None, dask.get, dask.threaded.get)


def _submit(tasks: Sequence[Any]) -> list[Any]:
    # The vectors travel in the graph, from which the scheduler can repeat a dead worker's tasks.
    with _submitting, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
        return list(client().compute(tasks, optimize_graph=False))


def _gather(futures: Sequence[Any]) -> list[Any]:
    """Straight from the workers, where they are sure to be within reach."""
    local = type(client().cluster).__name__ == "LocalCluster"
    return list(client().gather(futures, direct=local or None))


def run(tasks: Sequence[Any]) -> list[Any]:
    checkpoint()
    if not tasks or client() is None:
        return list(dask.compute(*tasks, optimize_graph=False))
    return _gather(_submit(tasks))


def run_but_first(tasks: Sequence[Any]) -> tuple[list[Any], Callable[[], list[Any]]]:
    """Each task's tuple without its first item, and a function that fetches those items."""
    if client() is None:
        found = run(tasks)
        return [own[1:] for own in found], lambda: [own[0] for own in found]
    count = len(tasks)
    futures = _submit([*tasks, *(task[1:] for task in tasks)])
    return _gather(futures[count:]), lambda: _gather(client().map(itemgetter(0), futures[:count]))


def total(merge: Callable[[Any, Any], Any], parts: list[Any]) -> Any:
    """Merge arrays, or tasks on the workers, in a fixed order: a rerun gives the same bits."""
    fold = dask.delayed(reduce) if dask.is_dask_collection(parts[0]) else reduce
    while len(parts) > 1:
        parts = [fold(merge, parts[k : k + FAN_IN]) for k in range(0, len(parts), FAN_IN)]
    return parts[0]


class _Parcel:
    """A job that travels once to each worker, and is opened once there."""

    def __init__(self, pickled: bytes) -> None:
        self.pickled = pickled

    def __reduce__(self) -> tuple[Any, ...]:
        return _Parcel, (self.pickled,)

    @cached_property
    def job(self) -> Callable[..., Any]:
        return cloudpickle.loads(self.pickled)


def _attempt(parcel: _Parcel, *arguments: Any) -> list[Any]:
    try:
        with thread_budget(1), np.errstate(all="ignore"):
            return [parcel.job(*arguments)]
    except AwayError:
        return []


def share(job: Callable[..., Any], arguments: Sequence[Sequence[Any]]) -> Iterator[tuple[int, Any]]:
    """See `Design.delegate`. It needs a client."""
    from distributed import as_completed

    try:
        parcel = dask.delayed(_Parcel(cloudpickle.dumps(job)))
    except (TypeError, pickle.PicklingError):  # a scorer that holds a lock or a file, say
        return
    futures = _submit([dask.delayed(_attempt)(parcel, *own) for own in arguments])
    numbers = {future.key: k for k, future in enumerate(futures)}
    try:
        for batch in as_completed(futures, loop=client().loop).batches():
            for future, results in zip(batch, _gather(batch), strict=True):
                yield from ((numbers[future.key], result) for result in results)
    finally:
        client().cancel(futures)
