"""The values of an ONNX graph, with NumPy's operators, so that a formula reads as it does there."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import TensorProto, numpy_helper

from ....machine.arrays import Array

OPSET = 18  # the version of ONNX's operators, which ONNX Runtime has run since its release 1.14
DOUBLE, FLOAT, INT64 = TensorProto.DOUBLE, TensorProto.FLOAT, TensorProto.INT64


@dataclass(frozen=True)
class Graph:
    """Adds nodes through skl2onnx, whose `scope` names them and whose `container` holds them."""

    scope: Any
    container: Any

    def _name_of(self, operand: Any) -> str:
        """Anything but a `Value` becomes a constant, of its type in NumPy."""
        if isinstance(operand, Value):
            return operand.name
        name = self.scope.get_unique_variable_name("constant")
        tensor = numpy_helper.from_array(np.asarray(operand), name)
        # skl2onnx copies only a tensor's raw data, of which text has none.
        content = list(tensor.string_data) or tensor
        self.container.add_initializer(name, tensor.data_type, list(tensor.dims), content)
        return name

    def _add_node(self, operator: str, operands: Any, outputs: list[str], attributes: Any) -> None:
        self.container.add_node(
            operator,
            [self._name_of(operand) for operand in operands],
            outputs,
            name=self.scope.get_unique_operator_name(operator),
            op_version=OPSET,
            **attributes,
        )

    def several(
        self, count: int, operator: str, *operands: Any, **attributes: Any
    ) -> list["Value"]:
        """The results of an operator that has so many."""
        names = [self.scope.get_unique_variable_name(operator.lower()) for _ in range(count)]
        self._add_node(operator, operands, names, attributes)
        return [Value(self, name) for name in names]

    def one(self, operator: str, *operands: Any, **attributes: Any) -> "Value":
        return self.several(1, operator, *operands, **attributes)[0]

    def set_output(self, name: str, value: "Value") -> None:
        self._add_node("Identity", [value], [name], {})


@dataclass(frozen=True)
class Value:
    """A tensor whose first axis runs over the rows of X. Its numbers are doubles."""

    graph: Graph
    name: str

    def through(self, operator: str, *operands: Any, **attributes: Any) -> "Value":
        return self.graph.one(operator, self, *operands, **attributes)

    def __add__(self, other: Any) -> "Value":
        return self.through("Add", other)

    def __sub__(self, other: Any) -> "Value":
        return self.through("Sub", other)

    def __mul__(self, other: Any) -> "Value":
        return self.through("Mul", other)

    def __truediv__(self, other: Any) -> "Value":
        return self.through("Div", other)

    def __matmul__(self, matrix: Array) -> "Value":
        # Not MatMul, into which ONNX Runtime folds a neighbouring factor, rounded to float32.
        return self.through("Gemm", np.asarray(matrix, np.float64))

    def __gt__(self, other: Any) -> "Value":
        return self.through("Greater", other)

    def __neg__(self) -> "Value":
        return self.through("Neg")

    def __abs__(self) -> "Value":
        return self.through("Abs")

    def cast(self, kind: int) -> "Value":
        return self.through("Cast", to=kind)

    def where(self, if_true: Any, otherwise: Any) -> "Value":
        return self.through("Where", if_true, otherwise)

    def columns(self, places: Array | int) -> "Value":
        """X[:, places]"""
        return self.through("Gather", np.asarray(places, np.int64), axis=1)

    def beside(self, other: "Value") -> "Value":
        return self.through("Concat", other, axis=1)

    def reduced(self, operator: str, keepdims: bool = False) -> "Value":
        """Over the last axis."""
        return self.through(operator, np.array([-1], np.int64), keepdims=int(keepdims))

    def log1p(self) -> "Value":
        """ONNX has no such operator. The factor makes up for the digits that 1 + x loses."""
        rounded = self + 1.0
        kept = rounded - 1.0
        return (abs(kept) > 0.0).where(rounded.through("Log") * (self / kept), self)

    def softplus(self) -> "Value":
        """log(1 + exp(x)), whose own operator ONNX Runtime lacks for doubles."""
        return self.through("Max", 0.0) + (-abs(self)).through("Exp").log1p()
