"""Writes a file whole or not at all: a draft takes its place only when it is complete."""

import errno
import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ..machine.files import DRAFT_PATTERN, NEW_FILE_MODE, check_takes_files, new_draft

ANY_WRITE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
OPEN_FILES = Path("/proc/self/fd")
STALE_AFTER = 24 * 3600  # seconds. A draft is written in one go, so none that is live lies so long


def _is_special(path: Path) -> bool:
    """A device or a pipe, which is written to and must not be replaced."""
    return path.exists() and not path.is_file()


def _refuse_read_only(path: Path) -> None:
    """Renaming over a file needs no right to write it, so that is checked here, for root too."""
    if not path.exists():
        return
    has_write_permission = path.stat().st_mode & ANY_WRITE
    if not has_write_permission or not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "The file is read-only", str(path))


def check_writable(path: Path) -> None:
    """Raise now the OSError that `replacing` would raise for want of permission."""
    _refuse_read_only(path)
    if not _is_special(path):
        check_takes_files(path.resolve().parent)


def _clear_stale_drafts(folder: Path) -> None:
    for draft in folder.glob(DRAFT_PATTERN):
        with suppress(OSError):  # it is another user's, or another run has just cleared it
            if time.time() - draft.stat().st_mtime > STALE_AFTER:
                draft.unlink()


def _unnamed_file(folder: Path) -> int | None:
    """The descriptor of a file that vanishes with the process, where the system has such files."""
    if not hasattr(os, "O_TMPFILE") or not OPEN_FILES.is_dir():
        return None
    try:
        return os.open(folder, os.O_TMPFILE | os.O_WRONLY, NEW_FILE_MODE)
    except OSError:
        return None


def _give_name(descriptor: int, path: Path) -> None:
    # Only when it is given a folder's descriptor does os.link follow the link in /proc.
    open_files = os.open(OPEN_FILES, os.O_RDONLY)
    try:
        os.link(str(descriptor), path, src_dir_fd=open_files)
    finally:
        os.close(open_files)


@contextmanager
def replacing(path: Path, mode: str = "wb", **options: Any) -> Iterator[Any]:
    """A file that takes the path's place only once it is complete."""
    _refuse_read_only(path)
    if _is_special(path):
        with path.open(mode, **options) as file:
            yield file
        return
    path = path.resolve()
    draft = new_draft(path.parent)
    try:
        _clear_stale_drafts(path.parent)
        unnamed = _unnamed_file(path.parent)
        destination = draft if unnamed is None else unnamed
        with open(destination, mode, **options) as file:
            if path.exists():
                os.chmod(destination, stat.S_IMODE(path.stat().st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
            if unnamed is not None:
                _give_name(unnamed, draft)
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()
