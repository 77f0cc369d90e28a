"""Choosing C by cross-validation inside each task's own training rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..machine.arrays import Array
from . import path
from .folds import Splitter, fold_tasks
from .scoring import Scorer
from .tasks import Fits, Fitter, Tasks

TIE = 1e-12  # scores this close differ only by the order of a sum


class Search(NamedTuple):
    Cs: Array | int  # the values, or how many to take from the data
    standardize: bool
    splitter: Splitter
    scorer: Scorer


class Choice(NamedTuple):
    Cs: Array
    scores: Array  # (values of C, folds)
    gap: float
    tested: Array  # the folds' test rows, one after another
    values: list[Array]  # their scores (k, tested) at each C, if they were asked for

    @property
    def best(self) -> int:
        """The place of the least C among those with the best mean score."""
        means = self.scores.mean(axis=1)
        tied = np.flatnonzero(means >= means.max() - TIE * max(1, abs(means.max())))
        return int(tied[self.Cs[tied].argmin()])


def choose(
    fitter: Fitter,
    search: Search,
    task: Tasks,
    nested: bool = True,
    advance: Callable[[int], None] = lambda _: None,
    keep_values: bool = False,
) -> Choice:
    """Score every C on the folds of one task's training rows."""
    Cs, scorer = search.Cs, search.scorer
    fitter.recipe.costs(task)  # refuses a training set without two classes
    if isinstance(Cs, int):
        Cs = path.default_range(fitter, task, Cs, search.standardize)
    folds = search.splitter.split(task.codes[0], rows=task.rows(0))
    owner = f" inside {task.name(0)}" * nested
    tasks, tests, _ = fold_tasks(task.codes, [folds], np.nan, lambda _: owner)
    scores, gap = np.empty((len(Cs), len(tests))), 0.0
    owners, tested = np.repeat(tests.nonzero(), tests[tests > 0], axis=1)
    values = [np.empty(0)] * len(Cs)
    for place, fits in path.along(fitter, tasks, Cs, scorer.lines):
        scores[place], gap = scorer(fits, tasks, tests), max(gap, fits.gaps.max())
        if keep_values:
            values[place] = fits.scores[owners, :, tested].T
        advance(1)
    return Choice(Cs, scores, float(gap), tested, values)


class NestedFitter(Fitter):
    def __init__(self, inner: Fitter, search: Search) -> None:
        self.inner, self.search = inner, search
        self.design, self.recipe = inner.design, inner.recipe

    def without(self, columns: Array) -> Fitter:
        return NestedFitter(self.inner.without(columns), self.search)

    def fresh(self) -> Fitter:
        return NestedFitter(self.inner.fresh(), self.search)

    def fit(self, tasks: Tasks, lines: bool = False, start: Fits | None = None) -> Fits:
        fits = self.blank(tasks, lines)
        for index in np.arange(len(tasks.C))[:, None]:
            task = tasks.take(index)
            choice = choose(self.inner, self.search, task)
            found = self.inner.fit(task._replace(C=choice.Cs[[choice.best]]), lines)
            fits.put(index, found._replace(gaps=np.maximum(found.gaps, choice.gap)))
        return fits
