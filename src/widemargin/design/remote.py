"""What the storages outside this process share: few rows come here, and only when asked for."""

from abc import abstractmethod
from typing import Self

import numpy as np

from ..machine.arrays import Array
from .base import COPY_LIMIT, Design
from .rows import Rows
from .single import design_of
from .views import ViewDesign


class RemoteDesign(ViewDesign):
    remote = True
    copy_limit = COPY_LIMIT

    @property
    def is_dense(self) -> bool:
        """Even if the chunks are sparse: a pass costs so much that dense factorisations pay."""
        return True

    def fetched(self) -> Design:
        return self.at_hand()

    @abstractmethod
    def _products(self, W: Array, B: Array) -> tuple[Array, Array]:
        """W X' and B X in one pass. Either of W and B may have no rows."""

    def products(self, W: Array, B: Array) -> tuple[Array, Array]:
        scores, pulls = self._products(np.atleast_2d(W), np.atleast_2d(B))
        return scores if W.ndim == 2 else scores[0], pulls if B.ndim == 2 else pulls[0]

    def dot(self, W: Array) -> Array:
        return self.products(W, np.empty((0, self.shape[0])))[0]

    def tdot(self, B: Array) -> Array:
        return self.products(np.empty((0, self.shape[1])), B)[1]

    def _narrowed(self, index: Array) -> Self:
        """The view's own part of `columns`."""
        view = self._view()
        view.shape = self.shape[0], len(index)
        if len(self.scale):
            view.centre, view.scale = self.centre[index], self.scale[index]
        return view

    def gathered(self, extra: Array | None = None) -> Design:
        here = design_of(self.array())
        here.single = self.single
        return here if extra is None else here.gathered(extra)

    def panel(self, first: int, last: int) -> Array:
        whole = last - first == self.shape[1]
        X = (self if whole else self.columns(np.arange(first, last))).array()
        return X if isinstance(X, np.ndarray) else X.toarray()

    def local(self) -> Rows:
        return self.gathered().local()

    def gram_root(self) -> tuple[Rows, Array, int]:
        return self.gathered().gram_root()
