"""What a format's reader is told about the file that it opens."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

from .cells.numerals import Keeps
from .options import Layout


def do_nothing() -> None:
    pass


class FileRequest(NamedTuple):
    path: Path
    layout: Layout
    # The folded names of the columns that the user asked for. They show a format its header, its
    # delimiter or its sheet.
    expected_names: Collection[str]
    keeps: Keeps = Keeps.NUMBERS
    while_parsing: Callable[[], None] = do_nothing  # as in `parsed_ahead`
