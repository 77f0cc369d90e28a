"""The object files that a wheel carries, in a folder for each edition and class of processor."""

from contextlib import suppress
from importlib import resources
from pathlib import Path

from .cache import sealed, unsealed
from .edition import PACKAGE, edition
from .processors import Processor, runnable_classes

FOLDER = "_kernels"  # in the package


def _path(processor: Processor, symbol: str) -> str:
    return f"{edition()}/{processor.name}/{symbol}.o"


def read(symbol: str) -> bytes | None:
    """For the quickest class that this processor can run."""
    folder = resources.files(PACKAGE) / FOLDER
    for processor in runnable_classes():
        with suppress(OSError):
            return unsealed(folder.joinpath(_path(processor, symbol)).read_bytes())
    return None


def write(folder: Path, processor: Processor, symbol: str, code: bytes) -> None:
    """Into the folder that will be the wheel's."""
    path = folder / _path(processor, symbol)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(sealed(code))
