"""What a step inside a fold is.

A `Step` is fitted on one task's training rows. It gives the new columns of all the rows, which the
next step and at last the SVM see, and its fitted form, through which their weights are traced back.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..design import Design
from ..machine.arrays import Array
from ..model.fits import Fits
from ..model.steps import FittedStep, Keep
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


class Transformed(NamedTuple):
    """What fitting a step gives."""

    design: Design  # the new columns, for training and test rows alike
    fitted: Callable[[], Sequence[FittedStep]]  # most folds never ask, and PCA's axes are costly
    copies: bool = True  # whether the new columns take memory of their own
    svm_fit: Fits | None = None  # on the new columns, if the step has had to make it anyway
    # What the step makes of other values of the old columns, if that is not what `fitted` does.
    transfer: Callable[[Design], Design] | None = None


class Step(ABC):
    # If it does not, and nor does an earlier step, one fit of it serves all the tasks that have
    # the same training rows, such as the relabellings of a fold.
    reads_labels: bool
    reads_rows = True  # if it does not either, one fit of it serves all the tasks
    fits_svm = False  # whether it calls `Fold.svm`, and so learns something else at each C

    # The mask of the only rows that it may learn from. As in scikit-learn, None ignores weights.
    counted_rows: Array | None = None

    @abstractmethod
    def fit(self, fold: Fold) -> Transformed:
        """Learn from the training rows alone. Threads may call this at once."""


def keeping(design: Design, kept: Array) -> Transformed:
    """What any step that selects features gives. `kept` is a mask of the columns."""
    return Transformed(design.columns(np.flatnonzero(kept)), lambda: [Keep(kept)])
