"""One thread budget for a whole call, shared between BLAS and our own kernels.

Idle BLAS threads spin and would fight ours for the cores. So BLAS is held to one thread while
a call runs, `spread` does the sharing out, and `blas_threads` lends the budget back for the few
operations that are too large to leave on one core.
"""

import _thread
import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import copy_context
from typing import Any, TypeVar

from . import blas_limits, sklearn_config
from .blas_limits import CORES

Item = TypeVar("Item")
Result = TypeVar("Result")

# Work, in matrix entries read, below which starting a thread costs more than it saves.
WORTH_A_THREAD = 1_000_000
# Floating-point operations below which waking BLAS's threads costs more than it saves.
WORTH_BLAS_THREADS = 1e8
BEFORE_ALL_ITEMS = -1  # the place of an interrupt among the failures, so that it is the one raised


class _Team:
    def __init__(self, size: int) -> None:
        self.size = size
        self.cancelled = False


class _Current(threading.local):
    team: _Team | None = None
    sharing = False  # this thread is doing one share of a `spread`


_current = _Current()


def _team_size(n_jobs: int | None, allowed: int) -> int:
    if n_jobs is None:
        return allowed
    if n_jobs > 0:
        return n_jobs
    return max(1, allowed + 1 + n_jobs)


@contextmanager
def thread_budget(n_jobs: int | None) -> Iterator[None]:
    """Run the block on n_jobs threads: None is what BLAS may use, -1 the same, -2 one fewer."""
    if _current.team is not None:
        yield
        return
    try:
        allowed = blas_limits.holds.take()
        _current.team = _Team(min(_team_size(n_jobs, allowed), CORES))
        yield
    finally:
        _current.team = None
        blas_limits.holds.release()


def available() -> int:
    """How many threads the calling code may use."""
    if _current.team is None or _current.sharing:
        return 1
    return _current.team.size


def shares(count: int, work: float, per_thread: int = 1) -> list[tuple[int, int]]:
    """Cut range(count) into pieces: `per_thread` for every thread that the work is worth."""
    if work < 2 * WORTH_A_THREAD or available() == 1:
        return [(0, count)]
    threads = min(available(), int(work // WORTH_A_THREAD))
    parts = max(1, min(count, threads * per_thread))
    return [(count * k // parts, count * (k + 1) // parts) for k in range(parts)]


def is_cancelled() -> bool:
    """Whether another thread of the team was interrupted."""
    return _current.team is not None and _current.team.cancelled


def checkpoint() -> None:
    """Leave a long job if another thread of the team was interrupted."""
    if is_cancelled():
        raise CancelledError


def spread(
    job: Callable[[Item], Result], items: Sequence[Item], threads: int | None = None
) -> list[Result]:
    """[job(item) for item in items] on the team, the calling thread included.

    The helpers are bare threads that end with the call. An executor's would each be waited for as
    they start and as they stop, which makes a wide fit 15 to 40% slower. Of several errors, the
    one that a plain loop would meet is raised. `threads` overrides the team's size, for jobs that
    limit their own concurrency. The helpers work under the caller's context
    variables and its configuration of scikit-learn.
    """
    team = _current.team
    if team is None or _current.sharing or min(len(items), threads or team.size) < 2:
        return [job(item) for item in items]
    results: list[Any] = [None] * len(items)
    tickets = itertools.count()  # each `next` is atomic, so no two threads take the same item
    failures: dict[int, BaseException] = {}  # by the places of their items
    config = sklearn_config.current()
    # A bare thread cannot be joined. So each holds a lock while it works, and `_wait` takes them
    # all. One that starts after that finds no item left. The locks are re-entrant, so that an
    # interrupted caller can wait on its own.
    at_work = [threading.RLock() for _ in range(min(threads or team.size, len(items)))]

    def cancel(interrupt: BaseException) -> None:
        failures.setdefault(BEFORE_ALL_ITEMS, interrupt)
        team.cancelled = True

    def work(lock: threading.RLock) -> None:
        place = BEFORE_ALL_ITEMS
        with lock:
            try:
                _current.team = team
                _current.sharing = True
                while not failures:
                    place = next(tickets)
                    if place >= len(items):
                        break
                    results[place] = job(items[place])
            except Exception as error:
                # The others finish their items, since an earlier one's error would come first.
                failures.setdefault(place, error)
            except BaseException as interrupt:
                cancel(interrupt)

    def work_as_helper(lock: threading.RLock) -> None:
        # The lock is held until this thread's own limit on BLAS is restored.
        with lock, sklearn_config.applied(config):
            saved = blas_limits.hold_own()
            work(lock)
            blas_limits.restore(saved)

    try:
        for lock in at_work[1:]:
            context = copy_context()  # which holds NumPy's error state
            with suppress(RuntimeError):  # no room for another thread, so the others do its share
                _thread.start_new_thread(context.run, (work_as_helper, lock))
        work(at_work[0])
        _wait(at_work)
    except BaseException as interrupt:
        cancel(interrupt)
        _wait(at_work)
    _current.sharing = False
    team.cancelled = False
    if failures:
        raise failures[min(failures)]
    return results


def _wait(locks: Sequence[threading.RLock]) -> None:
    for lock in locks:
        with lock:
            pass


def blas_threads(flops: float) -> AbstractContextManager[None]:
    """Lend the budget to BLAS, if the operation is large and no other call is running."""
    if flops < WORTH_BLAS_THREADS or available() == 1 or blas_limits.holds.count > 1:
        return nullcontext()
    return _lent()


@contextmanager
def _lent() -> Iterator[None]:
    blas_limits.set_all(available())
    try:
        yield
    finally:
        blas_limits.set_all(1)
