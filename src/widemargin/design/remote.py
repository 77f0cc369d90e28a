"""What the storages outside this process share: few rows come here, and only when asked for."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np

from ..machine.arrays import Array
from .base import Design, GramRoot
from .derived.blocks import COPY_LIMIT
from .host import host_design
from .rows import Rows


class RemoteDesign(Design):
    """Supplies `block` and `gathered`, by fetching rows with `array`.

    A derived method would fetch all of X, a block at a time. So a subclass overrides those that
    read X, to work where it lies.
    """

    remote = True
    copy_limit = COPY_LIMIT
    is_dense = True  # even if the chunks are sparse: passes cost so much that factorisations pay

    @abstractmethod
    def array(self) -> Any:
        """The view, fetched into this process."""

    @abstractmethod
    def _products(self, W: Array, B: Array) -> tuple[Array, Array]:
        """W X' and B X in one pass. Either of W and B may have no rows."""

    def block(self, start: int, stop: int) -> Rows:
        is_whole = stop - start == self.shape[0]
        part = self if is_whole else self.rows(np.arange(start, stop))
        return part.gathered().local()

    def gathered(self, extra: Array | None = None) -> Design:
        here = host_design(self.array())
        if self.given_type == np.float32 or not self.is_transformed:
            here.given_type = self.given_type
        return here if extra is None else here.gathered(extra)

    def panel(self, first: int, last: int) -> Array:
        is_whole = last - first == self.shape[1]
        part = self if is_whole else self.columns(np.arange(first, last))
        X = part.array()
        return X if isinstance(X, np.ndarray) else X.toarray()

    def gram_root(self) -> GramRoot:
        return self.gathered().gram_root()

    def products(self, W: Array, B: Array) -> tuple[Array, Array]:
        scores, combinations = self._products(np.atleast_2d(W), np.atleast_2d(B))
        if W.ndim == 1:
            scores = scores[0]
        if B.ndim == 1:
            combinations = combinations[0]
        return scores, combinations

    def dot(self, W: Array) -> Array:
        no_vectors = np.empty((0, self.shape[0]))
        scores, _ = self.products(W, no_vectors)
        return scores

    def tdot(self, B: Array) -> Array:
        no_vectors = np.empty((0, self.shape[1]))
        _, combinations = self.products(no_vectors, B)
        return combinations

    def _view_for_columns(self, index: Array) -> Self:
        """A view with these columns' shape, centre and scale. The caller chooses them in X."""
        view = self._new_view()
        view.shape = self.shape[0], len(index)
        if self.is_transformed:
            view.centre = self.centre[index]
            view.scale = self.scale[index]
        return view
