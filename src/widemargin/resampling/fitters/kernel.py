"""Fits on a large given kernel: plain ones while they are few, and otherwise on its factor."""

from collections.abc import Callable
from dataclasses import dataclass

from ...design import Design
from ...solvers.gram import size_limits
from ...tasks.fitter import Anchor, Fitter
from .plain import PlainFitter


@dataclass(eq=False)
class KernelFitter(PlainFitter):
    fitter_with_features: Callable[[Design], Fitter]

    def expecting(self, anchor: Anchor | None) -> Fitter:
        """Hundreds of fits repay the factor, at the sizes where they then share a tableau or K."""
        if anchor is None:
            most_rows = size_limits.ROWS_PER_TABLEAU
        else:
            most_rows = size_limits.NEIGHBOURS.at_any_width
        if self.design.shape[0] > most_rows or not self.formulation.settings.exact:
            return self
        factor = self.design.with_features()
        if not factor.gram_is_kernel:
            return self
        return self.fitter_with_features(factor).expecting(anchor)
