"""From an estimator, a Pipeline or a model file to an ONNX graph."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.compose import ColumnTransformer
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted

from ....estimators import storage
from ....estimators.linear import LinearModel
from ....model.model import Inputs, Model
from ....steps.from_sklearn.unfitted import parts_of
from ...writing import replacing
from .transformers import OwnSteps, own_steps, with_own_steps

INPUT = "X"
MOST_BYTES = 2**31 - 2**24  # of the weights. Protocol Buffers hold 2 GiB in all


def _converters() -> Any:
    try:
        return import_module(".converters", __package__)
    except ModuleNotFoundError as error:
        if error.name not in ("onnx", "skl2onnx"):
            raise
        raise ImportError("Exporting to ONNX needs: pip install 'widemargin[onnx]'") from None


def _graph(before: list[Any], model: Model, inputs: list[Any], names: Any) -> Any:
    model = model.compact()
    if model.coef.nbytes > MOST_BYTES:
        raise ValueError(
            f"The model's weights take {model.coef.nbytes / 2**30:.1f} GiB, and an ONNX graph "
            "holds 2. Serve it with compact(), or fit with an l1_ratio or on fewer columns."
        )
    facts = {}
    if names is not None:
        facts["feature_names"] = [str(name) for name in names]
    if not model.coding.is_regression:
        label_names = (model.inputs.source or {}).get("label_names")
        facts["classes"] = label_names or model.classes.tolist()
    return _converters().converted(before, model, inputs, facts)


def _divided(transformers: list[Any], model: Model, is_single: bool) -> tuple[list[Any], Model]:
    """What skl2onnx is to convert, and the model with the steps that come after all of that."""
    # Given float32, this scaler rounds its mean and its scale to that type. The model was fitted
    # on what comes of it, so the graph must round alike, as skl2onnx's does.
    before = [
        step if is_single and type(step) is StandardScaler else with_own_steps(step)
        for step in transformers
    ]
    while before and isinstance(before[-1], OwnSteps):
        last = before.pop()
        inputs = Inputs(last.width, source=model.inputs.source)
        model = replace(model, inputs=inputs, steps=[*last.steps, *model.steps])
    return before, model


def _tensor_dtype(values: Any) -> Any:
    """Object stands for text."""
    dtype = values.dtype
    return np.dtype(object) if dtype.kind in "OUST" else dtype.newbyteorder("=")


def _inputs(first: Any, X: Any, is_ours: bool) -> list[Any]:
    """The graph's, each with its type and shape. `first` is what takes X."""
    names = getattr(first, "feature_names_in_", None)
    if hasattr(X, "columns") and names is not None:
        if list(X.columns) != list(names):
            raise ValueError(
                f"X has other columns than {type(first).__name__} was fitted on, or has them in "
                "another order. Pass some rows of the training data."
            )
        if isinstance(first, ColumnTransformer):
            return [(name, _tensor_dtype(np.asarray(X[name])), [None, 1]) for name in names]
    values = X if sp.issparse(X) else np.asarray(X)
    dtype = _tensor_dtype(values)
    width = getattr(first, "n_features_in_", None)
    if values.ndim == 1 and dtype.hasobject and not is_ours:
        return [(INPUT, dtype, [None])]  # documents
    if values.ndim != 2 or width not in (None, values.shape[1]):
        raise ValueError(
            f"X has shape {values.shape}, and {type(first).__name__} takes rows of {width} "
            "features. Pass some rows of the training data, such as X[:1]."
        )
    if dtype.hasobject and is_ours:  # as a frame of numbers and booleans gives
        dtype = values.astype(np.float64).dtype
    return [(INPUT, dtype, [None, values.shape[1]])]


def to_onnx(model: Any, X: Any) -> Any:
    """An ONNX graph that predicts as the model does. It needs the `onnx` extra.

    Its outputs are "label", and then "probabilities" if the model has them and otherwise "scores";
    or a regression's "prediction". They are what `predict`, `predict_proba` and
    `decision_function` give, in the same shapes. The model is computed in float64, whatever the
    input's type. A step that `save_model` does not take is left to skl2onnx.

    Parameters
    ----------
    model : fitted LinearSVM, LinearSVMCV, LinearSVR, LinearSVRCV or MinNormClassifier
        Or a Pipeline that ends in one.
    X : array-like, DataFrame or sparse matrix
        A row or more, which shows the input's type. The graph takes one dense tensor, "X". If the
        first step is a ColumnTransformer of named columns, it takes one of shape (n, 1) for each.

    Returns
    -------
    onnx.ModelProto
        ``SerializeToString()`` gives the bytes of its file.

    Raises
    ------
    TypeError
        If a step or a label cannot be exported. The message names it.

    Examples
    --------
    >>> from widemargin import LinearSVM, to_onnx
    >>> X = [[0.0], [2.0]]
    >>> graph = to_onnx(LinearSVM().fit(X, ["no", "yes"]), X).graph
    >>> [tensor.name for tensor in (*graph.input, *graph.output)]
    ['X', 'label', 'scores']
    """
    transformers, estimator = parts_of(model)
    if not isinstance(estimator, LinearModel):
        raise TypeError(
            "to_onnx takes one of widemargin's models, or a Pipeline that ends in one, and got a "
            f"{type(estimator).__name__}. Of a search, pass best_estimator_."
        )
    check_is_fitted(estimator)
    first = transformers[0] if transformers else estimator
    inputs = _inputs(first, X, is_ours=not transformers or bool(own_steps(first)))
    is_single = all(dtype == np.float32 for _, dtype, _ in inputs)
    before, fitted = _divided(transformers, storage.named_model(estimator), is_single)
    return _graph(before, fitted, inputs, getattr(first, "feature_names_in_", None))


def write(model: Model, path: Path) -> None:
    """The graph takes raw values as doubles."""
    inputs = [(INPUT, np.dtype(np.float64), [None, model.inputs.width])]
    graph = _graph([], model, inputs, model.inputs.names)
    with replacing(path) as file:
        file.write(graph.SerializeToString())
