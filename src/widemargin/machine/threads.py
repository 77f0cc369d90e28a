"""One thread budget for a whole call, shared between BLAS and our own kernels.

Idle BLAS threads spin and would fight ours for the cores. So BLAS is held to one thread while
a call runs, `spread` does the sharing out, and `blas_threads` lends the budget back for the few
operations that are too large to leave on one core.
"""

import _thread
import itertools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (loads its BLAS, so that threadpoolctl finds it)
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

# Work, in matrix entries read, below which starting a thread costs more than it saves.
WORTH_A_THREAD = 1_000_000
CORES = os.cpu_count() or 1


@cache
def _libraries() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


class _BlasLimit:
    """BLAS's limit belongs to the process: the first call in saves it, the last out restores it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.saved: list[int] = []

    def hold(self) -> int:
        """Hold BLAS to one thread, and return how many it was allowed."""
        with self.lock:
            if self.holders == 0:
                self.saved = [library.get_num_threads() for library in _libraries()]
                self.set(1)
            self.holders += 1
            return min(self.saved, default=CORES)

    def release(self) -> None:
        with self.lock:
            self.holders -= 1
            if self.holders == 0:
                self.restore()

    def set(self, count: int) -> None:
        for library in _libraries():
            library.set_num_threads(count)

    def restore(self) -> None:
        for library, count in zip(_libraries(), self.saved, strict=True):
            library.set_num_threads(count)

    def forget_other_threads(self) -> None:
        """After a fork, the threads that held the limit no longer exist."""
        if self.holders:
            self.restore()
        self.lock, self.holders = threading.Lock(), 0


class _Team:
    def __init__(self, size: int) -> None:
        self.size = size
        self.cancelled = False


class _Current(threading.local):
    team: _Team | None = None
    sharing = False  # this thread is doing one share of a `spread`


_limit = _BlasLimit()
_current = _Current()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_limit.forget_other_threads)


@contextmanager
def thread_budget(n_jobs: int | None) -> Iterator[None]:
    """Run the block on n_jobs threads: None is what BLAS may use, -1 the same, -2 one fewer."""
    if _current.team is not None:
        yield
        return
    allowed = _limit.hold()
    size = allowed if n_jobs is None else n_jobs if n_jobs > 0 else max(1, allowed + 1 + n_jobs)
    _current.team = _Team(min(size, CORES))
    try:
        yield
    finally:
        _current.team = None
        _limit.release()


def available() -> int:
    """How many threads the calling code may use."""
    return 1 if _current.team is None or _current.sharing else _current.team.size


def shares(count: int, work: float, each: int = 1) -> list[tuple[int, int]]:
    """Cut range(count) into pieces: `each` for every thread that the work is worth."""
    threads = 1 if work < 2 * WORTH_A_THREAD else min(available(), int(work // WORTH_A_THREAD))
    if threads == 1:
        return [(0, count)]
    parts = max(1, min(count, threads * each))
    return [(count * k // parts, count * (k + 1) // parts) for k in range(parts)]


def checkpoint() -> None:
    """Leave a long job if another thread of the team was interrupted."""
    if _current.team is not None and _current.team.cancelled:
        raise CancelledError


def spread(job: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """[job(item) for item in items] on the team, the calling thread included.

    The helpers are bare threads that end with the call. An executor's would each be waited for as
    they start and as they stop, which takes longer than a small fit. Of several errors, the one
    that a plain loop would meet is raised.
    """
    team = _current.team
    if team is None or len(items) < 2 or available() < 2:
        return [job(item) for item in items]
    results: list[Any] = [None] * len(items)
    tickets = itertools.count()
    failures: list[tuple[int, BaseException]] = []
    at_work = [threading.RLock() for _ in range(min(team.size, len(items)))]

    def work(lock: threading.RLock) -> None:
        k = -1
        with lock:
            try:
                _current.team, _current.sharing = team, True
                while not failures and (k := next(tickets)) < len(items):
                    results[k] = job(items[k])
            except Exception as error:  # an earlier item, still at work, may fail as well
                failures.append((k, error))
            except BaseException as error:
                failures.append((-1, error))
                team.cancelled = True

    try:
        for lock in at_work[1:]:  # NumPy's error state lives in the context
            with suppress(RuntimeError):  # no room for another thread, so the others do its share
                _thread.start_new_thread(copy_context().run, (work, lock))
        work(at_work[0])
        _wait(at_work)
    except BaseException as error:
        failures.append((-1, error))
        team.cancelled = True
        _wait(at_work)
    _current.sharing = team.cancelled = False
    if failures:
        raise min(failures, key=lambda failure: failure[0])[1]
    return results


def _wait(locks: Sequence[threading.RLock]) -> None:
    for lock in locks:
        with lock:
            pass


def blas_threads(flops: float) -> AbstractContextManager[None]:
    """Lend the budget to BLAS, if the operation is large and no other call is running."""
    return nullcontext() if flops < 1e8 or available() == 1 or _limit.holders > 1 else _lent()


@contextmanager
def _lent() -> Iterator[None]:
    _limit.set(available())
    try:
        yield
    finally:
        _limit.set(1)
