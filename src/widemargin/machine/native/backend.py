"""LLVM optimises a kernel's module, and makes an object file of it."""

from functools import cache
from typing import Any

from llvmlite import binding

from .processors import Processor

LIGHT, FULL = 1, 3  # LLVM's levels of optimisation
ANY_PROCESSOR = Processor("")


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


def simplify(module: Any) -> None:
    """For one function by itself, so that each kernel which calls it has less to do."""
    _optimise(module, ANY_PROCESSOR, LIGHT)


def _hide_all_but(symbol: str, module: Any) -> None:
    for value in *module.functions, *module.global_variables:
        if not (value.is_declaration or value.name.startswith(symbol)):
            value.linkage = "internal"


def object_file(linked: Any, symbol: str, processor: Processor) -> bytes:
    """It exports only `symbol`, and its environment."""
    module = linked.clone()
    _hide_all_but(symbol, module)
    _optimise(module, processor, FULL)
    return target_machine(processor).emit_object(module)
