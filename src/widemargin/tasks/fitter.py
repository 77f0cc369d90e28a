"""`Fitter`: the interface between what asks for many fits and what solves them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from typing import NamedTuple

import numpy as np

from ..design import Design
from ..machine.arrays import Array
from ..model.fits import Fits
from .formulation import Formulation
from .tasks import Tasks

WEIGHTS_PER_BATCH = 2**21  # the numbers in its arrays over the columns: 16 MB


class Anchor(NamedTuple):
    """One task and its fit, from which many others differ in few rows."""

    task: Tasks
    fit: Fits


class Fitter(ABC):
    """Fits tasks on one design. Every kind gives what plain refitting would, to rounding."""

    design: Design
    formulation: Formulation
    batch = 1  # how many tasks are worth asking for at once
    shares_training_rows = False  # whether a batch's tasks share work only if they have the same
    scale_reads_labels = False  # whether `column_scale` does, even with no weightless class

    @abstractmethod
    def fit(self, tasks: Tasks, with_coef: bool = False, start: Fits | None = None) -> Fits:
        """Solve the tasks, from `start` (a fit for each) if there is one."""

    @abstractmethod
    def without(self, columns: Array) -> "Fitter":
        """The fitter for the design with these columns set to zero."""

    def transfer(self, tasks: Tasks, others: Sequence[Design]) -> tuple[Fits, Array]:
        """The fits, and their scores on other values of X: (others, T, k, n)."""
        fits = self.fit(tasks, with_coef=True)
        W = np.ascontiguousarray(fits.coef).reshape(-1, self.design.shape[1])
        b = fits.intercept.reshape(-1, 1)
        scores = np.array([other.dot(W) + b for other in others])
        return fits, scores.reshape(len(others), *fits.scores.shape)

    def after_steps(self, task: Tasks) -> "Fitter":
        """A fitter whose design has the columns that the SVM sees in this task, but for scale."""
        return self

    def hat_rows(self, task: Tasks, tested: Array) -> Array | None:
        """If there is one, the matrix that turns any n signs into the scores of these rows."""
        return None

    def narrowing(self, task: Tasks) -> Generator[Fits, Array, None]:
        """One task's fit with its weights, and again each time it is sent columns to drop."""
        fitter = self.fresh()
        fits = None
        while True:
            fits = fitter.fit(task, with_coef=True, start=fits)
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

    def blank(self, tasks: Tasks, with_coef: bool) -> Fits:
        T, n = tasks.codes.shape
        k = self.formulation.problems
        return Fits(
            beta=np.zeros((T, k, n)),
            scores=np.empty((T, k, n)),
            gaps=np.zeros(T),
            C=tasks.C.copy(),
            coef=np.zeros((T, k, self.design.shape[1] if with_coef else 0)),
            intercept=np.zeros((T, k)),
            constant=np.zeros(T, bool),
            crammer_singer=np.zeros(T, bool),
            calibrations=np.full(T, None),
        )

    def batch_size(self, with_coef: bool) -> int:
        """`batch`, or less if the weights that come back would take too much memory."""
        if not with_coef:
            return self.batch
        weights_per_task = self.formulation.problems * self.design.shape[1] + 1
        return max(1, min(self.batch, WEIGHTS_PER_BATCH // weights_per_task))


def masked(design: Design, columns: Array) -> Design:
    """A view with these further columns set to zero."""
    factors = np.ones(design.shape[1])
    factors[columns] = 0
    view = design.scaled(factors)
    view.n_eliminated = design.n_eliminated + len(columns)
    return view


MakeFitter = Callable[[Design], Fitter]
