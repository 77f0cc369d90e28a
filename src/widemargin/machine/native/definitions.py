"""The functions that compiled code may call."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple


class Definition(NamedTuple):
    function: Callable[..., Any]
    kind: Literal["compiled", "strict", "inlined", "by_type", "intrinsic"]  # its decorator


# By the object that stands in the module. The frontend takes them out as it tells Numba of them.
UNREGISTERED: list[tuple[Any, Definition]] = []
