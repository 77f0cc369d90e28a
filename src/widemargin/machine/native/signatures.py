"""A kernel and its arguments' types, as a line of JSON.

    ["design.passes.moments", ["design.rows.DenseRows", "float32 2C", ...], "int64", ...]

An array is its type of number, its dimensions and its layout. A tuple is its class and its items.
Whether an array is read-only is left out, as is an integer's width, so that signatures are few.
"""

import json
from collections.abc import Callable, Sequence
from importlib import import_module, resources
from typing import Any

from numba import types

from .edition import PACKAGE, short_hash

KNOWN = "signatures.txt"  # in the package: those of ordinary calls, which a wheel carries


def _name_of(thing: Any) -> str:
    return f"{thing.__module__}.{thing.__name__}".removeprefix(f"{PACKAGE}.")


def _named(name: str) -> Any:
    module, _, attribute = name.rpartition(".")
    return getattr(import_module(f"{PACKAGE}.{module}"), attribute)


def _described(kind: Any) -> Any:
    if isinstance(kind, types.Array):
        return f"{kind.dtype} {kind.ndim}{kind.layout}"
    if isinstance(kind, types.BaseNamedTuple):
        return [_name_of(kind.instance_class), *map(_described, kind)]
    if isinstance(kind, types.BaseTuple):
        return ["tuple", *map(_described, kind)]
    if isinstance(kind, types.Integer):
        return "int64"
    if isinstance(kind, types.Float | types.Boolean | types.NoneType):
        return str(kind)
    raise TypeError(f"A kernel takes numbers, arrays and tuples of them, and not {kind}.")


def _type_from(description: Any) -> Any:
    if isinstance(description, list):
        name, *items = description
        tuple_class = None if name == "tuple" else _named(name)
        return types.BaseTuple.from_types([_type_from(item) for item in items], tuple_class)
    number, _, shape = description.partition(" ")
    number_type = types.boolean if number == "bool" else getattr(types, number)
    return types.Array(number_type, int(shape[:-1]), shape[-1]) if shape else number_type


def signature_of(function: Callable[..., Any], kinds: Sequence[Any]) -> str:
    return json.dumps([_name_of(function), *map(_described, kinds)])


def kernel_name(signature: str) -> str:
    """With its module, within the package."""
    return json.loads(signature)[0]


def kernel_of(signature: str) -> Any:
    return _named(kernel_name(signature))


def types_of(signature: str) -> tuple[Any, ...]:
    return tuple(map(_type_from, json.loads(signature)[1:]))


def symbol_of(signature: str) -> str:
    """The name of its object file, and of the function in that."""
    return f"{kernel_name(signature).rpartition('.')[2]}.{short_hash(signature)}"


def known() -> list[str]:
    return resources.files(PACKAGE).joinpath(KNOWN).read_text().splitlines()
