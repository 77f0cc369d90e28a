"""The shapes of data on which the route pays."""

from collections.abc import Sequence

from ...design import Design
from ...problem.problem import Problem
from ..cholesky import MOST_FACTORED
from ..gram import size_limits

FEWEST_COLUMNS = 300

# Beside screening
MOST_ROWS_PER_COLUMN = 14  # on taller data it is as quick
MOST_ROWS_PER_COLUMN_IF_SMOOTH = 4  # on taller data a squared loss takes Newton few steps
ANY_HEIGHT_COLUMNS = 2000  # beyond so many, its hundred factorisations are dear at any height
SWEPT_COLUMNS = 1000  # beyond so many, a few sweeps cost little beside it, and may finish

# Beside the Gram matrix. A regression has more free rows, and so takes more pivots there.
FEWEST_ROWS = 1000
FEWEST_ROWS_PER_COLUMN = 2
FEWEST_ROWS_IN_REGRESSION = 500
FEWEST_ROWS_PER_COLUMN_IN_REGRESSION = 0.9


def _is_at_hand_and_dense(design: Design) -> bool:
    return design.is_dense and design.sweepable and not design.remote


def suits(problem: Problem) -> bool:
    """Whether ADMM finds the free rows sooner than Newton's rounds would."""
    n, d = problem.design.shape
    most_columns = min(n / FEWEST_ROWS_PER_COLUMN_IN_REGRESSION, MOST_FACTORED)
    if not (FEWEST_COLUMNS <= d <= most_columns and _is_at_hand_and_dense(problem.design)):
        return False
    is_smooth = not (problem.loss.piecewise_linear or problem.hard)
    most_rows = d * (MOST_ROWS_PER_COLUMN_IF_SMOOTH if is_smooth else MOST_ROWS_PER_COLUMN)
    return n <= most_rows or d > ANY_HEIGHT_COLUMNS


def _beats_gram(problems: Sequence[Problem]) -> bool:
    """Several problems would share K."""
    n, d = problems[0].design.shape
    if problems[0].loss.has_margin:
        return len(problems) == 1 and n > FEWEST_ROWS and n >= FEWEST_ROWS_PER_COLUMN * d
    return n > FEWEST_ROWS_IN_REGRESSION


def pays(problems: Sequence[Problem]) -> bool:
    problem = problems[0]
    design = problem.design
    n, d = design.shape
    if d < FEWEST_COLUMNS:
        return False
    if size_limits.ONE_FIT.pays(design):
        return suits(problem) and _beats_gram(problems)
    sweeps_may_finish = problem.loss.has_margin and SWEPT_COLUMNS < d <= min(n, MOST_FACTORED)
    return suits(problem) or (sweeps_may_finish and _is_at_hand_and_dense(design))
