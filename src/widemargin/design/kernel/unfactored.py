"""A given kernel that is too large to be factored unless that is needed.

Its rows have no features. A model is its multipliers, whose scores are K beta, and all else that
the objectives need of w is its length. So the design has one column, and w holds that length.
"""

import threading
from typing import Any, NoReturn

import numpy as np

from ...machine.arrays import Array
from ..base import Design
from .factored import FactoredKernel, factored_at_need, factored_in_full
from .values import Kernel


def lengths_of(B: Array, products: Array) -> Array:
    """|w| for one vector beta or for each row of B, from K beta. The last axis is the column."""
    return np.sqrt(abs(np.vecdot(B, products)))[..., None]


class UnfactoredKernel(Design):
    stands_for_kernel = True
    has_features = False
    gram_is_kernel = False

    def __init__(self, kernel: Kernel) -> None:
        self.shape = len(kernel), 1
        self._kernel = kernel
        # The views share these, so that K is factored at most once.
        self._factors: list[FactoredKernel] = []
        self._factoring = threading.Lock()

    def kernel(self) -> Kernel:
        return self._kernel.among(self.chosen) if len(self.chosen) else self._kernel

    def with_features(self) -> Design:
        with self._factoring:
            if not self._factors:
                self._factors.append(factored_at_need(self._kernel))
        (whole,) = self._factors
        return whole.rows(self.chosen) if len(self.chosen) else whole

    def _needs_features(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("An unfactored kernel has no features. Use its `with_features`.")

    block = columns = gathered = transformed = _needs_features

    # What the rows' products suffice for

    def array(self) -> Array:
        """Some features with these rows' products. For few rows."""
        return factored_in_full(self.kernel()).array()

    def products(self, W: Array, B: Array) -> tuple[Array, Array]:
        """For weights that are those of B."""
        scores = self.kernel().times(B)
        return scores, lengths_of(B, scores)

    def squared_norms(self) -> Array:
        return self.kernel().norms

    def is_finite(self) -> bool:
        return True

    def column_deviations(self, weights: Array) -> Array:
        """The root mean squared distance of the rows from their mean."""
        kernel = self.kernel()
        shares = weights / weights.sum()
        variance = shares @ (kernel.norms - kernel.times(shares))
        is_rounding = variance <= shares @ kernel.score_errors(shares)
        return np.sqrt([0.0 if is_rounding else variance])

    def _offsets(self) -> None:
        return None
