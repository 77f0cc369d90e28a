"""The memory limits of Linux's control groups, which containers and job schedulers set.

A process is bound by its own group and by every group above it. See cgroups(7).
"""

from contextlib import suppress
from pathlib import Path

# The usual folder and file, under the controller that /proc/self/cgroup names. Version 2 has none.
LIMIT_FILES = {
    "": ("sys/fs/cgroup", "memory.max"),
    "memory": ("sys/fs/cgroup/memory", "memory.limit_in_bytes"),
}


def memory_limits(root: Path) -> list[int]:
    """Every limit on this process, in bytes. `root` is the file system's."""
    try:
        lines = (root / "proc/self/cgroup").read_text(errors="surrogateescape").splitlines()
    except OSError:
        return []
    limits = []
    for line in lines:
        _, controller, group = line.split(":", 2)
        if controller not in LIMIT_FILES:
            continue
        folder, name = LIMIT_FILES[controller]
        own = Path(group.lstrip("/"))
        for level in [own, *own.parents]:
            with suppress(OSError, ValueError):  # without a limit there is no file, or "max"
                limits.append(int((root / folder / level / name).read_text()))
    return limits
