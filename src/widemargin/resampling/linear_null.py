"""The scores of many relabellings, where the predictions are linear in the labels.

Under least squares and fixed folds, one m x n matrix turns any labels into the scores of all the m
tested rows. So all the relabellings are one matrix product. Their axis comes last in memory, so
that a metric's sums over a fold's few rows are vectorised.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..machine.arrays import Array
from ..machine.threads import blas_threads, checkpoint
from ..problem.losses import SquaredError
from ..scoring.scorecard import repeat_of_each_fold
from ..scoring.scorer import BatchScorer, Scorer
from ..tasks.fitter import Fitter
from ..tasks.formulation import Formulation
from .relabelled import Relabelled

SCORES_AT_ONCE = 2**18


class _Labellings(NamedTuple):
    """P relabellings."""

    signs: Array  # (n, k P), as bytes
    tested_codes: Array  # (m, P)
    is_pooled: Array  # (P,)


class LinearNull:
    """What depends on the labels and the folds alone, and so serves any columns of X."""

    def __init__(self, relabelled: Relabelled, scorer: BatchScorer, pooled: bool | None) -> None:
        self.relabelled = relabelled
        self.coding = scorer.coding
        self.scorer = scorer
        self.pooled = pooled
        folds = relabelled.true_folds
        n = len(relabelled.codes)
        self.tested = [np.arange(n).repeat(counts) for counts in folds.test_counts]
        self.edges = np.cumsum([0, *map(len, self.tested)])  # of each fold's part of the m rows
        repeats = repeat_of_each_fold(folds.test_counts)
        first_folds = np.unique(repeats, return_index=True)[1]
        self.repeat_edges = np.append(self.edges[first_folds], self.edges[-1])

        self.has_every_class = True  # in each training fold of each relabelling
        size = max(1, SCORES_AT_ONCE // (self.coding.problems * max(n, self.edges[-1])))
        starts = range(0, len(relabelled), size)
        self.batches = [self._batch(relabelled.labellings(slice(k, k + size))) for k in starts]

    def _batch(self, labellings: Array) -> _Labellings:
        folds = self.relabelled.true_folds
        classes_tested = np.zeros((len(labellings), len(self.tested)), np.intp)
        for code in range(self.coding.n_classes):
            in_class = (labellings == code).astype(float)
            self.has_every_class &= bool((in_class @ folds.train_counts.T).all())
            classes_tested += in_class @ folds.test_counts.T > 0
        is_pooled = np.full(len(labellings), bool(self.pooled))
        if self.pooled is None and not self.scorer.mean_over_rows:
            is_pooled = (classes_tested == 1).any(axis=1)
        signs = self.coding.targets(labellings).T.astype(np.int8, order="C")
        tested_codes = np.ascontiguousarray(labellings.T[np.concatenate(self.tested)])
        return _Labellings(signs.reshape(len(signs), -1), tested_codes, is_pooled)

    def _mean_of_parts(self, scores: Array, codes: Array, edges: Array) -> Array:
        """The mean of the metric over the parts, of (P, k, m) scores and (P, m) codes."""
        total = np.zeros(len(codes))
        for first, last in pairwise(edges):
            own_codes = codes[:, first:last]
            weights = np.ones_like(own_codes, float)
            total += self.scorer.metric(self.coding, scores[..., first:last], own_codes, weights)
        return total / (len(edges) - 1)

    def _means_of_batch(self, hat: Array, batch: _Labellings) -> Array:
        checkpoint()
        with blas_threads(2 * len(hat) * batch.signs.size):
            products = hat @ batch.signs.astype(float)
        scores = products.reshape(len(hat), self.coding.problems, -1).T
        codes = batch.tested_codes.T
        means = np.empty(len(codes))
        if not batch.is_pooled.all():
            means = self._mean_of_parts(scores, codes, self.edges)
        if batch.is_pooled.any():
            pooled_means = self._mean_of_parts(scores, codes, self.repeat_edges)
            means = np.where(batch.is_pooled, pooled_means, means)
        return means

    def means(self, fitter: Fitter, C: float, suffix: str) -> Array | None:
        """Each relabelling's mean score; or None if they must be fitted one by one."""
        if not self.has_every_class:
            return None
        tasks = self.relabelled.true_folds.posed(self.relabelled.codes, C, suffix).tasks
        parts = []
        for fold, tested in enumerate(self.tested):
            part = fitter.hat_rows(tasks.one(fold), tested)
            if part is None:
                return None
            parts.append(part)
        hat = np.concatenate(parts)
        means = np.concatenate([self._means_of_batch(hat, batch) for batch in self.batches])
        return None if np.isnan(means).any() else means


def linear_null(
    formulation: Formulation, scorer: Scorer, pooled: bool | None, relabelled: Relabelled
) -> LinearNull | None:
    """The shortcut for least squares, if it may apply."""
    is_linear = isinstance(formulation.loss, SquaredError) and relabelled.share_folds
    if is_linear and isinstance(scorer, BatchScorer):
        return LinearNull(relabelled, scorer, pooled)
    return None
