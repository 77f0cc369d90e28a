"""LIBLINEAR's model file."""

from pathlib import Path
from typing import Any

import numpy as np

from ..data.cells.spellings import canonical
from ..messages import InputError, notice
from ..writing import replacing

SOLVERS = {"hinge": "L2R_L1LOSS_SVC_DUAL", "squared_hinge": "L2R_L2LOSS_SVC", "logistic": "L2R_LR"}


def _labels(classes: Any) -> list[str]:
    found = [
        canonical(int(label) if isinstance(label, bool) else label) for label in classes.tolist()
    ]
    for label in found:
        if not (
            label.removeprefix("-").isdecimal()
            and str(int(label)) == label
            and abs(int(label)) < 2**31
        ):
            raise InputError(
                f"LIBLINEAR's labels are 32-bit integers, and this model has {label!r}. Number the "
                "classes, and fit again."
            )
    return found


def write(model: Any, path: Path) -> None:
    kind, source = model._coding.kind, model._source or {}
    if kind in ("ovo", "multilabel"):
        raise InputError(
            f"LIBLINEAR's format cannot hold a model of the kind {kind!r}. It needs one label for "
            "each row, and --multi-class ovr or crammer_singer."
        )
    labels, solver = _labels(model.classes_), SOLVERS[getattr(model, "loss", "squared_hinge")]
    header = {
        "solver_type": "MCSVM_CS" if kind == "crammer_singer" else solver,
        "nr_class": len(labels),
        "label": " ".join(labels[::-1] if kind == "binary" else labels),  # the positive one first
        "nr_feature": model.n_features_in_,
        "bias": 1,
    }
    with replacing(path, "w", encoding="ascii", newline="\n") as file:
        file.writelines(f"{name} {value}\n" for name, value in header.items())
        file.write("w\n")
        np.savetxt(file, model.coef_.T, "%.17g")
        np.savetxt(file, model.intercept_[None], "%.17g")
    if source.get("index_base") == 0:
        notice(
            "LIBLINEAR numbers features from 1, so add 1 to the indices in the data that it gets."
        )
    if model.__dict__.get("_calibration"):
        notice(
            "The export predicts the same labels, and does not hold the calibrated probabilities."
        )
