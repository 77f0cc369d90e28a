"""Reads a matrix in blocks of rows, and shares a pass over them out between the threads."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...machine.arrays import Array
from ...machine.shared_passes import meet
from ...machine.threads import checkpoint, shares, spread
from .. import passes
from ..rows import Rows

COPY_LIMIT = 2**24  # entries that may be copied at a time out of a file, a cluster or a device
BLOCK_ENTRIES = 2**26  # few enough that a pass often comes back to Python, which sees Ctrl-C
DENSE_SHARE = 1 / 8  # of the entries. If more are stored, dense arithmetic is the quicker
ROW_OVERHEAD = 16  # starting on a row costs about as much as reading so many entries

Block = tuple[Rows, int, int]  # rows start to stop of a matrix, start, and stop
CompiledPass = Callable[..., None]  # takes a `Block`'s entries, and then its own arguments


class Blocks(ABC):
    """An n x d matrix that can be read a block of rows at a time."""

    shape: tuple[int, int]
    copy_limit: float = math.inf  # the most entries that a caller may copy into this process
    omits_zeros = False  # whether the blocks are `SparseRows`
    given_type: np.dtype = np.dtype(np.float64)  # of the values as the caller gave them

    @abstractmethod
    def block(self, start: int, stop: int) -> Rows:
        """Rows start to stop of the view, for compiled code. Several threads may ask at once."""

    @property
    def stored(self) -> int:
        """About how many entries a pass over the matrix reads."""
        n, d = self.shape
        return n * d

    @property
    def is_dense(self) -> bool:
        """Whether dense arithmetic suits it, however it is stored."""
        n, d = self.shape
        return self.stored > DENSE_SHARE * n * d

    def panel(self, first: int, last: int) -> Array:
        """Columns first to last as a dense array. For few rows or few columns."""
        out = np.zeros((self.shape[0], last - first))
        self._run_pass(passes.copy_columns, first, last, out)
        return out

    def _rows_per_block(self) -> int:
        entries = int(min(BLOCK_ENTRIES, self.copy_limit))
        return max(1, self.shape[0] * entries // max(1, self.stored))

    def _blocks(self, start: int, stop: int) -> Iterator[Block]:
        step = self._rows_per_block()
        # Jobs in step keep within a copy's length of each other, so the system's cache serves them.
        rows_between_meetings = self.shape[0] * self.copy_limit / max(1, self.stored)
        next_meeting: float = start if stop - start > rows_between_meetings else math.inf
        for first in range(start, stop, step):
            checkpoint()
            if first >= next_meeting:
                meet()
                next_meeting += rows_between_meetings
            last = min(first + step, stop)
            yield self.block(first, last), first, last

    def _pass_by_thread(
        self, function: CompiledPass, arguments: Callable[[], tuple[Any, ...]], cost: float = 1
    ) -> list[Array]:
        """Run a pass, with `arguments()` made anew for each thread. Return each one's last.

        `cost` is the pass's work, as a multiple of reading the matrix once.
        """

        def run(share: tuple[int, int]) -> Array:
            own_arguments = arguments()
            for block in self._blocks(*share):
                function(*block, *own_arguments)
            return own_arguments[-1]

        n = self.shape[0]
        work = cost * (self.stored + ROW_OVERHEAD * n)
        return spread(run, shares(n, work))

    def _run_pass(self, function: CompiledPass, *arguments: Any, cost: float = 1) -> None:
        """Run a pass that writes a result for each row, so that the threads can share an output."""
        self._pass_by_thread(function, lambda: arguments, cost)

    def _sum_pass(
        self, function: CompiledPass, *arguments: Any, shape: tuple[int, ...], cost: float = 1
    ) -> Array:
        """Run a pass that adds into one more argument, of this shape. Return the total."""
        total, *others = self._pass_by_thread(function, lambda: (*arguments, np.zeros(shape)), cost)
        for other in others:
            total += other
        return total
