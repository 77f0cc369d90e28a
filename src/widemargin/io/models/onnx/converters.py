"""Has skl2onnx convert a model, and any of scikit-learn's steps that come before it."""

import json
from importlib.metadata import version
from typing import Any

import numpy as np
from onnx import TensorProto, checker, helper
from onnx.checker import ValidationError
from onnx.shape_inference import InferenceError
from skl2onnx import convert_sklearn, update_registered_converter
from skl2onnx.common import data_types
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline

from ....machine.arrays import Array
from ....model.model import Model
from ....model.steps import width_after
from . import predictions, steps, transformers
from .graph import DOUBLE, FLOAT, OPSET, Graph, Value
from .transformers import OwnSteps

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

STEPS, PREDICTOR = "WidemarginSteps", "WidemarginPredictor"  # their names in skl2onnx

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


class Predictor(BaseEstimator):
    """A model with its own steps. Its outputs have the shapes that the estimator's methods give."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.classes = _storable_classes(model.classes)

    def outputs(self) -> list[Tensor]:
        model, coding, double = self.model, self.model.coding, np.dtype(float)
        if coding.is_regression:
            return [("prediction", double, [None])]
        by_class: list[int | None] = [None, coding.n_classes]
        label: Tensor = "label", self.classes.dtype, by_class if coding.multilabel else [None]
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


def _is_single(variable: Any) -> bool:
    return isinstance(variable.type, data_types.FloatTensorType)


def _set_steps_shape(operator: Any) -> None:
    """Many of skl2onnx's own steps take only float32, so that type is kept."""
    own = operator.raw_operator
    dtype = np.dtype(np.float32 if _is_single(operator.inputs[0]) else np.float64)
    operator.outputs[0].type = _tensor_type(dtype, [None, width_after(own.steps, own.width)])


def _convert_steps(scope: Any, operator: Any, container: Any) -> None:
    graph, own = Graph(scope, container), operator.raw_operator
    (output,) = operator.outputs
    columns = steps.applied(own.steps, _doubles(graph, operator), own.width)
    graph.set_output(output.full_name, columns.cast(FLOAT) if _is_single(output) else columns)


def _parse_predictor(scope: Any, predictor: Predictor, inputs: Any, **_: Any) -> Any:
    operator = scope.declare_local_operator(PREDICTOR, predictor)
    operator.inputs = inputs
    for name, dtype, shape in predictor.outputs():
        operator.outputs.append(scope.declare_local_variable(name, _tensor_type(dtype, shape)))
    return operator.outputs


def _set_predictor_shapes(operator: Any) -> None:
    outputs = operator.raw_operator.outputs()
    for variable, (_, dtype, shape) in zip(operator.outputs, outputs, strict=True):
        variable.type = _tensor_type(dtype, shape)


def _convert_predictor(scope: Any, operator: Any, container: Any) -> None:
    graph = Graph(scope, container)
    values = operator.raw_operator.values(_doubles(graph, operator))
    for variable, value in zip(operator.outputs, values, strict=True):
        graph.set_output(variable.full_name, value)


update_registered_converter(OwnSteps, STEPS, _set_steps_shape, _convert_steps)
update_registered_converter(
    Predictor, PREDICTOR, _set_predictor_shapes, _convert_predictor, parser=_parse_predictor
)


def _unconverted_error(foreign: list[Any], error: Exception) -> TypeError:
    names = ", ".join(dict.fromkeys(type(step).__name__ for step in foreign)) or "steps"
    reason = str(error).partition("\n")[0].rstrip(".")
    advice = "Apply that step before the graph, and export the rest."
    if isinstance(error, InferenceError):
        advice = "Some steps convert only if X is float32."
    return TypeError(f"skl2onnx cannot convert this Pipeline's {names}: {reason}. {advice}")


def converted(before: list[Any], model: Model, inputs: list[Tensor], facts: dict[str, Any]) -> Any:
    """`before` holds transformers and `OwnSteps`. The facts go to the graph's metadata, as JSON."""
    pipeline = make_pipeline(*before, Predictor(model))
    types = [(name, _tensor_type(dtype, shape)) for name, dtype, shape in inputs]
    foreign = list(transformers.left_to_skl2onnx(before))
    for step in foreign:
        transformers.check_settings(step)
    options = transformers.options_for(foreign)
    try:
        graph = convert_sklearn(pipeline, "widemargin", types, target_opset=OPSET, options=options)
        checker.check_model(graph, full_check=True)  # skl2onnx mixes some steps' types
    except (RuntimeError, ValueError, TypeError, ValidationError, InferenceError) as error:
        if not before:
            raise
        raise _unconverted_error(foreign, error) from error
    graph.producer_name, graph.producer_version = "widemargin", version("widemargin")
    helper.set_model_props(graph, {name: json.dumps(fact) for name, fact in facts.items()})
    return graph
