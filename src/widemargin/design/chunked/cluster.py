"""Runs tasks on the active `distributed.Client`, or on Dask's local scheduler without one."""

import pickle
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, reduce
from itertools import chain, islice
from operator import itemgetter
from typing import Any, NamedTuple

import cloudpickle
import dask
import dask.threaded
import numpy as np
from dask.base import get_scheduler

from ...machine import sklearn_config
from ...machine.shared_passes import meet
from ...machine.threads import checkpoint, thread_budget

FAN_IN = 4  # parts that one task merges
# Vectors travel in the graph, from which the scheduler can repeat a dead worker's tasks.
ALLOW_LARGE_GRAPHS = {"distributed.admin.large-graph-warning-threshold": "1 PB"}
_config_lock = threading.Lock()  # Dask's settings are the whole process's


class NeedsTheDataError(Exception):
    """A job on a worker needs a pass over all the data, which only the driver can ask for."""


def client() -> Any:
    """The active client, or None. This spares importing `distributed`."""
    owner = getattr(get_scheduler(), "__self__", None)
    return owner if hasattr(owner, "gather") else None


def is_in_a_task() -> bool:
    """Whether this thread runs a worker's task, which must not wait for other tasks."""
    from distributed.worker import thread_state

    return hasattr(thread_state, "key")


def runs_in_this_process() -> bool:
    """Whether a task works on the very objects that it is given, and not on copies."""
    return get_scheduler() in (None, dask.get, dask.threaded.get)


def _submit(tasks: Sequence[Any]) -> list[Any]:
    with _config_lock, dask.config.set(ALLOW_LARGE_GRAPHS):
        return list(client().compute(tasks, optimize_graph=False))


def _gather(futures: Sequence[Any]) -> list[Any]:
    """Straight from the workers if they are sure to be within reach, else as the client is set."""
    is_local = type(client().cluster).__name__ == "LocalCluster"
    return list(client().gather(futures, direct=True if is_local else None))


def _run_together(groups: list[Sequence[Any]]) -> list[list[Any]]:
    """In one graph, so that each chunk is computed once, and there is one trip to the workers."""
    tasks = list(chain.from_iterable(groups))
    if tasks and client() is not None:
        results = iter(_gather(_submit(tasks)))
    else:
        results = iter(dask.compute(*tasks, optimize_graph=False))
    return [list(islice(results, len(group))) for group in groups]


def run(tasks: Sequence[Any]) -> list[Any]:
    """Along with the tasks of any jobs that go in step with this one."""
    checkpoint()
    return meet(tasks, _run_together)


def run_leaving_first(tasks: Sequence[Any]) -> tuple[Callable[[], list[Any]], list[Any]]:
    """Run tasks that give pairs. Return a function that fetches the firsts, and the seconds."""
    if client() is None:
        firsts, seconds = zip(*run(tasks), strict=True)
        return lambda: list(firsts), list(seconds)

    meet()  # the scheduler then has all the jobs' tasks at about the same time
    futures = _submit([*tasks, *(task[1] for task in tasks)])
    pair_futures = futures[: len(tasks)]
    second_futures = futures[len(tasks) :]

    def fetch_firsts() -> list[Any]:
        return _gather(client().map(itemgetter(0), pair_futures))

    return fetch_firsts, _gather(second_futures)


def merged(merge: Callable[[Any, Any], Any], parts: list[Any]) -> Any:
    """Merge arrays, or tasks on the workers, in a fixed order: a rerun gives the same bits."""
    fold = dask.delayed(reduce) if dask.is_dask_collection(parts[0]) else reduce
    while len(parts) > 1:
        parts = [fold(merge, parts[k : k + FAN_IN]) for k in range(0, len(parts), FAN_IN)]
    return parts[0]


class _PickledJob:
    """A job that travels once to each worker, and is unpickled once there."""

    def __init__(self, pickled: bytes) -> None:
        self.pickled = pickled

    def __reduce__(self) -> tuple[Any, ...]:
        return _PickledJob, (self.pickled,)

    @cached_property
    def job(self) -> Callable[..., Any]:
        return cloudpickle.loads(self.pickled)


class _Outcome(NamedTuple):
    is_done: bool
    result: Any = None


def _attempt(pickled: _PickledJob, config: sklearn_config.Config, *arguments: Any) -> _Outcome:
    try:
        with thread_budget(1), np.errstate(all="ignore"), sklearn_config.applied(config):
            return _Outcome(is_done=True, result=pickled.job(*arguments))
    except NeedsTheDataError:
        return _Outcome(is_done=False)


def share(job: Callable[..., Any], calls: Sequence[Sequence[Any]]) -> Iterator[tuple[int, Any]]:
    """See `Design.delegate`. It needs a client."""
    from distributed import as_completed

    try:
        pickled = dask.delayed(_PickledJob(cloudpickle.dumps(job)))
    except (TypeError, pickle.PicklingError):  # a scorer that holds a lock or a file, say
        return
    config = sklearn_config.current()
    futures = _submit([dask.delayed(_attempt)(pickled, config, *arguments) for arguments in calls])
    call_numbers = {future.key: number for number, future in enumerate(futures)}
    try:
        for batch in as_completed(futures, loop=client().loop).batches():
            for future, outcome in zip(batch, _gather(batch), strict=True):
                future.release()  # or its worker would hold the result until the last is done
                if outcome.is_done:
                    yield call_numbers[future.key], outcome.result
    finally:
        client().cancel(futures)
