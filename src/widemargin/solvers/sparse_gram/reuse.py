"""One preconditioner for several systems that differ in few rows.

Making one costs as much as 30 iterations, and the last block pivots take fewer than that. Reuse
saves about a quarter of a fit.
"""

from collections.abc import Callable

import numpy as np

from ...design import Design
from ...machine.arrays import Array, scattered
from .preconditioner import Preconditioner

MOST_CHANGED_SHARE = 0.01  # of the rows. Beyond it the extra iterations cost more than a new one
MOST_FADING = 1e4  # of the ridge. Under a far smaller one, near repeats slow the iterations again


class Preconditioners:
    """For one subset of a design's rows after another."""

    _last: Preconditioner

    def __init__(self, norms: Array) -> None:
        """`norms` holds the squared lengths of all the rows."""
        self._norms = norms
        self._last_subset = np.empty(0, np.intp)
        self._last_mean_ridge = 0.0

    def _is_outdated(self, subset: Array, ridge: Array) -> bool:
        changed = len(np.setxor1d(self._last_subset, subset, assume_unique=True))
        has_faded = self._last_mean_ridge > MOST_FADING * ridge.mean()
        return bool(has_faded or changed > MOST_CHANGED_SHARE * len(subset))

    def of(self, subset: Array, rows: Design, ridge: Array) -> Callable[[Array], Array]:
        """The product with an approximate inverse. `subset` holds the numbers of the `rows`."""
        if self._is_outdated(subset, ridge):
            self._last = Preconditioner(rows, ridge)
            self._last_subset = subset
            self._last_mean_ridge = float(ridge.mean())
            return self._last.times

        last, last_size = self._last, len(self._last_subset)
        # Where the rows that both subsets have stand in each
        _, old_places, places = np.intersect1d(self._last_subset, subset, return_indices=True)
        diagonal = self._norms[subset] + ridge

        def times(residual: Array) -> Array:
            on_old_rows = scattered(residual[places], old_places, last_size)
            product = residual / diagonal  # the new rows get only the diagonal
            product[places] = last.times(on_old_rows)[old_places]
            return product

        return times
