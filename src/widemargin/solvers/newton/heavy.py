"""The few columns that would drown a Gram matrix, which a system on the rows keeps as unknowns."""

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ...machine.lazy import lazy
from ..gram import size_limits

MOST_HEAVY = 32
DROWNS = 10  # a heavy column's sum of squares, over that of all the lighter ones together


def _heavy_columns(design: Design) -> Array:
    squares = design.column_squares(np.ones(design.shape[0]))
    order = np.argsort(-squares)
    falling = squares[order]
    lighter = np.cumsum(falling[::-1])[::-1][1 : MOST_HEAVY + 1]  # the sum after each column
    drowning = np.flatnonzero((falling[: len(lighter)] > DROWNS * lighter) & (lighter > 0))
    count = drowning[-1] + 1 if len(drowning) else 0
    return order[:count]


class Split:
    """A design as its heavy columns, and the light rest."""

    def __init__(self, design: Design) -> None:
        n, d = design.shape
        self.heavy = _heavy_columns(design)
        columns = [design.panel(j, j + 1)[:, 0] for j in self.heavy]
        self.columns = np.array(columns).reshape(-1, n)
        self.light = design
        if len(self.heavy):
            self.light = design.scaled(np.isin(np.arange(d), self.heavy, invert=True))
        self.norms = self.light.squared_norms()

    @lazy
    def _whole_gram(self) -> Array:
        return self.light.gram()

    def gram(self, rows: Array) -> Array:
        """A new Gram matrix of the light part of these rows."""
        if size_limits.worth_forming_whole(len(self.norms), len(rows)):
            return self._whole_gram[np.ix_(rows, rows)]
        return self.light.rows(rows).gram()
