"""The fitted model. Estimators hold one, and model files, pickles and `predict` read it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..machine.arrays import Array
from ..problem.coding import Coding, Targets
from .calibration import Calibration, boundary_shifts
from .conformal import Conformal
from .products import UsedColumns, products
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
    coef: Array  # (problems, the columns that the steps give, or the `used` ones)
    intercept: Array  # (problems,): the certified one, before any calibration
    coding: Coding
    classes: Array  # a regression has none
    steps: Sequence[FittedStep] = ()
    on_kernel: bool = False  # whether the columns are a given kernel's, and `coef` is alpha y
    log_odds: bool = False  # whether the scores are those of a logistic model
    calibration: Calibration | None = None
    used: UsedColumns | None = None  # of a compact model
    conformal: Conformal | None = None  # if folds of its training rows were tested

    @property
    def n_columns(self) -> int:
        """How many the steps give."""
        return self.coef.shape[1] if self.used is None else self.used.width

    @property
    def has_probabilities(self) -> bool:
        return self.log_odds or self.calibration is not None

    @property
    def predicting_intercept(self) -> Array:
        """A calibration moves the boundary to where the odds are even."""
        if self.calibration is None:
            return self.intercept
        return self.intercept + boundary_shifts(self.coding, self.calibration)

    def compact(self) -> "Model":
        """The same model, with a copy of the weights that leaves out the columns without any."""
        coef, used = self.coef, self.used
        if used is None:
            used = UsedColumns.of(coef)
            coef = coef if used is None else coef[:, used.places]
        intercept = np.array(self.intercept)
        return replace(self, coef=np.array(coef, order="F"), intercept=intercept, used=used)

    def widened(self) -> "Model":
        """The same model, with a weight for every column."""
        if self.used is None:
            return self
        return replace(self, coef=self.used.widened(self.coef), used=None)

    def absorbing_steps(self) -> "Model":
        """The same model, with the affine steps at its end taken into its weights."""
        steps = list(self.steps)
        if not (steps and steps[-1].is_affine):
            return self
        coef, intercept = self.widened().coef, self.intercept
        while steps and steps[-1].is_affine:
            coef, intercept = steps.pop().absorbed(coef, intercept)
        return replace(self, steps=steps, coef=coef, intercept=intercept, used=None)

    def bands(self, n_rows: int, width: int = 0) -> list[slice]:
        """Rows whose scores, or `width` numbers for each, are few enough to hold at once."""
        height = 1 + SCORES_AT_ONCE // max(len(self.coef), width)
        return [slice(top, top + height) for top in range(0, n_rows, height)]

    def scores_in_bands(self, X: Any) -> Iterator[Array]:
        """Arrays of (problems, rows), for some rows of an array or a CSR array at a time."""
        is_dense = isinstance(X, np.ndarray)
        model = self if is_dense else self.absorbing_steps()  # which would fill in its zeros
        if not is_dense and X.nnz > X.shape[1]:  # or SciPy would make this copy for every band
            model = replace(model, coef=np.asfortranarray(model.coef))
        for rows in self.bands(X.shape[0], width=self.inputs.width if is_dense else 0):
            band = applied(model.steps, X[rows].astype(np.float64))
            with np.errstate(all="ignore"):
                scores = products(band, model.coef, model.used).T
            yield scores + model.predicting_intercept[:, None]

    def probabilities(self, scores: Array) -> Array:
        """(classes, rows), from scores of (problems, rows)."""
        from .probabilities import probabilities  # which loads much of SciPy

        return probabilities(self.coding, scores, self.calibration)


def coding_of(kind: str, classes: Array) -> Coding:
    """A fitted model's, which does without the training rows' targets."""
    return Targets.among_values(None) if kind == "regression" else Coding(kind, len(classes))
