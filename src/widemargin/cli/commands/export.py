"""`widemargin export`: from a model file to another program's format."""

from pathlib import Path

from ...io.messages import InputError
from ...io.models import liblinear, model_file
from ..wording import Facts


def run(model: Path, format: str, output: Path) -> Facts:
    document, fitted = model_file.read(model, lambda *both: both, with_settings=True)
    if format == "liblinear":
        if output.suffix == ".onnx":
            raise InputError(f"{output} would be in LIBLINEAR's format. Add --format onnx.")
        liblinear.write(fitted, document["settings"], output)
    else:
        from ...io.models.onnx import export  # which loads scikit-learn

        try:
            export.write(fitted, output)
        except (ImportError, TypeError) as error:
            raise InputError(str(error)) from None
    return {"format": format, "n_features": fitted.inputs.width, "output": str(output)}
