"""A batch of fitted models, as arrays: T tasks, each of k problems on n rows and d columns."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..machine.arrays import Array


class Quality(NamedTuple):
    """What the caller must hear of some fits."""

    gap: float = 0.0  # the worst
    constant: bool = False  # whether any has the optimum w = 0

    @classmethod
    def worst(cls, qualities: Iterable["Quality"]) -> "Quality":
        gap = 0.0
        constant = False
        for quality in qualities:
            gap = max(gap, quality.gap)
            constant = constant or quality.constant
        return cls(float(gap), bool(constant))


class Fits(NamedTuple):
    """The results of T tasks. A problem's "line" is its w followed by its b."""

    beta: Array  # (T, k, n): y alpha
    scores: Array  # (T, k, n), on every row; -inf for a problem whose class the training rows lack
    gaps: Array  # (T,)
    C: Array  # (T,)
    lines: Array  # (T, k, d + 1); or (T, k, 0) unless they were asked for
    constant: Array  # (T,): whether any of a task's problems has the optimum w = 0
    calibrations: Array  # (T,): each a `Calibration` or None

    @property
    def quality(self) -> Quality:
        return Quality(float(self.gaps.max()), bool(self.constant.any()))

    def take(self, index: Array | Sequence[int]) -> "Fits":
        return Fits._make(field[index] for field in self)

    def put(self, index: Array | Sequence[int], fits: "Fits") -> None:
        for field, new in zip(self, fits, strict=True):
            field[index] = new
