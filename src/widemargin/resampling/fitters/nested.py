"""Nested cross-validation: choosing C on folds of each task's own training rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...machine.arrays import Array
from ...model.calibration import Calibration, after_shifting, boundary_shifts
from ...model.conformal import Conformal
from ...model.fits import Fits, Quality
from ...model.platt import calibrate
from ...scoring.scorecard import Scorecard
from ...scoring.scorer import OutOfFold, Scorer, at_least
from ...tasks.fitter import Fitter
from ...tasks.formulation import Formulation
from ...tasks.tasks import FoldTasks, Tasks
from .. import path
from ..folds import Splitter
from ..range_of_C import search_range


class Search(NamedTuple):
    Cs: Array | int  # the values, or how many to take from the data
    splitter: Splitter
    scorer: Scorer
    calibrated: bool  # whether the fit at the chosen C gets calibrated probabilities
    may_settle: bool = True  # at a hard margin; not if an elimination keeps other columns at each C
    surrounds_pipeline: bool = False  # whether its own folds fit the Pipeline's steps again
    confounds: Array | None = None  # those that its own folds remove
    keeps_values: bool = False  # of its folds' test rows, as a `calibrated` one does anyway


class Choice(NamedTuple):
    Cs: Array
    fold_scores: Array  # (values of C, folds or pooled repeats); NaN for a fold without weight
    quality: Quality
    calibration: Calibration | None = None  # for the fit at the best C
    out_of_fold: OutOfFold | None = None  # at that C, if the search kept its values
    training_share: float = 1.0  # of the rows, that a fold's model saw
    conformal: Conformal | None = None  # which a study makes of those

    @property
    def means(self) -> Array:
        return np.nanmean(self.fold_scores, axis=1)

    @property
    def best(self) -> int:
        """The place of the least C among those with the best mean score."""
        means = self.means
        tied = np.flatnonzero(at_least(means, means.max()))
        return int(tied[self.Cs[tied].argmin()])

    @property
    def C(self) -> float:
        return float(self.Cs[self.best])


def _log_class_weights(formulation: Formulation, task: Tasks) -> Array | None:
    """As `Calibration` holds them: one for each class, or the log-ratio of each binary problem."""
    if not formulation.weighting.weighs_classes:
        return None
    sample_weights = formulation.sample_weights(task)[0]
    rows = np.flatnonzero(sample_weights)
    weights = formulation.costs(task.at(1)).of_rows[0]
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


def _calibration(formulation: Formulation, task: Tasks, values: OutOfFold) -> Calibration:
    """From out-of-fold scores, for the fit on all the task's rows."""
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

    def fit(self, tasks: Tasks, with_coef: bool = False, start: Fits | None = None) -> Fits:
        fits = self.blank(tasks, with_coef)
        for t in range(tasks.size):
            fits.put([t], self._fit_one(tasks.one(t), with_coef))
        return fits

    def choose(
        self, task: Tasks, is_fold: bool = True, advance: Callable[[int], None] = lambda _: None
    ) -> Choice:
        """Score every C on the folds of one task's training rows.

        If the task `is_fold` of a study, an error names it as well as the inner fold.
        """
        search = self.search
        self.formulation.require_two_classes(task)
        Cs = search.Cs
        if isinstance(Cs, int):
            Cs = search_range(self.inner.after_steps(task), task, Cs)
        folds = self._folds(task, is_fold)
        every_fold = np.arange(folds.tasks.size)
        with_coef = search.scorer.reads_coef
        keeps_values = search.keeps_values or search.calibrated
        fold_scores = {}
        out_of_fold = {}
        qualities = []
        for place, fits in path.along(self.inner, folds.tasks, Cs, with_coef, search.may_settle):
            card = Scorecard(search.scorer, folds, pooled=None, keep_values=keeps_values)
            card.record(every_fold, fits)
            fold_scores[place] = card.scores()
            out_of_fold[place] = card.values
            qualities.append(fits.quality)
            advance(1)
        in_order = np.array([fold_scores[place] for place in range(len(Cs))])
        choice = Choice(Cs, in_order, Quality.worst(qualities))
        if keeps_values:
            share = float(folds.tasks.counts.sum(axis=1).mean() / task.counts.sum())
            choice = choice._replace(out_of_fold=out_of_fold[choice.best], training_share=share)
        if not search.calibrated:
            return choice
        calibration = _calibration(self.formulation, task, out_of_fold[choice.best])
        return choice._replace(calibration=calibration)

    def _folds(self, task: Tasks, is_fold: bool) -> FoldTasks:
        codes, rows = task.codes[0], task.rows(0)
        splitter = self.search.splitter
        if is_fold:
            splitter = splitter.inside(codes, rows, self.design, self.search.confounds)
        suffix = f" inside {task.name(0)}" if is_fold else ""
        return splitter.split(codes, rows).posed(codes, np.nan, suffix)

    def _fit_one(self, task: Tasks, with_coef: bool) -> Fits:
        choice = self.choose(task)
        fit = self.inner.fit(task.at(choice.C), with_coef)
        fit.gaps[0] = max(fit.gaps[0], choice.quality.gap)
        if choice.calibration is not None:
            self._calibrate(fit, task, choice.calibration)
        return fit

    def _calibrate(self, fit: Fits, task: Tasks, found: Calibration) -> None:
        """Give the fit its probabilities, and move its scores and intercepts to agree with them."""
        present = self.formulation.costs(task).present[0]
        coding, _ = self.formulation.coding.among(present)
        shifts = boundary_shifts(coding, found)
        if coding.is_binary:  # two classes that are left of several have a problem each
            later_class = np.flatnonzero(present)[-1:]
            shifts = shifts * self.formulation.coding.targets(later_class)[:, 0]
        fit.scores[0] += shifts[:, None]
        fit.intercept[0] += shifts
        fit.calibrations[0] = after_shifting(coding, found)
