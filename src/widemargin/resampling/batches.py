"""Shares long work between the threads, under a progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import numpy as np

from ..machine.arrays import Array
from ..machine.threads import spread

Result = TypeVar("Result")
Advance = Callable[[int], None]


@contextmanager
def progress(title: str, total: int, verbose: bool) -> Iterator[Advance]:
    """Yields the function that moves a bar on standard error."""
    if not verbose:
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(title, total=total)
        yield lambda count: bar.advance(task, count)


def in_batches(
    job: Callable[[Array], Result], count: int, size: int, title: str, verbose: bool
) -> list[Result]:
    """job(indices) over range(count). The batches never depend on the number of threads."""
    pieces = -(-count // max(1, size))
    with progress(title, count, verbose) as advance:

        def run(piece: int) -> Result:
            index = np.arange(count * piece // pieces, count * (piece + 1) // pieces)
            result = job(index)
            advance(len(index))
            return result

        return spread(run, range(pieces))
