"""`widemargin experiment`: one study of the theory, as a figure and a table."""

import csv
import sys
from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from ...io.messages import InputError
from ...io.writing import replacing
from ..options import check_output


class Name(StrEnum):
    proliferation = "proliferation"
    implicit_bias = "implicit-bias"
    perceptron = "perceptron"
    soft_margin = "soft-margin"
    bilevel = "bilevel"


def _run(name: Name, seed: int, quick: bool, image: Path, numbers: Path) -> None:
    from matplotlib.figure import Figure

    study = import_module(f"...experiments.{name.name}", __package__)
    figure = Figure(figsize=(12, 4.4), dpi=130, layout="constrained")
    table = study.run(figure, seed, quick, sys.stderr.isatty())
    with replacing(image) as file:
        figure.savefig(file, format="png")
    with replacing(numbers, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(table[0]))
        writer.writeheader()
        writer.writerows(table)


def experiment(
    name: Annotated[Name, typer.Argument(help="The study to run.", metavar="NAME")],
    output: Annotated[Path, typer.Option(help="The folder for NAME.png and NAME.csv.")] = Path(),
    random_state: Annotated[int, typer.Option(min=0, help="Seeds the data.")] = 0,
    quick: Annotated[
        bool, typer.Option("--quick", help="Use tiny sizes, for a first look.")
    ] = False,
) -> None:
    """Run a study of the theory, and write its figure and a CSV of its numbers.

    \b
    proliferation  When every row is a support vector, against d = 2 n log n
    implicit-bias  Gradient descent turning towards the SVM or the interpolator
    perceptron     Its mistakes and its margin, beside the bound
    soft-margin    The street, the support vectors and the slacks as C grows
    bilevel        Where classification generalises and regression does not

    \b
    Example:
      widemargin experiment proliferation --output figures
    """
    image = output / f"{name}.png"
    numbers = output / f"{name}.csv"
    try:
        output.mkdir(parents=True, exist_ok=True)
        check_output(image)
        check_output(numbers)
        _run(name, random_state, quick, image, numbers)
    except InputError as error:
        raise typer.BadParameter(str(error), param_hint="--output") from None
    except OSError as error:
        message = (
            f"cannot write {error.filename}: {error.strerror}. Name a folder that you can write to."
        )
        raise typer.BadParameter(message, param_hint="--output") from None
    typer.echo(f"Wrote {image} and {numbers}")
