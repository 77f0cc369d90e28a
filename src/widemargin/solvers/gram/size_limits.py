"""When the Gram matrix pays. It costs n^2 d to form and n^2 to hold, and a pivot on it n^2."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ...design import Design
from ...machine.compiled import has_many_registers
from ...problem.problem import Problem

ROWS_PER_COLUMN = 4  # on taller data a d x d Newton system is the smaller one
ROWS_PER_TABLEAU = 3000  # beyond this, inverting K takes longer than the fits that it would spare
ROWS_KEPT_WHOLE = 3000  # up to here K is small enough, at 72 MB, to keep beside a Newton system
# Rows from which float32 forms K sooner, by more than refining against X then costs. That costs
# passes for each problem, and many registers make float64's own tiles quick. A fit of 200 rows or
# more is 1.1 to 1.7 times as quick in float32.
SINGLE_PRECISION_ROWS = 320
SINGLE_PRECISION_ROWS_AT_BEST = 160


class RowLimits(NamedTuple):
    """The most rows for which K is the quickest way. The more fits share it, the more rows."""

    at_any_width: int
    if_dense: int  # 8,000 rows take 0.5 GB, and as much again for a factor
    if_sparse: int  # sweeps over the non-zeros soon overtake a dense K
    rows_per_column: int = ROWS_PER_COLUMN

    def pays(self, design: Design) -> bool:
        n, d = design.shape
        most = self.if_dense if design.is_dense else self.if_sparse
        return n <= max(self.at_any_width, min(self.rows_per_column * d, most))


ONE_FIT = RowLimits(at_any_width=150, if_dense=8000, if_sparse=600)
# On 1,000 texts plain fits are 0.8 to 2.6 times as quick as K, and on 1,900 up to 8 times.
MANY_FITS = RowLimits(at_any_width=600, if_dense=8000, if_sparse=800)
# Each of these factors K a few times.
MANY_LOGISTIC_FITS = RowLimits(at_any_width=350, if_dense=2000, if_sparse=600, rows_per_column=1)
# Fits that each start from one which differs in few rows, as in leave-one-out. On 1,000 x 57
# that is 12 times as quick as plain fits.
NEIGHBOURS = RowLimits(at_any_width=6000, if_dense=8000, if_sparse=2000)


def precision(problems: Sequence[Problem]) -> DTypeLike:
    """In which to form K for one fit. Only the solver of a box dual refines against X."""
    design = problems[0].design
    n, d = design.shape
    at_best = len(problems) == 1 and not has_many_registers()
    least = SINGLE_PRECISION_ROWS_AT_BEST if at_best else SINGLE_PRECISION_ROWS
    is_wide = d >= n
    is_large = design.is_dense and is_wide and n > least
    return np.float32 if is_large and problems[0].has_box_dual else np.float64


def smo_pays(n: int, d: int) -> bool:
    """For fits that start from each other.

    On a K of low rank it only frees dependent rows, and they take 1.3 to 1.4 times as long.
    """
    return n <= ROWS_PER_COLUMN * d


def worth_forming_whole(n: int, wanted: int) -> bool:
    """Whether to form all of K once, when each Newton step wants a block of so many rows."""
    return n <= min(ROWS_KEPT_WHOLE, 4 * wanted)  # 16 steps then cost as much as the whole
