"""What an object file is good for: this source, under this Numba and this Python.

All the source counts, since a kernel has those that it calls, and their constants, compiled in.
"""

import hashlib
import os
import sysconfig
from collections.abc import Iterator
from functools import cache
from importlib import resources
from importlib.resources.abc import Traversable

PACKAGE = __name__.partition(".")[0]
NAME_DIGITS = 12  # of a hash in a file's name, since Windows needs short paths


def short_hash(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:NAME_DIGITS]


def _sources(folder: Traversable, prefix: str = "") -> Iterator[tuple[str, bytes]]:
    """The path and the content of each module under the folder, in a fixed order."""
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.name.endswith(".py") and entry.is_file():
            yield prefix + entry.name, entry.read_bytes()
        elif not entry.name.startswith("_") and entry.is_dir():
            yield from _sources(entry, f"{prefix}{entry.name}/")


def _source_fingerprint() -> str | None:
    """A hash of the names and contents of all the package's modules, wherever it is installed.

    It is None without the source, as in a frozen program.
    """
    package = resources.files(PACKAGE)
    if not package.joinpath("__init__.py").is_file():
        return None
    digest = hashlib.sha256()
    for name, source in _sources(package):
        digest.update(os.fsencode(f"{name} {len(source)}\n"))
        digest.update(source)
    return digest.hexdigest()


IMPORTED_SOURCE = _source_fingerprint()  # taken now, as an edit or an upgrade may come later


@cache
def edition() -> str:
    import llvmlite
    import numba

    python = sysconfig.get_config_var("EXT_SUFFIX")  # which names its version, build and system
    return short_hash(IMPORTED_SOURCE, numba.__version__, llvmlite.__version__, python)


def is_edition_sure() -> bool:
    """Not without the source. Nor once that has changed, since a module may be imported late."""
    return IMPORTED_SOURCE is not None and _source_fingerprint() == IMPORTED_SOURCE
