"""The labellings of a permutation test, each with its folds."""

import numpy as np

from ..machine.arrays import Array
from ..machine.lazy import lazy
from ..tasks.tasks import FoldTasks
from .folds import Folds, Splitter, fold_tasks


class Relabelled:
    """The labels codes[map], for each row of `maps`."""

    def __init__(self, codes: Array, maps: Array, splitter: Splitter, true_folds: Folds) -> None:
        self.codes = codes
        self.maps = maps
        self.splitter = splitter
        self.true_folds = true_folds.plain
        # Folds that depend on the labels are drawn again: the true labels' would bias the test.
        self._keeps_plain_folds = splitter.gives_the_same_folds(codes, maps)
        self.has_own_folds = np.full(len(maps), not self._keeps_plain_folds)
        rule = splitter.rebalancing
        if self._keeps_plain_folds and rule is not None:
            self.has_own_folds = rule.is_called_for(codes[maps], true_folds.test_counts)
        self._drawn_folds: list[Folds] | None = None

    def __len__(self) -> int:
        return len(self.maps)

    @property
    def share_folds(self) -> bool:
        """Whether any of them has just the `true_folds`."""
        return not self.has_own_folds.all()

    @lazy
    def first_alike(self) -> Array:
        """For each, the first with the same labels and folds. Few units often repeat them."""
        if not self._keeps_plain_folds:
            return np.arange(len(self))
        firsts: dict[bytes, int] = {}
        keys = (self.codes.take(own).tobytes() for own in self.maps)
        return np.array([firsts.setdefault(key, number) for number, key in enumerate(keys)])

    def labellings(self, index: Array | slice | int) -> Array:
        return self.codes[self.maps[index]]

    def plain_folds(self, number: int) -> Folds:
        if self._keeps_plain_folds:
            return self.true_folds
        if self._drawn_folds is not None:
            return self._drawn_folds[number]
        return self.splitter.plain_folds(self.labellings(number))

    def folds(self, number: int) -> Folds:
        if not self.has_own_folds[number]:
            return self.true_folds
        return self.splitter.rebalanced(self.plain_folds(number), self.labellings(number))

    def keep_folds(self) -> list[Folds]:
        """Draw all the folds now, for the parts of a map to share. Returns those that it drew."""
        n_draws = 0 if self._keeps_plain_folds else len(self)
        self._drawn_folds = [self.plain_folds(number) for number in range(n_draws)]
        return self._drawn_folds

    def tasks(self, index: Array, C: float, suffix: str) -> FoldTasks:
        """`suffix` follows a relabelling's name in an error."""
        folds = [self.folds(number) for number in index.tolist()]
        return fold_tasks(
            self.labellings(index), folds, C, lambda p: f" of permutation {index[p]}{suffix}"
        )
