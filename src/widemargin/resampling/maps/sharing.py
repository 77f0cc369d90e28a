"""Shares a map's units between the threads, or between the workers of an active Dask client."""

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ...machine.progress import watched_by
from ...machine.threads import spread
from ...tasks.batches import progress
from .summary import Summary

# A trip to a cluster or a device takes many units at once.
TRIPS = 64  # about how many there are, so that the workers can share them evenly
MOST_UNITS_PER_TRIP = 256
MOST_FITS_PER_TRIP = 200_000  # about a minute of the hinge, which is what a killed run may lose

UnitsJob = Callable[[Array, Any], Summary]  # of the units' numbers, and of their `view` or None
View = Callable[[Array], Design]


def _has_client() -> bool:
    """Whether this process, which is not itself a worker's task, has an active client."""
    if "distributed" not in sys.modules:
        return False
    from ...design.chunked import cluster

    return cluster.client() is not None and not cluster.is_in_a_task()


def _delegated(
    job: UnitsJob, batches: Sequence[Array], design: Design, view: View | None
) -> Iterator[tuple[int, Summary]]:
    from ...design.chunked import cluster

    if view is None:
        yield from cluster.share(job, [(batch, None) for batch in batches])
    elif design.can_delegate:
        yield from design.delegate(job, ((batch, view(batch)) for batch in batches))


def run_units(
    job: UnitsJob,
    numbers: Array,
    record: Callable[[Summary], None],
    design: Design,
    view: View | None,
    fits_per_unit: int,
    title: str,
    verbose: bool,
) -> None:
    """Record the summary of each unit, in any order. Data that lies elsewhere needs a `view`."""
    has_client = _has_client()
    size = 1
    if has_client or view is not None:
        size = min(1 + len(numbers) // TRIPS, MOST_UNITS_PER_TRIP)
        size = max(1, min(size, MOST_FITS_PER_TRIP // fits_per_unit))
    batches = [numbers[first : first + size] for first in range(0, len(numbers), size)]
    is_done = np.zeros(len(batches), bool)

    with progress(title, len(numbers), verbose) as advance:

        def keep(number: int, summary: Summary) -> None:
            record(summary)
            is_done[number] = True
            advance(len(summary.units))

        def run_here(number: int) -> None:
            batch = batches[number]
            with watched_by(None):  # the progress is that of the units, not of their relabellings
                summary = job(batch, None if view is None else view(batch))
            keep(number, summary)

        if has_client and len(batches) > 1:
            for number, summary in _delegated(job, batches, design, view):
                keep(number, summary)
        spread(run_here, np.flatnonzero(~is_done).tolist())
