"""Lets the command line hear how a long call is getting on, without a setting for it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Watcher = Callable[[str], None]  # takes a few words on the present state

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


def watcher() -> Watcher | None:
    return _watcher.get()


@contextmanager
def watched_by(new: Watcher | None) -> Iterator[None]:
    token = _watcher.set(new)
    try:
        yield
    finally:
        _watcher.reset(token)
