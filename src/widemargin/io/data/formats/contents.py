"""What a format's file gives to the rest of the package.

Each has a context manager `open_file(request)`, which yields one of:

- a `TableReader`, for named columns. `TextReader` makes one from any rows of text;
- `NamedArrays`, in which the one matrix, or the one called X, holds the features;
- `LibsvmLines`.
"""

from typing import Any, NamedTuple

from ....machine.arrays import Array
from ..tables.reader import TableReader

NamedArrays = dict[str, Any]


class LibsvmLines(NamedTuple):
    """Labelled rows of index:value pairs, whose first index may be 0 or 1."""

    line_numbers: Array
    labels: Array  # as text: empty where there is none, and with commas where there are several
    qids: Array  # NaN where there is none
    row_lengths: Array
    indices: Array
    values: Array


Contents = TableReader | NamedArrays | LibsvmLines
