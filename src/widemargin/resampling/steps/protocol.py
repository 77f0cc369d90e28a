"""What a step inside a fold is.

A `Step` is fitted on one task's training rows, and gives a `Transform` of all the rows. The next
step, and at last the SVM, see the columns that it gives. Their lines are then mapped back through
each transform in turn, so that they come out in the caller's columns.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...design import Design
from ...machine.arrays import Array
from ..tasks import Fits, Fitter, Recipe, Tasks


class Fold(NamedTuple):
    """What a step is fitted on."""

    design: Design  # every row, in the columns that the earlier steps give
    weights: Array  # (n,): the sample weights of the training rows, and 0 for the others
    task: Tasks  # its labels are for a step that `reads_labels` alone
    recipe: Recipe
    svm: Callable[[], Fitter]  # gives the fitter of the SVM on `design`

    @property
    def rows(self) -> Array:
        """The training rows that have weight."""
        return np.flatnonzero(self.weights)


class Transform(ABC):
    """A fitted step."""

    # What each column is divided by, if that is all, and if no column affects another's scale.
    scale: Array | None = None
    # The SVM's fit on the new columns, with its lines, if the step has had to make it anyway.
    svm_fit: Fits | None = None

    @abstractmethod
    def apply(self, design: Design) -> Design:
        """The new columns, for training and test rows alike."""

    @abstractmethod
    def map_back(self, lines: Array) -> Array:
        """Lines (..., w and then b) on the new columns, as lines on the old with equal scores.

        It may overwrite them.
        """


class Step(ABC):
    # If it does not, and nor does an earlier step, one fit of it serves all the tasks that have
    # the same training rows, such as the relabellings of a fold.
    reads_labels: bool
    fits_svm = False  # whether it calls `Fold.svm`; see `fitters.assemble` for what follows

    @abstractmethod
    def fit(self, fold: Fold) -> Transform:
        """Learn from the training rows alone. Threads may call this at once."""


class KeptColumns(Transform):
    """What any step that selects features gives."""

    def __init__(self, kept: Array, svm_fit: Fits | None = None) -> None:
        """`kept` is a mask of the old columns."""
        self.kept = kept
        self.svm_fit = svm_fit

    def apply(self, design: Design) -> Design:
        return design.columns(np.flatnonzero(self.kept))

    def map_back(self, lines: Array) -> Array:
        kept_and_intercept = np.append(self.kept, True)
        old_lines = np.zeros((*lines.shape[:-1], len(kept_and_intercept)))
        old_lines[..., kept_and_intercept] = lines
        return old_lines
