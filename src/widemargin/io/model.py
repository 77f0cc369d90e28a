"""Where `widemargin._HOMES` looks for these. Delete it once that names `io.models.model_file`."""

from .models.model_file import load_model, save_model

__all__ = ["load_model", "save_model"]
