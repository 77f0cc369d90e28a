"""The labellings of a permutation test, each with its folds."""

import numpy as np

from ..machine.arrays import Array
from .folds import Folds, FoldTasks, Splitter, fold_tasks


class Relabelled:
    """The labels codes[map], for each row of `maps`."""

    def __init__(self, codes: Array, maps: Array, splitter: Splitter, true_folds: Folds) -> None:
        self.codes = codes
        self.maps = maps
        self.splitter = splitter
        self.true_folds = true_folds
        # Folds that depend on the labels are drawn again: the true labels' would bias the test.
        self.has_fixed_folds = splitter.gives_the_same_folds(codes, maps)
        self._kept_folds: list[Folds] | None = None

    def __len__(self) -> int:
        return len(self.maps)

    def labellings(self, index: Array | slice) -> Array:
        return self.codes[self.maps[index]]

    def folds(self, number: int) -> Folds:
        if self.has_fixed_folds:
            return self.true_folds
        if self._kept_folds is not None:
            return self._kept_folds[number]
        return self.splitter.split(self.codes[self.maps[number]])

    def keep_folds(self) -> None:
        """Draw all the folds now, for the parts of a map to share."""
        self._kept_folds = [self.folds(number) for number in range(len(self))]

    def tasks(self, index: Array, C: float, suffix: str) -> FoldTasks:
        """`suffix` follows a relabelling's name in an error."""
        folds = [self.folds(number) for number in np.asarray(index).tolist()]
        return fold_tasks(
            self.labellings(index), folds, C, lambda p: f" of permutation {index[p]}{suffix}"
        )
