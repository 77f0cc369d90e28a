"""Lets the command line load the solvers while another thread parses its file."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Seconds. A parser's thread waits so long for the GIL after each call of Arrow.
SWITCH_INTERVAL = 2e-4

_work: ContextVar[Callable[[], None] | None] = ContextVar("meanwhile", default=None)


@contextmanager
def when_waiting(work: Callable[[], None]) -> Iterator[None]:
    """`work` may be called any number of times, and must do nothing after the first."""
    token = _work.set(work)
    try:
        yield
    finally:
        _work.reset(token)


def use_the_wait() -> None:
    """For a thread that is about to wait for others, which neither import nor warn."""
    work = _work.get()
    if work is None:
        return
    usual = sys.getswitchinterval()
    sys.setswitchinterval(SWITCH_INTERVAL)
    try:
        work()
    finally:
        sys.setswitchinterval(usual)
