"""Fits in bulk: what is asked for, what comes back, and the interface between.

Throughout, T counts the tasks, k the problems of one task, n the rows and d the columns.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..design import Design
from ..machine.arrays import Array
from ..problem.coding import Coding
from ..problem.losses import Loss
from ..problem.penalty import Penalty
from ..problem.weighting import Weighting, costs_at
from ..solvers.budget import Settings

BLOCK = 2**17  # the numbers in a batch's arrays over the rows: few enough to stay in cache
WEIGHTS_PER_BATCH = 2**21  # the numbers in its arrays over the columns: 16 MB


class Tasks(NamedTuple):
    """T fits, each with its own labels and its own training rows."""

    codes: Array  # (T, n): each row's class
    counts: Array  # (T, n): how often each row is in the training set
    C: Array  # (T,)
    name: Callable[[int], str]  # what to call a task in an error
    orders: Sequence[Array] | None = None  # the training rows as listed, if that is not ascending

    @property
    def size(self) -> int:
        return len(self.C)

    def take(self, index: Array) -> "Tasks":
        return Tasks(
            codes=self.codes[index],
            counts=self.counts[index],
            C=self.C[index],
            name=lambda t: self.name(index[t]),
            orders=None if self.orders is None else [self.orders[t] for t in index],
        )

    def one(self, t: int) -> "Tasks":
        return self.take(np.array([t]))

    def rows(self, t: int) -> Array:
        """The training rows of task t."""
        return np.flatnonzero(self.counts[t]) if self.orders is None else self.orders[t]


def on_all_rows(codes: Array, C: float, name: Callable[[int], str] = lambda _: "the data") -> Tasks:
    """A fit on all rows for each row of `codes`."""
    return Tasks(codes, np.ones(codes.shape, np.int32), np.full(len(codes), C), name)


class FoldTasks(NamedTuple):
    """Every fold of each of some labellings."""

    tasks: Tasks
    tests: Array  # (T, n): how often each row is tested
    labellings: Array  # (T,): which one each fold belongs to, in ascending order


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

    @classmethod
    def blank(cls, tasks: Tasks, k: int, line_length: int) -> "Fits":
        T, n = tasks.codes.shape
        return cls(
            beta=np.zeros((T, k, n)),
            scores=np.empty((T, k, n)),
            gaps=np.zeros(T),
            C=tasks.C.copy(),
            lines=np.zeros((T, k, line_length)),
            constant=np.zeros(T, bool),
            calibrations=np.full(T, None),
        )

    @property
    def quality(self) -> Quality:
        return Quality(float(self.gaps.max()), bool(self.constant.any()))

    def take(self, index: Array | Sequence[int]) -> "Fits":
        return Fits._make(field[index] for field in self)

    def put(self, index: Array | Sequence[int], fits: "Fits") -> None:
        for field, new in zip(self, fits, strict=True):
            field[index] = new


class Anchor(NamedTuple):
    """One task and its fit, from which many others differ in few rows."""

    task: Tasks
    fit: Fits


class Costs(NamedTuple):
    of_rows: Array  # (T, 1, n), or (T, k, n) where the problems' differ; 0 for a row held out
    present: Array  # (T, classes): which classes have training rows with weight


@dataclass(frozen=True)
class Recipe:
    """What all the fits share."""

    loss: Loss
    fit_intercept: bool
    weighting: Weighting
    settings: Settings
    penalty: Penalty  # which has no scale: a step does the scaling

    @property
    def coding(self) -> Coding:
        return self.weighting.coding

    @property
    def problems(self) -> int:
        return self.coding.problems

    @property
    def folds_may_share_starts(self) -> bool:
        """A fit that saw a fold's test rows must not choose among that fold's equal optima."""
        return self.penalty.fixes_w

    def sample_weights(self, tasks: Tasks) -> Array:
        """(T, n): the sample weights of the rows that take part, and 0 for the others."""
        return self.weighting.sample_weights(tasks.codes, tasks.counts)

    def class_totals(self, tasks: Tasks, sample_weights: Array) -> Array:
        """(T, classes): each class's weight. It refuses a task with fewer than two classes."""
        totals = self.weighting.class_totals(tasks.codes, sample_weights)
        if self.coding.is_regression:
            if not totals.all():
                name = tasks.name(int(totals.argmin()))
                raise ValueError(f"No training row of {name} has any weight. Use other folds.")
            return totals
        lacks_a_class = (totals > 0).sum(axis=1) < 2
        if lacks_a_class.any():
            name = tasks.name(int(lacks_a_class.argmax()))
            raise ValueError(
                f"The training rows of {name} hold only one class, or none with weight. Use fewer "
                "or stratified folds, so that each trains on two classes."
            )
        return totals

    def require_two_classes(self, tasks: Tasks) -> None:
        self.class_totals(tasks, self.sample_weights(tasks))

    def costs(self, tasks: Tasks) -> Costs:
        sample_weights = self.sample_weights(tasks)
        totals = self.class_totals(tasks, sample_weights)
        weights = self.weighting.times_class_weights(tasks.codes, sample_weights, totals)
        return Costs(costs_at(tasks.C[:, None, None], weights), present=totals > 0)


class Fitter(ABC):
    """Fits tasks on one design. Every kind gives what plain refitting would, to rounding."""

    design: Design
    recipe: Recipe
    batch = 1  # how many tasks are worth asking for at once
    shares_training_rows = False  # whether a batch's tasks share work only if they have the same
    scale_reads_labels = False  # whether `column_scale` does, even with no weightless class

    @abstractmethod
    def fit(self, tasks: Tasks, lines: bool = False, start: Fits | None = None) -> Fits:
        """Solve the tasks, from `start` (a fit for each) if there is one."""

    @abstractmethod
    def without(self, columns: Array) -> "Fitter":
        """The fitter for the design with these columns set to zero."""

    def transfer(self, tasks: Tasks, others: Sequence[Design]) -> tuple[Fits, Array]:
        """The fits with their lines, and their scores on other values of X: (others, T, k, n)."""
        fits = self.fit(tasks, lines=True)
        lines = fits.lines.reshape(-1, fits.lines.shape[2])
        W = np.ascontiguousarray(lines[:, :-1])
        scores = np.array([other.dot(W) + lines[:, -1:] for other in others])
        return fits, scores.reshape(len(others), *fits.scores.shape)

    def hat_rows(self, task: Tasks, tested: Array) -> Array | None:
        """If there is one, the matrix that turns any n signs into the scores of these rows."""
        return None

    def narrowing(self, task: Tasks) -> Generator[Fits, Array, None]:
        """One task's fit with its lines, and again each time it is sent columns to drop."""
        fitter = self.fresh()
        fits = None
        while True:
            fits = fitter.fit(task, lines=True, start=fits)
            dropped = yield fits
            fitter = fitter.without(dropped)

    def expecting(self, anchor: Anchor | None) -> "Fitter":
        """The fitter for many tasks close to `anchor`, or with None for many relabellings."""
        return self

    def fresh(self) -> "Fitter":
        """The same fitter, less whatever it has remembered for earlier tasks."""
        return self

    def column_scale(self, task: Tasks) -> Array:
        """What one task's weights are multiplied by, before any two are compared."""
        return np.ones(self.design.shape[1])

    def blank(self, tasks: Tasks, lines: bool) -> Fits:
        line_length = self.design.shape[1] + 1 if lines else 0
        return Fits.blank(tasks, self.recipe.problems, line_length)

    def batch_size(self, lines: bool) -> int:
        """`batch`, or less if the lines that come back would take too much memory."""
        if not lines:
            return self.batch
        weights_per_task = self.recipe.problems * self.design.shape[1] + 1
        return max(1, min(self.batch, WEIGHTS_PER_BATCH // weights_per_task))


def grouped(keys: Iterable[Hashable]) -> list[Array]:
    """The keys' places, in groups that have the same key."""
    groups: dict[Hashable, list[int]] = {}
    for place, key in enumerate(keys):
        groups.setdefault(key, []).append(place)
    return [np.array(places) for places in groups.values()]


def masked(design: Design, columns: Array) -> Design:
    """A view with these columns set to zero."""
    factors = np.ones(design.shape[1])
    factors[columns] = 0
    return design.scaled(factors)
