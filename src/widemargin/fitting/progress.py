"""How often a fit reports its gap."""

import math
import time
from collections.abc import Callable

REPORT_EVERY = 0.5  # seconds
FIRST_REPORT = 1.0  # seconds. A quicker fit spends nothing on a line that nobody will see
MOST_SHARE = 0.05  # of a fit's time that such reports may take, where a pass is slow

Wording = Callable[[int, int, str, float], str]  # from the problem, iterations, method and gap


class EachProblem:
    """Hears from each problem at once, and then at intervals."""

    def __init__(self, wording: Wording, show: Callable[[str], None]) -> None:
        self._wording = wording
        self._show = show
        self._next_reports: dict[int, float] = {}

    def is_due(self, problem: int) -> bool:
        return time.monotonic() >= self._next_reports.get(problem, 0.0)

    def hear(self, problem: int, iterations: int, method: str, gap: float) -> None:
        self._show(self._wording(problem, iterations, method, gap))
        self._next_reports[problem] = time.monotonic() + REPORT_EVERY


class AnyProblem:
    """Hears at intervals from whichever problem comes next, which costs the fit next to nothing."""

    def __init__(self, wording: Wording, show: Callable[[str], None]) -> None:
        self._wording = wording
        self._show = show
        self._asked = time.monotonic()  # for the last report
        self._next_report = self._asked + FIRST_REPORT

    def is_due(self, problem: int) -> bool:
        if time.monotonic() < self._next_report:
            return False
        self._next_report = math.inf  # until this report has come
        self._asked = time.monotonic()
        return True

    def hear(self, problem: int, iterations: int, method: str, gap: float) -> None:
        self._show(self._wording(problem, iterations, method, gap))
        now = time.monotonic()
        self._next_report = now + max(REPORT_EVERY, (now - self._asked) / MOST_SHARE)
