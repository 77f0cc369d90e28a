"""Tries whether a folder takes new files, and opens a file for one user at a time."""

import os
import secrets
import sys
from pathlib import Path
from typing import IO

NEW_FILE_MODE = 0o666  # as `open` gives, before the umask

if sys.platform == "win32":
    import msvcrt

    def _lock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)  # its first byte, which need not exist

else:
    import fcntl

    def _lock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def new_draft(folder: Path) -> Path:
    """A hidden path that no file has."""
    return folder / f".{secrets.token_hex(8)}.part"


def check_takes_files(folder: Path) -> None:
    """Raise the OSError that making a file there raises.

    `tempfile` will not do. On Windows it takes a refusal for a clash of names, and in older Pythons
    it then tries two billion more.
    """
    draft = new_draft(folder)
    draft.touch(exist_ok=False)
    draft.unlink()


def _open_or_create(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_CREAT, NEW_FILE_MODE)


def open_exclusively(path: Path) -> IO[bytes]:
    """For reading and writing, made if it is absent, and locked until it is closed."""
    file = open(path, "r+b", opener=_open_or_create)  # noqa: SIM115 (the caller closes it)
    try:
        _lock(file.fileno())
    except OSError as error:
        file.close()
        raise OSError(error.errno, f"it cannot be locked ({error.strerror})", str(path)) from None
    return file
