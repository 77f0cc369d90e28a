"""What a model file says of how to predict.

It needs neither scikit-learn nor the solvers, which load far slower than a small prediction.
"""

import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...machine.arrays import Array
from ...model import steps as fixed_steps
from ...model.steps import FixedStep
from ...problem.coding import MULTI_CLASS, Coding, Targets
from . import archive
from .archive import Document
from .json_values import decode, decode_each

SCORES_AT_ONCE = 2**22  # and as many values of X


class Predictor(NamedTuple):
    width: int  # of the raw X
    names: Sequence[str] | None  # of its columns
    steps: Sequence[FixedStep]
    W: Array  # (problems, the columns that the steps give)
    b: Array  # with which it predicts: a calibration has moved them
    coding: Coding
    classes: Array  # for regression, none
    has_probabilities: bool
    calibration: Any  # the fields of a `Calibration`, or None
    source: dict[str, Any] | None  # how the command line read the training file
    cohort: dict[str, Any] | None  # and what it found there

    def scores_in_bands(self, X: Any) -> Iterator[Array]:
        """Arrays of (problems, rows), for some of the rows at a time."""
        is_dense = isinstance(X, np.ndarray)
        height = 1 + SCORES_AT_ONCE // max(len(self.W), self.width * is_dense)
        for top in range(0, X.shape[0], height):
            band = fixed_steps.applied(self.steps, X[top : top + height].astype(np.float64))
            with np.errstate(all="ignore"):
                scores = self.W @ band.T if is_dense else np.array([band @ w for w in self.W])
            yield scores + self.b[:, None]

    def probabilities(self, scores: Array) -> Array:
        """(classes, rows); or if the model has none, no classes."""
        if not self.has_probabilities:
            return scores[:0]
        from ...model.probabilities import Calibration, probabilities  # which loads much of SciPy

        calibration = Calibration(*self.calibration) if self.calibration else None
        return probabilities(self.coding, scores, calibration)


def sparse_beta(parts: dict[str, Any], problems: int) -> Any:
    import scipy.sparse as sp

    shape = problems, parts["n_samples"]
    beta = sp.csr_array((parts["values"], parts["rows"], parts["edges"]), shape=shape)
    beta.check_format()  # SciPy's compiled code trusts the indices
    return beta


def _weights(document: Document, fitted: dict[str, Any], arrays: list[Array]) -> Array:
    """Those of a given kernel's columns are the multipliers."""
    if document["settings"].get("kernel") != "precomputed" or "coef_" in fitted:
        return np.atleast_2d(fitted["coef_"])
    problems = len(fitted["intercept_"])
    if "beta" in document:
        return sparse_beta(decode_each(document["beta"], arrays), problems).toarray()
    W = np.zeros((problems, fitted["n_features_in_"]))
    W[:, fitted["support_"]] = fitted["dual_coef_"]
    return W


def _check_consistent(model: Predictor, estimator: str, n_features: int) -> None:
    coding = model.coding
    n_problems, n_weights = model.W.shape
    n_coded = coding.n_classes if coding.multilabel else coding.problems
    kinds = ["regression"] if "SVR" in estimator else ["binary", "multilabel", *MULTI_CLASS]
    n_names = model.width if model.names is None else len(model.names)
    n_columns = model.width
    if model.steps:
        # A logarithm keeps the width, and may refuse what the steps before it make of this row.
        steps = [step for step in model.steps if not isinstance(step, fixed_steps.Log)]
        n_columns = fixed_steps.applied(steps, np.ones((1, model.width))).shape[1]
    agreements = {
        "the coding": coding.kind in kinds,
        "the classes": n_problems == n_coded and model.classes.ndim == 1,
        "the intercepts": model.b.shape == (n_problems,),
        "the features": n_features == n_weights == n_columns and n_names == model.width,
        "the number types": model.W.dtype.kind == model.b.dtype.kind == "f",
    }
    for part, agrees in agreements.items():
        if not agrees:
            raise ValueError(f"the weights do not go with {part}")


def _with_calibrated_boundary(model: Predictor) -> Predictor:
    from ...model.probabilities import Calibration, boundary_shifts  # which loads much of SciPy

    shifts = boundary_shifts(model.coding, Calibration(*model.calibration))
    return model._replace(b=model.b + shifts)


def of_document(document: Document, arrays: list[Array]) -> Predictor:
    fitted = decode_each(document["fitted"], arrays)
    inputs = decode_each(document["inputs"], arrays) if "steps" in document else fitted
    is_regression = document["coding"] == "regression"
    classes = np.empty(0) if is_regression else fitted["classes_"]
    coding = (
        Targets.among_values(None) if is_regression else Coding(document["coding"], len(classes))
    )
    calibration = decode(document["calibration"], arrays)
    names = inputs.get("feature_names_in_")
    model = Predictor(
        width=inputs["n_features_in_"],
        names=None if names is None else names.tolist(),
        steps=[
            fixed_steps.KINDS[step["kind"]](**decode_each(step["fields"], arrays))
            for step in document.get("steps", ())
        ],
        W=_weights(document, fitted, arrays),
        b=fitted["intercept_"],
        coding=coding,
        classes=classes,
        has_probabilities=bool(document["log_odds"] or calibration),
        calibration=calibration,
        source=document["source"],
        cohort=decode(document.get("cohort"), arrays),
    )
    _check_consistent(model, document["estimator"], fitted["n_features_in_"])
    return _with_calibrated_boundary(model) if calibration else model


def load(path: str | os.PathLike[str]) -> Predictor:
    return archive.read(path, of_document)
