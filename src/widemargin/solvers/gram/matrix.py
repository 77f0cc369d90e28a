"""A Gram matrix, with the design that it came from."""

import numpy as np
from numpy.typing import DTypeLike

from ...design import Design
from ...machine.arrays import Array
from ...machine.lazy import lazy

# Added to the diagonal, in proportion to it, so that dependent rows can still be factored. It is
# a few roundings of an entry, in float64 or in float32.
DOUBLE_JITTER = 8e-15
SINGLE_JITTER = 2e-7
# Subtracting columns from K leaves their rounding behind. So K is formed again once it has shrunk
# by this factor, before it has lost two digits.
MOST_SHRINKAGE = 30
# B K costs n^2 a row, and two products with X cost 2 n d at a tenth of the speed. On 2,000 x 10
# those make leave-one-out 1.3 times as quick.
TALL_RATIO = 20
TALL_ROWS = 500


class Gram:
    """K = X X' on the kept columns."""

    def __init__(self, design: Design, K: Array) -> None:
        self.design = design
        self.K = K
        self.norms = K.diagonal().astype(np.float64)  # the rows' squared lengths
        self.longest = float(self.norms.max())
        self.kept: Array | None = None  # a mask of the columns, once some have been dropped
        self._longest_when_formed = self.longest

    @classmethod
    def of(cls, design: Design, dtype: DTypeLike = np.float64) -> "Gram":
        return cls(design, design.gram(dtype))

    def __len__(self) -> int:
        return len(self.K)

    @property
    def is_float32(self) -> bool:
        return self.K.dtype == np.float32

    @lazy
    def typical(self) -> float:
        """A row's usual squared length."""
        return float(self.norms.sum()) / len(self) or 1.0

    @lazy
    def jitter(self) -> Array:
        share = SINGLE_JITTER if self.is_float32 else DOUBLE_JITTER
        return share * (self.norms + self.typical)

    def weights(self, B: Array) -> Array:
        """w = X' beta, for each row of B."""
        W = self.design.tdot(B)
        if self.kept is not None:
            W *= self.kept
        return W

    def times(self, B: Array) -> Array:
        """B K."""
        n, d = self.design.shape
        if n > TALL_RATIO * d + TALL_ROWS:
            return self.design.dot(self.weights(B))
        return B @ self.K

    def without(self, columns: Array) -> "Gram":
        """The Gram matrix of X with these of its columns set to zero. They must ascend."""
        kept = np.ones(self.design.shape[1], bool) if self.kept is None else self.kept.copy()
        kept[columns] = False
        if len(columns) == 1:  # an outer product is quicker than posing a design of one column
            column = self.design.panel(columns[0], columns[0] + 1)
            dropped = column.dot(column.T)
        else:
            dropped = self.design.columns(columns).gram()
        new = Gram(self.design, np.subtract(self.K, dropped, out=dropped))
        has_lost_digits = new.longest < self._longest_when_formed / MOST_SHRINKAGE
        if has_lost_digits:
            new = Gram(self.design, self.design.scaled(kept.astype(float)).gram())
        else:
            new._longest_when_formed = self._longest_when_formed
        new.kept = kept
        return new
