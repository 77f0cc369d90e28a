"""What the storages in this process share: every operation is a pass over blocks of rows."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from ..machine.arrays import Array, read_only
from ..machine.threads import WORTH_A_THREAD, checkpoint, shares, spread
from . import passes, precise
from .base import Design, Scan
from .rows import Rows

ALL_ROWS = read_only(np.empty(0, np.intp))
UNCHANGED = read_only(np.empty(0))


class HostDesign(Design):
    """A storage supplies `_block`; the passes share its rows out between the threads."""

    chosen: Array = ALL_ROWS
    centre: Array = UNCHANGED
    scale: Array = UNCHANGED

    @abstractmethod
    def _block(self, start: int, stop: int) -> Rows:
        """Rows start to stop, for a kernel."""

    @abstractmethod
    def _offsets(self) -> Array | None:
        """What `centred` subtracts, or None where no column needs it."""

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

    def precisely(self, w: Array, b: float, beta: Array) -> tuple[Array, Array]:
        scores, out = np.empty(self.shape[0]), np.zeros((2, self.shape[1]))
        for block in self._blocks(0, self.shape[0]):
            precise.products(*block, w, float(b), beta, scores, out)
        return scores, out[0] + out[1]

    def scan(self, w: Array, b: float, y: Array, costs: Array, low: float, high: float) -> Scan:
        margins, settings = np.empty(self.shape[0]), (float(b), float(low), float(high))
        out = self._sum(passes.scan, w, settings, y, costs, margins, shape=(2, self.shape[1] + 1))
        return Scan(margins, out[:, :-1], out[:, -1])

    def squared_norms(self) -> Array:
        out = np.empty(self.shape[0])
        return self._each(passes.squared_norms, lambda: (out,))[0]

    def _squares(self, weights: Array, about: Array) -> Array:
        return self._sum(passes.squares, weights, about, shape=(3, self.shape[1]))

    def column_squares(self, weights: Array) -> Array:
        return self._squares(weights, np.zeros(self.shape[1]))[2]

    def _ranges(self) -> tuple[Array, Array, Array]:
        """Each column's least and greatest value, and whether every row stores it."""
        blank = np.repeat([[-np.inf], [-np.inf], [0.0]], self.shape[1], axis=1)
        parts = np.array(self._each(passes.ranges, lambda: (blank.copy(),)))
        full = parts[:, 2].sum(axis=0) == self.shape[0]
        below, above = np.maximum(parts[:, :2].max(axis=0), np.where(full, -np.inf, 0))
        return -below, above, full

    def column_ranges(self) -> tuple[Array, Array]:
        return self._ranges()[:2]

    def column_deviations(self, weights: Array) -> Array:
        low, high, full = self._ranges()
        # Powers of two scale exactly, and keep the squares from overflowing.
        unit = np.ldexp(1.0, -np.maximum(np.frexp(np.maximum(-low, high))[1], -1000))
        view, share = self.scaled(unit), weights / weights.sum()
        mean = view.tdot(share)
        mass, first, second = view._squares(share, mean)
        gaps = np.where(full, 0, np.maximum(0, 1 - mass))
        variance = second + gaps * mean**2 - (first - gaps * mean) ** 2
        return np.where(low < high, np.sqrt(np.maximum(variance, 0)) / unit, 0)

    def _view(self) -> Self:
        view = object.__new__(type(self))
        view.__dict__.update(self.__dict__)
        return view

    def rows(self, index: Array) -> Self:
        view = self._view()
        chosen = self.chosen[index] if len(self.chosen) else np.ascontiguousarray(index, np.intp)
        view.chosen, view.shape = read_only(chosen), (len(chosen), self.shape[1])
        return view

    def _transformed(self, offsets: Array | float, factors: Array | float) -> Self:
        view, d = self._view(), self.shape[1]
        centre, scale = (self.centre, self.scale) if len(self.scale) else (0.0, np.ones(d))
        centre = centre + offsets / np.where(scale == 0, 1, scale)
        view.centre, view.scale = read_only(centre), read_only(scale * factors)
        return view

    def scaled(self, factors: Array | float) -> Self:
        return self._transformed(0.0, factors)

    def centred(self) -> tuple[Self, Array]:
        offsets = self._offsets()
        if offsets is None:
            return self, np.zeros(self.shape[1])
        return self._transformed(offsets, 1.0), offsets

    def _spaced(self) -> Self:
        """Three rows, far apart."""
        n = self.shape[0]
        return self.rows(np.array([n // 6, n // 2, 5 * n // 6]))
