"""`widemargin export`: a model in another program's format."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from ..options import AsJson, ModelFile, check_output
from ..output import show


def export(
    model: ModelFile,
    output: Annotated[Path, typer.Option(help="The file to write.")],
    format: Annotated[Literal["liblinear"], typer.Option(help="Whose format.")] = "liblinear",
    as_json: AsJson = False,
) -> None:
    """Write a model that LIBLINEAR's `predict` can load.

    It needs integer labels, and cannot hold one-against-one or multilabel models, or a
    recipe with --log2, --missing or --confounds. The features are
    numbered from 1, in the order that `fit` read them.

    \b
    Example:
      widemargin export a.model --format liblinear --output a.liblinear
    """
    from ...io.models import liblinear, model_file

    check_output(output, model)
    document, fitted = model_file.read(model, lambda *both: both, with_settings=True)
    liblinear.write(fitted, document["settings"], output)
    show({"format": format, "n_features": fitted.inputs.width, "output": str(output)}, as_json)
