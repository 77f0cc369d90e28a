"""Runs a solver on each of several problems that have the same data."""

from collections.abc import Callable, Sequence

from ..design import Design
from ..machine.shared_passes import in_step
from ..machine.threads import Item, Result, available, spread
from .cholesky import MOST_FACTORED

MOST_IN_STEP = 32  # problems. With so many, their arithmetic outweighs the pass
NUMBERS_IN_STEP = 2**27  # 1 GB, for all that the problems in step hold
ROW_VECTORS = 20  # that a problem holds while it is being solved
COPIED_SHARE = 1 / 12  # of X, in a problem's working set and the copy that it is made from


def _numbers_held(design: Design) -> float:
    """By one problem: vectors, a Newton matrix with its factor, and copied rows."""
    n, d = design.shape
    copied = min(COPIED_SHARE * design.stored, 2 * design.copy_limit)
    return ROW_VECTORS * n + 2 * min(n, d, MOST_FACTORED) ** 2 + copied


def for_each(design: Design, job: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """On the threads; or in step, where a pass over the data costs far more than its arithmetic."""
    if not design.has_costly_passes:
        return spread(job, items)
    affordable = min(int(NUMBERS_IN_STEP / _numbers_held(design)), MOST_IN_STEP)
    return in_step(job, items, most=max(affordable, available()))
