"""Gathers the commands. Each imports the library only when it runs, so that --help is quick."""

import os
from typing import Annotated

import typer

from .. import __version__
from .commands.cv import cv
from .commands.demo import demo
from .commands.diagnose import diagnose
from .commands.experiment import experiment
from .commands.export import export
from .commands.fit import fit
from .commands.path import path
from .commands.permute import permute
from .commands.predict import predict
from .commands.report import report
from .wrapper import command

# The options for which a hard margin has no use.
SOFT_MARGIN_ONLY = (
    "C",
    "Cs",
    "loss",
    "l1_ratio",
    "select",
    "n_features",
    "confounds",
    "epsilon",
    "class_weight",
    "sample_weight",
    "multi_class",
    "solver",
    "random_state",
)

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for function in (
    command(fit),
    command(predict, without=["groups", "blocks", "sample_weight", "confounds"]),
    command(cv),
    command(permute),
    command(path, without=["C"]),
    command(diagnose, without=SOFT_MARGIN_ONLY, needs_optimum=False),
    command(report),
    command(export),
    demo,
    experiment,
):
    # Left to itself, the list of commands would cut each summary short.
    summary = str(function.__doc__).splitlines()[0]
    app.command(short_help=summary)(function)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"widemargin {__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version and exit.")
    ] = False,
) -> None:
    """The linear support vector machine, solved exactly and proved on every fit.

    \b
    Examples:
      widemargin fit patients.csv --target diagnosis --model a.model
      widemargin predict a.model new.csv --output predictions.csv
      widemargin report patients.csv --target diagnosis --output a.html
    """
    # Arrow's own allocator reserves a gigabyte, which counts against a limit on memory.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
