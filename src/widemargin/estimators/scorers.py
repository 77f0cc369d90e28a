"""Turns scikit-learn's `scoring` into a scorer of whole batches."""

from typing import Any

import numpy as np
from sklearn.metrics import get_scorer

from ..machine.arrays import Array
from ..resampling import scoring as batched
from ..resampling.scoring import Scorer
from ..resampling.tasks import Fits
from .linear_svm import LinearSVM


class _Replay(LinearSVM):
    """A model whose scores are already known. Its X is a column of row numbers."""

    known: Array

    def _scores(self, X: Any) -> Array:
        return self.known[:, X[:, 0]].T


def _present(scores: Array, classes: Array) -> tuple[Array, Array]:
    """The problems and the classes that a plain fit would have: none that its rows lack."""
    if len(scores) == 1:
        return np.arange(1), classes
    present = np.flatnonzero(scores.max(axis=1) > -np.inf)
    return present[1:] if len(present) == 2 else present, classes[present]


def scorer_for(scoring: Any, classes: Array, X: Any = None, columns: Any = slice(None)) -> Scorer:
    """A function as `scoring` gets a linear model and the test rows of X, if there is an X."""
    if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
        raise ValueError(
            f"scoring={scoring!r} is not valid. It must be None for accuracy, the name of one of "
            "scikit-learn's scorers, or a function of (model, X, y)."
        )
    if scoring in (None, "accuracy"):
        return Scorer(batched.accuracy)
    if scoring == "balanced_accuracy":
        return Scorer(batched.balanced_accuracy)
    if scoring == "roc_auc" and len(classes) == 2:
        return Scorer(batched.roc_auc)
    function, real = get_scorer(scoring), callable(scoring) and X is not None

    def score(scores: Array, lines: Array, codes: Array, test: Array) -> float:
        rows, model = np.repeat(np.arange(len(test)), test), LinearSVM() if real else _Replay()
        problems, model.classes_ = _present(scores, classes)
        if isinstance(model, _Replay):
            model.known = scores[problems]
            return float(function(model, rows[:, None], classes[codes[rows]]))
        model.coef_, model.intercept_ = lines[problems, :-1], lines[problems, -1]
        model.n_features_in_ = model.coef_.shape[1]
        return float(function(model, X[rows][:, columns], classes[codes[rows]]))

    def metric(fits: Fits, codes: Array, tests: Array) -> Array:
        return np.array(list(map(score, fits.scores, fits.lines, codes, tests)))

    return Scorer(metric, lines=real)
