"""Collects the fits of a cross-validation, a batch at a time, and scores them.

A score such as balanced accuracy or ROC AUC means nothing on a test fold of one class. Where there
is such a fold, the out-of-fold values of each repeat are pooled and scored together. The rule
looks at each labelling by itself, so a permutation test applies one statistic to all of them.
R^2 is always pooled, as a few targets say little of their variance.
"""

import numpy as np

from ..machine.arrays import Array
from ..model.fits import Fits, Quality
from ..tasks.tasks import FoldTasks
from .scorer import OutOfFold, Scorer, training_means


def repeat_of_each_fold(tests: Array) -> Array:
    """Repeats are runs of folds that each test the same rows once. Other folds count as one."""
    times_tested = tests.sum(axis=0)
    n_repeats = times_tested.max()
    n_rows = np.count_nonzero(times_tested)
    one_repeat = np.zeros(len(tests), np.intp)
    tested_equally_often = times_tested.sum() == n_repeats * n_rows
    if n_repeats <= 1 or not tested_equally_often:
        return one_repeat
    sizes = tests.sum(axis=1)
    tested_before = sizes.cumsum() - sizes
    repeats = tested_before // n_rows
    for repeat in range(n_repeats):
        if tests[repeats == repeat].sum(axis=0).max() != 1:
            return one_repeat
    return repeats


def _has_one_class(codes: Array, tests: Array) -> Array:
    """For each fold, whether its test rows are all of one class."""
    tested = tests > 0
    some_class = codes[np.arange(len(codes)), tested.argmax(axis=1)]
    others = tested & (codes != some_class[:, None])
    return tested.any(axis=1) & ~others.any(axis=1)


def _undefined(where: str, remedy: str) -> ValueError:
    return ValueError(
        f"The score is undefined on {where}, as when its test rows hold only one class or "
        f"one target. Use {remedy}, or another scoring."
    )


class Scorecard:
    """Threads may `record` different folds at once."""

    def __init__(
        self, scorer: Scorer, folds: FoldTasks, pooled: bool | None, keep_values: bool = False
    ) -> None:
        """With `keep_values`, `values` gets the test rows of every fold, pooled or not."""
        self.scorer = scorer
        self.tasks = folds.tasks
        self.labellings = folds.labellings
        self.tests = folds.tests
        if scorer.row_weights is not None:
            self.tests = np.where(scorer.row_weights > 0, self.tests, 0)
        self.has_rows = self.tests.sum(axis=1) > 0
        if not self.has_rows.any():
            raise ValueError(
                "No test row of cv has any weight, so there is nothing to score. Give other folds "
                "or other weights."
            )
        self.pooled = self._pooled_folds(pooled)
        self.fold_scores = np.full(len(self.tests), np.nan)
        # One value for each time that a kept fold tests a row, in the order of the folds.
        kept_folds = np.flatnonzero(self.pooled | keep_values)
        places, rows = self.tests[kept_folds].nonzero()
        counts = self.tests[kept_folds[places], rows]
        self.fold_of_value = kept_folds[places].repeat(counts)
        self.values: OutOfFold = scorer.blank(rows.repeat(counts))
        self.training_means = np.zeros(len(self.tests))  # of each kept fold of a regression
        self._qualities: list[Quality] = []

    def _pooled_folds(self, pooled: bool | None) -> Array:
        """The mask of the folds that are scored together with the rest of their repeat."""
        if pooled is not None or self.scorer.mean_over_rows:
            return np.full(len(self.tests), bool(pooled))
        if self.scorer.is_always_pooled:
            return np.ones(len(self.tests), bool)
        one_class = _has_one_class(self.tasks.codes, self.tests)
        if one_class.any() and self.scorer.can_pool(self.tasks.codes[0]):
            return np.isin(self.labellings, self.labellings[one_class])
        return np.zeros(len(self.tests), bool)

    def _places_of_values(self, folds: Array) -> Array:
        """Where a run of consecutive folds has its values."""
        start, stop = self.fold_of_value.searchsorted([folds[0], folds[-1] + 1])
        return np.arange(start, stop)

    def record(self, folds: Array, fits: Fits) -> None:
        """Take in the fits of a run of consecutive folds."""
        self._qualities.append(fits.quality)
        places = self._places_of_values(folds)
        if len(places) > 0:
            fit_of_value = self.fold_of_value[places] - folds[0]
            values = self.scorer.out_of_fold(fits, fit_of_value, self.values.rows[places])
            self.values.put(places, values)
            if self.scorer.coding.is_regression:
                self.training_means[folds] = training_means(fits, self.tasks.take(folds))
        scored_alone = self.has_rows[folds] & ~self.pooled[folds]
        if scored_alone.all():
            self._score_each(folds, fits)
        elif scored_alone.any():
            self._score_each(folds[scored_alone], fits.take(scored_alone))

    def _score_each(self, folds: Array, fits: Fits) -> None:
        tasks = self.tasks if len(folds) == self.tasks.size else self.tasks.take(folds)
        fold_scores = self.scorer.of_folds(fits, tasks, self.tests[folds])
        is_undefined = np.isnan(fold_scores)
        if is_undefined.any():
            name = self.tasks.name(int(folds[is_undefined.argmax()]))
            raise _undefined(name, "larger, stratified or pooled folds")
        self.fold_scores[folds] = fold_scores

    @property
    def quality(self) -> Quality:
        return Quality.worst(self._qualities)

    def scores(self, labelling: int = 0) -> Array:
        """One for each repeat if they are pooled; else for each fold, NaN if it has no weight."""
        start, stop = self.labellings.searchsorted([labelling, labelling + 1])
        folds = np.arange(start, stop)
        if not self.pooled[folds[0]]:
            return self.fold_scores[folds]
        repeats = repeat_of_each_fold(self.tests[folds])
        return np.array([self._pooled_score(folds[repeats == r]) for r in np.unique(repeats)])

    def _pooled_score(self, folds: Array) -> float:
        places = self._places_of_values(folds)
        if len(places) == 0:  # a last fold without weight
            return np.nan
        pool = self.values.take(places)
        codes = self.tasks.codes[folds[0]]
        if self.scorer.centres_folds(codes):
            pool = pool.centred(self.training_means[self.fold_of_value[places]])
        score = self.scorer.of_pool(pool, codes)
        if np.isnan(score):
            raise _undefined(f"the folds pooled with {self.tasks.name(folds[0])}", "more test rows")
        return score

    def means(self) -> Array:
        """The mean score of each labelling."""
        totals = np.bincount(self.labellings, np.where(self.has_rows, self.fold_scores, 0))
        n_scored_folds = np.bincount(self.labellings, weights=self.has_rows)
        means = totals / n_scored_folds
        for labelling in np.unique(self.labellings[self.pooled]):
            means[labelling] = np.nanmean(self.scores(labelling))
        return means
