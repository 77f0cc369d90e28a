"""Has skl2onnx convert a model, and any of scikit-learn's steps that come before it."""

import json
from typing import Any

import numpy as np
from onnx import TensorProto, helper
from skl2onnx import convert_sklearn, update_registered_converter
from skl2onnx.common import data_types
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline

from .... import __version__
from ....machine.arrays import Array
from ....model.model import Model
from ....model.steps import FittedStep
from . import predictions, steps, text
from .graph import DOUBLE, OPSET, Graph, Value

TENSOR_TYPES = {
    TensorProto.BOOL: data_types.BooleanTensorType,
    TensorProto.DOUBLE: data_types.DoubleTensorType,
    TensorProto.FLOAT: data_types.FloatTensorType,
    TensorProto.FLOAT16: data_types.Float16TensorType,
    TensorProto.INT8: data_types.Int8TensorType,
    TensorProto.INT16: data_types.Int16TensorType,
    TensorProto.INT32: data_types.Int32TensorType,
    TensorProto.INT64: data_types.Int64TensorType,
    TensorProto.STRING: data_types.StringTensorType,
    TensorProto.UINT8: data_types.UInt8TensorType,
    TensorProto.UINT16: data_types.UInt16TensorType,
    TensorProto.UINT32: data_types.UInt32TensorType,
    TensorProto.UINT64: data_types.UInt64TensorType,
}
TENSORS_OF_NUMPY = {
    helper.tensor_dtype_to_np_dtype(kind): tensor for kind, tensor in TENSOR_TYPES.items()
}

Tensor = tuple[str, np.dtype[Any], list[int | None]]  # its name, type and shape


def _tensor_type(dtype: np.dtype[Any], shape: list[int | None]) -> Any:
    if dtype not in TENSORS_OF_NUMPY:
        raise TypeError(f"ONNX has no tensor of {dtype}. Pass X as float64 or float32.")
    return TENSORS_OF_NUMPY[dtype](shape)


def _doubles(graph: Graph, operator: Any) -> Value:
    (variable,) = operator.inputs
    return Value(graph, variable.full_name).cast(DOUBLE)


def _storable_classes(classes: Array) -> Array:
    """As text, booleans, float64 or 64-bit integers."""
    plain = np.array(classes.tolist()) if classes.dtype.kind in "OiuT" else classes
    if plain.dtype.kind not in "biufU" or plain.tolist() != classes.tolist():
        raise TypeError(
            f"An ONNX graph cannot give a label such as {classes[0]!r}. Use text or numbers."
        )
    return plain.astype({"U": object, "f": np.float64}.get(plain.dtype.kind, plain.dtype))


class Steps(BaseEstimator):
    """Fitted steps that come before one which only skl2onnx can convert."""

    def __init__(self, steps: list[FittedStep], width: int, new_width: int | None) -> None:
        self.steps = steps
        self.width = width
        self.new_width = new_width

    def outputs(self, inputs: Any) -> list[Tensor]:
        """Many of skl2onnx's steps take only float32, so that is kept."""
        is_single = isinstance(inputs[0].type, data_types.FloatTensorType)
        return [("columns", np.dtype(np.float32 if is_single else float), [None, self.new_width])]

    def values(self, X: Value) -> list[Value]:
        return [steps.applied(self.steps, X, self.width)]


class Predictor(BaseEstimator):
    """A model with its own steps. Its outputs have the shapes that the estimator's methods give."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.classes = _storable_classes(model.classes)

    def outputs(self, inputs: Any) -> list[Tensor]:
        model, coding, double = self.model, self.model.coding, np.dtype(float)
        if coding.is_regression:
            return [("prediction", double, [None])]
        by_class: list[int | None] = [None, coding.n_classes]
        label = "label", self.classes.dtype, by_class if coding.multilabel else [None]
        if model.has_probabilities:
            return [label, ("probabilities", double, by_class)]
        return [label, ("scores", double, [None] if coding.is_binary else by_class)]

    def values(self, X: Value) -> list[Value]:
        model, coding = self.model, self.model.coding
        scores = predictions.scores_of(model, X)
        if coding.is_regression:
            return [scores.columns(0)]
        decisions = predictions.decisions_of(coding, scores)
        labels = predictions.labels_of(coding, self.classes, decisions)
        if model.has_probabilities:
            return [labels, predictions.probabilities_of(model, scores, decisions)]
        return [labels, decisions.columns(0) if coding.is_binary else decisions]


def _parse(scope: Any, part: Steps | Predictor, inputs: Any, custom_parsers: Any = None) -> Any:
    operator = scope.declare_local_operator(f"Widemargin{type(part).__name__}", part)
    operator.inputs = inputs
    for name, dtype, shape in part.outputs(inputs):
        operator.outputs.append(scope.declare_local_variable(name, _tensor_type(dtype, shape)))
    return operator.outputs


def _set_shapes(operator: Any) -> None:
    """Only now does skl2onnx know the types of the inputs."""
    outputs = operator.raw_operator.outputs(operator.inputs)
    for variable, (_, dtype, shape) in zip(operator.outputs, outputs, strict=True):
        variable.type = _tensor_type(dtype, shape)


def _convert(scope: Any, operator: Any, container: Any) -> None:
    graph = Graph(scope, container)
    values = operator.raw_operator.values(_doubles(graph, operator))
    for variable, value in zip(operator.outputs, values, strict=True):
        is_single = isinstance(variable.type, data_types.FloatTensorType)
        graph.set_output(variable.full_name, value.cast(TensorProto.FLOAT) if is_single else value)


for kind in Steps, Predictor:
    alias = f"Widemargin{kind.__name__}"
    update_registered_converter(kind, alias, _set_shapes, _convert, parser=_parse)


def converted(before: list[Any], model: Model, inputs: list[Tensor], facts: dict[str, Any]) -> Any:
    """`before` holds transformers and `Steps`. The facts go to the graph's metadata, as JSON."""
    pipeline = make_pipeline(*before, Predictor(model))
    types = [(name, _tensor_type(dtype, shape)) for name, dtype, shape in inputs]
    options = text.options_for(before)
    try:
        graph = convert_sklearn(pipeline, "widemargin", types, target_opset=OPSET, options=options)
    except (RuntimeError, ValueError, TypeError) as error:
        names = ", ".join(type(step).__name__ for step in before if not isinstance(step, Steps))
        if not names:
            raise
        reason = str(error).splitlines()[0]
        raise TypeError(
            f"skl2onnx cannot convert this Pipeline's {names}: {reason} Apply that step before "
            "the graph, and export the rest."
        ) from error
    graph.producer_name, graph.producer_version = "widemargin", __version__
    helper.set_model_props(graph, {name: json.dumps(fact) for name, fact in facts.items()})
    return graph
