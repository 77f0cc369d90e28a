"""One pass that compares a square matrix with its transpose, and meets any NaN or infinity."""

from typing import NamedTuple

import numpy as np

from ...machine.arrays import Array
from ...machine.compiled import compiled, inlined
from ...machine.threads import checkpoint, spread

# A tile stays in the second cache while it is transposed.
TILE_ROWS = 64
TILE_COLUMNS = 512
PADDING = 8  # of a tile's rows, so that a column's entries do not compete for one cache line


class RowExtremes(NamedTuple):
    """For each row i, over the columns j from about i on. A NaN or an infinity shows in them."""

    sizes: Array  # the largest |K_ij|
    differences: Array  # the largest |K_ij - K_ji|


@inlined
def _ordered_size(value: float) -> int:
    """The bits of |value|. Their maximum vectorises, and it keeps a NaN."""
    return np.float64(abs(value)).view(np.int64)  # type: ignore[return-value]


@compiled
def _scan_strip(K: Array, top: int, tile: Array, sizes: Array, differences: Array) -> None:
    n = len(K)
    bottom = min(top + TILE_ROWS, n)
    for left in range(top, n, TILE_COLUMNS):
        right = min(left + TILE_COLUMNS, n)
        for j in range(right - left):
            source = K[left + j, top:bottom]
            for i in range(len(source)):
                tile[i, j] = source[i]
        for i in range(top, bottom):
            row, mirrored = K[i, left:right], tile[i - top]
            size, difference = sizes[i], differences[i]
            for j in range(len(row)):
                size = max(size, _ordered_size(row[j]))
                difference = max(difference, _ordered_size(row[j] - mirrored[j]))
            sizes[i], differences[i] = size, difference


def row_extremes(K: Array) -> RowExtremes:
    """K is row-major."""
    bits = np.zeros((2, len(K)), np.int64)

    def scan(top: int) -> None:
        checkpoint()
        tile = np.empty((TILE_ROWS, min(len(K), TILE_COLUMNS) + PADDING))
        _scan_strip(K, top, tile, bits[0], bits[1])

    spread(scan, range(0, len(K), TILE_ROWS))
    return RowExtremes(*bits.view(np.float64))
