"""LLVM optimises a kernel's module, and makes an object file of it."""

from functools import cache
from typing import Any

from llvmlite import binding

from .processors import Processor

FULL = 3  # LLVM's highest level of optimisation


@cache
def target_machine(processor: Processor) -> Any:
    """With the options that Numba gives its own, for code that is loaded into a running process."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    target = binding.Target.from_triple(binding.get_process_triple())
    relocation = {"x86": "static", "ppc": "pic"}.get(target.name[:3], "default")
    return target.create_target_machine(
        processor.name, processor.features, FULL, relocation, "jitdefault", jit=True
    )


def _optimise(module: Any, processor: Processor, level: int) -> None:
    tuning = binding.create_pipeline_tuning_options(speed_level=level)
    tuning.loop_vectorization = level == FULL
    tuning.loop_unrolling = level == FULL
    tuning.slp_vectorization = False
    builder = binding.create_pass_builder(target_machine(processor), tuning)
    builder.getModulePassManager().run(module, builder)


def simplify(module: Any, symbol: str, processor: Processor) -> None:
    """The part of the work that suits every processor. Only `symbol` is left for others to call."""
    for function in module.functions:
        if function.name == symbol:  # the wrapper, which is long, and only unpacks the arguments
            function.add_function_attribute("noinline")
            function.add_function_attribute("optnone")
        elif not function.is_declaration:
            function.linkage = "internal"
    for variable in module.global_variables:
        if not (variable.is_declaration or variable.name.startswith(symbol)):
            variable.linkage = "internal"
    _optimise(module, processor, level=1)


def object_file(simplified: Any, processor: Processor) -> bytes:
    module = simplified.clone()
    _optimise(module, processor, FULL)
    return target_machine(processor).emit_object(module)
