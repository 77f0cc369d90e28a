"""Opening files to read, and replacing them whole."""

import bz2
import gzip
import lzma
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .request import InputError

COMPRESSIONS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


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


@contextmanager
def replacing(path: Path, mode: str = "wb", **options: Any) -> Iterator[Any]:
    """A file that takes the path's place only once it is complete."""
    if path.exists() and not path.is_file():  # a device or a pipe, which must not be replaced
        with path.open(mode, **options) as file:
            yield file
        return
    path = path.resolve()
    draft = path.with_name(f".{secrets.token_hex(8)}.part")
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
        draft.unlink(missing_ok=True)
