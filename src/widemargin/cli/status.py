"""A line on a terminal that shows how a fit is getting on, once it has run for a while."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ..machine.progress import watched_by

PATIENCE = 2.0  # seconds, within which a fit is over before anyone would wonder


@contextmanager
def status_line(verbose: bool) -> Iterator[None]:
    """The line is erased at the end. A `verbose` fit writes its own progress, and gets none."""
    if verbose or not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    words = TextColumn("{task.description}", markup=False)  # a label may hold brackets
    columns = SpinnerColumn("line"), TimeElapsedColumn(), words
    line = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = line.add_task("Fitting", total=None)
    timer = threading.Timer(PATIENCE, line.start)
    timer.start()
    try:
        with watched_by(lambda state: line.update(task, description=f"Fitting: {state}")):
            yield
    finally:
        timer.cancel()
        timer.join()
        line.stop()
