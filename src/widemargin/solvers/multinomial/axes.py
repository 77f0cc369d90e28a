"""The rows on their principal axes, of which there are at most min(n, d).

The penalty is the same on any orthonormal axes, and so is the problem.
"""

import numpy as np

from ...design import Design
from ...machine.arrays import EPSILON, Array
from ...machine.threads import blas_threads
from .preconditioners import SLOW_FLOP

MOST_AXES = 1000  # beyond this, finding them costs more than a few folds gain
MOST_ENTRIES = 2**21  # on the axes: 16 MB, beyond which a plain fit's own overheads are small
FEW_ENTRIES = 2**18  # up to here those overheads outweigh what sparse rows would save
EIGEN_FLOPS = 10  # times the size cubed
FAINT_AXIS = 1e-10  # of the longest one's square. Scores say little of the weight on a shorter one


def pays(design: Design) -> bool:
    n, d = design.shape
    axes = min(n, d)
    most_entries = min(MOST_ENTRIES, max(FEW_ENTRIES, SLOW_FLOP * design.stored))
    return axes <= MOST_AXES and n * axes <= most_entries and (d > n or design.sweepable)


def _eigen(products: Array) -> tuple[Array, Array]:
    with blas_threads(EIGEN_FLOPS * len(products) ** 3):
        squares, vectors = np.linalg.eigh(products)
    return np.maximum(squares, 0), vectors


class Axes:
    """Z = (X - mean) V, where the columns of V are orthonormal. The mean is 0 unless `centred`."""

    def __init__(self, design: Design, centred: bool) -> None:
        n, d = design.shape
        self._design = design
        self._is_wide = d > n
        self._centred = centred
        self.mean = design.tdot(np.full(n, 1 / n)) if centred else np.zeros(d)
        if self._is_wide:
            self._find_from_rows(design.gram())
        else:
            self._find_from_columns(design.panel(0, d) - self.mean)

    def _find_from_columns(self, X: Array) -> None:
        self._squares, V = _eigen(X.T @ X)
        self.Z = X @ V
        self._back = V.T

    def _find_from_rows(self, K: Array) -> None:
        self._product_error = EPSILON * np.linalg.norm(K)
        if self._centred:
            K -= K.mean(axis=0)
            K -= K.mean(axis=1, keepdims=True)
        squares, U = _eigen(K)
        is_used = squares > len(K) * self._product_error
        self._product_error += squares.max(where=~is_used, initial=0)
        self._squares, U = squares[is_used], U[:, is_used]
        if self._centred:
            U -= U.mean(axis=0)
        self.Z = U * np.sqrt(self._squares)
        self._back = (U / np.sqrt(self._squares)).T

    def weights(self, W: Array) -> Array:
        """On the columns of X, from each row of weights on the axes."""
        turned = W @ self._back
        return self._design.tdot(turned) if self._is_wide else turned

    def nearest_weights(self, scores: Array) -> Array:
        """On the axes, for each row of scores."""
        faint = FAINT_AXIS * self._squares.max(initial=0)
        return scores @ self.Z / np.where(self._squares > faint, self._squares, np.inf)

    def score_errors(self, W: Array, B: Array) -> Array:
        """How far the scores on the axes may be from those on X, for each row of W and of beta."""
        if self._is_wide:
            return self._product_error * np.linalg.norm(B, axis=-1)
        return EPSILON * np.linalg.norm(self.Z, axis=1).max() * np.linalg.norm(W, axis=-1)
