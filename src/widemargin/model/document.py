"""A model as dicts, lists, text, numbers and arrays: what a model file and a pickle both hold.

docs/formats.md describes each key. The estimator adds its settings and the record of its fit.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..machine.arrays import Array
from ..problem.coding import MULTI_CLASS
from .calibration import Calibration
from .conformal import Conformal
from .model import Inputs, Model, coding_of
from .products import UsedColumns
from .steps import KINDS, FittedStep, width_after

VERSION = 5  # raise it with any change that an earlier release would misread

Document = dict[str, Any]


def newer_version_error(version: int, what: str) -> ValueError:
    return ValueError(
        f"{what} has format version {version}, from a newer release. This one reads up to version "
        f"{VERSION}. Upgrade widemargin."
    )


def check_pickle(version: int) -> None:
    if version > VERSION:
        raise newer_version_error(version, "This pickle")


def plain_steps(steps: Sequence[FittedStep]) -> list[Document]:
    name_of = {kind: name for name, kind in KINDS.items()}
    return [{"kind": name_of[type(step)], "fields": dict(vars(step))} for step in steps]


def steps_in(plain: Sequence[Document]) -> list[FittedStep]:
    return [KINDS[step["kind"]](**step["fields"]) for step in plain]


def plain_beta(beta: Any) -> Document:
    """Of a CSR array of alpha y."""
    n_samples = beta.shape[1]
    return {"values": beta.data, "rows": beta.indices, "edges": beta.indptr, "n_samples": n_samples}


def beta_in(plain: Document) -> Any:
    import scipy.sparse as sp  # which most predictions do without

    shape = len(plain["edges"]) - 1, plain["n_samples"]
    beta = sp.csr_array((plain["values"], plain["rows"], plain["edges"]), shape=shape)
    beta.check_format()  # SciPy's compiled code trusts the indices
    return beta


def document_of(model: Model) -> Document:
    """The model as plain data. Under a given kernel, the estimator adds `coef` as multipliers."""
    is_regression = model.coding.is_regression
    fitted: Document = {"intercept_": model.intercept, "n_features_in_": model.n_columns}
    if not model.on_kernel:
        fitted["coef_"] = model.coef[0] if is_regression else model.coef
    if not is_regression:
        fitted["classes_"] = model.classes
    inputs: Document = {"n_features_in_": model.inputs.width}
    if model.inputs.names is not None:
        inputs["feature_names_in_"] = model.inputs.names
    document = {
        "version": VERSION,
        "coding": model.coding.kind,
        "log_odds": model.log_odds,
        "calibration": None if model.calibration is None else tuple(model.calibration),
        "source": model.inputs.source,
        "cohort": model.inputs.cohort,
    }
    if model.used is not None:
        document["used_columns"] = model.used.places
    if model.conformal is not None:
        document["conformal"] = model.conformal._asdict()
    if not model.steps:
        return document | {"fitted": fitted | inputs}
    return document | {"fitted": fitted, "inputs": inputs, "steps": plain_steps(model.steps)}


def _kernel_weights(document: Document, used: UsedColumns | None) -> Array:
    fitted = document["fitted"]
    if "beta" in document:
        coef = beta_in(document["beta"]).toarray()
    else:
        coef = np.zeros((len(fitted["intercept_"]), fitted["n_features_in_"]))
        coef[:, fitted["support_"]] = fitted["dual_coef_"]
    return coef if used is None else np.asfortranarray(coef[:, used.places])


def model_in(document: Document) -> Model:
    """Of any version. Each has only added keys to the last."""
    fitted = document["fitted"]
    inputs = document["inputs"] if "steps" in document else fitted
    classes = fitted.get("classes_", np.empty(0))
    calibration = document["calibration"]
    on_kernel = "coef_" not in fitted
    used = None
    if "used_columns" in document:
        used = UsedColumns(document["used_columns"], fitted["n_features_in_"])
    return Model(
        inputs=Inputs(
            width=inputs["n_features_in_"],
            names=inputs.get("feature_names_in_"),
            source=document["source"],
            cohort=document.get("cohort"),
        ),
        coef=_kernel_weights(document, used) if on_kernel else np.atleast_2d(fitted["coef_"]),
        intercept=fitted["intercept_"],
        coding=coding_of(document["coding"], classes),
        classes=classes,
        steps=steps_in(document.get("steps", ())),
        on_kernel=on_kernel,
        log_odds=document["log_odds"],
        calibration=None if calibration is None else Calibration(*calibration),
        used=used,
        conformal=Conformal(**document["conformal"]) if "conformal" in document else None,
    )


def check_consistent(document: Document, model: Model) -> None:
    """For the document of a file, which anything may have written."""
    coding = model.coding
    n_problems, n_weights = model.coef.shape
    n_coded = coding.n_classes if coding.multilabel else coding.problems
    is_regressor = "SVR" in document["estimator"]
    kinds = ["regression"] if is_regressor else ["binary", "multilabel", *MULTI_CLASS]
    names = model.inputs.names
    n_features = document["fitted"]["n_features_in_"]
    have_one_width = model.n_columns == n_features == width_after(model.steps, model.inputs.width)
    used = model.used
    are_floats = model.coef.dtype.kind == "f" and model.intercept.dtype.kind == "f"
    agreements = {
        "the coding": coding.kind in kinds,
        "the classes": n_problems == n_coded and model.classes.ndim == 1,
        "the intercepts": model.intercept.shape == (n_problems,),
        "the features": have_one_width,
        "the used columns": used is None or (used.is_valid and len(used.places) == n_weights),
        "the features' names": names is None or len(names) == model.inputs.width,
        "the out-of-fold errors": model.conformal is None or model.conformal.is_valid,
        "the number types": are_floats,
    }
    for part, agrees in agreements.items():
        if not agrees:
            raise ValueError(f"the weights do not go with {part}")
