"""The rows in which a spreadsheet sums up a table. They are neither samples nor features."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ....machine.arrays import Array
from ..cells.names import folded

TOTALS = frozenset(["total", "totals", "sum", "grand total", "column total", "library size"])
MEANS = frozenset(["mean", "average", "avg", "overall", "mean value"])
# These may also name a gene or a person, so the row's values must bear them out.
STATISTICS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(MEANS, np.mean),
    **dict.fromkeys(["sd", "std", "stdev"], partial(np.std, ddof=1)),
    "median": np.median,
    "min": np.min,
    "max": np.max,
}
FEWEST_SUMMED = 4  # rows, of which the next could be the sum by chance
FEWEST_LARGER = 2  # columns in which a total exceeds every part. One may hold doses that double
ROUNDING = 0.01  # the share by which a total may differ from the sum of the rounded cells
AGREEING_SHARE = 0.9  # of the columns, since a sum near 0 may differ by more


def _agreement(row: Array, expected: Array) -> Array:
    """The mask of the columns in which they agree, if nearly all do. Zeros and gaps say nothing."""
    is_telling = np.isfinite(expected) & np.isfinite(row) & ((expected != 0) | (row != 0))
    agrees = is_telling & np.isclose(row, expected, rtol=ROUNDING)
    return agrees & (agrees.sum() >= AGREEING_SHARE * is_telling.sum())


def _is_their_sum(row: Array, above: Array) -> bool:
    if len(above) < FEWEST_SUMMED:
        return False
    agrees = _agreement(row, above.sum(axis=0, dtype=np.float64))
    if not agrees.any():
        return False
    is_larger = (row > above.max(axis=0)) | (row < above.min(axis=0))
    return bool(np.count_nonzero(agrees & is_larger) >= FEWEST_LARGER)


def _is_as_named(name: str, row: Array, above: Array) -> bool:
    if name in TOTALS:
        return True
    if len(above) < FEWEST_SUMMED:
        return False
    return bool(_agreement(row, STATISTICS[name](above, axis=0)).any())


def rows_of_data(X: Array, names: Sequence[str] | Array | None) -> slice:
    """All but a spreadsheet's summaries, which are of three kinds.

    A row at either end that is named as a total. One at the foot that is named as a statistic, and
    has that statistic's values. And a row of any name that sums those above, with all below it.
    """

    def name(row: int) -> str:
        return "" if names is None else folded(str(names[row])).rstrip(":")

    start = int(len(X) > 1 and name(0) in TOTALS)
    stop = first_summary = len(X)
    while first_summary > start + 1 and name(first_summary - 1) in TOTALS | STATISTICS.keys():
        first_summary -= 1
    with np.errstate(invalid="ignore"):
        if _is_their_sum(X[first_summary - 1], X[start : first_summary - 1]):
            return slice(start, first_summary - 1)
        above = X[start:first_summary]
        while stop > first_summary and _is_as_named(name(stop - 1), X[stop - 1], above):
            stop -= 1
    return slice(start, stop)
