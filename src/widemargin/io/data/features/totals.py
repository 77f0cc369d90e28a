"""The rows in which a spreadsheet sums up a table. They are neither samples nor features."""

from collections.abc import Sequence

import numpy as np

from ....machine.arrays import Array
from ..cells.names import folded

TOTALS = frozenset(["total", "totals", "sum", "grand total", "column total", "library size"])
# These may name a feature, so they count only at a table's foot.
STATISTICS = frozenset(["mean", "average", "median", "sd", "std", "min", "max"])
FEWEST_SUMMED = 4  # rows, of which the last could be the sum by chance
FEWEST_LARGER = 2  # columns in which a total exceeds every part. One may hold doses that double
ROUNDING = 0.01  # the share by which a total may differ from the sum of the rounded cells
AGREEING_SHARE = 0.9  # of the columns, since a sum near 0 may differ by more


def _ends_with_its_sum(X: Array) -> bool:
    above, last = X[:-1], X[-1]
    if len(above) < FEWEST_SUMMED or X.shape[1] == 0:
        return False
    with np.errstate(invalid="ignore"):
        sums = above.sum(axis=0, dtype=np.float64)
    agrees = np.isclose(last, sums, rtol=ROUNDING) | np.isnan(sums)
    if agrees.mean() < AGREEING_SHARE:
        return False
    is_larger = (last > above.max(axis=0)) | (last < above.min(axis=0))
    return bool(np.count_nonzero(is_larger) >= FEWEST_LARGER)


def rows_above_totals(X: Array, names: Sequence[str] | Array | None) -> int:
    """Their number. A row at the foot sums up if its name says so, or its values."""
    n = len(X)
    while (
        names is not None and n > 1 and folded(str(names[n - 1])).rstrip(":") in TOTALS | STATISTICS
    ):
        n -= 1
    is_all_statistics = n <= len(X) / 2
    if is_all_statistics:
        n = len(X)
    return n - 1 if _ends_with_its_sum(X[:n]) else n
