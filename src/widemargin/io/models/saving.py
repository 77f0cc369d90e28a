"""Estimators, and Pipelines that end in one, to and from model files."""

import os
from dataclasses import replace
from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from ...estimators import storage
from ...estimators.fitted_steps import FittedSteps
from ...estimators.linear_svm import LinearSVM
from ...estimators.linear_svm_cv import LinearSVMCV
from ...estimators.linear_svr import LinearSVR
from ...estimators.linear_svr_cv import LinearSVRCV
from ...estimators.min_norm import MinNormClassifier
from ...model.document import Document
from ...model.model import Inputs, Model
from ...model.steps import KINDS, FittedStep
from ...steps.from_sklearn.fitted import fitted_steps_of
from ...steps.from_sklearn.unfitted import parts_of
from . import model_file

ESTIMATORS = {
    kind.__name__: kind
    for kind in (LinearSVM, LinearSVMCV, LinearSVR, LinearSVRCV, MinNormClassifier)
}


def _steps_of(transformer: Any) -> list[FittedStep]:
    if isinstance(transformer, FittedSteps):
        return list(transformer.steps)
    check_is_fitted(transformer)
    steps = fitted_steps_of([transformer])
    if not all(type(step) in KINDS.values() for step in steps):
        raise TypeError(
            f"A model file holds no code, and so cannot hold the step {transformer!r}. It "
            "takes scalers, selectors, SimpleImputer, PCA, Normalizer and "
            "FunctionTransformer(np.log1p). Use pickle for any other."
        )
    return steps


def _after_transformers(transformers: list[Any], model: Model) -> Model:
    steps = [step for transformer in transformers for step in _steps_of(transformer)]
    first = transformers[0]
    inputs = Inputs(
        width=first.n_features_in_,
        names=getattr(first, "feature_names_in_", None),
        source=model.inputs.source,
        cohort=getattr(first, "_cohort", None),
    )
    return replace(model, inputs=inputs, steps=steps)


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
    transformers, estimator = parts_of(model)
    if type(estimator) not in ESTIMATORS.values():
        raise TypeError(
            f"save_model takes one of {', '.join(ESTIMATORS)}, or a Pipeline that ends in one, and "
            f"got a {type(estimator).__name__}."
        )
    check_is_fitted(estimator)
    fitted = storage.named_model(estimator)
    if transformers:
        fitted = _after_transformers(transformers, fitted)
    model_file.write(path, estimator, storage.estimator_document(estimator, fitted))


def _pipeline(model: Model, estimator: Any) -> Any:
    first = FittedSteps(model.steps)
    first.n_features_in_ = model.inputs.width
    first._cohort = model.inputs.cohort
    if model.inputs.names is not None:
        first.feature_names_in_ = model.inputs.names
    return Pipeline([("steps", first), (type(estimator).__name__.lower(), estimator)])


def _estimator(document: Document, model: Model) -> Any:
    estimator = ESTIMATORS[document["estimator"]](**document["settings"])
    if not model.steps:
        storage.restore(estimator, document, model)
        return estimator
    after_steps = Inputs(width=model.n_columns, source=model.inputs.source)
    storage.restore(estimator, document, replace(model, inputs=after_steps, steps=()))
    return _pipeline(model, estimator)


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
    return model_file.read(path, _estimator, with_settings=True)
