"""The fitted model. Estimators hold one, and model files, pickles and `predict` read it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..machine.arrays import Array
from ..problem.coding import Coding, Targets
from .calibration import Calibration, boundary_shifts
from .steps import FittedStep, applied

SCORES_AT_ONCE = 2**22  # and as many values of a dense X


class Inputs(NamedTuple):
    """The columns that a model takes, before any step."""

    width: int
    names: Array | None = None
    source: dict[str, Any] | None = None  # how the command line read the training file
    # What it found there: the confounds' categories, the positive class, the features' ranges.
    cohort: dict[str, Any] | None = None


@dataclass(frozen=True, eq=False)
class Model:
    """The steps, and then the scores coef . x + intercept, which the coding turns into classes."""

    inputs: Inputs
    coef: Array  # (problems, the columns that the steps give)
    intercept: Array  # (problems,): the certified one, before any calibration
    coding: Coding
    classes: Array  # a regression has none
    steps: Sequence[FittedStep] = ()
    on_kernel: bool = False  # whether the columns are a given kernel's, and `coef` is alpha y
    log_odds: bool = False  # whether the scores are those of a logistic model
    calibration: Calibration | None = None

    @property
    def has_probabilities(self) -> bool:
        return self.log_odds or self.calibration is not None

    @property
    def predicting_intercept(self) -> Array:
        """A calibration moves the boundary to where the odds are even."""
        if self.calibration is None:
            return self.intercept
        return self.intercept + boundary_shifts(self.coding, self.calibration)

    def absorbing_steps(self) -> "Model":
        """The same model, with the affine steps at its end taken into its weights."""
        steps = list(self.steps)
        coef, intercept = self.coef, self.intercept
        while steps and steps[-1].is_affine:
            coef, intercept = steps.pop().absorbed(coef, intercept)
        return replace(self, steps=steps, coef=coef, intercept=intercept)

    def bands(self, n_rows: int, width: int = 0) -> list[slice]:
        """Rows whose scores, or `width` numbers for each, are few enough to hold at once."""
        height = 1 + SCORES_AT_ONCE // max(len(self.coef), width)
        return [slice(top, top + height) for top in range(0, n_rows, height)]

    def scores_in_bands(self, X: Any) -> Iterator[Array]:
        """Arrays of (problems, rows), for some rows of an array or a CSR array at a time."""
        is_dense = isinstance(X, np.ndarray)
        model = self if is_dense else self.absorbing_steps()  # which would fill in its zeros
        for rows in self.bands(X.shape[0], width=self.inputs.width if is_dense else 0):
            band = applied(model.steps, X[rows].astype(np.float64))
            with np.errstate(all="ignore"):
                scores = model.coef @ band.T if is_dense else [band @ w for w in model.coef]
            yield scores + model.predicting_intercept[:, None]

    def probabilities(self, scores: Array) -> Array:
        """(classes, rows), from scores of (problems, rows)."""
        from .probabilities import probabilities  # which loads much of SciPy

        return probabilities(self.coding, scores, self.calibration)


def coding_of(kind: str, classes: Array) -> Coding:
    """A fitted model's, which does without the training rows' targets."""
    return Targets.among_values(None) if kind == "regression" else Coding(kind, len(classes))
