"""Lets a long compiled function be stopped, by Ctrl-C, on whichever thread it runs."""

from typing import Any

from . import threads
from .compiled import intrinsic


@intrinsic
def checkpoint() -> Any:
    """`threads.checkpoint` for compiled code. Running any Python also handles pending signals.

    It waits for the interpreter's lock, so call it only every few milliseconds.
    """
    from numba import types
    from numba.core import cgutils

    def generate(context: Any, builder: Any, _signature: Any, _values: Any) -> Any:
        # Python's C functions return a null pointer when they raise an exception.
        python = context.get_python_api(builder)
        lock = python.gil_ensure()
        module_name = context.insert_const_string(builder.module, threads.__name__)
        module = python.import_module(module_name)
        result = cgutils.alloca_once_value(builder, module)  # null if the import failed
        with builder.if_then(cgutils.is_not_null(builder, module)):
            builder.store(python.call_method(module, "checkpoint"), result)
            python.decref(module)
            python.decref(builder.load(result))
        python.gil_release(lock)
        has_raised = cgutils.is_null(builder, builder.load(result))
        with builder.if_then(has_raised, likely=False):
            context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return types.none(), generate
