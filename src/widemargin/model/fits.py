"""A batch of fitted models, as arrays: T tasks, each of k problems on n rows and d columns."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..machine.arrays import Array
from ..problem.coding import Coding
from .model import Inputs, Model
from .steps import FittedStep, traced


class Quality(NamedTuple):
    """What the caller must hear of some fits."""

    gap: float = 0.0  # the worst
    constant: bool = False  # whether any has the optimum w = 0

    @classmethod
    def worst(cls, qualities: Iterable["Quality"]) -> "Quality":
        gaps, constants = zip(cls(), *qualities, strict=True)
        return cls(float(max(gaps)), any(constants))


class Fits(NamedTuple):
    """The plural of `Model`, with what a study needs of each fit. Its steps are in its weights."""

    coef: Array  # (T, k, d); or (T, k, 0) unless the weights were asked for
    intercept: Array  # (T, k), if they were
    calibrations: Array  # (T,): each a `Calibration` or None
    scores: Array  # (T, k, n), on every row; -inf for a problem whose class the training rows lack
    beta: Array  # (T, k, n): y alpha
    C: Array  # (T,)
    gaps: Array  # (T,)
    constant: Array  # (T,): whether any of a task's problems has the optimum w = 0
    crammer_singer: Array  # (T,): whether that was a task's problem, as "auto" leaves open

    @property
    def has_coef(self) -> bool:
        return self.coef.size > 0

    def without_coef(self) -> "Fits":
        return self._replace(coef=self.coef[..., :0])

    def traced(self, steps: Sequence[FittedStep]) -> "Fits":
        """With their weights in the columns from before these steps."""
        coef, intercept = traced(steps, self.coef, self.intercept)
        return self._replace(coef=coef, intercept=intercept)

    def model(self, t: int, coding: Coding, classes: Array, log_odds: bool) -> Model:
        """Task t's, as a plain fit on its rows would be: without any class that they lack."""
        coding = coding.as_fitted(self.crammer_singer[t])
        present = coding.present(self.scores[t])
        own_coding, problems = coding.among(present)
        own_classes = coding.class_names(classes)
        if own_coding is not coding:
            own_classes = own_classes[present]
        return Model(
            inputs=Inputs(width=self.coef.shape[2]),
            coef=self.coef[t, problems],
            intercept=self.intercept[t, problems],
            coding=own_coding,
            classes=own_classes,
            log_odds=log_odds,
            calibration=self.calibrations[t],
        )

    @property
    def quality(self) -> Quality:
        return Quality(float(self.gaps.max()), bool(self.constant.any()))

    def take(self, index: Array | Sequence[int]) -> "Fits":
        return Fits._make(field[index] for field in self)

    def put(self, index: Array | Sequence[int], fits: "Fits") -> None:
        for field, new in zip(self, fits, strict=True):
            field[index] = new
