"""Refuses work that cannot fit in memory.

Linux grants an allocation that it cannot back, and kills the process later. So the largest needs
are compared with the memory that there is, before they are asked for.
"""

import math
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"


@cache
def total() -> float:
    """The bytes of this machine or its container; infinite where the system does not say."""
    limits = [math.inf]
    with suppress(AttributeError, ValueError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for path in CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limits)


def require(numbers: float, work: str, remedy: str) -> None:
    """Raise MemoryError unless there is room for this many float64 numbers."""
    if numbers > 2**22 and 8 * numbers > total():
        raise MemoryError(
            f"{work} needs about {8e-9 * numbers:,.1f} GB of memory, and there is "
            f"{1e-9 * total():,.1f} GB. {remedy}."
        )
