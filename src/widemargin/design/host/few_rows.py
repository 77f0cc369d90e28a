"""The product A B' where A has few rows, in patches of the result that fit the registers.

BLAS repacks both matrices before it multiplies them, which for few rows costs more than the
multiplication does. With BLAS in its place, a wide fit of up to 100 rows takes 1.3 times as long.
"""

from ...machine.arrays import Array
from ...machine.compiled import compiled, has_many_registers, inlined

# Each of a patch's sums has a vector register, as has each entry of a column of A, and one of B.
# So a patch of 3 x 4 takes exactly 16. One more would spill, and take 1.7 times as long.
PATCH_COLUMNS = 4


@inlined
def _four_rows(A: Array, i: int, first: int, last: int) -> tuple[Array, Array, Array, Array]:
    """Columns first to last of rows i to i + 3. The last row stands in for any beyond the end."""
    last_row = len(A) - 1
    return (
        A[i][first:last],
        A[min(i + 1, last_row)][first:last],
        A[min(i + 2, last_row)][first:last],
        A[min(i + 3, last_row)][first:last],
    )


Four = tuple[float, float, float, float]


@inlined
def _plus_multiple(sums: Four, factor: float, values: Four, patch_rows: int) -> Four:
    return (
        sums[0] + factor * values[0],
        sums[1] + factor * values[1],
        sums[2] + factor * values[2],
        sums[3] + factor * values[3] if patch_rows == 4 else 0.0,
    )


@inlined
def _add_patches(
    A: Array, B: Array, first: int, last: int, upper_only: bool, out: Array, patch_rows: int
) -> None:
    m, n = len(A), len(B)
    for i in range(0, m, patch_rows):
        a0, a1, a2, a3 = _four_rows(A, i, first, last)
        for j in range(i if upper_only else 0, n, PATCH_COLUMNS):
            b0, b1, b2, b3 = _four_rows(B, j, first, last)
            # The patch's columns are tuples, which stay in registers as an array would not.
            sums0 = sums1 = sums2 = sums3 = (0.0, 0.0, 0.0, 0.0)
            for k in range(len(a0)):
                column_of_A = a0[k], a1[k], a2[k], a3[k]
                sums0 = _plus_multiple(sums0, b0[k], column_of_A, patch_rows)
                sums1 = _plus_multiple(sums1, b1[k], column_of_A, patch_rows)
                sums2 = _plus_multiple(sums2, b2[k], column_of_A, patch_rows)
                sums3 = _plus_multiple(sums3, b3[k], column_of_A, patch_rows)
            patch = sums0, sums1, sums2, sums3
            for down in range(min(patch_rows, m - i)):
                for across in range(min(PATCH_COLUMNS, n - j)):
                    out[i + down, j + across] += patch[across][down]


@compiled
def _by_three(A: Array, B: Array, first: int, last: int, upper_only: bool, out: Array) -> None:
    _add_patches(A, B, first, last, upper_only, out, 3)


@compiled
def _by_four(A: Array, B: Array, first: int, last: int, upper_only: bool, out: Array) -> None:
    _add_patches(A, B, first, last, upper_only, out, 4)


def add_product(A: Array, B: Array, first: int, last: int, upper_only: bool, out: Array) -> None:
    """Add A B', over columns first to last, to out: all of it, or at least its upper triangle."""
    in_patches = _by_four if has_many_registers() else _by_three
    in_patches(A, B, first, last, upper_only, out)
