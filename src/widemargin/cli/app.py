"""Gathers the commands. Each imports the library only when it runs, so that --help is quick."""

from typing import Annotated

import typer

from .. import __version__
from .demo import demo
from .experiment import experiment

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(demo)
app.command()(experiment)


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
    """The linear support vector machine, solved exactly and proved on every fit."""
