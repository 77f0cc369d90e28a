"""The decorators under which every compiled function is made."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.codegen import get_host_cpu_features
from numba.extending import register_jitable

from .cache import cache_for
from .compiler_interrupts import with_safe_points

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered and fused, as BLAS does, so that they vectorise. NaN and infinity keep
# their meaning, which full fast-math would take away.
OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",  # division by zero gives infinity, and raises nothing
    "_nrt": False,  # no reference counting, and so no allocation
}
INLINE = OPTIONS | {"forceinline": True}

# x86 without AVX-512 has 16 vector registers, and other processors have 32.
_FEATURES = numba.config.CPU_FEATURES or get_host_cpu_features()
_IS_X86 = "+sse2" in _FEATURES
MANY_REGISTERS = "+avx512f" in _FEATURES or not _IS_X86


def _compile(function: Function, **changes: Any) -> Function:
    options = OPTIONS | {"nogil": True, "no_cfunc_wrapper": True} | changes
    dispatcher = numba.njit(**options)(function)
    if not numba.config.DISABLE_JIT:
        dispatcher._cache = cache_for(function)
        dispatcher.compile = with_safe_points(dispatcher.compile)
    return cast(Function, dispatcher)


def compiled(function: Function) -> Function:
    """Compile a function that allocates nothing, and so needs no reference counting.

    It returns numbers, or plain tuples of them. To hand Python a named tuple Numba runs Python
    code, and it crashes if Ctrl-C arrives just then.
    """
    return _compile(function)


def strict(function: Function) -> Function:
    """Compile a function whose arithmetic must run exactly as it is written."""
    return _compile(function, fastmath=False)


def inlined(function: Function) -> Function:
    """Mark a helper, which is compiled into each compiled function that calls it."""
    return cast(Function, register_jitable(**INLINE)(function))
