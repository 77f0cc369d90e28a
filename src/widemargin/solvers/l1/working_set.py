"""The columns that may have a weight: the support, and those nearest to joining it."""

import numpy as np

from ...design import Design
from ...machine.arrays import Array, scattered

ALWAYS_ALL = 200  # up to which all are taken. Growing a set of them can take twice the steps
MOST_IN_PLACE = 2000  # up to which all are read from a file, if some are too many to copy
LEAST_SPARE = 40  # columns beside the support
SPARE_SHARE = 1.0  # of the support's size, if that is more
# After the interior point the support is nearly right. A smaller Hessian can then halve a fit.
SPARE_SHARE_IF_CLOSE = 0.1
# For so many choices, columns without a weight may leave again. After that none can come and go.
MOST_FREE_CHOICES = 30


def must_stay_in_place(design: Design, size: int) -> bool:
    """Whether so many columns would be too large a copy. On a cluster they stay there anyway."""
    n, d = design.shape
    return d <= MOST_IN_PLACE and not design.remote and n * size > design.copy_limit


class WorkingColumns:
    def __init__(self, whole: Design, is_close: bool) -> None:
        self.spare_share = SPARE_SHARE_IF_CLOSE if is_close else SPARE_SHARE
        self.whole = whole
        self.columns = np.empty(0, np.intp)
        self.choices = 0

    def among_all(self, weights: Array) -> Array:
        """The weights of its columns, with 0 for the others."""
        return scattered(weights, self.columns, self.whole.shape[1])

    def scan(self, beta: Array) -> Array:
        """X' beta, unless no column is left to join."""
        d = self.whole.shape[1]
        return np.zeros(d) if len(self.columns) == d else self.whole.tdot(beta)

    def violators(self, v: Array, threshold: float) -> int:
        """How many columns outside it would take a weight, at v = X' beta."""
        violates = abs(v) > threshold
        return int(np.count_nonzero(violates) - np.count_nonzero(violates[self.columns]))

    def choose(self, w: Array, v: Array) -> Design:
        """Choose the columns anew, and return them."""
        d = len(w)
        self.choices += 1
        support = np.flatnonzero(w)
        kept = support if self.choices <= MOST_FREE_CHOICES else self.columns
        size = len(kept) + max(LEAST_SPARE, int(self.spare_share * len(support)))
        if d <= max(ALWAYS_ALL, size) or must_stay_in_place(self.whole, size):
            self.columns = np.arange(d)
            return self.whole.fetched()
        priority = abs(v)
        priority[kept] = np.inf
        self.columns = np.sort(np.argpartition(priority, d - size)[d - size :])
        return self.whole.columns(self.columns).fetched()
