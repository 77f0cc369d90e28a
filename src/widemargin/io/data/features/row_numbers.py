"""Columns that only count the rows. In a table sorted by class, they give the label away."""

from collections.abc import Sequence

import numpy as np

from ....machine.arrays import Array
from ...messages import listed, notice
from ..cells.names import Names, sounds_like_a_covariate
from ..tables.table import Table, without_columns

FEWEST_ROWS = 10  # fewer may count upwards by chance
MOST_COUNTERS = 3  # with more, the columns are measurements, such as ranks


def _is_monotone(values: Array) -> bool:
    steps = np.diff(values)
    return bool((steps > 0).all() or (steps < 0).all())


def _counts_rows(name: str, values: Array) -> bool:
    """From 0 or 1, in any order; or in even steps, but for rows that were taken out."""
    steps = np.diff(np.sort(values))
    if (values % 1).any() or not (steps > 0).all():
        return False
    if (steps == 1).all() and values.min() in (0, 1):
        return True
    is_a_sorted_covariate = sounds_like_a_covariate(name)
    return _is_monotone(values) and np.median(steps) == steps.min() and not is_a_sorted_covariate


def without_row_numbers(table: Table, declared_features: Sequence[str]) -> Table:
    names = table.features
    if not names or len(table.X) < FEWEST_ROWS:
        return table
    top = np.sort(table.X[:FEWEST_ROWS], axis=0)
    are_distinct_integers = (top % 1 == 0).all(axis=0) & (top[1:] > top[:-1]).all(axis=0)
    declared = Names(declared_features)
    candidates = np.flatnonzero(are_distinct_integers).tolist()
    candidates = [j for j in candidates if not declared.matches(names[j])]
    counters = [j for j in candidates if _counts_rows(names[j], table.X[:, j])]
    if len(counters) > MOST_COUNTERS or len(counters) == len(names):
        counters = []
    rising = [names[j] for j in candidates if j not in counters and _is_monotone(table.X[:, j])]
    if rising:
        notice(
            f"The rows are sorted by {listed(rising)}, which is being used as a feature. Pass it "
            "to --id if it is one, or to --feature if it is not."
        )
    if not counters:
        return table
    notice(
        f"Left out, as it only counts the rows: {listed([names[j] for j in counters])}. --feature "
        "overrides this."
    )
    kept_names = [name for j, name in enumerate(names) if j not in counters]
    return table._replace(X=without_columns(table.X, counters), features=kept_names)
