"""The folds that a number of folds stands for. They keep together the rows that are alike."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import binary_dilation
from sklearn import model_selection

from ..machine.arrays import Array
from .row_order import RowOrder

DEFAULT_FOLDS = 5
SEEDS = 2**32  # that scikit-learn takes


@dataclass(frozen=True)
class Shuffled:
    """As a number of folds, which are drawn at random, and again for each repeat."""

    n_splits: int
    repeats: int
    seed: int


class OwnSplitter(ABC):
    """It looks only at the length of X."""

    @abstractmethod
    def split(self, X: Any, y: Array, groups: Any) -> Iterator[tuple[Array, Array]]: ...


class DealtFolds(OwnSplitter):
    """Deals the rows out in the order of their targets, which for a sorted table is in turn.

    That makes the folds' targets alike, so a relabelling must be dealt by its own.
    """

    def __init__(self, n_splits: int, direction: int) -> None:
        self.in_one_piece = model_selection.KFold(n_splits)  # which checks the numbers
        self.direction = direction

    def split(self, X: Any, y: Array, groups: Any) -> Iterator[tuple[Array, Array]]:
        turns = np.argsort(self.direction * y, kind="stable").argsort()
        for fold, _ in enumerate(self.in_one_piece.split(X)):
            is_tested = turns % self.in_one_piece.n_splits == fold
            yield ~is_tested, is_tested


class StretchFolds(OwnSplitter):
    """Each fold tests consecutive stretches of each class, and trains on no row close to them.

    The rows beside a stretch share its noise and have another label, so a model that trained on
    them would score below chance. Consecutive stretches have the fewest such rows.
    """

    def __init__(self, n_splits: int, order: RowOrder, shuffled: Shuffled | None) -> None:
        self.n_splits = model_selection.KFold(n_splits).n_splits  # which checks it
        self.stretches = order.stretches
        self.reach = order.reach
        self.can_stratify = order.coding.has_one_class_a_row
        self.starts: Array = np.zeros(1)  # the share of the rows at which each repeat begins
        if shuffled:
            self.starts = np.random.default_rng(shuffled.seed).random(shuffled.repeats)

    def _folds_of_rows(self, classes: Array, start: float) -> Array:
        lengths = np.bincount(self.stretches)
        class_of_stretch = classes[lengths.cumsum() - lengths]
        places = np.empty(len(lengths))  # of their middles, as shares of their class's rows
        for code in np.unique(class_of_stretch):
            is_own = class_of_stretch == code
            own = lengths[is_own]
            places[is_own] = (own.cumsum() - own / 2) / own.sum()
        return ((places - start) % 1 * self.n_splits).astype(np.intp)[self.stretches]

    def split(self, X: Any, y: Array, groups: Any) -> Iterator[tuple[Array, Array]]:
        classes = y if self.can_stratify else np.zeros(len(y))
        classes = np.unique(classes, return_inverse=True)[1]
        for start in self.starts:
            folds = self._folds_of_rows(classes, start)
            for fold in np.unique(folds):
                is_tested = folds == fold
                is_far = ~binary_dilation(is_tested, np.ones(2 * self.reach + 1))
                keeps_half = 2 * np.bincount(classes, is_far) >= np.bincount(classes, ~is_tested)
                yield is_far if keeps_half.all() else ~is_tested, is_tested


class RepeatedGroupFolds(OwnSplitter):
    def __init__(self, kind: Any, folds: Shuffled) -> None:
        seeds = range(folds.seed, folds.seed + folds.repeats)
        self.splitters = [
            kind(folds.n_splits, shuffle=True, random_state=seed % SEEDS) for seed in seeds
        ]

    def split(self, X: Any, y: Array, groups: Any) -> Iterator[tuple[Array, Array]]:
        for splitter in self.splitters:
            yield from splitter.split(X, y, groups)


class Resolved(NamedTuple):
    kind: str  # as `CrossValidation.folds` has it
    splitter: Any


def _of_shuffled_rows(folds: Shuffled, can_stratify: bool) -> Resolved:
    settings = {"n_splits": folds.n_splits, "n_repeats": folds.repeats}
    settings["random_state"] = folds.seed % SEEDS
    if can_stratify:
        return Resolved("stratified", model_selection.RepeatedStratifiedKFold(**settings))
    return Resolved("shuffled", model_selection.RepeatedKFold(**settings))


def looks_at_the_order(cv: Any, order: RowOrder) -> bool:
    return order.groups is None and (cv is None or isinstance(cv, Shuffled | Integral))


def resolved(cv: Any, order: RowOrder) -> Resolved:
    """`cv` is as in scikit-learn, or `Shuffled`."""
    if cv is None:
        cv = DEFAULT_FOLDS
    shuffled = cv if isinstance(cv, Shuffled) else None
    if not (shuffled or isinstance(cv, Integral)):
        return Resolved("given", model_selection.check_cv(cv))
    n_splits = shuffled.n_splits if shuffled else int(cv)
    can_stratify = order.coding.has_one_class_a_row
    if order.groups is not None:
        kind = model_selection.StratifiedGroupKFold if can_stratify else model_selection.GroupKFold
        splitter = RepeatedGroupFolds(kind, shuffled) if shuffled else kind(n_splits)
        return Resolved("groups", splitter)
    # Contiguous folds cut a series in only a few places.
    if (can_stratify or shuffled) and order.keeps_stretches:
        return Resolved("stretches", StretchFolds(n_splits, order, shuffled))
    if shuffled:
        return _of_shuffled_rows(shuffled, can_stratify)
    if can_stratify:
        return Resolved("stratified", model_selection.StratifiedKFold(n_splits))
    if order.coding.is_regression and order.direction:
        return Resolved("dealt", DealtFolds(n_splits, order.direction))
    return Resolved("contiguous", model_selection.KFold(n_splits))
