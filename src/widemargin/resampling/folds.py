"""Turns scikit-learn's splitters into tasks."""

import copy
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn import model_selection

from ..machine.arrays import Array
from .tasks import Tasks

BLIND_TO_LABELS = {
    *("KFold", "RepeatedKFold", "GroupKFold", "ShuffleSplit", "GroupShuffleSplit"),
    *("LeaveOneOut", "LeavePOut", "LeaveOneGroupOut", "LeavePGroupsOut"),
    *("PredefinedSplit", "TimeSeriesSplit", "_CVIterableWrapper"),
}
STRATIFIERS = (
    model_selection.StratifiedKFold,
    model_selection.StratifiedGroupKFold,
    model_selection.StratifiedShuffleSplit,
    model_selection.RepeatedStratifiedKFold,
)


class Folds(NamedTuple):
    trains: Sequence[Array]
    train_counts: Array  # (folds, n): how often each row is trained on
    test_counts: Array

    @property
    def partition(self) -> bool:
        """Whether every row is tested exactly once."""
        return bool((self.test_counts.sum(axis=0) == 1).all())


def _labels_for(cv: Any, classes: Array, stock: bool) -> Array:
    """Each class as the splitter sees it: the caller's own label, wherever that can matter."""
    if classes.dtype != object:
        return classes
    is_text = all(isinstance(label, str) for label in classes)
    # Numbers give the same folds sooner, and stratifying refuses objects other than text.
    if stock or (isinstance(cv, STRATIFIERS) and not is_text):
        return np.arange(len(classes))
    return classes


class Splitter:
    """`cv` as in scikit-learn, except that an integer keeps each group in one fold."""

    def __init__(self, cv: Any, groups: Array | None, X: Any, classes: Array, quiet: bool) -> None:
        """With `quiet`, groups have another use, so a splitter that ignores them is no mistake."""
        cv = 5 if cv is None else cv
        stratified = classes.ndim == 1  # multilabel targets are not
        if isinstance(cv, Integral) and groups is not None:
            by_group = (
                model_selection.StratifiedGroupKFold if stratified else model_selection.GroupKFold
            )
            cv = by_group(int(cv))
        self.cv = model_selection.check_cv(cv, np.array([0, 1]), classifier=stratified)
        kind = type(self.cv)
        stock = kind.__module__.startswith("sklearn.")
        self.groups = None if quiet and stock and "Group" not in kind.__name__ else groups
        self.X = X
        self.stock = stock
        self.labels = _labels_for(self.cv, classes, stock)
        self.blind = stock and kind.__name__ in BLIND_TO_LABELS

    def _rows(self, rows: Array) -> Any:
        """What the splitter gets as X. scikit-learn's own look only at its length."""
        if self.stock:
            return np.zeros((len(rows), 1))
        return self.X if np.array_equal(rows, np.arange(self.X.shape[0])) else self.X[rows]

    def split(self, codes: Array, rows: Array | None = None) -> Folds:
        """The folds for these labels, of all rows or of the listed ones."""
        n = len(codes)
        rows = np.arange(n) if rows is None else rows
        groups = None if self.groups is None else self.groups[rows]
        stateful = isinstance(getattr(self.cv, "random_state", None), np.random.RandomState)
        cv = copy.deepcopy(self.cv) if stateful else self.cv
        pairs = []
        for number, pair in enumerate(cv.split(self._rows(rows), self.labels[codes[rows]], groups)):
            try:
                train, test = (rows[np.asarray(part)] for part in pair)
            except IndexError:
                train = test = rows[:0]
            if len(train) == 0 or len(test) == 0:
                raise ValueError(
                    f"Fold {number} of cv is empty, or is not indices into {len(rows)} rows. "
                    "Each fold needs training rows and test rows."
                )
            pairs.append((train, test))
        if not pairs:
            raise ValueError("cv gave no folds. A generator can be used only once: pass a list.")
        trains, tests = zip(*pairs, strict=True)
        return Folds(trains, _counts(trains, n), _counts(tests, n))


def _counts(parts: Sequence[Array], n: int) -> Array:
    return np.array([np.bincount(part, minlength=n) for part in parts], np.int32)


class FoldTasks(NamedTuple):
    """Every fold of each of some labellings."""

    tasks: Tasks
    tests: Array  # (T, n): how often each row is tested
    labellings: Array  # (T,): which one each fold belongs to, in ascending order


def fold_tasks(
    codes: Array, folds: Sequence[Folds], C: float, owner: Callable[[int], str]
) -> FoldTasks:
    """Each row of `codes` is a labelling, and has its own folds."""
    sizes = [len(own.trains) for own in folds]
    owners, firsts = np.repeat(np.arange(len(folds)), sizes), np.cumsum([0, *sizes])
    tasks = Tasks(
        codes[owners],
        np.concatenate([own.train_counts for own in folds]),
        np.full(len(owners), C),
        lambda t: f"fold {t - firsts[owners[t]]}{owner(owners[t])}",
        [train for own in folds for train in own.trains],
    )
    return FoldTasks(tasks, np.concatenate([own.test_counts for own in folds]), owners)


def whole(codes: Array, C: float, name: Callable[[int], str] = lambda _: "the data") -> Tasks:
    """A fit on all rows for each row of `codes`."""
    return Tasks(codes, np.ones(codes.shape, np.int32), np.full(len(codes), C), name)
