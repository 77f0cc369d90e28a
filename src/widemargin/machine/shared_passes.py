"""Jobs that go in step, so that they share each costly pass over the data.

Every job has a thread of its own, and only as many run at once as the budget allows. A job that is
about to make a pass calls `meet`, which waits until every other job has done so too, or has ended.
So it must hold no lock then, as it would inside a `cached_property`: see `lazy`.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from typing import Any

from .threads import Item, Result, available, spread

Serve = Callable[[list[Any]], list[Any]]  # from all the requests to their answers


class _Request:
    def __init__(self, content: Any, serve: Serve) -> None:
        self.content = content
        self.serve = serve
        self.is_answered = False
        self.answer: Any = None
        self.error: BaseException | None = CancelledError()  # until it has been served


def _serve(requests: list[_Request]) -> None:
    """Those of one kind together."""
    for serve in dict.fromkeys(request.serve for request in requests):
        alike = [request for request in requests if request.serve is serve]
        try:
            answers = serve([request.content for request in alike])
        except Exception as error:
            for request in alike:
                request.error = error
        else:
            for request, answer in zip(alike, answers, strict=True):
                request.answer, request.error = answer, None


class _Party:
    def __init__(self, running: int) -> None:
        self._changed = threading.Condition()
        self._most_running = running
        self._running: set[int] = set()  # the threads that have a turn
        self._members: set[int] = set()
        self._waiting: dict[int, _Request] = {}

    def _take_turn(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: len(self._running) < self._most_running)
            self._running.add(threading.get_ident())

    def run(self, job: Callable[[Item], Result], item: Item) -> Result:
        me = threading.get_ident()
        try:
            _current.party = self
            with self._changed:
                self._members.add(me)
            self._take_turn()
            return job(item)
        finally:
            _current.party = None
            with self._changed:
                self._members.discard(me)
                self._running.discard(me)
                self._waiting.pop(me, None)
                self._changed.notify_all()

    def meet(self, request: _Request) -> None:
        """Returns once the request is answered. The first to see that all are waiting serves."""
        me = threading.get_ident()
        taken: list[_Request] = []
        try:
            with self._changed:
                self._running.discard(me)
                self._waiting[me] = request
                self._changed.notify_all()
                self._changed.wait_for(
                    lambda: request.is_answered or len(self._waiting) == len(self._members)
                )
                if not request.is_answered:
                    taken = list(self._waiting.values())
                    self._waiting.clear()
            _current.party = None  # a pass that serving makes has nobody to wait for
            _serve(taken)
        finally:  # even after Ctrl-C, nobody may be left waiting
            _current.party = self
            with self._changed:
                for served in taken:
                    served.is_answered = True
                self._changed.notify_all()
        self._take_turn()


class _Current(threading.local):
    party: _Party | None = None


_current = _Current()


def in_step(job: Callable[[Item], Result], items: Sequence[Item], most: int) -> list[Result]:
    """[job(item) for item in items], with up to `most` of them in step."""
    if len(items) < 2 or _current.party is not None:
        return [job(item) for item in items]
    party = _Party(running=available())
    return spread(lambda item: party.run(job, item), items, threads=most)


def is_in_step() -> bool:
    return _current.party is not None


def meet(content: Any = None, serve: Serve = list) -> Any:
    """This job's entry of serve(contents), which one thread computes for all the jobs in step."""
    if _current.party is None:
        return serve([content])[0]
    request = _Request(content, serve)
    _current.party.meet(request)
    if request.error is not None:
        raise request.error
    return request.answer
