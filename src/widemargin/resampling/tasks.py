"""Fits in bulk: what is asked for, what comes back, and the interface between."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import NamedTuple

import numpy as np

from ..design import Design
from ..machine.arrays import Array
from ..problem.coding import Coding, label_weights
from ..problem.losses import Loss
from ..solvers.budget import Settings

BLOCK = 2**17  # the numbers in a batch's arrays: small enough to stay in cache


class Tasks(NamedTuple):
    """T fits, each with its own labels and its own training rows."""

    codes: Array  # (T, n): each row's class
    counts: Array  # (T, n): how often each row is in the training set
    C: Array  # (T,)
    name: Callable[[int], str]  # what to call a task in an error
    orders: Sequence[Array] | None = None  # the training rows as listed, if that is not ascending

    def take(self, index: Array) -> "Tasks":
        orders = None if self.orders is None else [self.orders[t] for t in index]
        parts = self.codes[index], self.counts[index], self.C[index]
        return Tasks(*parts, lambda t: self.name(index[t]), orders)

    def rows(self, t: int) -> Array:
        return np.flatnonzero(self.counts[t]) if self.orders is None else self.orders[t]


class Quality(NamedTuple):
    """What the caller must hear of some fits."""

    gap: float = 0.0  # the worst
    constant: bool = False  # whether any has the optimum w = 0

    @classmethod
    def worst(cls, qualities: Iterable["Quality"]) -> "Quality":
        gaps, constants = zip(cls(), *qualities, strict=True)
        return cls(float(max(gaps)), any(constants))


class Fits(NamedTuple):
    """Their results. A task has k problems, as its `Coding` says."""

    beta: Array  # (T, k, n): y alpha
    scores: Array  # (T, k, n), on every row; -inf for a problem whose class the training rows lack
    gaps: Array  # (T,)
    C: Array  # (T,)
    lines: Array  # (T, k, d + 1): w and then b; (T, k, 0) unless they were asked for
    constant: Array  # (T,): whether any of a task's problems has the optimum w = 0
    calibrations: Array  # (T,): each a `Calibration` or None

    @classmethod
    def blank(cls, tasks: Tasks, k: int, width: int) -> "Fits":
        T, n = tasks.codes.shape
        beta, scores, lines = np.zeros((T, k, n)), np.empty((T, k, n)), np.zeros((T, k, width))
        constant, calibrations = np.zeros(T, bool), np.full(T, None)
        return cls(beta, scores, np.zeros(T), tasks.C.copy(), lines, constant, calibrations)

    @property
    def quality(self) -> Quality:
        return Quality(float(self.gaps.max()), bool(self.constant.any()))

    def take(self, index: Array | Sequence[int]) -> "Fits":
        return Fits._make(part[index] for part in self)

    def put(self, index: Array | Sequence[int], fits: "Fits") -> None:
        for part, new in zip(self, fits, strict=True):
            part[index] = new


class Anchor(NamedTuple):
    """One task and its fit, from which many others differ in few rows."""

    task: Tasks
    fit: Fits


@dataclass(frozen=True)
class Recipe:
    """What all the fits share."""

    loss: Loss
    fit_intercept: bool
    coding: Coding
    sample_weight: Array | None
    class_weight: Array | None  # one for each class, or for 0 and 1 in every label
    balanced: bool
    settings: Settings

    @property
    def problems(self) -> int:
        return self.coding.problems

    @property
    def has_weightless_class(self) -> bool:
        return self.class_weight is not None and not self.class_weight.all()

    def own_weights(self, tasks: Tasks) -> Array:
        """(T, n): the sample weights of the rows that take part, and 0 for the others."""
        weights = tasks.counts * (1.0 if self.sample_weight is None else self.sample_weight)
        if self.class_weight is not None and not self.class_weight.all():
            weights *= self.class_weight[tasks.codes] > 0
        return weights

    def costs(self, tasks: Tasks) -> tuple[Array, Array]:
        """Each row's cost (T, 1, n) or (T, k, n), and which classes have rows (T, classes)."""
        weights, count = self.own_weights(tasks), self.coding.n_classes
        if count <= 10:
            totals = np.array([np.vecdot(weights, tasks.codes == c) for c in range(count)]).T
        else:
            totals = np.array(list(map(np.bincount, tasks.codes, weights, repeat(count))))
        present = totals > 0
        if len(lacking := np.flatnonzero(present.sum(axis=1) < 2)):
            raise ValueError(
                f"The training rows of {tasks.name(lacking[0])} hold only one class, or none with "
                "weight. Use fewer or stratified folds, so that each trains on two classes."
            )
        if self.coding.multilabel:
            if self.balanced or self.class_weight is not None:
                signs, own = self.coding.signs(tasks.codes), weights[:, None]
                weights = own * label_weights(signs, own, self.class_weight)
        elif self.balanced:
            share = totals.sum(axis=1, keepdims=True) / present.sum(axis=1, keepdims=True)
            weights *= np.take_along_axis(share / np.where(present, totals, 1), tasks.codes, axis=1)
        elif self.class_weight is not None:
            weights *= self.class_weight[tasks.codes]
        costs = weights[:, None] if weights.ndim == 2 else weights
        np.multiply(costs, tasks.C[:, None, None], out=costs, where=costs > 0)
        return costs, present


class Fitter(ABC):
    """Fits tasks on one design. Every kind gives what plain refitting would, to rounding."""

    design: Design
    recipe: Recipe
    batch = 1  # how many tasks are worth asking for at once

    @abstractmethod
    def fit(self, tasks: Tasks, lines: bool = False, start: Fits | None = None) -> Fits:
        """Solve the tasks, from `start` (a fit for each) if there is one."""

    @abstractmethod
    def without(self, columns: Array) -> "Fitter":
        """The fitter for the design with these columns set to zero."""

    def narrowing(self, task: Tasks) -> Generator[Fits, Array, None]:
        """One task's fit with its weights, and again each time it is sent columns to drop."""
        fitter, fits = self.fresh(), None
        while True:
            fits = fitter.fit(task, lines=True, start=fits)
            fitter = fitter.without((yield fits))

    def expecting(self, anchor: Anchor | None) -> "Fitter":
        """The fitter for many tasks close to `anchor`, or with None for many relabellings."""
        return self

    def fresh(self) -> "Fitter":
        """The same fitter, less whatever it has remembered for earlier tasks."""
        return self

    def units(self, task: Tasks) -> Array:
        """What one task's weights are multiplied by, before any two are compared."""
        return np.ones(self.design.shape[1])

    def blank(self, tasks: Tasks, lines: bool) -> Fits:
        return Fits.blank(tasks, self.recipe.problems, (self.design.shape[1] + 1) * lines)

    def batch_size(self, lines: bool) -> int:
        """`batch`, or less if the weights that come back would take too much memory."""
        width = self.recipe.problems * self.design.shape[1] * lines
        return max(1, min(self.batch, 16 * BLOCK // (1 + width)))


def masked(design: Design, columns: Array) -> Design:
    factors = np.ones(design.shape[1])
    factors[columns] = 0
    return design.scaled(factors)
