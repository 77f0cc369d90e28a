"""Finds the machine code for a call's arguments: in the wheel, in the cache, or anew."""

import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba.core.registry import CPUDispatcher

from . import backend, cache, shipped
from .compiler_interrupts import safe_points
from .definitions import Definition
from .loader import load
from .processors import host
from .signatures import signature_of, symbol_of, types_of

NOTICE = (
    "widemargin is compiling a solver for this machine, which takes some seconds and is kept. "
    "`widemargin compile` does all the usual ones at once.\n"
)

LOADED: dict[str, Callable[..., Any]] = {}  # by signature
COMPILED: list[str] = []  # the signatures that this process has had to compile


def _is_on_a_terminal() -> bool:
    """A program may have closed standard error, or put None or a mere writer in its place."""
    with suppress(AttributeError, ValueError):
        return sys.stderr.isatty()
    return False


def _compile(definition: Definition, signature: str) -> bytes:
    from . import frontend  # which a process that only loads is spared

    if not COMPILED and _is_on_a_terminal():
        sys.stderr.write(NOTICE)
    symbol = symbol_of(signature)
    module = frontend.module_of(definition, types_of(signature), symbol)
    code = backend.object_file(module, symbol, host())
    cache.write(symbol, code)
    COMPILED.append(signature)
    return code


def _machine_code(definition: Definition, signature: str) -> Callable[..., Any]:
    if signature not in LOADED:
        symbol = symbol_of(signature)
        code = shipped.read(symbol) or cache.read(symbol) or _compile(definition, signature)
        LOADED[signature] = load(code, symbol, definition.function)
    return LOADED[signature]


class _Dispatcher(CPUDispatcher):
    """Numba's own chooses among the types that it has met, in C. It asks here about any others."""

    def __init__(self, definition: Definition) -> None:
        super().__init__(definition.function, targetoptions={"nopython": True})
        self.definition = definition
        self.met: set[tuple[Any, ...]] = set()

    def _compile_for_args(self, *arguments: Any) -> Callable[..., Any]:
        with safe_points():
            kinds = tuple(map(self.typeof_pyval, arguments))
            entry = _machine_code(self.definition, signature_of(self.py_func, kinds))
            if kinds not in self.met:  # as it may have been meanwhile, on another thread
                self.met.add(kinds)
                self._insert([kind._code for kind in kinds], entry, False)
        return entry


def dispatcher_for(definition: Definition) -> Callable[..., Any]:
    with safe_points():
        return _Dispatcher(definition)
