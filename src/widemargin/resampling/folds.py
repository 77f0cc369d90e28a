"""Turns scikit-learn's splitters into tasks."""

import copy
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn import model_selection
from sklearn.utils import _safe_indexing

from ..design import Design
from ..design.foreign_arrays import to_host
from ..machine.arrays import Array
from ..tasks.tasks import FoldTasks, Tasks
from .default_folds import OwnSplitter, looks_at_the_order, resolved
from .rebalancing import Rebalancing
from .row_order import RowOrder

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
# These deal each class's rows out in turn, so their folds follow from the classes' sizes alone.
DEALERS = (model_selection.StratifiedKFold, model_selection.RepeatedStratifiedKFold)
MOST_DEALS = 256  # that are remembered
LABELLINGS_AT_ONCE = 256

Splits = Iterable[tuple[Any, Any]]  # each fold's training and test rows


class Folds(NamedTuple):
    """Released pickles of `CrossValidatedSVM` name this class, with its first three fields."""

    trains: Sequence[Array]  # each fold's training rows
    train_counts: Array  # (folds, n): how often each row is trained on
    test_counts: Array
    before_rebalancing: "Folds | None" = None

    @property
    def is_rebalanced(self) -> bool:
        return self.before_rebalancing is not None

    @property
    def plain(self) -> "Folds":
        return self.before_rebalancing or self

    @property
    def partition(self) -> bool:
        """Whether every row is tested exactly once."""
        return bool((self.test_counts.sum(axis=0) == 1).all())

    def posed(self, codes: Array, C: float, suffix: str = "") -> FoldTasks:
        """For one labelling. `suffix` follows a fold's name in an error."""
        return fold_tasks(codes[None], [self], C, lambda _: suffix)


def _labels_for(cv: Any, classes: Array, is_ours_or_sklearns: bool) -> Array:
    """Each class as the splitter sees it: the caller's own label, wherever that can matter."""
    if classes.dtype != object:
        return classes
    is_text = all(isinstance(label, str) for label in classes)
    refuses_them = isinstance(cv, STRATIFIERS) and not is_text
    # Numbers give the same folds sooner.
    return np.arange(len(classes)) if is_ours_or_sklearns or refuses_them else classes


class Splitter:
    """`cv` as in scikit-learn, except that an integer gives the `default_folds`."""

    def __init__(
        self,
        cv: Any,
        order: RowOrder,
        X: Any,
        classes: Array,
        quiet: bool,
        rebalancing: Rebalancing | None = None,
    ) -> None:
        """With `quiet`, groups have another use, so a splitter that ignores them is no mistake."""
        self.kind, self.cv = resolved(cv, order)
        self.default_cv = (cv, order.coding) if looks_at_the_order(cv, order) else None
        self.classes = classes
        self.X = X
        self.rebalancing = rebalancing
        from_sklearn = type(self.cv).__module__.startswith("sklearn.")
        self.ignores_X = from_sklearn or isinstance(self.cv, OwnSplitter)  # but for its length
        self.labels = _labels_for(self.cv, classes, self.ignores_X)
        name = type(self.cv).__name__
        self.ignores_labels = from_sklearn and name in SPLITTERS_THAT_IGNORE_LABELS
        warns_of_groups = from_sklearn and "Group" not in name
        self.groups = None if quiet and warns_of_groups else order.groups
        self.kept_rows: Array | None = None  # the mask of the only rows that the folds may use
        self._deals: dict[bytes, Array] = {}  # by the classes' sizes, in their order of appearance

    def inside(
        self, codes: Array, rows: Array, design: Design, confounds: Array | None
    ) -> "Splitter":
        """The splitter that a fit on only these rows of `design` would have."""
        if self.default_cv is None:
            return self
        cv, coding = self.default_cv
        own_confounds = None if confounds is None else confounds[rows]
        order = RowOrder(codes[rows], coding, None, own_confounds, lambda: design.rows(rows))
        own = Splitter(cv, order, self.X, self.classes, quiet=True, rebalancing=self.rebalancing)
        return self if own.kind == self.kind == "stratified" else own  # which remembers its deals

    @property
    def _is_repeatable(self) -> bool:
        shuffles = getattr(self.cv, "shuffle", True)
        return not shuffles or getattr(self.cv, "random_state", None) is not None

    def gives_the_same_folds(self, codes: Array, maps: Array) -> bool:
        """Whether every relabelling is sure to get the plain folds of the true labels."""
        if self.ignores_labels:
            return True
        if self.kept_rows is not None and self.kind == "groups":  # as no flip changes their counts
            return True
        if type(self.cv) is not model_selection.StratifiedGroupKFold or self.groups is None:
            return False
        # It sees only how many rows of each class each group has.
        group_numbers = np.unique(self.groups, return_inverse=True)[1]
        offsets = group_numbers * len(self.labels)
        true_cells = np.sort(offsets + codes)
        parts = np.array_split(maps, 1 + len(maps) // LABELLINGS_AT_ONCE)
        has_same_cells = all((np.sort(offsets + codes[part]) == true_cells).all() for part in parts)
        return has_same_cells and self._is_repeatable

    def _X_of(self, rows: Array, n: int) -> Any:
        if self.ignores_X:
            return np.zeros((len(rows), 1))
        is_all_of_X = np.array_equal(rows, np.arange(n))
        return self.X if is_all_of_X else _safe_indexing(self.X, rows)

    def _splits(self, codes: Array, rows: Array) -> Splits:
        groups = None if self.groups is None else self.groups[rows]
        X = self._X_of(rows, len(codes))
        # A splitter that holds a generator would give other folds at each call.
        has_state = isinstance(getattr(self.cv, "random_state", None), np.random.RandomState)
        cv = copy.deepcopy(self.cv) if has_state else self.cv
        return cv.split(X, self.labels[codes[rows]], groups)

    def _dealt_splits(self, codes: Array, rows: Array) -> Splits:
        """The same for one of `DEALERS`, which takes far longer than a small fit to draw them."""
        _, first, inverse = np.unique(codes[rows], return_index=True, return_inverse=True)
        class_by_class = np.argsort(first[inverse], kind="stable")
        key = np.bincount(inverse)[first.argsort()].tobytes()
        deal = self._deals.get(key)
        if deal is None:
            splits = list(self._splits(codes, rows))
            if len(self._deals) < MOST_DEALS:
                tests = [test for _, test in splits]
                self._deals[key] = _counts(tests, len(rows))[:, class_by_class] > 0
            return splits
        is_tested = np.empty_like(deal)
        is_tested[:, class_by_class] = deal
        return zip(~is_tested, is_tested, strict=True)

    def split(self, codes: Array, rows: Array | None = None) -> Folds:
        """The folds for these labels, of all rows or of the listed ones."""
        return self.rebalanced(self.plain_folds(codes, rows), codes)

    def rebalanced(self, folds: Folds, codes: Array) -> Folds:
        """If that is called for."""
        rule = self.rebalancing
        if rule is None or not rule.is_called_for(codes[None], folds.test_counts)[0]:
            return folds
        counts = rule.train_counts(codes, folds.train_counts)
        if counts is None:
            return folds
        trains = [train[own[train] > 0] for train, own in zip(folds.trains, counts, strict=True)]
        return Folds(tuple(trains), counts, folds.test_counts, before_rebalancing=folds)

    def plain_folds(self, codes: Array, rows: Array | None = None) -> Folds:
        n = len(codes)
        if rows is None:
            rows = np.arange(n)
        deals = type(self.cv) in DEALERS and self._is_repeatable and self.labels.ndim == 1
        splits = self._dealt_splits(codes, rows) if deals else self._splits(codes, rows)
        trains = []
        tests = []
        for fold, (train, test) in enumerate(splits):
            trains.append(_chosen(rows, train, fold))
            tests.append(_chosen(rows, test, fold))
        if not trains:
            raise ValueError("cv gave no folds. A generator can be used only once: pass a list.")
        folds = Folds(tuple(trains), _counts(trains, n), _counts(tests, n))
        return folds if self.kept_rows is None else _among(folds, self.kept_rows)


def _among(folds: Folds, is_kept: Array) -> Folds:
    """With only these rows. A fold that tests none of them is left out."""
    numbers = np.flatnonzero(folds.test_counts[:, is_kept].any(axis=1))
    if len(numbers) == 0:
        raise ValueError("cv tests no row that the flip keeps. Use folds that test more rows.")
    trains = [train[is_kept[train]] for train in folds.trains]
    return Folds(
        trains=tuple(trains[number] for number in numbers),
        train_counts=folds.train_counts[numbers] * is_kept,
        test_counts=folds.test_counts[numbers] * is_kept,
    )


def _chosen(rows: Array, index: Any, fold: int) -> Array:
    """The rows that one side of a fold picks."""
    try:
        chosen = rows[np.asarray(to_host(index))]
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
