"""Keeps the object files that were compiled for this processor, until the edition changes.

Each has a file to itself, so processes cannot race for an index. It opens with a checksum. A file
that is damaged, or cannot be read or written, costs only a compilation.
"""

import hashlib
from contextlib import suppress
from functools import cache
from importlib import resources
from pathlib import Path

from numba import config
from numba.misc.appdirs import user_cache_dir

from ..files import check_takes_files, new_draft
from .edition import PACKAGE, edition, is_edition_sure, short_hash
from .processors import host

CHECKSUM_BYTES = hashlib.sha256().digest_size


def sealed(code: bytes) -> bytes:
    return hashlib.sha256(code).digest() + code


def unsealed(content: bytes) -> bytes | None:
    code = content[CHECKSUM_BYTES:]
    return code if sealed(code) == content else None


def _folders() -> list[Path]:
    """Where Numba's own cache would be: in NUMBA_CACHE_DIR, beside the source, or at home."""
    package = Path(str(resources.files(PACKAGE)))
    own_name = f"{PACKAGE}-{short_hash(str(package))}"  # so that two installations do not clash
    if config.CACHE_DIR:
        return [Path(config.CACHE_DIR, own_name)]
    return [package / "__pycache__" / "kernels", Path(user_cache_dir("numba", False), own_name)]


@cache
def writable_folder() -> Path | None:
    """It is cleared of other editions."""
    for folder in _folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            check_takes_files(folder)
            for path in folder.glob("*.o"):
                if edition() not in path.name:
                    path.unlink(missing_ok=True)
            return folder
    return None


def _file_name(symbol: str) -> str:
    return f"{symbol}.{edition()}.{short_hash(host())}.o"


def read(symbol: str) -> bytes | None:
    """Also from a folder that is no longer writable, as in an image."""
    for folder in _folders():
        with suppress(OSError):
            if code := unsealed((folder / _file_name(symbol)).read_bytes()):
                return code
    return None


def write(symbol: str, code: bytes) -> None:
    folder = writable_folder() if is_edition_sure() else None
    if folder is None:
        return
    draft = new_draft(folder)
    with suppress(OSError):  # a full disk
        draft.write_bytes(sealed(code))
        draft.replace(folder / _file_name(symbol))
    with suppress(OSError):
        draft.unlink(missing_ok=True)
