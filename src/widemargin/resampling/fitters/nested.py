"""Choosing C by cross-validation inside each task's own training rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...machine.arrays import Array
from ...problem.probabilities import Calibration, calibrate
from .. import path
from ..folds import Splitter, fold_tasks
from ..scorecard import Scorecard
from ..scoring import OutOfFold, Scorer
from ..tasks import Fits, Fitter, Quality, Recipe, Tasks

TIE = 1e-12  # scores this close differ only by the order of a sum


class Search(NamedTuple):
    Cs: Array | int  # the values, or how many to take from the data
    splitter: Splitter
    scorer: Scorer
    calibrated: bool  # whether the fit at the chosen C gets calibrated probabilities


class Choice(NamedTuple):
    Cs: Array
    scores: Array  # (values of C, folds or pooled repeats); NaN for a fold without weight
    quality: Quality
    values: list[OutOfFold]  # at each C, if the search is calibrated

    @property
    def means(self) -> Array:
        return np.nanmean(self.scores, axis=1)

    @property
    def best(self) -> int:
        """The place of the least C among those with the best mean score."""
        means = self.means
        tied = np.flatnonzero(means >= means.max() - TIE * max(1, abs(means.max())))
        return int(tied[self.Cs[tied].argmin()])


def choose(
    fitter: Fitter,
    search: Search,
    task: Tasks,
    nested: bool = True,
    advance: Callable[[int], None] = lambda _: None,
) -> Choice:
    """Score every C on the folds of one task's training rows."""
    fitter.recipe.costs(task)  # refuses a training set without two classes
    Cs = search.Cs
    if isinstance(Cs, int):
        Cs = path.default_range(fitter, task, Cs)
    splits = search.splitter.split(task.codes[0], rows=task.rows(0))
    owner = f" inside {task.name(0)}" if nested else ""
    folds = fold_tasks(task.codes, [splits], np.nan, lambda _: owner)
    every_fold = np.arange(len(folds.tests))
    scores, values, quality = {}, {}, Quality()
    for place, fits in path.along(fitter, folds.tasks, Cs, search.scorer.reads_lines):
        card = Scorecard(search.scorer, folds, pooled=None, keep_values=search.calibrated)
        card.record(every_fold, fits)
        scores[place] = card.scores()
        values[place] = card.values
        quality = Quality.worst([quality, fits.quality])
        advance(1)
    places = range(len(Cs))
    return Choice(Cs, np.array([scores[k] for k in places]), quality, [values[k] for k in places])


def _log_class_weights(recipe: Recipe, task: Tasks) -> Array | None:
    """As `Calibration` holds them."""
    if recipe.class_weight is None and not recipe.balanced:
        return None
    own = recipe.own_weights(task)[0]
    (live,) = own.nonzero()
    costs = recipe.costs(task._replace(C=np.ones(1)))[0][0]
    row_logs = np.log(costs[:, live] / own[live])
    codes = task.codes[0, live]
    if recipe.coding.multilabel:
        positive = recipe.coding.signs(codes) > 0
        labels = np.arange(len(positive))
        return row_logs[labels, positive.argmax(axis=1)] - row_logs[labels, positive.argmin(axis=1)]
    first_of_each_class = np.unique(codes, return_index=True)[1]
    logs = row_logs[0, first_of_each_class]
    return np.diff(logs) if len(logs) == 2 else logs


def calibration(recipe: Recipe, task: Tasks, choice: Choice) -> Calibration:
    """From the out-of-fold scores at the chosen C, for the fit on all the task's rows."""
    values = choice.values[choice.best]
    has_weight = recipe.own_weights(task)[0] > 0
    values = values.take(has_weight[values.rows])
    if len(values.rows) == 0:
        raise ValueError(
            "No test row of cv has any weight, so probability=True has nothing to go on."
        )
    present = recipe.costs(task)[1][0]
    coding, problems = recipe.coding.among(present)
    codes = task.codes[0, values.rows]
    if not coding.multilabel:
        place_among_present = present.cumsum() - 1
        codes = place_among_present[codes]
    given = recipe.sample_weight
    weights = np.ones(len(codes)) if given is None else given[values.rows]
    log_weights = _log_class_weights(recipe, task)
    return calibrate(coding, values.scores[problems], codes, weights, log_weights)


class NestedFitter(Fitter):
    def __init__(self, inner: Fitter, search: Search) -> None:
        self.inner, self.search = inner, search
        self.design, self.recipe = inner.design, inner.recipe

    def without(self, columns: Array) -> Fitter:
        return NestedFitter(self.inner.without(columns), self.search)

    def fresh(self) -> Fitter:
        return NestedFitter(self.inner.fresh(), self.search)

    def units(self, task: Tasks) -> Array:
        return self.inner.units(task)

    def fit(self, tasks: Tasks, lines: bool = False, start: Fits | None = None) -> Fits:
        fits = self.blank(tasks, lines)
        for index in np.arange(len(tasks.C))[:, None]:
            task = tasks.take(index)
            choice = choose(self.inner, self.search, task)
            found = self.inner.fit(task._replace(C=choice.Cs[[choice.best]]), lines)
            found.gaps[0] = max(found.gaps[0], choice.quality.gap)
            if self.search.calibrated:
                found.calibrations[0] = calibration(self.recipe, task, choice)
            fits.put(index, found)
        return fits
