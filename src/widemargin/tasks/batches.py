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

Result = TypeVar("Result")
Advance = Callable[[int], None]


def _counter(title: str, total: int) -> Advance:
    """Tells the watcher, if there is one."""
    show = watcher()
    done = 0

    def advance(count: int) -> None:
        nonlocal done
        done += count
        if show is not None:
            show(f"{title}, {done} of {total}")

    return advance


@contextmanager
def progress(title: str, total: int, verbose: bool) -> Iterator[Advance]:
    """Yields the function that moves a bar on standard error."""
    if not verbose:
        yield _counter(title, total)
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    settings: dict[str, Any] = {"redirect_stdout": False, "speed_estimate_period": math.inf}
    with Progress(*columns, console=Console(stderr=True), **settings) as bar:
        task = bar.add_task(title, total=total)
        yield lambda count: bar.advance(task, count)


def in_batches(
    job: Callable[..., Result],
    count: int,
    size: int,
    title: str,
    verbose: bool,
    design: Design | None = None,
    view: Callable[[Array], Design] | None = None,
) -> list[Result]:
    """job(indices) over range(count). The batches never depend on the number of threads.

    With a `design`, its cluster may take over the job, which must then change nothing.
    With `view`, the call is job(indices, view(indices)); see `Design.delegate`.
    """
    n_batches = math.ceil(count / max(1, size))
    results: dict[int, Result] = {}

    def first_index(batch: int) -> int:
        return count * batch // n_batches

    def arguments(batch: int) -> tuple[Any, ...]:
        index = np.arange(first_index(batch), first_index(batch + 1))
        return (index,) if view is None else (index, view(index))

    with progress(title, count, verbose) as advance:

        def keep(batch: int, result: Result) -> None:
            results[batch] = result
            advance(first_index(batch + 1) - first_index(batch))

        def run_here(batch: int) -> None:
            keep(batch, job(*arguments(batch)))

        if design is not None and design.can_delegate and n_batches > 1:
            # What the first builds from the data, such as each fold's Gram matrix, travels along.
            run_here(0)
            others = range(1, n_batches)
            for number, result in design.delegate(job, map(arguments, others)):
                keep(others[number], result)
        spread(run_here, [batch for batch in range(n_batches) if batch not in results])
    return [results[batch] for batch in range(n_batches)]
