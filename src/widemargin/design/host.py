"""What the storages in this process share: every operation is a pass over blocks of rows."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..machine.arrays import Array
from ..machine.threads import WORTH_A_THREAD, checkpoint, shares, spread
from . import passes, precise
from .base import Ramp, Scan
from .rows import Rows
from .views import ViewDesign


class HostDesign(ViewDesign):
    """A storage supplies `_block`; the passes share its rows out between the threads."""

    @abstractmethod
    def _block(self, start: int, stop: int) -> Rows:
        """Rows start to stop, for a kernel."""

    def _block_rows(self) -> int:
        """The most rows in a block: few enough to come back to Python, and Ctrl-C, often."""
        return max(1, self.shape[0] * 2**26 // max(1, self.stored))

    def _blocks(self, start: int, stop: int) -> Iterator[tuple[Rows, int, int]]:
        step = self._block_rows()
        for first in range(start, stop, step):
            checkpoint()
            last = min(first + step, stop)
            yield self._block(first, last), first, last

    def _each(
        self, kernel: Callable[..., None], arguments: Callable[[], tuple[Any, ...]], work: float = 1
    ) -> list[Array]:
        """Run a pass, with fresh arguments for each thread; return each thread's last one."""
        n = self.shape[0]

        def run(share: tuple[int, int]) -> Any:
            own = arguments()
            for block in self._blocks(*share):
                kernel(*block, *own)
            return own[-1]

        return spread(run, shares(n, (self.stored + 16 * n) * work))

    def _sum(
        self, kernel: Callable[..., None], *arguments: Any, shape: tuple[int, ...], work: float = 1
    ) -> Array:
        """Run a pass that adds into its last argument."""
        total, *others = self._each(kernel, lambda: (*arguments, np.zeros(shape)), work)
        for other in others:
            total += other
        return total

    def _run(self) -> int:
        """Rows enough to pay for bringing a vector into cache, and few enough to stay there."""
        n, d = self.shape
        return 1 + n * max(2**15, 4 * d) // (self.stored + 1)

    def dot(self, W: Array) -> Array:
        vectors = W.reshape(-1, self.shape[1])
        out = np.empty((len(vectors), self.shape[0]))
        self._each(passes.products, lambda: (self._run(), vectors, out), len(vectors))
        return out if W.ndim == 2 else out[0]

    def tdot(self, B: Array) -> Array:
        vectors = B if B.ndim == 2 else B[None]
        shape = len(vectors), self.shape[1]
        large = self.stored * len(vectors) > WORTH_A_THREAD
        work = np.count_nonzero(B[..., ::17] != 0) * 17 / self.shape[0] if large else 0
        out = self._sum(passes.combinations, self._run(), vectors, shape=shape, work=work)
        return out if B.ndim == 2 else out[0]

    def _precise(self, w: Array, beta: Array) -> tuple[Array, Array]:
        scores, pull = np.empty((2, self.shape[0])), np.zeros((2, self.shape[1]))
        for block in self._blocks(0, self.shape[0]):
            precise.products(*block, w, beta, scores, pull)
        return scores, pull

    def scan(self, w: Array, y: Array, costs: Array, ramp: Ramp, most: int) -> Scan:
        margins, settings = np.empty(self.shape[0]), tuple(map(float, ramp))
        out = self._sum(passes.scan, w, settings, y, costs, margins, shape=(2, self.shape[1] + 1))
        return self._with_bend(margins, out, costs, ramp, most)

    def squared_norms(self) -> Array:
        out = np.empty(self.shape[0])
        return self._each(passes.squared_norms, lambda: (out,))[0]

    def _squares(self, weights: Array, about: Array) -> Array:
        return self._sum(passes.squares, weights, about, shape=(3, self.shape[1]))

    def _ranges(self) -> tuple[Array, Array, Array]:
        blank = np.repeat([[-np.inf], [-np.inf], [0.0]], self.shape[1], axis=1)
        parts = np.array(self._each(passes.ranges, lambda: (blank.copy(),)))
        full = parts[:, 2].sum(axis=0) == self.shape[0]
        below, above = np.maximum(parts[:, :2].max(axis=0), np.where(full, -np.inf, 0))
        return -below, above, full
