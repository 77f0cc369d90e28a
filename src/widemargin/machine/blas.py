"""Dense linear algebra on SciPy's BLAS, callable from compiled code and without the GIL.

Matrices are row-major. A symmetric matrix keeps its upper triangle, and a Cholesky factor is the
upper R of R'R = A, held in the leading corner of a larger square so that it can grow in place.
"""

import math

import numpy as np

from .arrays import Array
from .compiled import compiled
from .fortran import call
from .interrupts import checkpoint

# Fortran reads our rows as columns, so our upper triangle is its lower one.
LOWER = ord("L")
LEFT = ord("L")
RIGHT = ord("R")
PLAIN = ord("N")
TRANSPOSED = ord("T")
NON_UNIT_DIAGONAL = ord("N")
CONTIGUOUS = 1  # the step between a vector's entries

AT_ONCE = 2500  # unknowns up to which a factorisation is over before Ctrl-C would seem ignored
BLOCK_ROWS = 256  # of a larger one, that are factored between two looks for Ctrl-C
BY_HAND = 48  # unknowns up to which a solve costs less than the lock that OpenBLAS takes for it
MIRRORED_ROWS = 16  # at a time, so that each cache line that is written is filled

# A matrix that rounding has made indefinite has its diagonal raised by a share, which starts at a
# few dozen roundings and grows with each attempt, to beyond 1.
LEAST_DAMPING = 1e-14
DAMPING_GROWTH = 30
ATTEMPTS = 12
LEAST_SHARE_LEFT = 1e-10  # of a pivot, by a subtraction from a factor


def cholesky_flops(size: int) -> float:
    return size**3 / 3


@compiled
def add_row_products(A: Array, out: Array) -> None:
    """Add A A' to the upper triangle of out."""
    n, d = A.shape
    call("syrk", (LOWER, TRANSPOSED, n, d, 1.0, A, d, 1.0, out, out.shape[1]))


@compiled
def row_products(A: Array, out: Array) -> None:
    """Set the upper triangle of out to A A'."""
    n, d = A.shape
    call("syrk", (LOWER, TRANSPOSED, n, d, 1.0, A, d, 0.0, out, out.shape[1]))


@compiled
def add_column_products(A: Array, sign: float, out: Array) -> None:
    """Add sign A'A to the upper triangle of out."""
    n, d = A.shape
    call("syrk", (LOWER, PLAIN, d, n, sign, A, d, 1.0, out, out.shape[1]))


@compiled
def column_products(A: Array, out: Array) -> None:
    """Set the upper triangle of out to A'A."""
    n, d = A.shape
    call("syrk", (LOWER, PLAIN, d, n, 1.0, A, d, 0.0, out, out.shape[1]))


@compiled
def times_transposed(A: Array, B: Array, out: Array) -> None:
    """Set out to A B'."""
    n, d = A.shape
    call("gemm", (TRANSPOSED, PLAIN, len(B), n, d, 1.0, B, d, A, d, 0.0, out, len(B)))


@compiled
def times_gram(A: Array, root: Array, between: Array, out: Array) -> None:
    """Set out to A root' root, by way of A root' in `between`. All are float32."""
    m, n = A.shape
    rank = len(root)
    call("gemm", (TRANSPOSED, PLAIN, rank, m, n, 1.0, root, n, A, n, 0.0, between, rank))
    call("gemm", (PLAIN, PLAIN, n, m, rank, 1.0, root, n, between, rank, 0.0, out, n))


@compiled
def factorise(R: Array, size: int) -> bool:
    """Overwrite the leading corner with its Cholesky factor; False if it is not definite.

    A large matrix goes a block of rows at a time: factor the block's corner, solve for the strip
    to its right, and take the strip's products off the trailing matrix.
    """
    stride = R.shape[1]
    first = 0
    while first < size:
        remaining = size - first
        rows = remaining if remaining <= AT_ONCE else BLOCK_ROWS
        last = first + rows
        corner = R[first, first:]  # to Fortran, a matrix is its first entry and its stride
        info = call("potrf", (LOWER, rows, corner, stride, 0))
        if info != 0:
            return False
        rest = size - last
        if rest > 0:
            strip = R[first, last:]
            trailing = R[last, last:]
            triangle = RIGHT, LOWER, TRANSPOSED, NON_UNIT_DIAGONAL
            system = rest, rows, 1.0, corner, stride, strip, stride
            call("trsm", triangle + system)
            call("syrk", (LOWER, PLAIN, rest, rows, -1.0, strip, stride, 1.0, trailing, stride))
            checkpoint()
        first = last
    return True


@compiled
def solve_forward(R: Array, size: int, x: Array) -> None:
    """Overwrite x with the solution of R' u = x."""
    if size > BY_HAND:
        call("trsv", (LOWER, PLAIN, NON_UNIT_DIAGONAL, size, R, R.shape[1], x, CONTIGUOUS))
        return
    for p in range(np.uintp(size)):  # unsigned indices need no test for negative ones
        known = x[p] / R[p, p]
        x[p] = known
        for q in range(p + np.uintp(1), np.uintp(size)):
            x[q] -= known * R[p, q]


@compiled
def solve_rows_forward(R: Array, A: Array) -> None:
    """Overwrite each row x of A with the solution of R' u = x."""
    n, d = A.shape
    triangle = LEFT, LOWER, PLAIN, NON_UNIT_DIAGONAL
    system = d, n, 1.0, R, R.shape[1], A, d
    call("trsm", triangle + system)


@compiled
def solve_backward(R: Array, size: int, x: Array) -> None:
    """Overwrite x with the solution of R u = x."""
    if size > BY_HAND:
        call("trsv", (LOWER, TRANSPOSED, NON_UNIT_DIAGONAL, size, R, R.shape[1], x, CONTIGUOUS))
        return
    for p in range(size - 1, -1, -1):
        row = R[p]
        total = x[p]
        for q in range(np.uintp(p + 1), np.uintp(size)):
            total -= row[q] * x[q]
        x[p] = total / row[p]


@compiled
def solve_factored(R: Array, size: int, x: Array) -> None:
    """Overwrite x with the solution of R'R u = x."""
    solve_forward(R, size, x)
    solve_backward(R, size, x)


@compiled
def mirror(A: Array) -> None:
    """Copy the upper triangle onto the lower one."""
    n = len(A)
    for top in range(0, n, MIRRORED_ROWS):
        for j in range(top + 1, n):
            for i in range(top, min(top + MIRRORED_ROWS, j)):
                A[j, i] = A[i, j]


@compiled
def factorise_sum(A: Array, scale: float, size: int, diagonal: Array, R: Array) -> None:
    """Factor scale A + diag(diagonal) into R, damped by as little as rounding makes necessary."""
    damping = 0.0
    for _ in range(ATTEMPTS):
        for i in range(size):
            source = A[i, i:size]
            target = R[i, i:size]
            for j in range(size - i):
                target[j] = scale * source[j]
            own_diagonal = max(target[0], 0.0)  # only rounding can have made it negative
            target[0] = (own_diagonal + diagonal[i]) * (1 + damping)
        if factorise(R, size):
            return
        damping = max(LEAST_DAMPING, DAMPING_GROWTH * damping)


@compiled
def update_factor(R: Array, A: Array, signs: Array) -> bool:
    """Add sign a a' to R'R for each row a of A, which is overwritten. It reads R only once.

    Adding is a Givens rotation, and subtracting a hyperbolic one. False, with R spoilt, if a
    subtraction leaves nothing but rounding.
    """
    size = len(R)
    for p in range(size):
        row = R[p, p:]
        for k in range(len(A)):
            a = A[k, p:size]
            tangent = a[0] / row[0]
            squared_growth = 1 + signs[k] * tangent * tangent
            if not squared_growth > LEAST_SHARE_LEFT:
                return False
            growth = math.sqrt(squared_growth)
            of_row = 1 / growth
            of_a = signs[k] * tangent / growth
            for q in range(size - p):
                row[q] = of_row * row[q] + of_a * a[q]
                a[q] = growth * a[q] - tangent * row[q]
    return True


@compiled
def reflect(A: Array, order: Array, tau: Array, work: Array, F: Array) -> None:
    """LAPACK's pivoted QR factorisation of A', a batch of reflections at a time.

    `order` (int32) has a spare last entry. work[:2] holds the rows' lengths twice, and F has
    a row for each reflection of a batch.
    """
    n, d = A.shape
    reflections = min(n, d)
    made_in_batch = order[-1:]  # which LAPACK sets
    remaining_lengths, exact_lengths, scratch = work[0], work[1], work[2]
    done = 0
    while done < reflections:
        batch = min(len(F), reflections - done)
        sizes = d, n - done, done, batch, made_in_batch
        matrix = A[done:], d, order[done:], tau[done:]
        workspace = remaining_lengths[done:], exact_lengths[done:], scratch, F, n
        call("laqps", sizes + matrix + workspace)
        done += made_in_batch[0]
        checkpoint()
