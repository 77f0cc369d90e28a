"""Python values as JSON, with their arrays set aside.

A value that JSON lacks is an object whose one key names its type.
"""

import inspect
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...machine.arrays import Array

BUILT_IN_TYPES: dict[str, Any] = {"float": float, "tuple": tuple, "dict": dict}
TYPE_NAMES = {*BUILT_IN_TYPES, "array", "objects", "splitter"}


def _splitters() -> dict[str, type]:
    from sklearn import model_selection  # which a prediction does without

    kinds = (kind for kind in vars(model_selection).values() if isinstance(kind, type))
    return {kind.__name__: kind for kind in kinds if hasattr(kind, "get_n_splits")}


def _arguments(splitter: Any) -> dict[str, Any]:
    # A repeated splitter keeps some of its arguments in `cvargs`.
    known = vars(splitter) | vars(splitter).get("cvargs", {})
    names = inspect.signature(type(splitter)).parameters
    return {name: known[name] for name in names}


def _names_a_type(mapping: Mapping[Any, Any]) -> bool:
    return len(mapping) == 1 and mapping.keys() <= TYPE_NAMES


def encode(value: Any, arrays: list[Array]) -> Any:
    """Raises TypeError for what only code could restore."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, np.ndarray):
        if value.dtype.hasobject:
            return {"objects": encode(value.tolist(), arrays)}
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if isinstance(value, list | tuple | range):
        items = [encode(item, arrays) for item in value]
        return items if isinstance(value, list) else {"tuple": items}
    if isinstance(value, Mapping):
        if all(type(key) is str for key in value) and not _names_a_type(value):
            return {key: encode(item, arrays) for key, item in value.items()}
        return {"dict": [encode(list(pair), arrays) for pair in value.items()]}
    if type(value) in _splitters().values():
        return {"splitter": [type(value).__name__, encode(_arguments(value), arrays)]}
    raise TypeError(f"a {type(value).__name__}")


def decode(value: Any, arrays: list[Array]) -> Any:
    if isinstance(value, list):
        return [decode(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    if not _names_a_type(value):
        return {key: decode(item, arrays) for key, item in value.items()}
    ((kind, content),) = value.items()
    content = decode(content, arrays)
    if kind == "array":
        return arrays[content]
    if kind == "objects":
        return np.array(content, object)
    if kind == "splitter":
        name, arguments = content
        return _splitters()[name](**arguments)
    return BUILT_IN_TYPES[kind](content)
