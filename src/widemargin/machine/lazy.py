"""`functools.cached_property` without its lock.

Up to Python 3.11 one lock serves all the instances of a class. A thread that held it while it
waited for the jobs in step with it (`shared_passes`) would keep them from ever arriving.
"""

from collections.abc import Callable
from typing import Any, Generic, TypeVar, cast

Value = TypeVar("Value")


class lazy(Generic[Value]):
    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute = compute

    def __get__(self, instance: Any, _owner: type | None = None) -> Value:
        if instance is None:  # a look at the class, as doctest takes
            return cast(Value, self)
        value = self._compute(instance)
        vars(instance)[self._compute.__name__] = value  # which hides this descriptor from now on
        return value
