"""This processor, and the classes of processor that a wheel's kernels are built for."""

import platform
from functools import cache
from typing import NamedTuple

from llvmlite import binding
from numba import config
from numba.core.codegen import get_host_cpu_features

X86_V2 = "cx16", "sahf", "popcnt", "sse3", "sse4.1", "sse4.2", "ssse3"
X86_V3 = *X86_V2, "avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"
X86_V4 = *X86_V3, "avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"


class Processor(NamedTuple):
    """As LLVM names it."""

    name: str
    features: str = ""  # beyond those of the name
    needs: tuple[str, ...] = ()  # what a host must have, to run the code of this class


# For each kind of machine, from the quickest class. Every 64-bit Arm has the general one's vectors.
X86_CLASSES = (
    Processor("x86-64-v4", "-prefer-256-bit", needs=X86_V4),  # so loops use the whole registers
    Processor("x86-64-v3", needs=X86_V3),
)
ARM_CLASSES = (Processor("generic", "+neon"),)
CLASSES = {
    "x86_64": X86_CLASSES,
    "amd64": X86_CLASSES,
    "aarch64": ARM_CLASSES,
    "arm64": ARM_CLASSES,
}


@cache
def host() -> Processor:
    """Numba's variables NUMBA_CPU_NAME, NUMBA_CPU_FEATURES and NUMBA_ENABLE_AVX can narrow it."""
    features = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    return Processor(config.CPU_NAME or binding.get_host_cpu_name(), features)


def host_has(feature: str) -> bool:
    return f"+{feature}" in host().features.split(",")


def classes() -> tuple[Processor, ...]:
    """Those for this kind of machine, whether or not this one can run them."""
    return CLASSES.get(platform.machine().lower(), ())


@cache
def runnable_classes() -> list[Processor]:
    return [processor for processor in classes() if all(map(host_has, processor.needs))]
