"""Which rows move together, and among which they move."""

from typing import NamedTuple

import numpy as np

from ...machine.arrays import Array
from ...steps import covariates
from ..row_order import BEYOND_CHANCE, RowOrder

KINDS = ("auto", "within", "between", "stretches", "flip")
# A regression's subjects count as holding one target if it varies in them by this share of its
# deviation, as age does over some visits. A few such groups are more likely sites.
NEARLY_ONE_TARGET = 0.5
FEWEST_SUBJECTS = 10
MAPS_AT_A_TIME = 256  # to bound the memory


class Units:
    """The sets of rows that move together."""

    def __init__(self, ids: Array) -> None:
        self.of_row = np.unique(ids, return_inverse=True)[1]
        self.sorted_rows = np.argsort(self.of_row, kind="stable")  # unit by unit
        self.sizes = np.bincount(self.of_row)
        self.starts = np.cumsum(self.sizes) - self.sizes  # in `sorted_rows`

    @property
    def first_rows(self) -> Array:
        return self.sorted_rows[self.starts]

    def rows_that_differ(self, values: Array) -> Array:
        """Those whose value is not that of their unit's first row."""
        return np.flatnonzero(values != values[self.first_rows][self.of_row])

    def means(self, columns: Array) -> Array:
        return (covariates.indicators(self.of_row).T @ columns) / self.sizes[:, None]

    def maps(self, sources: Array) -> Array:
        """A unit's j-th row takes its source's j-th row, going round again if that is shorter."""
        place_in_unit = np.argsort(self.sorted_rows) - self.starts[self.of_row]
        maps = np.empty((len(sources), len(self.of_row)), np.int32)
        for first in range(0, len(sources), MAPS_AT_A_TIME):
            some = slice(first, first + MAPS_AT_A_TIME)
            source = sources[some, self.of_row]
            maps[some] = self.sorted_rows[self.starts[source] + place_in_unit % self.sizes[source]]
        return maps


class Scheme(NamedTuple):
    kind: str  # one of KINDS, but "auto"
    units: Units
    strata: Array  # of the units, numbered from 0

    @property
    def strata_of_rows(self) -> Array:
        return self.strata[self.units.of_row]

    def labels(self, codes: Array) -> Array:
        """Of the units. If any holds several, as the segments of a series do, each is its own."""
        if len(self.units.rows_that_differ(codes)) > 0:
            return np.arange(len(self.strata))
        return codes[self.units.first_rows]

    def sizes_go_with_labels(self, codes: Array) -> bool:
        """Whether the largest class has more rows than exchanging its units' labels would leave."""
        is_largest = codes[self.units.first_rows] == np.bincount(codes).argmax()
        columns = np.column_stack([self.units.sizes, is_largest]).astype(float)
        sizes, members = covariates.centred_within(columns, self.strata).T
        squares = np.bincount(self.strata, sizes**2) * np.bincount(self.strata, members**2)
        variance = (squares / np.maximum(1, np.bincount(self.strata) - 1)).sum()
        return bool(sizes @ members > BEYOND_CHANCE * np.sqrt(variance))


def _check_blocks(blocks: Array, order: RowOrder) -> None:
    units = Units(blocks)
    faults = (order.codes, "holds two labels"), (order.group_numbers, "lies in two groups")
    for values, fault in faults:
        for row in units.rows_that_differ(values)[:1]:
            raise ValueError(
                f"Block {blocks[[row]].tolist()[0]!r} {fault}. "
                "Give each stretch of one label in one group a block id of its own."
            )


def _mixed_groups(order: RowOrder) -> Array:
    """The mask of the groups that hold several labels."""
    groups = Units(order.group_numbers)
    if order.coding.is_regression and len(groups.sizes) >= FEWEST_SUBJECTS:
        targets = order.coding.targets(order.codes).T
        deviations = covariates.centred_within(targets, groups.of_row)
        return groups.means(deviations**2)[:, 0] > NEARLY_ONE_TARGET**2 * targets.var()
    is_mixed = np.zeros(len(groups.sizes), bool)
    is_mixed[groups.of_row[groups.rows_that_differ(order.codes)]] = True
    return is_mixed


def _most_groups_hold_one_label(order: RowOrder) -> bool:
    return order.groups is not None and _mixed_groups(order).mean() < 0.5


def _between_groups(ids: Array, order: RowOrder) -> Scheme:
    """Groups of one label swap it. In any other, the units that `ids` give are shuffled."""
    if order.groups is None:
        raise ValueError("The shuffle 'between' swaps the labels of whole groups. Give the groups.")
    groups = order.group_numbers
    if not _most_groups_hold_one_label(order):
        row = Units(groups).rows_that_differ(order.codes)[0]
        raise ValueError(
            f"Group {order.groups[[row]].tolist()[0]!r} holds two labels, and the shuffle "
            "'between' needs one in most groups. Set shuffle to 'within'."
        )
    is_mixed = _mixed_groups(order)[groups]
    units = Units(np.where(is_mixed, len(groups) + Units(ids).of_row, groups))
    strata = np.where(is_mixed, 1 + groups, 0)[units.first_rows]
    return Scheme("between", units, np.unique(strata, return_inverse=True)[1])


def _flipping(order: RowOrder) -> Scheme:
    """The classes of a group swap their names. A group of one class keeps it."""
    if order.groups is None:
        raise ValueError("The shuffle 'flip' renames the classes of each group. Give the groups.")
    if not order.coding.has_one_class_a_row:
        raise ValueError(
            "The shuffle 'flip' renames classes, and so needs one for each row. For a regression "
            "or several labels, score each group by itself, and test those scores."
        )
    if _most_groups_hold_one_label(order):
        raise ValueError(
            "The shuffle 'flip' swaps the classes inside each group, and most groups hold only "
            "one. Set shuffle to 'between', which tests for a pattern that holds in a new group."
        )
    units = Units(order.group_numbers * order.coding.n_classes + order.codes)
    return Scheme("flip", units, strata=order.group_numbers[units.first_rows])


def scheme_for(shuffle: str, order: RowOrder, blocks: Array | None) -> Scheme:
    """`shuffle` is one of KINDS."""
    if blocks is not None and shuffle == "stretches":
        raise ValueError("The shuffle 'stretches' finds its own blocks. Give no blocks.")
    if blocks is not None:
        _check_blocks(blocks, order)
    if shuffle == "flip":  # which keeps any blocks whole
        return _flipping(order)
    if blocks is not None:
        kind, ids = "within", blocks
    elif shuffle == "stretches" or (shuffle == "auto" and order.keeps_stretches):
        kind, ids = "stretches", order.stretches
    else:
        kind, ids = "within", np.arange(len(order.codes))
    if shuffle == "between" or (shuffle == "auto" and _most_groups_hold_one_label(order)):
        return _between_groups(ids, order)
    units = Units(ids)
    return Scheme(kind, units, strata=order.group_numbers[units.first_rows])
