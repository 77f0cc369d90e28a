"""The rows near the margin, on which a round of sweeps or of conjugate gradients works.

A packed copy of them has few columns, and stays in cache.
"""

import numpy as np

from ...design.base import GramRoot
from ...machine.arrays import Array
from ...problem.solution import Candidate
from .partition import Partition
from .point import Descent

ENTRIES_BETWEEN_CHECKS = 3 * 10**7  # read in compiled code between two looks at the budget


class WorkingSet:
    def __init__(self, descent: Descent, whole: GramRoot) -> None:
        """`whole` is the root of all the rows."""
        self.descent = descent
        self._whole = whole
        self._hold_all()

    def _hold_all(self) -> None:
        self.rows = np.arange(len(self.descent.beta))
        self.design = self.descent.problem.design
        self.dual = self.descent.problem.dual
        self.root = self._whole

    def _hold(self, rows: Array) -> None:
        self.rows = rows
        self.design = self.descent.problem.design.rows(rows)
        self.dual = self.descent.problem.dual.take(rows)
        self.root = self.design.gram_root()

    def choose(self, partition: Partition) -> Array:
        """Hold the rows that are near, or enough of them. Returns their places in the set."""
        gains = partition.gains
        is_near = gains >= min(-partition.band, gains.max())
        has_every_violator = np.count_nonzero(gains[self.rows] > 0) == np.count_nonzero(gains > 0)
        is_mostly_near = 2 * np.count_nonzero(is_near[self.rows]) > len(self.rows)
        if not (has_every_violator and is_mostly_near):
            near = np.flatnonzero(is_near)
            if len(near) == 0 or 2 * len(near) > len(gains):
                self._hold_all()
            else:
                self._hold(near)
        return np.flatnonzero(is_near[self.rows])

    @property
    def passes_between_checks(self) -> int:
        return 1 + ENTRIES_BETWEEN_CHECKS // (self.design.stored + len(self.rows))

    def point_at(self, beta: Array, db: float) -> Candidate:
        """The descent's point, with this beta on the set's rows, and b moved by db."""
        descent = self.descent
        w = descent.w + self.design.tdot(beta - descent.beta[self.rows])
        all_beta = descent.beta.copy()
        all_beta[self.rows] = beta
        return Candidate(w, descent.b + db, all_beta)
