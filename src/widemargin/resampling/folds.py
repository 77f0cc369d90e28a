"""Turns scikit-learn's splitters into tasks."""

import copy
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn import model_selection

from ..machine.arrays import Array
from .tasks import Tasks

DEFAULT_FOLDS = 5
SPLITTERS_THAT_IGNORE_LABELS = {
    "GroupKFold",
    "GroupShuffleSplit",
    "KFold",
    "LeaveOneGroupOut",
    "LeaveOneOut",
    "LeavePGroupsOut",
    "LeavePOut",
    "PredefinedSplit",
    "RepeatedKFold",
    "ShuffleSplit",
    "TimeSeriesSplit",
    "_CVIterableWrapper",  # a list of folds
}
STRATIFIERS = (
    model_selection.StratifiedKFold,
    model_selection.StratifiedGroupKFold,
    model_selection.StratifiedShuffleSplit,
    model_selection.RepeatedStratifiedKFold,
)


class Folds(NamedTuple):
    """Pickles of `CrossValidatedSVM` name this class and hold these fields."""

    trains: Sequence[Array]  # each fold's training rows
    train_counts: Array  # (folds, n): how often each row is trained on
    test_counts: Array

    @property
    def partition(self) -> bool:
        """Whether every row is tested exactly once."""
        return bool((self.test_counts.sum(axis=0) == 1).all())


def is_from_sklearn(cv: Any) -> bool:
    """Such a splitter looks only at the length of X."""
    return type(cv).__module__.startswith("sklearn.")


def _as_splitter(cv: Any, has_groups: bool, can_stratify: bool) -> Any:
    if cv is None:
        cv = DEFAULT_FOLDS
    if isinstance(cv, Integral) and has_groups:
        if can_stratify:
            return model_selection.StratifiedGroupKFold(int(cv))
        return model_selection.GroupKFold(int(cv))
    two_classes = np.array([0, 1])  # so that an integer is stratified, whatever the labels' type
    return model_selection.check_cv(cv, two_classes, classifier=can_stratify)


def _labels_for(cv: Any, classes: Array) -> Array:
    """Each class as the splitter sees it: the caller's own label, wherever that can matter."""
    if classes.dtype != object:
        return classes
    numbers = np.arange(len(classes))
    if is_from_sklearn(cv):  # numbers give the same folds sooner
        return numbers
    is_text = all(isinstance(label, str) for label in classes)
    if isinstance(cv, STRATIFIERS) and not is_text:  # stratifying refuses any other objects
        return numbers
    return classes


class Splitter:
    """`cv` as in scikit-learn, except that an integer keeps each group in one fold."""

    def __init__(self, cv: Any, groups: Array | None, X: Any, classes: Array, quiet: bool) -> None:
        """With `quiet`, groups have another use, so a splitter that ignores them is no mistake."""
        is_multilabel = classes.ndim == 2
        self.cv = _as_splitter(cv, has_groups=groups is not None, can_stratify=not is_multilabel)
        self.X = X
        self.labels = _labels_for(self.cv, classes)
        self.from_sklearn = is_from_sklearn(self.cv)
        name = type(self.cv).__name__
        self.ignores_labels = self.from_sklearn and name in SPLITTERS_THAT_IGNORE_LABELS
        warns_of_groups = self.from_sklearn and "Group" not in name
        self.groups = None if quiet and warns_of_groups else groups

    def _X_of(self, rows: Array) -> Any:
        if self.from_sklearn:
            return np.zeros((len(rows), 1))
        is_all_of_X = np.array_equal(rows, np.arange(self.X.shape[0]))
        return self.X if is_all_of_X else self.X[rows]

    def _repeatable_cv(self) -> Any:
        """A splitter that holds a generator would give other folds at each call."""
        has_state = isinstance(getattr(self.cv, "random_state", None), np.random.RandomState)
        return copy.deepcopy(self.cv) if has_state else self.cv

    def split(self, codes: Array, rows: Array | None = None) -> Folds:
        """The folds for these labels, of all rows or of the listed ones."""
        n = len(codes)
        if rows is None:
            rows = np.arange(n)
        groups = None if self.groups is None else self.groups[rows]
        pairs = self._repeatable_cv().split(self._X_of(rows), self.labels[codes[rows]], groups)
        trains = []
        tests = []
        for fold, (train, test) in enumerate(pairs):
            trains.append(_chosen(rows, train, fold))
            tests.append(_chosen(rows, test, fold))
        if not trains:
            raise ValueError("cv gave no folds. A generator can be used only once: pass a list.")
        return Folds(tuple(trains), _counts(trains, n), _counts(tests, n))


def _chosen(rows: Array, index: Any, fold: int) -> Array:
    """The rows that one side of a fold picks."""
    try:
        chosen = rows[np.asarray(index)]
    except IndexError:
        chosen = rows[:0]
    if len(chosen) == 0:
        raise ValueError(
            f"Fold {fold} of cv is empty, or is not indices into {len(rows)} rows. "
            "Each fold needs training rows and test rows."
        )
    return chosen


def _counts(sets_of_rows: Sequence[Array], n: int) -> Array:
    return np.array([np.bincount(rows, minlength=n) for rows in sets_of_rows], np.int32)


class FoldTasks(NamedTuple):
    """Every fold of each of some labellings."""

    tasks: Tasks
    tests: Array  # (T, n): how often each row is tested
    labellings: Array  # (T,): which one each fold belongs to, in ascending order


def fold_tasks(
    codes: Array, folds: Sequence[Folds], C: float, suffix: Callable[[int], str]
) -> FoldTasks:
    """Each row of `codes` is a labelling, with its own folds, and a suffix for their names."""
    n_folds = [len(own.trains) for own in folds]
    labellings = np.repeat(np.arange(len(folds)), n_folds)
    first_tasks = np.cumsum([0, *n_folds])

    def name(t: int) -> str:
        labelling = labellings[t]
        return f"fold {t - first_tasks[labelling]}{suffix(labelling)}"

    tasks = Tasks(
        codes=codes[labellings],
        counts=np.concatenate([own.train_counts for own in folds]),
        C=np.full(len(labellings), C),
        name=name,
        orders=[train for own in folds for train in own.trains],
    )
    return FoldTasks(tasks, np.concatenate([own.test_counts for own in folds]), labellings)
