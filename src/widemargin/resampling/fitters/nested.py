"""Nested cross-validation: choosing C on folds of each task's own training rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...machine.arrays import Array
from ...model.fits import Fits, Quality
from ...model.probabilities import Calibration, after_shifting, boundary_shifts, calibrate
from ...scoring.scorecard import Scorecard
from ...scoring.scorer import OutOfFold, Scorer, at_least
from ...tasks.fitter import Fitter
from ...tasks.formulation import Formulation
from ...tasks.tasks import Tasks
from .. import path
from ..folds import Splitter, fold_tasks
from ..range_of_C import default_range


class Search(NamedTuple):
    Cs: Array | int  # the values, or how many to take from the data
    splitter: Splitter
    scorer: Scorer
    calibrated: bool  # whether the fit at the chosen C gets calibrated probabilities


class Choice(NamedTuple):
    Cs: Array
    fold_scores: Array  # (values of C, folds or pooled repeats); NaN for a fold without weight
    quality: Quality
    out_of_fold: list[OutOfFold]  # at each C, if the search is calibrated

    @property
    def means(self) -> Array:
        return np.nanmean(self.fold_scores, axis=1)

    @property
    def best(self) -> int:
        """The place of the least C among those with the best mean score."""
        means = self.means
        tied = np.flatnonzero(at_least(means, means.max()))
        return int(tied[self.Cs[tied].argmin()])


def choose(
    fitter: Fitter,
    search: Search,
    task: Tasks,
    nested: bool = True,
    advance: Callable[[int], None] = lambda _: None,
) -> Choice:
    """Score every C on the folds of one task's training rows.

    If it is `nested`, an error names the task as well as the fold.
    """
    fitter.formulation.require_two_classes(task)
    Cs = search.Cs
    if isinstance(Cs, int):
        Cs = default_range(fitter, task, Cs)
    codes, rows = task.codes[0], task.rows(0)
    splitter = search.splitter.inside(codes, rows, fitter.design) if nested else search.splitter
    splits = splitter.split(codes, rows)
    suffix = f" inside {task.name(0)}" if nested else ""
    folds = fold_tasks(task.codes, [splits], C=np.nan, suffix=lambda _: suffix)
    every_fold = np.arange(folds.tasks.size)
    fold_scores = {}
    out_of_fold = {}
    qualities = []
    for place, fits in path.along(fitter, folds.tasks, Cs, search.scorer.reads_lines):
        card = Scorecard(search.scorer, folds, pooled=None, keep_values=search.calibrated)
        card.record(every_fold, fits)
        fold_scores[place] = card.scores()
        out_of_fold[place] = card.values
        qualities.append(fits.quality)
        advance(1)
    places = range(len(Cs))
    return Choice(
        Cs=Cs,
        fold_scores=np.array([fold_scores[place] for place in places]),
        quality=Quality.worst(qualities),
        out_of_fold=[out_of_fold[place] for place in places],
    )


def _log_class_weights(formulation: Formulation, task: Tasks) -> Array | None:
    """As `Calibration` holds them: one for each class, or the log-ratio of each binary problem."""
    if not formulation.weighting.weighs_classes:
        return None
    sample_weights = formulation.sample_weights(task)[0]
    rows = np.flatnonzero(sample_weights)
    weights = formulation.costs(task._replace(C=np.ones(1))).of_rows[0]
    row_logs = np.log(weights[:, rows] / sample_weights[rows])
    codes = task.codes[0, rows]
    if formulation.coding.multilabel:
        is_positive = formulation.coding.targets(codes) > 0
        labels = np.arange(len(is_positive))
        of_positives = row_logs[labels, is_positive.argmax(axis=1)]
        of_negatives = row_logs[labels, is_positive.argmin(axis=1)]
        return of_positives - of_negatives
    _, first_of_each_class = np.unique(codes, return_index=True)
    logs = row_logs[0, first_of_each_class]
    return np.diff(logs) if len(logs) == 2 else logs


def calibration(formulation: Formulation, task: Tasks, choice: Choice) -> Calibration:
    """From the out-of-fold scores at the chosen C, for the fit on all the task's rows."""
    values = choice.out_of_fold[choice.best]
    has_weight = formulation.sample_weights(task)[0] > 0
    values = values.take(has_weight[values.rows])
    if len(values.rows) == 0:
        raise ValueError(
            "No test row of cv has any weight, so probability=True has nothing to go on."
        )
    present = formulation.costs(task).present[0]
    coding, problems = formulation.coding.among(present)
    codes = task.codes[0, values.rows]
    if not coding.multilabel:
        place_among_present = present.cumsum() - 1
        codes = place_among_present[codes]
    given = formulation.weighting.sample_weight
    weights = np.ones(len(codes)) if given is None else given[values.rows]
    log_weights = _log_class_weights(formulation, task)
    return calibrate(coding, values.scores[problems], codes, weights, log_weights)


class NestedFitter(Fitter):
    """Fits each task at the C that its own search chooses."""

    def __init__(self, inner: Fitter, search: Search) -> None:
        self.inner = inner
        self.search = search._replace(scorer=search.scorer.on(inner.design))
        self.design = inner.design
        self.formulation = inner.formulation

    def without(self, columns: Array) -> Fitter:
        return NestedFitter(self.inner.without(columns), self.search)

    def fresh(self) -> Fitter:
        return NestedFitter(self.inner.fresh(), self.search)

    def column_scale(self, task: Tasks) -> Array:
        return self.inner.column_scale(task)

    def fit(self, tasks: Tasks, lines: bool = False, start: Fits | None = None) -> Fits:
        fits = self.blank(tasks, lines)
        for t in range(tasks.size):
            fits.put([t], self._fit_one(tasks.one(t), lines))
        return fits

    def _fit_one(self, task: Tasks, lines: bool) -> Fits:
        choice = choose(self.inner, self.search, task)
        best_C = choice.Cs[choice.best]
        fit = self.inner.fit(task._replace(C=np.array([best_C])), lines)
        fit.gaps[0] = max(fit.gaps[0], choice.quality.gap)
        if self.search.calibrated:
            self._calibrate(fit, task, choice)
        return fit

    def _calibrate(self, fit: Fits, task: Tasks, choice: Choice) -> None:
        """Give the fit its probabilities, and move its scores and intercepts to agree with them."""
        found = calibration(self.formulation, task, choice)
        present = self.formulation.costs(task).present[0]
        coding, _ = self.formulation.coding.among(present)
        shifts = boundary_shifts(coding, found)
        if coding.kind == "binary":  # two classes that are left of several have a problem each
            later_class = np.flatnonzero(present)[-1:]
            shifts = shifts * self.formulation.coding.targets(later_class)[:, 0]
        fit.scores[0] += shifts[:, None]
        fit.lines[0, :, -1:] += shifts[:, None]
        fit.calibrations[0] = after_shifting(coding, found)
