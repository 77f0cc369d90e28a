"""`StandardScaler`, `VarianceThreshold`, and selection by ANOVA: the steps that need only moments.

Any run of them keeps some columns, and centres and scales each. So the run is one step, which is
fitted for many tasks at once. Where a choice hangs on a tie, rounding makes it. Then the tied
columns alone go through scikit-learn's own steps, so that it is the same choice.
"""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest

from ..design import Design
from ..machine.arrays import EPSILON, Array
from ..model.steps import FittedStep, Keep, Scale
from ..problem.coding import Coding
from ..tasks.tasks import Tasks
from .moments import CONSTANT, ColumnStatistics, Moments
from .step import Fold, Step, Transformed, step_error, values_as_given

TIE = 1e-9  # statistics this close, relative to their size, may be equal but for rounding
LEAST_EXPLAINED = 1e-14  # the same for shares of the variance that are nearly 0
LARGEST_F = 1e300
BELOW_ANY_F = -1.0


class ColumnMaps(NamedTuple):
    """For each of T tasks, the new columns are (X - centre) / scale where they are kept."""

    kept: Array  # each is (T, d)
    centre: Array
    scale: Array

    def of_task(self, t: int, design: Design) -> Transformed:
        kept, centre, divisors = (own[t].copy() for own in self)
        steps: list[FittedStep] = []
        if centre.any() or (divisors != 1).any():
            steps.append(Scale(centre, divisors))
            design = design.transformed(centre, 1 / divisors)
        drops_columns = not kept.all()
        if drops_columns:
            steps.append(Keep(kept))
            design = design.columns(np.flatnonzero(kept))
        return Transformed(design, lambda: steps, copies=drops_columns)


class RuleInput(NamedTuple):
    """What a rule reads, and the maps that it changes."""

    tasks: Tasks
    moments: Moments  # of the columns from before any rule
    maps: ColumnMaps
    is_sparse: bool
    # Task t's training rows in some columns, as scikit-learn's earlier steps would give them.
    values: Callable[[int, Array], Any]


class Rule(ABC):
    reads_labels = False
    rescales = False

    def __init__(self, step: Any, labels: Array) -> None:
        """`step` is scikit-learn's, with valid settings. `labels` has the y of each code."""
        self.step = step
        self.labels = labels

    @abstractmethod
    def update(self, given: RuleInput) -> None: ...

    def error(self, given: RuleInput, t: int, fault: str) -> ValueError:
        return step_error(type(self.step).__name__, given.tasks.name(t), fault)


class Standardized(Rule):
    rescales = True

    def update(self, given: RuleInput) -> None:
        mean, variance, _ = given.moments
        _, centre, scale = given.maps
        if self.step.with_mean and given.is_sparse:
            raise self.error(given, 0, "sparse data cannot be centred. Pass with_mean=False.")
        if self.step.with_std:
            n_rows = given.tasks.counts.sum(axis=1, keepdims=True)
            deviation = np.sqrt(variance)
            rounding = abs(mean - centre)
            rounding *= n_rows * EPSILON  # scikit-learn's bound for a constant column
            np.copyto(scale, deviation, where=deviation > rounding)
        if self.step.with_mean:
            centre[:] = mean


class LeastVariance(Rule):
    def update(self, given: RuleInput) -> None:
        kept, _, scale = given.maps
        threshold = self.step.threshold
        variance = given.moments.variance / scale**2
        passes = variance > threshold
        tied = kept & (abs(variance - threshold) < TIE * threshold)
        for t in np.flatnonzero(tied.any(axis=1)).tolist():
            columns = np.flatnonzero(tied[t])
            try:
                passes[t, columns] = clone(self.step).fit(given.values(t, columns)).get_support()
            except ValueError:  # none of them passes
                passes[t, columns] = False
        kept &= passes


class BestByAnova(Rule):
    """By `f_classif`, or for regression `f_regression`."""

    reads_labels = True

    def _count(self, d: int) -> int:
        """How many of d columns are kept, if none tie."""
        if isinstance(self.step, SelectKBest):
            return d if self.step.k == "all" else min(d, int(self.step.k))
        if self.step.percentile == 100:
            return d
        return math.ceil((d - 1) * self.step.percentile / 100)  # above the interpolated percentile

    def _count_hangs_on_rounding(self, d: int) -> bool:
        """Whether the percentile should fall on a column, and rounding puts it just beside one."""
        if isinstance(self.step, SelectKBest):
            return False
        place = (d - 1) * ((100 - self.step.percentile) / 100)
        return bool(0 < abs(place - round(place)) < TIE)

    def update(self, given: RuleInput) -> None:
        for t, kept in enumerate(given.maps.kept):
            left = slice(None) if kept.all() else np.flatnonzero(kept)
            kept[left] = self._best(given, t, left)

    def _best(self, given: RuleInput, t: int, left: Array | slice) -> Array:
        """The mask of those that task t keeps, among the columns that are `left`."""
        explained = given.moments.explained[t, left]
        d = len(explained)
        count = self._count(d)
        if count in (0, d):
            return np.full(d, count == d)
        best = explained >= _lowered(np.partition(explained, -count)[-count])
        if np.count_nonzero(best) == count and not self._count_hangs_on_rounding(d):
            return best

        # The columns around the cut get scikit-learn's own F, and the others lie beyond them all.
        best_first = np.sort(explained)[::-1]
        is_above = _lowered(explained) > best_first[max(0, count - 2)]
        is_below = explained < _lowered(best_first[min(d - 1, count + 1)])
        is_contested = ~(is_above | is_below | (explained == CONSTANT))
        selector = copy.copy(self.step)
        selector.scores_ = np.where(is_above, LARGEST_F, BELOW_ANY_F)
        if is_contested.any():
            columns = np.arange(given.maps.kept.shape[1])[left][is_contested]
            codes = given.tasks.codes[t, given.tasks.rows(t)]
            F, _ = self.step.score_func(given.values(t, columns), self.labels[codes])
            selector.scores_[is_contested] = np.minimum(F, LARGEST_F)
        return np.asarray(selector.get_support())


def _lowered(explained: Any) -> Any:
    """The least share that may be equal to this one but for rounding."""
    return explained - TIE * abs(explained) - LEAST_EXPLAINED


class Columnwise(Step):
    def __init__(self, rules: Sequence[Rule], follows_imputer: bool) -> None:
        """An imputer with nothing to fill is left out, but would have made integers float64."""
        self.rules = rules
        self.follows_imputer = follows_imputer
        self.reads_labels = any(rule.reads_labels for rule in rules)

    def fit(self, fold: Fold) -> Transformed:
        maps, _ = self.fit_all(fold.once(ColumnStatistics), fold.task, fold.formulation.coding)
        return maps.of_task(0, fold.design)

    def fit_all(
        self, statistics: ColumnStatistics, tasks: Tasks, coding: Coding
    ) -> tuple[ColumnMaps, Moments]:
        tasks = tasks.among(self.counted_rows)
        moments = statistics.moments(tasks, coding if self.reads_labels else None)
        shape = moments.mean.shape
        maps = ColumnMaps(np.ones(shape, bool), np.zeros(shape), np.ones(shape))
        for place, rule in enumerate(self.rules):
            values = partial(self._replayed, statistics.design, tasks, place)
            given = RuleInput(tasks, moments, maps, statistics.design.omits_zeros, values)
            rule.update(given)
            has_columns = maps.kept.any(axis=1)
            if not has_columns.all():
                fault = "it drops every column. Lower its threshold, or let it keep more."
                raise rule.error(given, int(has_columns.argmin()), fault)
        return maps, moments

    def _replayed(self, design: Design, tasks: Tasks, n_rules: int, t: int, columns: Array) -> Any:
        """`RuleInput.values`, after so many of the rules."""
        values = values_as_given(design.rows(tasks.rows(t)).columns(columns))
        if self.follows_imputer and values.dtype.kind != "f":
            values = values.astype(np.float64)
        for rule in self.rules[:n_rules]:
            if rule.rescales:
                values = clone(rule.step).fit_transform(values)
        return values
