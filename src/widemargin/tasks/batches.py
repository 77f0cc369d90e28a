"""Shares long work between the threads or a cluster's workers, under a progress bar."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from ..design import Design
from ..machine.arrays import Array
from ..machine.progress import watcher
from ..machine.threads import spread

Value = TypeVar("Value")


@contextmanager
def progress(title: str, total: int, verbose: bool) -> Iterator[Callable[[int], None]]:
    """Yields the function that moves a bar on standard error, or else tells any watcher."""
    if not verbose:
        show = watcher()
        done = 0

        def advance(count: int) -> None:
            nonlocal done
            done += count
            if show is not None:
                show(f"{title}, {done} of {total}")

        yield advance
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    settings: dict[str, Any] = {"redirect_stdout": False, "speed_estimate_period": math.inf}
    with Progress(*columns, console=Console(stderr=True), **settings) as bar:
        task = bar.add_task(title, total=total)
        yield lambda count: bar.advance(task, count)


def in_batches(
    job: Callable[[Array], Value],
    count: int,
    size: int,
    title: str,
    verbose: bool,
    design: Design | None = None,
) -> list[Value]:
    """job(indices) over range(count). The batches never depend on the number of threads.

    With a `design`, its cluster may take over the job, which must then change nothing.
    """
    n_batches = math.ceil(count / max(1, size))
    results: dict[int, Value] = {}

    def indices(batch: int) -> Array:
        return np.arange(count * batch // n_batches, count * (batch + 1) // n_batches)

    with progress(title, count, verbose) as advance:

        def keep(batch: int, result: Value) -> None:
            results[batch] = result
            advance(len(indices(batch)))

        def run_here(batch: int) -> None:
            keep(batch, job(indices(batch)))

        if design is not None and design.can_delegate and n_batches > 1:
            # What the first builds from the data, such as each fold's Gram matrix, travels along.
            run_here(0)
            others = range(1, n_batches)
            for number, result in design.delegate(job, ((indices(batch),) for batch in others)):
                keep(others[number], result)
        spread(run_here, [batch for batch in range(n_batches) if batch not in results])
    return [results[batch] for batch in range(n_batches)]
