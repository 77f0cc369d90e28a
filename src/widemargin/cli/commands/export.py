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
    from ... import load_model
    from ...io.models import liblinear

    check_output(output, model)
    fitted = load_model(model)
    liblinear.write(fitted, output)
    show({"format": format, "n_features": fitted.n_features_in_, "output": str(output)}, as_json)
