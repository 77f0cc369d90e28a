"""Prints each warning once, and for a mistake one line in place of a traceback."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer

from ..io.messages import InputError, Notice
from .wording import printable

FAR_FROM_OPTIMUM = 1e-3  # a gap above this leaves the objective's third digit in doubt

shown_warnings: list[str] = []  # of the running command


def _one_line(problem: BaseException) -> str:
    """The text of an error or a warning."""
    text = str(problem)
    if isinstance(problem, OSError) and problem.strerror:
        text = f"{problem.filename or 'A file'}: {problem.strerror}."
    elif isinstance(problem, MemoryError):
        text = f"There is not enough memory. {text}"
    return printable(" ".join(text.split()))


def _require_near_optimum(warning: Any) -> None:
    """The library warns as soon as its fits end, and so before a command has written anything."""
    gap = getattr(warning, "gap", 0.0)
    if not gap <= FAR_FROM_OPTIMUM:
        raise InputError(
            f"A fit ended far from the optimum, with a duality gap of {gap:.2e}, so nothing was "
            "written. The warning above says what to change. To accept such a fit, set --max-iter "
            "or --max-time."
        )


@contextmanager
def reporting_problems(needs_optimum: bool) -> Iterator[None]:
    def show_warning(message: Any, *_: Any, **__: Any) -> None:
        text = _one_line(message)
        if text not in shown_warnings:
            shown_warnings.append(text)
            kind = "Note" if isinstance(message, Notice) else "Warning"
            typer.echo(f"{kind}: {text}", err=True)
        if needs_optimum:
            _require_near_optimum(message)

    shown_warnings.clear()
    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = show_warning
        try:
            yield
        except BrokenPipeError:  # as under `| head`, which Typer ends quietly
            raise
        except (ValueError, OSError, MemoryError) as error:
            typer.echo(f"Error: {_one_line(error)}", err=True)
            raise typer.Exit(1) from None
