"""Keeps compiled functions on disk, for as long as the package's source stays the same.

Numba's own cache looks only at a function's file, though the functions that it calls are compiled
into it. It also trusts what it reads. Here each signature has one file, which is named after the
whole source and opens with a checksum. Whatever goes wrong costs only a compilation.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any
from uuid import uuid4

import llvmlite
import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache, NullCache
from numba.core.serialize import dumps

from .files import check_takes_files

PACKAGE = __name__.rsplit(".", 2)[0]
CHECKSUM_BYTES = hashlib.sha256().digest_size
NAME_DIGITS = 12  # of a hash in a file's name, since Windows needs short paths
CACHE_FILES = "*.nb[ci]*"  # ours, Numba's own, and those that a killed process left half written


def _sources(folder: Traversable, prefix: str = "") -> Iterator[tuple[str, bytes]]:
    """The path and the content of each module under the folder, in a fixed order."""
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.name.endswith(".py") and entry.is_file():
            yield prefix + entry.name, entry.read_bytes()
        elif entry.name != "__pycache__" and entry.is_dir():
            yield from _sources(entry, f"{prefix}{entry.name}/")


@cache
def source_fingerprint() -> str:
    """A hash of the names and contents of all the package's modules, wherever it is installed."""
    digest = hashlib.sha256()
    for name, source in _sources(resources.files(PACKAGE)):
        digest.update(os.fsencode(f"{name} {len(source)}\n"))
        digest.update(source)
    return digest.hexdigest()


def _source_has_changed() -> bool:
    """If so, a module that was imported late may not be the one that the fingerprint describes."""
    fresh_fingerprint = source_fingerprint.__wrapped__()
    return fresh_fingerprint != source_fingerprint()


def _short_hash(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:NAME_DIGITS]


class _CacheFiles:
    """Stands in for Numba's `IndexDataCacheFile`. With no index, processes cannot race for one."""

    def __init__(self, folder: str, function: Callable[..., Any], numba_stamp: object) -> None:
        self._folder = Path(folder)
        _, _, module = function.__module__.rpartition(".")
        self._name = f"{module}.{function.__name__}"
        self._edition = _short_hash(source_fingerprint(), numba.__version__, llvmlite.__version__)
        self._numba_stamp = numba_stamp  # which covers a frozen program, that has no source

    def _path(self, key: object) -> Path:
        variant = _short_hash(key, sys.implementation.cache_tag)
        return self._folder / f"{self._name}.{self._edition}.{variant}.nbc"

    def load(self, key: object) -> Any:
        content = self._path(key).read_bytes()
        checksum, pickled = content[:CHECKSUM_BYTES], content[CHECKSUM_BYTES:]
        if hashlib.sha256(pickled).digest() != checksum:
            return None
        label, compiled = pickle.loads(pickled)
        return compiled if label == self._label(key) else None

    def save(self, key: object, compiled: Any) -> None:
        if _source_has_changed():
            return
        self._remove_other_editions()
        pickled = dumps((self._label(key), compiled))
        path = self._path(key)
        unfinished = path.with_name(f"{path.name}.{uuid4().hex[:NAME_DIGITS]}")
        try:
            unfinished.write_bytes(hashlib.sha256(pickled).digest() + pickled)
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)

    def flush(self) -> None:
        """Numba's name for deleting the function's files."""
        for path in self._folder.glob(f"{self._name}.{CACHE_FILES}"):
            path.unlink(missing_ok=True)

    def _label(self, key: object) -> tuple[object, ...]:
        return self._edition, self._numba_stamp, key

    def _remove_other_editions(self) -> None:
        """Numba gives each folder of source a folder of its own, so that all in it is ours."""
        for path in self._folder.glob(CACHE_FILES):
            if self._edition not in path.name:
                with suppress(OSError):
                    path.unlink()


def _with_one_try(locator: type) -> type:
    """Numba's locators try a folder with `tempfile`, which on Windows may take hours to give up."""

    def ensure_cache_path(self: Any) -> None:
        folder = Path(self.get_cache_path())
        folder.mkdir(parents=True, exist_ok=True)
        check_takes_files(folder)

    return type(locator.__name__, (locator,), {"ensure_cache_path": ensure_cache_path})


class _Locating(CompileResultCacheImpl):
    _locator_classes = tuple(map(_with_one_try, CompileResultCacheImpl._locator_classes))


class _WholeSourceCache(FunctionCache):
    """Numba still chooses the folder, and makes the key from the signature and the processor."""

    _impl_class = _Locating

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        numba_stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CacheFiles(self.cache_path, function, numba_stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own first sets up its whole compiler, which takes a fifth of a second.

        Our functions allocate nothing, so they run without any of that.
        """
        try:
            return self._load_overload(signature, context)
        except Exception:  # a missing file, or any of the errors of unpickling
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk, or a folder that cannot be written
            super().save_overload(signature, compiled)


def cache_for(function: Callable[..., Any]) -> Any:
    """What the function's dispatcher should hold as its cache."""
    try:
        return _WholeSourceCache(function)
    except (RuntimeError, OSError):  # Numba's RuntimeError says that no folder can be written
        return NullCache()
