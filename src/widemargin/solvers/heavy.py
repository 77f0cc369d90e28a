"""The few columns that would drown a Gram matrix, which the row forms keep as unknowns."""

from functools import cached_property

import numpy as np

from ..design import Design
from ..machine.arrays import Array

WHOLE_GRAM = 3000  # rows up to which the Gram matrix is formed once, for all steps


class Split:
    """A design as its heavy columns, and the light rest."""

    def __init__(self, design: Design) -> None:
        n, d = design.shape
        squares = design.column_squares(np.ones(n))
        order = np.argsort(-squares)
        rest = np.cumsum(squares[order][::-1])[::-1][1:33]  # all that is lighter than each leader
        cuts = np.flatnonzero((squares[order[: len(rest)]] > 10 * rest) & (rest > 0))
        self.heavy = order[: cuts[-1] + 1 if len(cuts) else 0]
        self.columns = np.array([design.panel(j, j + 1)[:, 0] for j in self.heavy]).reshape(-1, n)
        self.light = (
            design.scaled(np.isin(np.arange(d), self.heavy, invert=True)) if len(cuts) else design
        )
        self.norms = self.light.squared_norms()

    @cached_property
    def _whole_gram(self) -> Array:
        return self.light.gram()

    def gram(self, rows: Array) -> Array:
        """A new Gram matrix of the light part of these rows."""
        if len(self.norms) <= min(WHOLE_GRAM, 4 * len(rows)):
            return self._whole_gram[np.ix_(rows, rows)]
        return self.light.rows(rows).gram()
