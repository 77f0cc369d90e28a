"""Shares long work between the threads or a cluster's workers, under a progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from ..design import Design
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
    pieces, found = -(-count // max(1, size)), {}

    def arguments(piece: int) -> tuple[Any, ...]:
        index = np.arange(count * piece // pieces, count * (piece + 1) // pieces)
        return (index,) if view is None else (index, view(index))

    with progress(title, count, verbose) as advance:

        def keep(piece: int, result: Result) -> None:
            found[piece] = result
            advance(count * (piece + 1) // pieces - count * piece // pieces)

        def run(piece: int) -> None:
            keep(piece, job(*arguments(piece)))

        if design is not None and design.remote and pieces > 1:
            run(0)  # what it builds from the data, such as each fold's Gram matrix, travels along
            for k, result in design.delegate(job, map(arguments, range(1, pieces))):
                keep(k + 1, result)
        spread(run, [piece for piece in range(pieces) if piece not in found])
    return [found[piece] for piece in range(pieces)]
