"""Products with many vectors, for a dense view that BLAS cannot read in place.

The view is copied a tile at a time, centred, scaled and in float64, and BLAS multiplies the tile.
"""

from collections.abc import Callable, Iterator

import numpy as np

from ...machine.arrays import Array, aligned
from ...machine.threads import checkpoint, spread

WORTH_TILES = 5  # vectors that meet each row, from which BLAS wins back the copy
TILE_COLUMNS = 512
TILE_ENTRIES = 2**17  # which stay in the second cache

Fill = Callable[[slice, slice, Array], None]  # copies these rows and columns into the array
Share = tuple[int, int]  # one thread's rows


def _tiles(fill: Fill, share: Share, d: int) -> Iterator[tuple[slice, slice, Array]]:
    """(rows, columns, values). Each tile overwrites the last."""
    start, stop = share
    width = min(d, TILE_COLUMNS)
    height = TILE_ENTRIES // width
    space = aligned((min(height, stop - start) * width,))
    for top in range(start, stop, height):
        checkpoint()
        bottom = min(top + height, stop)
        for left in range(0, d, width):
            right = min(left + width, d)
            rows, columns = slice(top, bottom), slice(left, right)
            tile = space[: (bottom - top) * (right - left)].reshape(bottom - top, -1)
            fill(rows, columns, tile)
            yield rows, columns, tile


def dot(fill: Fill, shape: tuple[int, int], shares: list[Share], W: Array) -> Array:
    n, d = shape
    out = np.zeros((len(W), n))

    def multiply(share: Share) -> None:
        for rows, columns, tile in _tiles(fill, share, d):
            out[:, rows] += W[:, columns] @ tile.T

    spread(multiply, shares)
    return out


def tdot(fill: Fill, shape: tuple[int, int], shares: list[Share], B: Array) -> Array:
    _, d = shape

    def multiply(share: Share) -> Array:
        out = np.zeros((len(B), d))
        for rows, columns, tile in _tiles(fill, share, d):
            out[:, columns] += B[:, rows] @ tile
        return out

    return np.sum(spread(multiply, shares), axis=0)
