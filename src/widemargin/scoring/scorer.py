"""How test rows become a score: fold by fold, or pooled over the folds of a repeat."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..design import Design
from ..machine.arrays import Array
from ..model.calibration import Calibration
from ..model.fits import Fits
from ..model.probabilities import probabilities
from ..problem.coding import Coding
from ..tasks.tasks import Tasks
from .draws import OfDraws

Metric = Callable[[Coding, Array, Array, Array], Array]  # one of `metrics`
TIE = 1e-12  # mean scores this close differ only by the order of a sum
SHARES_EXPLAINED = (
    "d2_absolute_error_score",
    "d2_pinball_score",
    "d2_tweedie_score",
    "explained_variance_score",
    "r2_score",
)


def lowered(mean_scores: Any, rivals: Array) -> Any:
    """The least scores that are as good as these, but for rounding.

    A score near 0 has the rounding of its terms. Those are about 1, unless its `rivals` along the
    first axis are all far smaller, as are the errors of targets in small units.
    """
    usual_size = np.fmin(1, abs(rivals).max(axis=0, initial=0))
    return mean_scores - TIE * np.maximum(usual_size, abs(mean_scores))


def at_least(mean_scores: Array, reference: float) -> Array:
    """Which of the mean scores are as good as the reference, but for rounding."""
    return mean_scores >= lowered(reference, mean_scores)


class OutOfFold(NamedTuple):
    """m test rows, each with what a model that did not see it says. A row may come again."""

    rows: Array  # (m,)
    scores: Array  # (k, m)
    probabilities: Array  # (classes or labels, m); (0, m) unless the scorer reads them
    crammer_singer: Array  # (m,): as in `Fits`, of each row's model

    def take(self, index: Array) -> "OutOfFold":
        return OutOfFold._make(field[..., index] for field in self)

    def put(self, index: Array, new: "OutOfFold") -> None:
        self.scores[:, index] = new.scores
        self.probabilities[:, index] = new.probabilities
        self.crammer_singer[index] = new.crammer_singer

    def centred(self, training_means: Array) -> "OutOfFold":
        """A regression's predictions, each less its model's mean on the training rows.

        That mean is low just where the test targets are high, which drags a pooled correlation
        down: on noise, as far as -1.
        """
        deviations = self.scores - training_means
        is_rounding = abs(deviations) <= TIE * abs(training_means)  # as a constant model's are
        deviations[is_rounding] = 0
        return self._replace(scores=deviations + training_means.mean())


def training_means(fits: Fits, tasks: Tasks) -> Array:
    """Each regression's mean prediction on its own training rows."""
    return np.vecdot(fits.scores[:, 0], tasks.counts) / tasks.counts.sum(axis=1)


def _fold_probabilities(coding: Coding, scores: Array, calibration: Calibration | None) -> Array:
    """One fit's probabilities. A class that its training rows lack has none."""
    if coding.multilabel:
        return probabilities(coding, scores, calibration)
    present = coding.present(scores)
    own_coding, problems = coding.among(present)
    of_all_classes = np.zeros((coding.n_classes, scores.shape[1]))
    of_all_classes[present] = probabilities(own_coding, scores[problems], calibration)
    return of_all_classes


class Scorer(ABC):
    """A `scoring`, which turns the decision values of test rows into one number."""

    coding: Coding
    row_weights: Array | None = None  # of the test rows, where a weight of k is k copies
    mean_over_rows = False  # whether the score is that, which a fold of one class does not spoil
    name: str | None = None  # of the metric, as scikit-learn's function is called, if it is known
    positive: int | None = None  # the class that it is about, if it is about one
    of_draws: OfDraws | None = None  # the same score, of many resamplings at once
    reads_coef = False  # whether it needs each fit's w and b
    reads_probabilities = False

    @abstractmethod
    def of_folds(self, fits: Fits, tasks: Tasks, tests: Array) -> Array:
        """A score for each fit, on the rows that `tests` counts, which is (T, n)."""

    @abstractmethod
    def of_pool(self, pool: OutOfFold, codes: Array) -> float:
        """One score for all the rows together."""

    @property
    def is_always_pooled(self) -> bool:
        """Whether it compares the errors with the targets' spread, which a fold shows badly."""
        return self.coding.is_regression and self.name in SHARES_EXPLAINED

    def centres_folds(self, codes: Array) -> bool:
        """Whether a pool's predictions should first be `centred`."""
        return False

    def on(self, design: Design) -> "Scorer":
        """The scorer for fits on this design, which earlier steps have made from X."""
        return self

    def with_probabilities(self) -> "Scorer":
        """The same, whose `out_of_fold` values have the fits' probabilities."""
        new = copy.copy(self)
        new.reads_probabilities = True
        return new

    def can_pool(self, codes: Array) -> bool:
        """Whether the score can be had without each fold's own model."""
        return True

    def blank(self, rows: Array) -> OutOfFold:
        """Space for the values of these rows."""
        coding = self.coding
        n_probabilities = 0
        if self.reads_probabilities:
            n_probabilities = coding.problems if coding.multilabel else coding.n_classes
        scores = np.empty((coding.problems, len(rows)))
        probabilities = np.empty((n_probabilities, len(rows)))
        return OutOfFold(rows, scores, probabilities, crammer_singer=np.zeros(len(rows), bool))

    def out_of_fold(self, fits: Fits, tasks: Array, rows: Array) -> OutOfFold:
        """What fit number tasks[i] says of rows[i], for each i."""
        values = self.blank(rows)
        values.scores[:] = fits.scores[tasks, :, rows].T
        values.crammer_singer[:] = fits.crammer_singer[tasks]
        if self.reads_probabilities:
            for task in np.unique(tasks).tolist():
                own = tasks == task
                values.probabilities[:, own] = _fold_probabilities(
                    self.coding, values.scores[:, own], fits.calibrations[task]
                )
        return values


def _of_draws(metric: Metric, coding: Coding, scores: Array, codes: Array, counts: Array) -> Array:
    """A draw is a fold that counts the rows so often."""
    same_scores = np.broadcast_to(scores, (len(counts), *scores.shape))
    return metric(coding, same_scores, np.broadcast_to(codes, counts.shape), counts)


@dataclass(eq=False)
class BatchScorer(Scorer):
    """One of `metrics`, which scores a whole batch of folds at once."""

    metric: Metric
    coding: Coding
    name: str
    row_weights: Array | None
    mean_over_rows: bool

    def of_folds(self, fits: Fits, tasks: Tasks, tests: Array) -> Array:
        weights = tests if self.row_weights is None else tests * self.row_weights
        return self.metric(self.coding, fits.scores, tasks.codes, weights)

    def __post_init__(self) -> None:
        self.of_draws = partial(_of_draws, self.metric, self.coding)

    def of_pool(self, pool: OutOfFold, codes: Array) -> float:
        rows = pool.rows
        weights = np.ones(len(rows)) if self.row_weights is None else self.row_weights[rows]
        (score,) = self.metric(self.coding, pool.scores[None], codes[None, rows], weights[None])
        return float(score)
