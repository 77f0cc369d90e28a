"""The model file: a ZIP archive of one JSON document and some .npy arrays."""

import json
import math
import os
import warnings
import zipfile
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import is_regressor
from sklearn.utils.validation import check_is_fitted

from ...estimators.linear_svm import LinearSVM
from ...estimators.linear_svm_cv import LinearSVMCV
from ...estimators.linear_svr import LinearSVR
from ...estimators.linear_svr_cv import LinearSVRCV
from ...estimators.min_norm import MinNormClassifier
from ...machine.arrays import Array
from ...problem.certificate import Certificate
from ...problem.coding import MULTI_CLASS, Coding, Targets
from ...problem.probabilities import Calibration
from ..writing import replacing
from .json_values import decode, encode

FORMAT = "widemargin model"
VERSION = 4  # the newest. A file gets the oldest that holds its model, which more releases read
DOCUMENT = "model.json"
ESTIMATORS = {
    kind.__name__: kind
    for kind in (LinearSVM, LinearSVMCV, LinearSVR, LinearSVRCV, MinNormClassifier)
}
ATTRIBUTES = (
    *("coef_", "intercept_", "classes_", "n_features_in_", "feature_names_in_", "margin_"),
    *("alpha_", "support_", "dual_coef_", "n_iter_", "C_", "Cs_", "cv_results_", "cv_gap_"),
)


def _encoded(values: dict[str, Any], arrays: list[Array]) -> dict[str, Any]:
    return {name: encode(value, arrays) for name, value in values.items()}


def _decoded(values: dict[str, Any], arrays: list[Array]) -> dict[str, Any]:
    return {name: decode(value, arrays) for name, value in values.items()}


def _encoded_settings(model: Any, arrays: list[Array]) -> dict[str, Any]:
    settings = {}
    for name, value in model.get_params(deep=False).items():
        try:
            settings[name] = encode(value, arrays)
        except TypeError as error:
            text = (
                f"A model file cannot hold {name}, which has {error}. It will load as its default."
            )
            warnings.warn(text, stacklevel=4)  # at the caller of `save_model`
    return settings


def _encoded_attributes(model: Any, arrays: list[Array]) -> dict[str, Any]:
    state = model.__getstate__()  # which leaves out what is built when it is read
    try:
        return _encoded({name: state[name] for name in ATTRIBUTES if name in state}, arrays)
    except TypeError as error:
        raise TypeError(
            f"A model file cannot hold {error} as a label. Use text or numbers."
        ) from None


def _new_in_version_4(model: Any) -> dict[str, Any]:
    """The settings that earlier versions lack, each with the value that those stand for."""
    if isinstance(model, MinNormClassifier):
        return {"C": math.inf}
    return {"l1_ratio": 0, "kernel": "linear"}


def _document(model: Any, arrays: list[Array]) -> dict[str, Any]:
    """The content of DOCUMENT. The arrays that it refers to are appended to `arrays`."""
    state = vars(model)
    calibration = state.get("_calibration")
    has_class_weights = calibration is not None and calibration.log_weights is not None
    if calibration is not None and not has_class_weights:
        calibration = calibration.slope, calibration.offset  # as version 1 has it
    certificates = state.get("certificates_", ())
    document = {
        "format": FORMAT,
        "version": 2 if has_class_weights else 1,
        "written_by": version("widemargin"),
        "estimator": type(model).__name__,
        "settings": _encoded_settings(model, arrays),
        "fitted": _encoded_attributes(model, arrays),
        "certificates": [_encoded(asdict(certificate), arrays) for certificate in certificates],
        "coding": model._coding.kind,
        "log_odds": state.get("_log_odds", False),
        "calibration": encode(calibration, arrays),
        "source": model._source,
    }
    beta = state.get("_sparse_beta")
    if beta is not None:
        parts = {"values": beta.data, "rows": beta.indices, "edges": beta.indptr}
        document["version"] = 3
        document["beta"] = _encoded(parts | {"n_samples": beta.shape[1]}, arrays)
    for name, default in _new_in_version_4(model).items():
        if getattr(model, name) == default:
            del document["settings"][name]
        else:
            document["version"] = 4
    if model._coding.is_regression or not hasattr(model, "coef_"):
        document["version"] = 4
    return document


def save_model(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model, in a format that runs no code when it is loaded.

    A failure leaves any older file whole. A setting that is code, such as a function for
    `scoring`, is left out with a warning: no prediction depends on it.

    Parameters
    ----------
    model : fitted LinearSVM, LinearSVMCV, LinearSVR, LinearSVRCV or MinNormClassifier
    path : str or path

    Examples
    --------
    >>> import tempfile
    >>> from widemargin import LinearSVM, load_model, save_model
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_model(LinearSVM().fit([[0], [2]], ["no", "yes"]), f"{folder}/a.model")
    ...     load_model(f"{folder}/a.model").predict([[3]]).tolist()
    ['yes']
    """
    if type(model) not in ESTIMATORS.values():
        raise TypeError(
            f"save_model takes one of {', '.join(ESTIMATORS)}, and got a {type(model).__name__}."
        )
    check_is_fitted(model, "intercept_")
    arrays: list[Array] = []
    document = json.dumps(_document(model, arrays), allow_nan=False, indent=1)
    with (
        replacing(Path(path)) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        with archive.open(DOCUMENT, "w") as member:
            member.write(document.encode())
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def _array(archive: zipfile.ZipFile, number: int) -> Array:
    with archive.open(f"{number}.npy") as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        if member.read(1):  # only the end of a member checks its checksum
            raise ValueError("an array is longer than its shape")
    return array


def _check_consistent(model: Any) -> None:
    coding = model._coding
    W = model._weights()
    n_problems, n_features = W.shape
    n_coded = coding.n_classes if coding.multilabel else coding.problems
    n_names = len(model.feature_names_in_) if hasattr(model, "feature_names_in_") else n_features
    kinds = ["regression"] if is_regressor(model) else ["binary", "multilabel", *MULTI_CLASS]
    agreements = {
        "the coding": coding.kind in kinds,
        "the classes": n_problems == n_coded and (coding.is_regression or model.classes_.ndim == 1),
        "the intercepts": model.intercept_.shape == (n_problems,),
        "the features": model.n_features_in_ == n_features == n_names,
        "the number types": W.dtype.kind == model.intercept_.dtype.kind == "f",
    }
    for part, agrees in agreements.items():
        if not agrees:
            raise ValueError(f"the weights do not go with {part}")


def _sparse_beta(parts: dict[str, Any], problems: int) -> Any:
    shape = problems, parts["n_samples"]
    beta = sp.csr_array((parts["values"], parts["rows"], parts["edges"]), shape=shape)
    beta.check_format()  # SciPy's compiled code trusts the indices
    return beta


def _model(document: dict[str, Any], arrays: list[Array]) -> Any:
    estimator = ESTIMATORS[document["estimator"]]
    model = estimator(**_decoded(document["settings"], arrays))
    for name, value in _decoded(document["fitted"], arrays).items():
        if name in ATTRIBUTES:
            setattr(model, name, value)
    if document["coding"] == "regression":
        model._coding = Targets.among_values(None)
    else:
        model._coding = Coding(document["coding"], len(model.classes_))
    model._source = document["source"]
    if not isinstance(model, MinNormClassifier):
        certificates = [_decoded(fields, arrays) for fields in document["certificates"]]
        model.certificates_ = tuple(Certificate(**fields) for fields in certificates)
        model.certificate_ = max(model.certificates_, key=lambda certificate: certificate.gap)
        model._log_odds = document["log_odds"]
        calibration = decode(document["calibration"], arrays)
        model._calibration = Calibration(*calibration) if calibration else None
    if "beta" in document:
        model._sparse_beta = _sparse_beta(_decoded(document["beta"], arrays), len(model.intercept_))
    _check_consistent(model)
    return model


def load_model(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save_model` or ``widemargin fit`` wrote, in this release or before.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    The model, of the class that was saved

    Raises
    ------
    ValueError
        If the file is damaged, is not a model, or is from a newer release.
    """
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                document = json.loads(archive.read(DOCUMENT))
                if document["format"] != FORMAT or document["version"] < 1:
                    raise ValueError("it names another format")
                if document["version"] <= VERSION:
                    n_arrays = len(archive.namelist()) - 1  # all but the document
                    arrays = [_array(archive, number) for number in range(n_arrays)]
                    return _model(document, arrays)
        except Exception as error:  # damage can surface as any type
            raise ValueError(
                f"{path} is damaged, or is not a widemargin model: {error!r}."
            ) from None
    raise ValueError(
        f"{path} has format version {document['version']}, from a newer release. This one, "
        f"{version('widemargin')}, reads up to version {VERSION}. Upgrade widemargin."
    )
