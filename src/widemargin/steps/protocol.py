"""What a step inside a fold is.

A `Step` is fitted on one task's training rows, and gives a `Transform` of all the rows. The next
step, and at last the SVM, see the columns that it gives. Their lines are then mapped back through
each transform in turn, so that they come out in the caller's columns.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..design import Design
from ..machine.arrays import Array
from ..model.fits import Fits
from ..tasks.fitter import Fitter
from ..tasks.formulation import Formulation
from ..tasks.tasks import Tasks

Value = TypeVar("Value")


class Memo:
    """What all the folds would each compute from one design, such as its Gram matrix."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self._values: dict[Any, Any] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Memo, (self.design,)

    def __call__(self, compute: Callable[[Design], Value]) -> Value:
        """compute(design), which is called only once."""
        with self._lock:
            if compute not in self._values:
                self._values[compute] = compute(self.design)
            return self._values[compute]


class Fold(NamedTuple):
    """What a step is fitted on."""

    design: Design  # every row, in the columns that the earlier steps give
    weights: Array  # (n,): the sample weights of the training rows, and 0 for the others
    task: Tasks  # its labels are for a step that `reads_labels` alone
    formulation: Formulation
    svm: Callable[[], Fitter]  # gives the fitter of the SVM on `design`
    once: Memo  # of `design`

    @property
    def rows(self) -> Array:
        """The training rows that have weight."""
        return np.flatnonzero(self.weights)


def values_as_given(design: Design) -> Any:
    """In the type that scikit-learn's steps would get, since it decides how they round."""
    values = design.array()
    is_whole = design.given_type.kind in "iub" and not design.is_transformed
    if is_whole or design.given_type == np.float32:
        return values.astype(design.given_type)
    return values


def step_error(step: str, where: str, fault: str) -> ValueError:
    """`where` is the name of a task."""
    return ValueError(f"{step} failed on the training rows of {where}: {fault}")


class Transform(ABC):
    """A fitted step."""

    # What each column is divided by, if that is all, and if no column affects another's scale.
    scale: Array | None = None
    # The SVM's fit on the new columns, with its lines, if the step has had to make it anyway.
    svm_fit: Fits | None = None
    copies = False  # whether the new columns take memory of their own

    @abstractmethod
    def apply(self, design: Design) -> Design:
        """The new columns, for training and test rows alike."""

    @abstractmethod
    def map_back(self, lines: Array) -> Array:
        """Lines (..., w and then b) on the new columns, as lines on the old. It may overwrite them.

        If one affine map takes every row to its new values, they give the same scores. Otherwise
        each weight only goes back to its own column.
        """

    def scale_back(self, scale: Array) -> Array:
        """`Fitter.column_scale` of the old columns, from that of the new."""
        return scale if self.scale is None else scale * self.scale

    def sources(self, columns: Array) -> Array:
        """The old column that each of these new ones was made from."""
        return columns


class Step(ABC):
    # If it does not, and nor does an earlier step, one fit of it serves all the tasks that have
    # the same training rows, such as the relabellings of a fold.
    reads_labels: bool
    reads_rows = True  # if it does not either, one fit of it serves all the tasks
    fits_svm = False  # whether it calls `Fold.svm`; see `fitters.assemble` for what follows

    @abstractmethod
    def fit(self, fold: Fold) -> Transform:
        """Learn from the training rows alone. Threads may call this at once."""


class KeptColumns(Transform):
    """What any step that selects features gives."""

    copies = True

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

    def scale_back(self, scale: Array) -> Array:
        old_scale = np.ones(len(self.kept))
        old_scale[self.kept] = scale
        return old_scale

    def sources(self, columns: Array) -> Array:
        return np.flatnonzero(self.kept)[columns]
