"""Opens a file as bytes or as text, and decompresses it if its name says so."""

import bz2
import gzip
import lzma
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from ..options import Layout

COMPRESSIONS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
CHUNK = 2**20  # bytes. After each read a parser's thread must wait for the GIL, so they are few


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in COMPRESSIONS


def _opener(path: Path) -> Callable[..., Any]:
    return COMPRESSIONS.get(path.suffix.lower(), open)


def open_bytes(path: Path) -> BinaryIO:
    return _opener(path)(path, "rb")


def open_text(path: Path, layout: Layout) -> TextIO:
    encoding = layout.encoding
    if encoding.lower() in ("utf8", "utf-8"):
        encoding = "utf-8-sig"  # which also drops a byte-order mark
    file = _opener(path)(path, "rt", encoding=encoding)
    file._CHUNK_SIZE = CHUNK
    return file
