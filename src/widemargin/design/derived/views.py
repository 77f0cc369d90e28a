"""A lazy choice of rows, centring and scaling. A view shares the data, and copies none of it."""

from typing import Self

import numpy as np

from ...machine.arrays import Array, read_only
from ..rows import ALL_ROWS, UNCHANGED
from .blocks import Blocks


class Views(Blocks):
    """Row i is (X[chosen[i]] - centre) * scale. An empty array stands for "no change"."""

    chosen: Array = ALL_ROWS
    centre: Array = UNCHANGED
    scale: Array = UNCHANGED

    @property
    def is_transformed(self) -> bool:
        """Whether the view has a centre and a scale. It has both or neither."""
        return len(self.scale) > 0

    def stored_rows(self, start: int, stop: int) -> Array | slice:
        """Where the view's rows start to stop lie in the stored matrix."""
        return self.chosen[start:stop] if len(self.chosen) else slice(start, stop)

    def rows(self, index: Array) -> Self:
        """A view of the chosen rows."""
        chosen = self.chosen[index] if len(self.chosen) else np.ascontiguousarray(index, np.intp)
        view = self._new_view()
        view.chosen = read_only(chosen)
        view.shape = len(chosen), self.shape[1]
        return view

    def transformed(self, offsets: Array | float, factors: Array | float) -> Self:
        """A view of (X - offsets) * factors."""
        centre = self.centre if self.is_transformed else 0.0
        scale = self.scale if self.is_transformed else np.ones(self.shape[1])
        offsets_before_scaling = offsets / np.where(scale == 0, 1, scale)
        view = self._new_view()
        view.centre = read_only(centre + offsets_before_scaling)
        view.scale = read_only(scale * factors)
        return view

    def scaled(self, factors: Array | float) -> Self:
        """A view with each column multiplied by its factor."""
        return self.transformed(0.0, factors)

    def _new_view(self) -> Self:
        """A shallow copy. `copy.copy` would use `__getstate__`, which may leave the data behind."""
        view = object.__new__(type(self))
        view.__dict__.update(self.__dict__)
        return view
