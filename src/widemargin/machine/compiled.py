"""The decorators under which every compiled function is made. Numba loads when one first runs."""

from collections.abc import Callable
from functools import cache, update_wrapper
from typing import Any, TypeVar, cast

from .lazy import lazy
from .native import edition  # noqa: F401  (it notes the source, before any kernel is defined)
from .native.definitions import UNREGISTERED, Definition

Function = TypeVar("Function", bound=Callable[..., Any])


class Kernel:
    """A function that both Python and compiled code may call, with positional arguments."""

    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        update_wrapper(self, definition.function)
        UNREGISTERED.append((self, definition))

    @lazy
    def dispatcher(self) -> Any:
        from .native.dispatch import dispatcher_for

        return dispatcher_for(self.definition)

    def __call__(self, *arguments: Any) -> Any:
        return self.dispatcher(*arguments)

    def __reduce__(self) -> str:
        """By name, as a function is."""
        return self.definition.function.__qualname__


def compiled(function: Function) -> Function:
    """Compile a function that allocates nothing, and so needs no reference counting.

    It returns numbers, or plain tuples of them. To hand Python a named tuple Numba runs Python
    code, and it crashes if Ctrl-C arrives just then. It is compiled alike for arrays that are
    read-only, so nothing stops it from writing to the caller's data.
    """
    return cast(Function, Kernel(Definition(function, "compiled")))


def strict(function: Function) -> Function:
    """Compile a function whose arithmetic must run exactly as it is written."""
    return cast(Function, Kernel(Definition(function, "strict")))


def inlined(function: Function) -> Function:
    """Mark a helper, which is compiled into each kernel that calls it. Python runs it as it is."""
    UNREGISTERED.append((function, Definition(function, "inlined")))
    return function


def by_type(choose: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a function from the arguments' types to the helper that is inlined for them."""
    UNREGISTERED.append((choose, Definition(choose, "by_type")))
    return choose


def intrinsic(define: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a function from the arguments' types to a signature and a generator of LLVM's IR.

    It is as under Numba's own `intrinsic`, without the typing context. Constants come as literals.
    """
    UNREGISTERED.append((define, Definition(define, "intrinsic")))
    return define


@cache
def has_many_registers() -> bool:
    """x86 without AVX-512 has 16 vector registers, and other processors have 32."""
    from .native import processors

    return processors.host_has("avx512f") or processors.classes() != processors.X86_CLASSES
