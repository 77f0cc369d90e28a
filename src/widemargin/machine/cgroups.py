"""The memory limits of Linux's control groups, which containers and job schedulers set.

A process is bound by its own group and by every group above it. See cgroups(7), and proc(5) for
the two tables that are read here.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

# By the type of the file system, which is "cgroup" in version 1.
LIMIT_FILES = {"cgroup": "memory.limit_in_bytes", "cgroup2": "memory.max"}


class Mount(NamedTuple):
    file_system: str
    top_group: str  # a container may be shown only a part of the hierarchy
    folder: str


def _lines(path: Path) -> list[str]:
    try:
        return os.fsdecode(path.read_bytes()).splitlines()
    except OSError:
        return []


def _unescaped(path: str) -> str:
    """The table of mounts writes a space or a backslash in octal."""
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), path)


def _own_groups(root: Path) -> dict[str, PurePosixPath]:
    """The process's group for memory, by the type of the file system."""
    groups = {}
    for line in _lines(root / "proc/self/cgroup"):
        _, controllers, group = line.split(":", 2)
        if not controllers:
            groups["cgroup2"] = PurePosixPath(group)
        elif "memory" in controllers.split(","):
            groups["cgroup"] = PurePosixPath(group)
    return groups


def _mounts(root: Path) -> Iterator[Mount]:
    for line in _lines(root / "proc/self/mountinfo"):
        mount_fields, _, source_fields = line.partition(" - ")
        file_system, _, _ = source_fields.partition(" ")
        if file_system in LIMIT_FILES:
            _id, _parent_id, _device, top_group, folder, *_ = mount_fields.split(" ")
            yield Mount(file_system, _unescaped(top_group), _unescaped(folder))


def _groups_upwards(own: PurePosixPath | None, mount: Mount) -> list[PurePosixPath]:
    """The process's group and those above it, as paths from the mount's folder."""
    if own is None or not own.is_relative_to(mount.top_group):
        return [PurePosixPath()]
    below_top = own.relative_to(mount.top_group)
    return [below_top, *below_top.parents]


def memory_limits(root: Path) -> list[int]:
    """Every limit on this process, in bytes. `root` is the file system's."""
    own_groups = _own_groups(root)
    limits = []
    for mount in _mounts(root):
        folder = root / mount.folder.lstrip("/")
        for group in _groups_upwards(own_groups.get(mount.file_system), mount):
            path = folder / group / LIMIT_FILES[mount.file_system]
            with suppress(OSError, ValueError):  # without a limit there is no file, or "max"
                limits.append(int(path.read_text()))
    return limits
