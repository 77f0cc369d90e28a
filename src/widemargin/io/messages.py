"""The errors and notes that reading or writing a file gives to the user."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

MOST_QUOTED = 60  # characters of the user's text that a message repeats


class InputError(ValueError):
    """A fault in the user's file or request, already put in their terms."""


class Notice(UserWarning):
    """Something that was done on the user's behalf."""


def notice(text: str) -> None:
    warnings.warn(text, Notice, stacklevel=2)


def listed(names: Sequence[object], most: int = 8) -> str:
    """The first few names in quotes, and a count of the rest."""
    shown = ", ".join(repr(name)[:MOST_QUOTED] for name in names[:most])
    if len(names) <= most:
        return shown
    return f"{shown} and {len(names) - most:,} more"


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
