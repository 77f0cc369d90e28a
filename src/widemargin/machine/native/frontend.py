"""Numba turns a kernel, and all that it calls, into one module of LLVM's IR.

Left to itself it would fully optimise each function that is called, give it machine code and a
wrapper for Python, and do so again for each constant that it is called with. Here each is typed,
lowered and simplified once, and only the whole kernel gets the rest.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from numba import config, types
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary, JITCPUCodegen
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, models, register_model

from . import backend
from .definitions import UNREGISTERED, Definition

# Sums may be reordered and fused, as BLAS does, so that they vectorise. NaN and infinity keep
# their meaning, which full fast-math would take away.
FAST_MATH = {"reassoc", "contract"}
OPTIONS = {
    "nopython": True,
    "error_model": "numpy",  # division by zero gives infinity, and raises nothing
    "_nrt": False,  # no reference counting, and so no allocation
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}
# Instructions, or about ten lines. Inlining a longer one gains nothing, and LLVM takes half as long
# again over the larger functions that result.
LONG_FUNCTION = 600
WRAPPER = "wrapper"  # Numba's name for the module that Python calls


class _Library(JITCodeLibrary):
    """It only simplifies and links."""

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            length = sum(len(block.instructions) for block in function.blocks)
            if length and module.name == WRAPPER:  # it is long, and only unpacks the arguments
                function.attributes.add("noinline")
                function.attributes.add("optnone")
            elif length > LONG_FUNCTION and "alwaysinline" not in function.attributes:
                function.attributes.add("noinline")
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        if module.name != WRAPPER:
            backend.simplify(module)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Codegen(JITCPUCodegen):
    _library_class = _Library

    def set_env(self, _name: str, _environment: Any) -> None:
        """None of its code runs."""


@cache
def _codegen() -> _Codegen:
    return _Codegen("kernels")


@contextmanager
def _only_linking() -> Iterator[None]:
    """So that Numba's own helpers, such as `max`, are spared the same work."""
    context = cpu_target.target_context
    cpu_target.typing_context.refresh()
    context.refresh()  # which compiles what Numba really runs
    usual, context._internal_codegen = context._internal_codegen, _codegen()
    was_collecting = gc.isenabled()
    gc.disable()  # Numba makes millions of objects, and most live on
    try:
        yield
    finally:
        context._internal_codegen = usual
        if was_collecting:
            gc.enable()


@contextmanager
def _compiler_on() -> Iterator[None]:
    """NUMBA_DISABLE_JIT is meant for a program's own functions. Ours cannot run as Python."""
    usual, config.DISABLE_JIT = config.DISABLE_JIT, False
    try:
        yield
    finally:
        config.DISABLE_JIT = usual


@cache
def _lowered(definition: Definition, kinds: tuple[Any, ...]) -> Any:
    """Numba's result for one function, which other compiled code can then call."""
    function, decorator = definition
    if decorator == "by_type":
        function = function(*kinds)
    flags = compiler.Flags()
    fast_math = decorator != "strict" and FAST_MATH
    cpu_target.options.parse_as_flags(flags, OPTIONS | {"fastmath": fast_math})
    flags.forceinline = decorator in ("inlined", "by_type")
    flags.no_compile = True
    contexts = cpu_target.typing_context, cpu_target.target_context
    result = compiler.compile_extra(*contexts, function, kinds, None, flags, {})
    key = definition, kinds
    cpu_target.target_context.insert_user_function(key, result.fndesc, [result.library])
    return result


@cache
def _generated(definition: Definition, kinds: tuple[Any, ...]) -> Any:
    """The signature of an intrinsic, which compiled code can then call."""
    signature, generate = definition.function(*kinds)
    lower_builtin((definition, signature.args), *signature.args)(generate)
    return signature


def _without_literals(kind: Any) -> Any:
    if isinstance(kind, types.BaseTuple):
        items = [_without_literals(item) for item in kind]
        return types.BaseTuple.from_types(items, getattr(kind, "instance_class", None))
    return types.unliteral(kind)


class _FunctionType(types.Callable, types.Dummy):
    """What Numba takes one of our functions for."""

    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        function = definition.function
        super().__init__(f"{function.__module__}.{function.__qualname__}")

    @property
    def key(self) -> Definition:
        return self.definition

    def get_call_type(self, _context: Any, kinds: tuple[Any, ...], keywords: Any) -> Any:
        assert not keywords, f"{self} takes positional arguments only"
        if self.definition.kind == "intrinsic":
            return _generated(self.definition, tuple(kinds))
        return _lowered(self.definition, tuple(map(_without_literals, kinds))).signature

    def get_call_signatures(self) -> tuple[list[Any], bool]:
        return [], True

    def get_impl_key(self, signature: Any) -> tuple[Definition, tuple[Any, ...]]:
        return self.definition, signature.args


register_model(_FunctionType)(models.OpaqueModel)


def module_of(definition: Definition, kinds: tuple[Any, ...], symbol: str) -> Any:
    """It exports the function `symbol`, for Python to call, and `symbol`.environment."""
    while UNREGISTERED:
        stand_in, new = UNREGISTERED.pop()
        stand_in._numba_type_ = _FunctionType(new)
    with _compiler_on(), _only_linking():
        result = _lowered(definition, kinds)
        context, description = result.target_context, result.fndesc
        library = _codegen().create_library(symbol)
        library.add_linking_library(result.library)
        with context.push_code_library(library):
            context.create_cpython_wrapper(
                library, description, result.environment, result.call_helper, release_gil=True
            )
        library.finalize()
    module = library._final_module
    module.get_function(description.llvm_cpython_wrapper_name).name = symbol
    module.get_global_variable(description.env_name).name = f"{symbol}.environment"
    return module
