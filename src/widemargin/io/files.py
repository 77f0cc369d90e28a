"""Opening files to read, and replacing them whole."""

import bz2
import errno
import gzip
import lzma
import os
import secrets
import stat
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from .request import InputError

COMPRESSIONS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
ANY_WRITE = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
OPEN_FILES = Path("/proc/self/fd")
DRAFT_DIGITS = 16
DRAFTS = "." + "[0-9a-f]" * DRAFT_DIGITS + ".part"
STALE_AFTER = 24 * 3600  # seconds. A draft is written in one go, so none that is live lies so long


def compressed(path: Path) -> bool:
    return path.suffix.lower() in COMPRESSIONS


def opened(path: Path, mode: str = "rb", **options: Any) -> Any:
    return COMPRESSIONS.get(path.suffix.lower(), open)(path, mode, **options)


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Name the file in any failure. Libraries meet a damaged one with errors of every type."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except UnicodeError as error:
        raise InputError(
            f"{path} is not text in this encoding ({error}). Save it as UTF-8, or pass "
            "--encoding: Excel writes cp1252, or utf-16 for Unicode text."
        ) from None
    except MemoryError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None
        raise InputError(
            f"Cannot read {path}: {str(error).rstrip('.')}. If it is not damaged, check that its "
            "name gives its format and compression, or pass --input-format."
        ) from None


def _is_special(path: Path) -> bool:
    """A device or a pipe, which is written to and must not be replaced."""
    return path.exists() and not path.is_file()


def _refuse_read_only(path: Path) -> None:
    """Renaming over a file needs no right to write it, so that is checked here, for root too."""
    if not path.exists():
        return
    if not path.stat().st_mode & ANY_WRITE or not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "The file is read-only", str(path))


def check_writable(path: Path) -> None:
    """Raise now the OSError that `replacing` would raise for want of permission."""
    _refuse_read_only(path)
    if not _is_special(path):
        with tempfile.TemporaryFile(dir=path.resolve().parent):
            pass


def _clear_stale_drafts(folder: Path) -> None:
    for draft in folder.glob(DRAFTS):
        with suppress(OSError):  # it is another user's, or another run has just cleared it
            if time.time() - draft.stat().st_mtime > STALE_AFTER:
                draft.unlink()


def _unnamed_file(folder: Path) -> int | None:
    """The descriptor of a file that vanishes with the process, where the system has such files."""
    if not hasattr(os, "O_TMPFILE") or not OPEN_FILES.is_dir():
        return None
    try:
        return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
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
    draft = path.with_name(f".{secrets.token_hex(DRAFT_DIGITS // 2)}.part")
    try:
        _clear_stale_drafts(path.parent)
        unnamed = _unnamed_file(path.parent)
        with open(draft if unnamed is None else unnamed, mode, **options) as file:
            if path.exists():
                os.chmod(draft if unnamed is None else unnamed, stat.S_IMODE(path.stat().st_mode))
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
