"""A given kernel K, as the rows of a factor L with L L' = K. To a solver, L is an ordinary X."""

import numpy as np
from numpy.typing import DTypeLike

from ...machine.arrays import Array
from .dense import DenseDesign


class FactoredKernel(DenseDesign):
    def __init__(self, L: Array, K: Array, is_exact: bool) -> None:
        """`is_exact` says that L L' is K to float64's rounding."""
        super().__init__(L)
        self.K = K
        self.gram_is_kernel = is_exact

    @property
    def stands_for_kernel(self) -> bool:  # type: ignore[override]
        return not self.is_transformed

    def kernel(self) -> Array:
        """The caller's own values, for the view's rows. It may be the caller's array."""
        return self.K[np.ix_(self.chosen, self.chosen)] if len(self.chosen) else self.K

    def gram(self, dtype: DTypeLike = np.float64) -> Array:
        """Where the factor is square, K need not be formed again."""
        n, rank = self.X.shape
        if rank < n or not self.gram_is_kernel or self.is_transformed:
            return super().gram(dtype)
        K = self.kernel()
        return (K + K.T) / 2
