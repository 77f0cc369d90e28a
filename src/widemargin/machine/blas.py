"""Dense linear algebra on SciPy's BLAS, callable from kernels and without the GIL.

Matrices are row-major. A symmetric matrix keeps its upper triangle, and a Cholesky factor is the
upper R of R'R = A, held in the leading corner of a larger square so that it can grow in place.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic

from .arrays import Array
from .compiled import compiled
from .interrupts import checkpoint

# Linked by name, because an address baked into a kernel would stop it from being cached.
for _module, _names in {
    "blas": ("dsyrk", "ssyrk", "dtrsv", "dtrsm"),
    "lapack": ("dpotrf", "dlaqps"),
}.items():
    for _name in _names:
        _address = get_cython_function_address(f"scipy.linalg.cython_{_module}", _name)
        binding.add_symbol(f"widemargin_{_name}", _address)

# Fortran reads our rows as columns, so our upper triangle is its lower one.
LOWER, RIGHT, PLAIN, TRANSPOSED = map(ord, "LRNT")
AT_ONCE = 2500  # unknowns up to which a factorisation is over before Ctrl-C would seem ignored
BY_HAND = 48  # unknowns up to which a solve costs less than the lock that OpenBLAS takes for it


@intrinsic(prefer_literal=True)
def _fortran(_: Any, name: Any, arguments: Any) -> Any:
    """Call a routine in its arrays' precision, all by reference; return the last argument."""
    real = next(kind.dtype for kind in arguments if isinstance(kind, types.Array))
    symbol = f"widemargin_{'s' if real == types.float32 else 'd'}{name.literal_value}"

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointers = []
        kinds = signature.args[1]
        for kind, value in zip(kinds, cgutils.unpack_tuple(builder, values[1]), strict=True):
            if isinstance(kind, types.Array):
                pointers.append(context.make_array(kind)(context, builder, value).data)
            else:
                target = real if isinstance(kind, types.Float) else types.int32
                scalar = context.cast(builder, value, kind, target)
                pointers.append(cgutils.alloca_once_value(builder, scalar))
        prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] * len(pointers))
        routine = cgutils.get_or_insert_function(builder.module, prototype, symbol)
        builder.call(routine, [builder.bitcast(p, cgutils.voidptr_t) for p in pointers])
        return builder.load(pointers[-1])

    return types.int32(name, arguments), generate


@compiled
def add_row_products(A: Array, out: Array) -> None:
    """Add A A' to the upper triangle of out."""
    n, d = A.shape
    _fortran("syrk", (LOWER, TRANSPOSED, n, d, 1.0, A, d, 1.0, out, out.shape[1]))


@compiled
def add_column_products(A: Array, sign: float, out: Array) -> None:
    """Add sign A'A to the upper triangle of out."""
    n, d = A.shape
    _fortran("syrk", (LOWER, PLAIN, d, n, sign, A, d, 1.0, out, out.shape[1]))


@compiled
def factorise(R: Array, size: int) -> bool:
    """Overwrite the leading corner with its Cholesky factor; False if it is not definite."""
    first, stride = 0, R.shape[1]
    while first < size:
        rows = size - first if size - first <= AT_ONCE else 256
        last, corner = first + rows, R[first, first:]
        if _fortran("potrf", (LOWER, rows, corner, stride, 0)):
            return False
        rest = size - last
        if rest > 0:
            strip, trailing = R[first, last:], R[last, last:]
            _fortran(
                "trsm",
                (RIGHT, LOWER, TRANSPOSED, PLAIN, rest, rows, 1.0, corner, stride, strip, stride),
            )
            _fortran("syrk", (LOWER, PLAIN, rest, rows, -1.0, strip, stride, 1.0, trailing, stride))
            checkpoint()
        first = last
    return True


@compiled
def solve_forward(R: Array, size: int, x: Array) -> None:
    """Overwrite x with the solution of R' u = x."""
    if size > BY_HAND:
        _fortran("trsv", (LOWER, PLAIN, PLAIN, size, R, R.shape[1], x, 1))
        return
    for p in range(np.uintp(size)):
        known = x[p] = x[p] / R[p, p]
        for q in range(p + np.uintp(1), np.uintp(size)):
            x[q] -= known * R[p, q]


@compiled
def solve_backward(R: Array, size: int, x: Array) -> None:
    """Overwrite x with the solution of R u = x."""
    if size > BY_HAND:
        _fortran("trsv", (LOWER, TRANSPOSED, PLAIN, size, R, R.shape[1], x, 1))
        return
    for p in range(size - 1, -1, -1):
        row, total = R[p], x[p]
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
    """Copy the upper triangle onto the lower one, in tiles that stay in cache."""
    n = len(A)
    for top in range(0, n, 16):
        for j in range(top + 1, n):
            for i in range(top, min(top + 16, j)):
                A[j, i] = A[i, j]


@compiled
def factorise_sum(A: Array, scale: float, size: int, diagonal: Array, R: Array) -> None:
    """Factor scale A + diag(diagonal) into R, damped by as little as rounding makes necessary."""
    damping = 0.0
    for _ in range(12):
        for i in range(size):
            source, target = A[i, i:size], R[i, i:size]
            for j in range(size - i):
                target[j] = scale * source[j]
            target[0] = (max(target[0], 0.0) + diagonal[i]) * (1 + damping)
        if factorise(R, size):
            return
        damping = max(1e-14, 30 * damping)


@compiled
def reflect(A: Array, order: Array, tau: Array, work: Array, F: Array) -> None:
    """LAPACK's pivoted QR factorisation of A', a few reflections at a time.

    `order` (int32) has a spare last entry. work[:2] holds the rows' lengths twice, and F has
    a row for each reflection of a batch.
    """
    (n, d), done, count = A.shape, 0, order[-1:]
    while done < min(n, d):
        shape = d, n - done, done, min(len(F), min(n, d) - done), count
        rest = A[done:], d, order[done:], tau[done:], work[0, done:], work[1, done:], work[2], F, n
        _fortran("laqps", shape + rest)
        done += count[0]
        checkpoint()
