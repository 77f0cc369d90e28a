"""LIBLINEAR's model file."""

from pathlib import Path
from typing import Any

import numpy as np

from ...model.document import Document
from ...model.model import Model
from ...model.steps import Residuals
from ..data.cells.spellings import canonical
from ..messages import InputError, notice
from ..writing import replacing

SOLVERS = {
    "hinge": "L2R_L1LOSS_SVC_DUAL",
    "squared_hinge": "L2R_L2LOSS_SVC",
    "logistic": "L2R_LR",
    "epsilon_insensitive": "L2R_L1LOSS_SVR_DUAL",
    "squared_epsilon_insensitive": "L2R_L2LOSS_SVR",
}
# LIBLINEAR has no other L1 problem. It predicts alike under the name of the L2 one.
L1_SOLVERS = {"squared_hinge": "L1R_L2LOSS_SVC", "logistic": "L1R_LR"}


def _integer_label(label: Any) -> str:
    text = canonical(int(label) if isinstance(label, bool) else label)
    is_plain_integer = text.removeprefix("-").isdecimal() and str(int(text)) == text
    if not is_plain_integer or abs(int(text)) > np.iinfo(np.int32).max:
        raise InputError(
            f"LIBLINEAR's labels are 32-bit integers, and this model has {text!r}. Number the "
            "classes, and fit again."
        )
    return text


def _solver(model: Model, settings: Document) -> str:
    if model.coding.is_crammer_singer:
        return "MCSVM_CS"
    loss = settings.get("loss", "squared_hinge")  # the interpolator has no loss
    if settings.get("l1_ratio") == 1 and loss in L1_SOLVERS:
        return L1_SOLVERS[loss]
    return SOLVERS[loss]


def _header_of_classes(model: Model) -> dict[str, Any]:
    if model.coding.is_regression:
        return {"nr_class": 2}  # as LIBLINEAR writes it
    labels = [_integer_label(label) for label in model.classes.tolist()]
    if model.coding.kind == "binary":
        labels.reverse()  # LIBLINEAR has the positive class first
    return {"nr_class": len(labels), "label": " ".join(labels)}


def _check_exportable(model: Model) -> None:
    kind = model.coding.kind
    if kind in ("ovo", "multilabel"):
        raise InputError(
            f"LIBLINEAR's format cannot hold a model of the kind {kind!r}. It needs one label for "
            "each row, and any --multi-class but ovo."
        )
    if model.on_kernel:
        raise InputError(
            "LIBLINEAR's format holds weights, and a model with kernel='precomputed' has none."
        )
    if any(isinstance(step, Residuals) or not step.is_affine for step in model.steps):
        raise InputError(
            "LIBLINEAR's format holds only weights, and so not this model's recipe, which takes "
            "logarithms, fills missing values, removes confounds or normalises rows. Use "
            "widemargin predict, or fit without --log2, --missing and --confounds."
        )


def write(model: Model, settings: Document, path: Path) -> None:
    """`settings` are those of the estimator that fitted it."""
    _check_exportable(model)
    model = model.absorbing_steps().widened()
    W, b = model.coef, model.predicting_intercept
    header = {
        "solver_type": _solver(model, settings),
        **_header_of_classes(model),
        "nr_feature": W.shape[1],
        "bias": 1,
    }
    with replacing(path, "w", encoding="ascii", newline="\n") as file:
        file.writelines(f"{name} {value}\n" for name, value in header.items())
        file.write("w\n")
        np.savetxt(file, W.T, "%.17g")
        np.savetxt(file, b[None], "%.17g")
    source = model.inputs.source or {}
    if source.get("index_base") == 0:
        notice(
            "LIBLINEAR numbers features from 1, so add 1 to the indices in the data that it gets."
        )
    if model.calibration is not None:
        notice(
            "The export predicts the same labels, and does not hold the calibrated probabilities."
        )
    elif model.coding.kind == "multinomial":
        notice(
            "The export predicts the same labels. LIBLINEAR's probabilities are those of "
            "one-vs-rest, and will differ from this multinomial model's."
        )
