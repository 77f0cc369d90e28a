"""Holds the BLAS libraries to one thread, and gives them their limits back.

A limit is the whole process's, as in OpenBLAS with its own pool, or each thread's own, as in MKL
and OpenBLAS on OpenMP from threadpoolctl 3.7. Apple's Accelerate has none that can be set.
"""

import os
import threading
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import scipy.linalg  # noqa: F401  (loads its BLAS, so that threadpoolctl finds it)
from threadpoolctl import ThreadpoolController

CORES = os.cpu_count() or 1
# Where no library has a limit to read, these give it. joblib and Dask set them for their workers.
LIMIT_VARIABLES = "VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS"


class Limit(NamedTuple):
    """The number of threads that one library may use."""

    get: Callable[[], int]
    set: Callable[[int], object]


class Limits(NamedTuple):
    of_process: list[Limit]
    of_thread: list[Limit]


Saved = list[tuple[Limit, int]]  # each limit, with the value to give back to it


def _controllers() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def _limit_of(controller: Any) -> Limit:
    # From threadpoolctl 3.8, OpenBLAS's `set_num_threads` obeys only the first thread that called
    # it. The last fit to end must restore the limit, on whichever thread it runs.
    setter = getattr(controller, "_real_set_num_threads", controller.set_num_threads)
    return Limit(controller.get_num_threads, setter)


def _is_per_thread(controller: Any) -> bool:
    """Found by trial, since it depends on the library's build, the system and threadpoolctl."""
    if controller.internal_api == "openblas" and controller.threading_layer != "openmp":
        return False
    limit = _limit_of(controller)
    before = limit.get()
    different = 2 if before == 1 else 1
    trial = threading.Thread(target=limit.set, args=[different])
    try:
        trial.start()
        trial.join()
        return limit.get() == before
    except RuntimeError:  # the system allows no more threads
        return False
    finally:
        limit.set(before)


@cache
def _limits() -> Limits:
    found = Limits([], [])
    for controller in _controllers():
        if controller.get_num_threads() is None:  # the library does not export its limit
            continue
        scope = found.of_thread if _is_per_thread(controller) else found.of_process
        scope.append(_limit_of(controller))
    return found


def _limit_from_environment() -> int:
    for name in LIMIT_VARIABLES:
        value = os.environ.get(name, "")
        if value.isdecimal() and int(value) > 0:
            return int(value)
    return CORES


def _lower(limits: Sequence[Limit]) -> Saved:
    """Set the limits to one thread, and return what they were."""
    saved = [(limit, limit.get()) for limit in limits]
    for limit in limits:
        limit.set(1)
    return saved


def restore(saved: Saved) -> None:
    for limit, count in saved:
        limit.set(count)


def hold_own() -> Saved:
    """Lower the limits that are this thread's own, for a helper of a thread that has a hold."""
    return _lower(_limits().of_thread)


def set_all(count: int) -> None:
    """Let BLAS use so many threads for the calling thread, which must have a hold."""
    limits = _limits()
    for limit in limits.of_process + limits.of_thread:
        limit.set(count)


class Holds:
    """The calls that keep BLAS at one thread.

    Each saves and restores its own thread's limits. Those of the process are saved by the first
    call in, and restored by the last call out.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._of_process: Saved = []
        self._of_threads: dict[int, Saved] = {}

    @property
    def count(self) -> int:
        return len(self._of_threads)

    def take(self) -> int:
        """Hold BLAS to one thread, and return how many it was allowed."""
        with self._lock:
            if not self._of_threads:
                self._of_process = _lower(_limits().of_process)
            own = hold_own()
            self._of_threads[threading.get_ident()] = own
            allowed = [count for _, count in self._of_process + own]
        return min(allowed) if allowed else _limit_from_environment()

    def release(self) -> None:
        with self._lock:
            restore(self._of_threads.pop(threading.get_ident(), []))
            self._restore_process_if_unheld()

    def forget_other_threads(self) -> None:
        """After a fork, only the thread that forked exists."""
        self._lock = threading.Lock()
        for thread in self._of_threads.keys() - {threading.get_ident()}:
            del self._of_threads[thread]
        self._restore_process_if_unheld()

    def _restore_process_if_unheld(self) -> None:
        if not self._of_threads:
            restore(self._of_process)
            self._of_process = []


holds = Holds()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=holds.forget_other_threads)
