"""Equal class counts in all the training folds.

A fold that tests only one class trains on fewer of that class than the other folds do, and so leans
away from it. Pooled, those leanings all rank the rows the wrong way: on noise, down to a ROC AUC of
0. So each fold also drops rows of the other classes. Each class has one random order, and fold f
drops its training rows from place f of that order onwards.
"""

from typing import NamedTuple

import numpy as np

from ..machine.arrays import Array
from ..scoring.scorer import Scorer

SEED = 0  # so that the same folds and labels always drop the same rows
# Unless it is forced, no fold gives up more than this share of its rows. The folds of a series that
# grow from a short first one would all shrink to that.
MOST_DROPPED = 0.5


class Rebalancing(NamedTuple):
    scorer: Scorer
    has_weight: Array  # the rows that count
    forced: bool
    is_pooled: bool  # by `pooled=True`, so that the scorer need not be asked whether it can be

    def is_called_for(self, labellings: Array, test_counts: Array) -> Array:
        """For each row of `labellings`, under these folds."""
        if self.forced:
            return np.ones(len(labellings), bool)
        tested = test_counts > 0
        if self.scorer.row_weights is not None:
            tested &= self.scorer.row_weights > 0
        has_a_fold_of_one_class = np.zeros(len(labellings), bool)
        for is_tested in tested[tested.any(axis=1)]:
            codes = labellings[:, is_tested]
            has_a_fold_of_one_class |= (codes == codes[:, :1]).all(axis=1)
            if has_a_fold_of_one_class.all():
                break
        if self.is_pooled or not has_a_fold_of_one_class.any():
            return has_a_fold_of_one_class
        return has_a_fold_of_one_class & self.scorer.can_pool(labellings[0])

    def _members(self, codes: Array, takes_part: Array) -> list[Array]:
        """The rows of each class, in its random order."""
        rows = np.flatnonzero(takes_part & self.has_weight)
        rows = np.random.default_rng(SEED).permutation(rows)
        return [rows[codes[rows] == code] for code in np.unique(codes[rows])]

    def train_counts(self, codes: Array, counts: Array) -> Array | None:
        """From the folds' own, (folds, n). None if they stay as they are."""
        folds = np.arange(len(counts))[:, None]
        kept = counts.copy()
        for members in self._members(codes, counts.sum(axis=0) > 0):
            in_turn = members[(folds + np.arange(len(members))) % len(members)]
            own = counts[folds, in_turn]
            sizes = own.sum(axis=1, keepdims=True)
            surplus = sizes - sizes[sizes > 0].min()  # a fold may lack the class altogether
            dropped_before = own.cumsum(axis=1) - own
            kept[folds, in_turn] = np.where(dropped_before < surplus, 0, own)
        dropped_share = 1 - kept.sum(axis=1) / counts.sum(axis=1)
        return kept if self.forced or dropped_share.max() <= MOST_DROPPED else None

    def left_out_with_each(self, codes: Array) -> Array:
        """(n, classes): the same for leave-one-out, without its n x n counts.

        A row stands for itself where its fold drops none of a class.
        """
        rows = np.arange(len(codes))
        columns = [rows]
        for members in self._members(codes, np.ones(len(codes), bool)):
            is_already_short = self.has_weight & (codes == codes[members[0]])
            if len(members) > 1:
                columns.append(np.where(is_already_short, rows, members[rows % len(members)]))
        return np.column_stack(columns)
