"""Runs a solver on each of several problems that have the same data."""

from collections.abc import Callable, Sequence

from ..design import Design
from ..machine.in_step import in_step
from ..machine.threads import Item, Result, spread

# A problem in hand holds some twenty vectors of n numbers. So many may go in step as keep those
# within 1 GB, but never so few that a pass is hardly shared, or more than a pass gains by.
ROWS_IN_STEP = 2**30 // (20 * 8)
FEWEST_IN_STEP = 4
MOST_IN_STEP = 32


def for_each(design: Design, job: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """On the threads; or in step, where a pass over the data costs far more than its arithmetic."""
    if not design.has_costly_passes:
        return spread(job, items)
    most = min(max(ROWS_IN_STEP // design.shape[0], FEWEST_IN_STEP), MOST_IN_STEP)
    return in_step(job, items, most)
