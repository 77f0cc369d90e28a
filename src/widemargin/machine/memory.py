"""Refuses work that cannot fit in memory.

Linux grants an allocation that it cannot back, and kills the process later. So the largest needs
are compared with the memory that there is, before they are asked for.
"""

import math
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from . import cgroups

BYTES_PER_NUMBER = 8
GIGABYTE = 1e9
ALWAYS_FITS = 2**22  # numbers (32 MB), so that small work need not ask the system


@cache
def total() -> float:
    """The bytes of this machine or its container; infinite where the system does not say."""
    limits = [math.inf, *cgroups.memory_limits(Path("/"))]
    with suppress(AttributeError, ValueError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    return min(limits)


def require(numbers: float, work: str, remedy: str) -> None:
    """Raise MemoryError unless this many float64 numbers fit in memory."""
    needed = BYTES_PER_NUMBER * numbers
    if numbers > ALWAYS_FITS and needed > total():
        raise MemoryError(
            f"{work} needs about {needed / GIGABYTE:,.1f} GB of memory, and there is "
            f"{total() / GIGABYTE:,.1f} GB. {remedy}."
        )
