"""Writes a file whole or not at all: a draft takes its place only when it is complete."""

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ..machine.files import check_takes_files, new_draft

ANY_WRITE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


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
        with draft.open(mode, **options) as file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()
