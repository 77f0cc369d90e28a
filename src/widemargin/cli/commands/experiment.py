"""`widemargin experiment`: one study of the theory, as a figure and a table."""

import csv
import sys
from importlib import import_module
from pathlib import Path

import typer
from matplotlib.figure import Figure

from ...io.messages import InputError
from ...io.writing import replacing
from ..options import check_output


def _write(name: str, seed: int, quick: bool, image: Path, numbers: Path) -> None:
    study = import_module(f"...experiments.{name.replace('-', '_')}", __package__)
    figure = Figure(figsize=(12, 4.4), dpi=130, layout="constrained")
    table = study.run(figure, seed, quick, sys.stderr.isatty())
    with replacing(image) as file:
        figure.savefig(file, format="png")
    with replacing(numbers, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(table[0]))
        writer.writeheader()
        writer.writerows(table)


def run(name: str, output: Path, seed: int, quick: bool) -> None:
    image = output / f"{name}.png"
    numbers = output / f"{name}.csv"
    try:
        output.mkdir(parents=True, exist_ok=True)
        check_output(image)
        check_output(numbers)
        _write(name, seed, quick, image, numbers)
    except InputError as error:
        raise typer.BadParameter(str(error), param_hint="--output") from None
    except OSError as error:
        message = (
            f"cannot write {error.filename}: {error.strerror}. Name a folder that you can write to."
        )
        raise typer.BadParameter(message, param_hint="--output") from None
    typer.echo(f"Wrote {image} and {numbers}")
