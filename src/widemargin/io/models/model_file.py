"""Estimators to and from the document and the arrays of a model file."""

import math
import os
import warnings
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from sklearn.utils.validation import check_is_fitted

from ...estimators import fixed
from ...estimators.linear_svm import LinearSVM
from ...estimators.linear_svm_cv import LinearSVMCV
from ...estimators.linear_svr import LinearSVR
from ...estimators.linear_svr_cv import LinearSVRCV
from ...estimators.min_norm import MinNormClassifier
from ...machine.arrays import Array
from ...model.probabilities import Calibration
from ...model.steps import KINDS
from ...problem.certificate import Certificate
from ...steps.from_sklearn.unfitted import parts_of
from . import archive, predictor
from .json_values import decode_each, encode, encode_each

ESTIMATORS = {
    kind.__name__: kind
    for kind in (LinearSVM, LinearSVMCV, LinearSVR, LinearSVRCV, MinNormClassifier)
}
ATTRIBUTES = (
    *("coef_", "intercept_", "classes_", "n_features_in_", "feature_names_in_", "margin_"),
    *("alpha_", "support_", "dual_coef_", "n_iter_", "C_", "Cs_", "cv_results_", "cv_gap_"),
)
ATTRIBUTES_OF_INPUTS = "n_features_in_", "feature_names_in_"
SOURCE_KEYS_OF_VERSION_5 = "ignored", "categories"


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
        return encode_each({name: state[name] for name in ATTRIBUTES if name in state}, arrays)
    except TypeError as error:
        raise TypeError(
            f"A model file cannot hold {error} as a label. Use text or numbers."
        ) from None


def _new_in_version_4(model: Any) -> dict[str, Any]:
    """The settings that earlier versions lack, each with the value that those stand for."""
    if isinstance(model, MinNormClassifier):
        return {"C": math.inf}
    return {"l1_ratio": 0, "kernel": "linear"}


def _source(model: Any) -> dict[str, Any] | None:
    """Without those keys of version 5 that say nothing."""
    if model._source is None:
        return None
    items = model._source.items()
    return {key: value for key, value in items if value or key not in SOURCE_KEYS_OF_VERSION_5}


def _document(model: Any, arrays: list[Array]) -> dict[str, Any]:
    """The arrays that it refers to are appended to `arrays`."""
    state = vars(model)
    calibration = state.get("_calibration")
    has_class_weights = calibration is not None and calibration.log_weights is not None
    if calibration is not None and not has_class_weights:
        calibration = calibration.slope, calibration.offset  # as version 1 has it
    certificates = state.get("certificates_", ())
    document = {
        "format": archive.FORMAT,
        "version": 2 if has_class_weights else 1,
        "written_by": version("widemargin"),
        "estimator": type(model).__name__,
        "settings": _encoded_settings(model, arrays),
        "fitted": _encoded_attributes(model, arrays),
        "certificates": [encode_each(asdict(certificate), arrays) for certificate in certificates],
        "coding": model._coding.kind,
        "log_odds": state.get("_log_odds", False),
        "calibration": encode(calibration, arrays),
        "source": _source(model),
    }
    beta = state.get("_sparse_beta")
    if beta is not None:
        parts = {"values": beta.data, "rows": beta.indices, "edges": beta.indptr}
        document["version"] = 3
        document["beta"] = encode_each(parts | {"n_samples": beta.shape[1]}, arrays)
    if document["settings"].get("rebalance", False) is None:  # as the earlier versions have it
        del document["settings"]["rebalance"]
    for name, default in _new_in_version_4(model).items():
        if getattr(model, name) == default:
            del document["settings"][name]
        else:
            document["version"] = 4
    if model._coding.is_regression or not hasattr(model, "coef_"):
        document["version"] = 4
    return document


def _encoded_steps(transformers: list[Any], arrays: list[Array]) -> dict[str, Any]:
    """What a Pipeline adds to its model's document."""
    name_of = {kind: name for name, kind in KINDS.items()}
    steps = [
        {"kind": name_of[type(step)], "fields": encode_each(vars(step), arrays)}
        for step in fixed.steps_of(transformers)
    ]
    first = vars(transformers[0])
    inputs = {name: first[name] for name in ATTRIBUTES_OF_INPUTS if name in first}
    return {"version": 4, "steps": steps, "inputs": encode_each(inputs, arrays)}


def save_model(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model, in a format that runs no code when it is loaded.

    A failure leaves any older file whole. A setting that is code, such as a function for
    `scoring`, is left out with a warning: no prediction depends on it.

    Parameters
    ----------
    model : fitted LinearSVM, LinearSVMCV, LinearSVR, LinearSVRCV or MinNormClassifier
        Or a Pipeline that ends in one. Its steps may be scalers, selectors of features,
        `SimpleImputer`, `PCA`, `Normalizer` and ``FunctionTransformer(np.log1p)``.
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
    transformers, model = parts_of(model)
    if type(model) not in ESTIMATORS.values():
        raise TypeError(
            f"save_model takes one of {', '.join(ESTIMATORS)}, or a Pipeline that ends in one, and "
            f"got a {type(model).__name__}."
        )
    check_is_fitted(model, "intercept_")
    arrays: list[Array] = []
    document = _document(model, arrays)
    if transformers:
        document |= _encoded_steps(transformers, arrays)
    cohort = getattr(transformers[0] if transformers else model, "_cohort", None)
    if cohort is not None:  # which a reader that does not know it passes over
        document["cohort"] = encode(cohort, arrays)
    if any(key in (document["source"] or {}) for key in SOURCE_KEYS_OF_VERSION_5):
        document["version"] = 5
    archive.write(path, document, arrays)


def _model(document: dict[str, Any], arrays: list[Array]) -> Any:
    checked = predictor.of_document(document, arrays)
    estimator = ESTIMATORS[document["estimator"]]
    model = estimator(**decode_each(document["settings"], arrays))
    for name, value in decode_each(document["fitted"], arrays).items():
        if name in ATTRIBUTES:
            setattr(model, name, value)
    model._coding = checked.coding
    model._source = checked.source
    model._cohort = checked.cohort
    if not isinstance(model, MinNormClassifier):
        certificates = [decode_each(fields, arrays) for fields in document["certificates"]]
        model.certificates_ = tuple(Certificate(**fields) for fields in certificates)
        model.certificate_ = max(model.certificates_, key=lambda certificate: certificate.gap)
        model._log_odds = document["log_odds"]
        model._calibration = Calibration(*checked.calibration) if checked.calibration else None
    if "beta" in document:
        parts = decode_each(document["beta"], arrays)
        model._sparse_beta = predictor.sparse_beta(parts, len(model.intercept_))
    if "steps" not in document:
        return model
    model.__dict__.pop("feature_names_in_", None)  # the steps hand it a bare array
    return fixed.pipeline_of(checked.steps, model, checked.width, checked.names)


def load_model(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save_model` or ``widemargin fit`` wrote, in this release or before.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    The model, of the class that was saved. A Pipeline comes back with its steps as one, which
    predicts from raw values and cannot be fitted again.

    Raises
    ------
    ValueError
        If the file is damaged, is not a model, or is from a newer release.
    """
    return archive.read(path, _model)
