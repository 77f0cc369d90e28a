"""Lets a long kernel be stopped, by Ctrl-C, on whichever thread it runs."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from . import threads


@intrinsic
def checkpoint(_: Any) -> Any:
    """`threads.checkpoint` for compiled code. Running any Python also handles pending signals.

    It waits for the interpreter's lock, so call it only every few milliseconds.
    """

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        python = context.get_python_api(builder)
        lock = python.gil_ensure()
        module = python.import_module(context.insert_const_string(builder.module, threads.__name__))
        result = cgutils.alloca_once_value(builder, module)
        with builder.if_then(cgutils.is_not_null(builder, module)):
            builder.store(python.call_method(module, "checkpoint"), result)
            python.decref(module)
            python.decref(builder.load(result))
        python.gil_release(lock)
        with builder.if_then(cgutils.is_null(builder, builder.load(result)), likely=False):
            context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return types.none(), generate
