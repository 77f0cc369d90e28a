"""The values of a given kernel, read where they lie."""

from dataclasses import dataclass, replace

import numpy as np

from ...machine.arrays import EPSILON, Array, scattered
from ...machine.compiled import compiled
from ..host.dense import DenseDesign

# The error that a kernel's entries may have, as a share of their size. Each leaves room for a
# kernel that was made from distances, which cancels digits.
FLOAT64_ENTRY_ERROR = 1e-12
FLOAT32_ENTRY_ERROR = 1e-6
# An asymmetry of this share of the largest entry is no more than a sum's own rounding.
NEGLIGIBLE_ASYMMETRY = 8 * EPSILON
COPIED_SHARE = 1 / 3  # of the rows, up to which their block is small beside K


@compiled
def _gather(K: Array, rows: Array, columns: Array, out: Array) -> None:
    """Three times as quick as NumPy's indexing."""
    for p in range(len(rows)):
        source, target = K[rows[p]], out[p]
        for q in range(len(columns)):
            target[q] = source[np.uintp(columns[q])]


@dataclass(frozen=True, eq=False)
class Kernel:
    """The block of K among some of its rows."""

    K: Array  # all of it: float32 or float64, by rows or by columns
    rounding: float  # the error that its entries may have, as a share of their size
    asymmetry: float  # the largest |K_ij - K_ji|
    all_norms: Array  # its diagonal
    chosen: Array | None = None  # the rows; None for all

    def __len__(self) -> int:
        return len(self.K if self.chosen is None else self.chosen)

    def among(self, index: Array) -> "Kernel":
        chosen = np.ascontiguousarray(index) if self.chosen is None else self.chosen[index]
        return replace(self, chosen=chosen)

    def _of_own_rows(self, values: Array) -> Array:
        return values if self.chosen is None else values.take(self.chosen, axis=-1)

    def _on_all_rows(self, values: Array) -> Array:
        return scattered(values, self.chosen, len(self.K))

    @property
    def norms(self) -> Array:
        """The rows' squared lengths."""
        return self._of_own_rows(self.all_norms)

    @property
    def row_major(self) -> Array:
        """All of K or of its transpose, for work that may take them to be equal."""
        return self.K if self.K.flags.c_contiguous else self.K.T

    def strip(self, index: Array) -> Array:
        """A copy of some of the block's rows, or of its transpose's, in float64."""
        own = np.arange(len(self.K)) if self.chosen is None else self.chosen
        out = np.empty((len(index), len(own)))
        _gather(self.row_major, own[index], own, out)
        return out

    def array(self) -> Array:
        """The same for all of them."""
        return self.strip(np.arange(len(self)))

    def enclosing(self) -> tuple[Array, Array | None]:
        """A row-major kernel that holds the block, and the rows' places in it; None for all."""
        if self.chosen is not None and len(self.chosen) <= COPIED_SHARE * len(self.K):
            return self.array(), None
        return self.row_major, self.chosen

    def times(self, B: Array) -> Array:
        """K beta, for one vector or for each row of B."""
        stored = DenseDesign(self.row_major)
        is_symmetric = self.asymmetry <= NEGLIGIBLE_ASYMMETRY * self.all_norms.max()
        # `dot` is the quicker if all the rows take part, and `tdot` reads only those that do.
        stores_columns = not (B.all() if is_symmetric else self.K.flags.c_contiguous)
        product = stored.tdot if stores_columns else stored.dot
        return self._of_own_rows(product(self._on_all_rows(B)))

    def score_errors(self, B: Array) -> Array:
        """About the most that rounding can move each row's entry of `times`."""
        lengths = np.sqrt(abs(self.norms))
        asymmetry = min(self.asymmetry, NEGLIGIBLE_ASYMMETRY * self.all_norms.max())
        return EPSILON * lengths * (abs(B) @ lengths).max() + asymmetry * abs(B).sum(axis=-1).max()

    def as_features(self) -> tuple[DenseDesign, Array | None]:
        """The rows as the model reads them, with a column for each row of K; and their places."""
        design = DenseDesign.from_numpy(self.K)
        return (design if self.chosen is None else design.rows(self.chosen)), self.chosen
