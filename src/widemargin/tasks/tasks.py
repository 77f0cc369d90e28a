"""What is asked for: fits that each have their own labels and their own training rows."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..machine.arrays import Array

BLOCK = 2**17  # the numbers in a batch's arrays over the rows: few enough to stay in cache


class Tasks(NamedTuple):
    """T fits, each with its own labels and its own training rows."""

    codes: Array  # (T, n): each row's class
    counts: Array  # (T, n): how often each row is in the training set
    C: Array  # (T,)
    name: Callable[[int], str]  # what to call a task in an error
    orders: Sequence[Array] | None = None  # the training rows as listed, if that is not ascending

    @property
    def size(self) -> int:
        return len(self.C)

    def take(self, index: Array) -> "Tasks":
        return Tasks(
            codes=self.codes[index],
            counts=self.counts[index],
            C=self.C[index],
            name=lambda t: self.name(index[t]),
            orders=None if self.orders is None else [self.orders[t] for t in index],
        )

    def one(self, t: int) -> "Tasks":
        return self.take(np.array([t]))

    def at(self, C: float) -> "Tasks":
        return self._replace(C=np.full(self.size, C, float))

    def among(self, is_counted: Array | None) -> "Tasks":
        """With only the training rows of this mask, if there is one."""
        if is_counted is None:
            return self
        orders = [rows[is_counted[rows]] for rows in map(self.rows, range(self.size))]
        return self._replace(counts=self.counts * is_counted, orders=orders)

    def rows(self, t: int) -> Array:
        """The training rows of task t."""
        return np.flatnonzero(self.counts[t]) if self.orders is None else self.orders[t]


def on_all_rows(codes: Array, C: float, name: Callable[[int], str] = lambda _: "the data") -> Tasks:
    """A fit on all rows for each row of `codes`."""
    return Tasks(codes, np.ones(codes.shape, np.int32), np.full(len(codes), C), name)


class FoldTasks(NamedTuple):
    """Every fold of each of some labellings."""

    tasks: Tasks
    tests: Array  # (T, n): how often each row is tested
    labellings: Array  # (T,): which one each fold belongs to, in ascending order


def grouped(keys: Iterable[Hashable]) -> list[Array]:
    """The keys' places, in groups that have the same key."""
    groups: dict[Hashable, list[int]] = {}
    for place, key in enumerate(keys):
        groups.setdefault(key, []).append(place)
    return [np.array(places) for places in groups.values()]
