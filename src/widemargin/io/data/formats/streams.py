"""Opens a file as bytes or as text, and decompresses it if its name says so."""

import bz2
import gzip
import lzma
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from ..file_request import FileRequest

COMPRESSIONS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in COMPRESSIONS


def _opener(path: Path) -> Callable[..., Any]:
    return COMPRESSIONS.get(path.suffix.lower(), open)


def open_bytes(path: Path) -> BinaryIO:
    return _opener(path)(path, "rb")


def open_text(request: FileRequest) -> TextIO:
    encoding = request.layout.encoding
    if encoding.lower() in ("utf8", "utf-8"):
        encoding = "utf-8-sig"  # which also drops a byte-order mark
    return _opener(request.path)(request.path, "rt", encoding=encoding)
