"""Collects the fits of a cross-validation, a batch at a time, and scores them.

A score such as balanced accuracy or ROC AUC means nothing on a test fold of one class. Where there
is such a fold, the out-of-fold values of each repeat are pooled and scored together. The rule
looks at each labelling by itself, so a permutation test applies one statistic to all of them.
"""

import numpy as np

from ..machine.arrays import Array
from .folds import FoldTasks
from .scoring import OutOfFold, Scorer
from .tasks import Fits


def repeat_of_each_fold(tests: Array) -> Array:
    """Repeats are runs of folds that each test the same rows once. Other folds count as one."""
    times_tested = tests.sum(axis=0)
    repeats = times_tested.max()
    rows = np.count_nonzero(times_tested)
    if repeats > 1 and times_tested.sum() == repeats * rows:
        sizes = tests.sum(axis=1)
        numbers = (sizes.cumsum() - sizes) // rows
        if all(tests[numbers == repeat].sum(axis=0).max() == 1 for repeat in range(repeats)):
            return numbers
    return np.zeros(len(tests), np.intp)


def _has_one_class(codes: Array, tests: Array) -> Array:
    """For each fold, whether its test rows are all of one class."""
    tested = tests > 0
    some_class = codes[np.arange(len(codes)), tested.argmax(axis=1)]
    others = tested & (codes != some_class[:, None])
    return tested.any(axis=1) & ~others.any(axis=1)


def _undefined(where: str, remedy: str) -> ValueError:
    return ValueError(
        f"The score is undefined on {where}, as when its test rows hold only one class. "
        f"Use {remedy} or another `scoring`."
    )


class Scorecard:
    """Threads may `record` different folds at once."""

    def __init__(
        self, scorer: Scorer, folds: FoldTasks, pooled: bool | None, keep_values: bool = False
    ) -> None:
        self.scorer = scorer
        self.tasks, self.tests, self.labellings = folds
        if scorer.row_weights is not None:
            self.tests = self.tests * (scorer.row_weights > 0)
        self.has_rows = self.tests.sum(axis=1) > 0
        if not self.has_rows.any():
            raise ValueError(
                "No test row of cv has any weight, so there is nothing to score. Give other folds "
                "or other weights."
            )
        self.pooled = self._pooled_folds(pooled)
        self.fold_scores = np.full(len(self.tests), np.nan)
        kept = np.flatnonzero(self.pooled | keep_values)
        places, rows = self.tests[kept].nonzero()
        counts = self.tests[kept[places], rows]
        self.fold_of_value = kept[places].repeat(counts)
        self.values: OutOfFold = scorer.blank(rows.repeat(counts))

    def _pooled_folds(self, pooled: bool | None) -> Array:
        if pooled is not None or self.scorer.mean_over_rows:
            return np.full(len(self.tests), bool(pooled))
        one_class = _has_one_class(self.tasks.codes, self.tests)
        if one_class.any() and self.scorer.can_pool(self.tasks.codes[0]):
            return np.isin(self.labellings, self.labellings[one_class])
        return np.zeros(len(self.tests), bool)

    def record(self, folds: Array, fits: Fits) -> None:
        """Take in the fits of a run of consecutive folds."""
        first, last = self.fold_of_value.searchsorted([folds[0], folds[-1] + 1])
        if last > first:
            places = np.arange(first, last)
            own = self.fold_of_value[places] - folds[0]
            self.values.put(places, self.scorer.out_of_fold(fits, own, self.values.rows[places]))
        alone = self.has_rows[folds] & ~self.pooled[folds]
        if not alone.all():
            folds, fits = folds[alone], fits.take(alone)
        if len(folds):
            scores = self.scorer.of_folds(fits, self.tasks.codes[folds], self.tests[folds])
            if np.isnan(scores).any():
                name = self.tasks.name(int(folds[np.isnan(scores).argmax()]))
                raise _undefined(name, "stratified folds, pooled=True")
            self.fold_scores[folds] = scores

    def scores(self, labelling: int = 0) -> Array:
        """One for each repeat if they are pooled; else for each fold, NaN if it has no weight."""
        folds = np.arange(*self.labellings.searchsorted([labelling, labelling + 1]))
        if not self.pooled[folds[0]]:
            return self.fold_scores[folds]
        repeats = repeat_of_each_fold(self.tests[folds])
        return np.array([self._pooled_score(folds[repeats == r]) for r in np.unique(repeats)])

    def _pooled_score(self, folds: Array) -> float:
        places = np.arange(*self.fold_of_value.searchsorted([folds[0], folds[-1] + 1]))
        if len(places) == 0:  # a last fold without weight
            return np.nan
        score = self.scorer.of_pool(self.values.take(places), self.tasks.codes[folds[0]])
        if np.isnan(score):
            raise _undefined(f"the folds pooled with {self.tasks.name(folds[0])}", "more test rows")
        return score

    def means(self) -> Array:
        """The mean score of each labelling."""
        totals = np.bincount(self.labellings, np.where(self.has_rows, self.fold_scores, 0))
        means = totals / np.bincount(self.labellings, self.has_rows)
        for labelling in np.unique(self.labellings[self.pooled]):
            means[labelling] = np.nanmean(self.scores(labelling))
        return means
