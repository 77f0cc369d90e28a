"""Makes a Python function of an object file."""

import ctypes
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

from llvmlite import binding
from numba import _dynfunc
from numba.extending import get_cython_function_address

from .backend import target_machine
from .processors import host
from .routines import ROUTINES, symbol_of_routine


@cache
def _engine() -> Any:
    """It holds all the machine code, and links that to SciPy's BLAS by name."""
    for module, routines in ROUTINES.items():
        for routine in routines:
            address = get_cython_function_address(module, routine)
            binding.add_symbol(symbol_of_routine(routine), address)
    machine = target_machine.__wrapped__(host())  # the engine takes it for its own
    return binding.create_mcjit_compiler(binding.parse_assembly(""), machine)


def load(code: bytes, symbol: str, function: Callable[..., Any]) -> Callable[..., Any]:
    engine = _engine()
    engine.add_object_file(binding.ObjectFileRef.from_data(code))
    engine.finalize_object()

    # Numba's wrapper wants an environment, although ours keep nothing in it.
    module = sys.modules[function.__module__]
    environment = _dynfunc.Environment(vars(module))
    place = engine.get_global_value_address(f"{symbol}.environment")
    ctypes.c_void_p.from_address(place).value = id(environment)
    address = engine.get_function_address(symbol)
    return _dynfunc.make_function(module, function.__name__, "", address, environment, engine)
