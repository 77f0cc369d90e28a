"""Checks a precomputed kernel, and picks its design."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..design import Design
from ..design.kernel import definiteness
from ..design.kernel.factored import factored_if_of_low_rank, factored_in_full
from ..design.kernel.symmetry import RowExtremes, row_extremes
from ..design.kernel.unfactored import UnfactoredKernel
from ..design.kernel.values import FLOAT32_ENTRY_ERROR, FLOAT64_ENTRY_ERROR, Kernel
from ..machine import memory
from ..machine.arrays import Array, read_only
from .matrix import HostMatrix, Matrix

# Values that are not float32's may only once have been, so less asymmetry is put down to that.
FLOAT32_LAST_PLACES = 4 * 2.0**-23
# Centring cancels any number of digits. The rows' means should then be 0, and so show what it left.
CENTRED = 1e-4  # the share of the entries' size below which those means are taken for rounding
ERROR_PER_MEAN = 10  # an entry takes four terms' roundings, some of which cancel in a mean
EXACT_COUNTS = 2**23  # from here on, every float32 is a whole number
BLOCK_ENTRIES = 2**16  # examined at a time. The first block answers most questions
MOST_FACTORED_ROWS = 1000  # up to which K is factored, and so tested in full, in some 50 ms


def is_precomputed(model: Any) -> bool:
    """For a model whose settings may not have been checked."""
    kernel = getattr(model, "kernel", None)
    return isinstance(kernel, str) and kernel == "precomputed"


def refuse(model: Any, work: str) -> None:
    """For work that needs the features themselves."""
    if is_precomputed(model):
        raise ValueError(
            f"{work} does not go with kernel='precomputed', which has no features and no weights. "
            "Pass the features themselves, with kernel='linear'."
        )


def _readable(given: Matrix) -> Array:
    """The caller's own array, if it is one piece of float32 or float64; and otherwise a copy."""
    K = given.in_memory("kernel='precomputed'")
    is_floats = isinstance(K, np.ndarray) and K.dtype in (np.float32, np.float64)
    if not (is_floats and K.flags.forc and K.flags.aligned):
        n = given.shape[0]
        memory.require(n * n, f"A dense copy of a kernel of {n:,} rows", "Use fewer rows")
        K = K.astype(float).toarray() if sp.issparse(K) else np.array(K, float, order="C")
    return read_only(K)


def _blocks(K: Array) -> Iterator[Array]:
    step = max(1, BLOCK_ENTRIES // len(K))
    return (K[top : top + step] for top in range(0, len(K), step))


def _rounding(K: Array, size: float) -> float:
    """Any kernel but one of counts may have been in float32 before it was normalised or mixed."""
    if size < EXACT_COUNTS and all(np.array_equal(block, block.round()) for block in _blocks(K)):
        return FLOAT64_ENTRY_ERROR
    if any(abs(block.mean(axis=1, dtype=float)).max() > CENTRED * size for block in _blocks(K)):
        return FLOAT32_ENTRY_ERROR
    largest_mean = max(abs(K.mean(axis=axis, dtype=float)).max() for axis in (0, 1)) / size
    if largest_mean > CENTRED:
        return FLOAT32_ENTRY_ERROR
    return max(FLOAT32_ENTRY_ERROR, float(ERROR_PER_MEAN * largest_mean))


def _require_symmetric(kernel: Kernel, extremes: RowExtremes) -> None:
    K, rounding = kernel.K, kernel.rounding
    size = extremes.sizes.max()
    if rounding == FLOAT32_ENTRY_ERROR and kernel.asymmetry > FLOAT32_LAST_PLACES * size:
        blocks = _blocks(kernel.row_major)
        if not all(np.array_equal(block, block.astype(np.float32)) for block in blocks):
            rounding = FLOAT32_LAST_PLACES
    if kernel.asymmetry > rounding * size:
        i = extremes.differences.argmax()
        j = abs(K[i].astype(float) - K[:, i]).argmax()
        raise ValueError(
            f"kernel='precomputed' needs a symmetric, positive semidefinite X, and X[{i}, {j}] is "
            f"{K[i, j]:.17g} where X[{j}, {i}] is {K[j, i]:.17g}. Pass the training rows' kernel "
            "with themselves. If the difference is rounding, pass (X + X.T) / 2."
        )


def _design_of(kernel: Kernel, extremes: RowExtremes) -> Design:
    """Once K has passed as many tests of definiteness as are cheap."""
    if len(kernel) <= MOST_FACTORED_ROWS:
        return factored_in_full(kernel)
    design = factored_if_of_low_rank(kernel)
    if design is not None:
        return design
    row = extremes.sizes.argmax()
    column = abs(kernel.row_major[row]).argmax()  # in a kernel the largest entry is on the diagonal
    definiteness.require_on_rows(kernel, np.unique([row, column]))
    definiteness.require_beside_a_sample(kernel)
    definiteness.require_on_a_krylov_space(kernel)
    return UnfactoredKernel(kernel)


class KernelMatrix(HostMatrix):
    """Its array is K, and its design stands for rows that have those products."""

    def __init__(self, given: Matrix) -> None:
        n, columns = given.shape
        if n != columns:
            given.require_finite()
            raise ValueError(
                f"kernel='precomputed' needs a square X, with a row and a column for each sample, "
                f"and X has shape {given.shape}. Pass X @ X.T, or use kernel='linear'."
            )
        with np.errstate(all="ignore"):
            K = _readable(given)
            row_major = K if K.flags.c_contiguous else K.T
            extremes = row_extremes(row_major)
            if not np.isfinite(extremes).all():
                given.require_finite()
            rounding = _rounding(row_major, extremes.sizes.max())
            asymmetry = float(extremes.differences.max())
            kernel = Kernel(K, rounding, asymmetry, K.diagonal().astype(np.float64))
            _require_symmetric(kernel, extremes)
            design = _design_of(kernel, extremes)
        super().__init__(K)
        self._known_finite = True
        self._design = design

    def factor(self) -> None:
        """For work that needs features, of which any with these products will do."""
        self._design = self.design().with_features()
