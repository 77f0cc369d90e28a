"""Keeps Ctrl-C out of the compiler, until a point at which it can stop.

Python raises KeyboardInterrupt wherever it happens to be. In one of LLVM's callbacks or finalisers
the exception is swallowed, and LLVM may go on with a null pointer. So the signal is only noted, and
is raised as the compiler's next pass begins, or else once the function is ready.
"""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

from .. import threads


class _DeferredSignal:
    """A handler that stands in for another, and owes it the signals that come meanwhile."""

    def __init__(self, handler: Callable[[int, FrameType | None], Any]) -> None:
        self.handler = handler
        self.pending = False

    def __call__(self, _number: int, _frame: FrameType | None) -> None:
        self.pending = True

    def deliver(self) -> None:
        if self.pending:
            self.pending = False
            self.handler(signal.SIGINT, None)


def _handler_of_this_thread() -> Any:
    """Python runs handlers on the main thread alone."""
    if threading.get_ident() == threading.main_thread().ident:
        return signal.getsignal(signal.SIGINT)
    return None


class _StopBetweenPasses(event.Listener):
    def on_start(self, _: Any) -> None:
        # Numba would take any Exception, such as a program's own handler may raise, for an error of
        # typing, and remember it. Only KeyboardInterrupt is sure to pass through.
        if threads.is_cancelled():
            raise KeyboardInterrupt
        deferred = _handler_of_this_thread()
        if isinstance(deferred, _DeferredSignal) and deferred.handler is signal.default_int_handler:
            deferred.deliver()

    def on_end(self, _: Any) -> None:
        pass


@contextmanager
def _ctrl_c_deferred() -> Iterator[None]:
    handler = _handler_of_this_thread()
    already_deferred = isinstance(handler, _DeferredSignal)  # by the function that calls this one
    if already_deferred or not callable(handler):
        yield
        return
    deferred = _DeferredSignal(handler)
    signal.signal(signal.SIGINT, deferred)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        deferred.deliver()


@contextmanager
def safe_points() -> Iterator[None]:
    """For a block that compiles or loads. One thread at a time may."""
    # The lock comes first, so that Ctrl-C can end the wait for another thread's compilation.
    with (
        global_compiler_lock,
        _ctrl_c_deferred(),
        event.install_listener("numba:run_pass", _StopBetweenPasses()),
    ):
        yield
