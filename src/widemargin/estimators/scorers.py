"""Turns scikit-learn's `scoring` into a scorer of whole batches."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer

from ..design import Design
from ..machine.arrays import Array
from ..problem.coding import Coding
from ..resampling import scoring as batched
from ..resampling.scoring import Scorer
from ..resampling.tasks import Fits
from .linear_svm import LinearSVM


class _Replay(LinearSVM):
    """A model whose scores are already known. Its X is a column of row numbers."""

    known: Array

    def _scores(self, X: Any) -> Array:
        return self.known[:, X[:, 0]].T


def _entries(X: Any, rows: Array, columns: Any) -> Any:
    if isinstance(X, Design):
        return X.rows(rows).columns(np.arange(X.shape[1])[columns]).array()
    return X[rows][:, columns]


def scorer_for(scoring: Any, svm: Any, classes: Array, X: Any, columns: Any) -> Scorer:
    """A function as `scoring` gets a linear model and the test rows of X, if there is an X."""
    if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
        raise ValueError(
            f"scoring={scoring!r} is not valid. It must be None for accuracy, the name of one of "
            "scikit-learn's scorers, or a function of (model, X, y)."
        )
    coding = Coding.of(classes, svm.multi_class)
    if scoring in (None, "accuracy"):
        return Scorer(partial(batched.accuracy, coding))
    if scoring == "balanced_accuracy" and not coding.multilabel:
        return Scorer(partial(batched.balanced_accuracy, coding))
    if scoring == "roc_auc" and coding.kind == "binary":
        return Scorer(batched.roc_auc)
    function, real = get_scorer(scoring), callable(scoring) and X is not None

    def score(scores: Array, lines: Array, codes: Array, test: Array) -> float:
        rows, present = np.repeat(np.arange(len(test)), test), coding.present(scores)
        model = (LinearSVM if real else _Replay)(loss=svm.loss, multi_class=svm.multi_class)
        model._coding, problems = coding.among(present)  # as in a plain fit on the training rows
        model.classes_ = problems if coding.multilabel else classes[present]
        model._log_odds = svm.loss == "logistic"
        if isinstance(model, _Replay):
            model.known = scores[problems]
            return float(function(model, rows[:, None], classes[codes[rows]]))
        model.coef_, model.intercept_ = lines[problems, :-1], lines[problems, -1]
        model.n_features_in_ = model.coef_.shape[1]
        return float(function(model, _entries(X, rows, columns), classes[codes[rows]]))

    def metric(fits: Fits, codes: Array, tests: Array) -> Array:
        try:
            return np.array(list(map(score, fits.scores, fits.lines, codes, tests)))
        except AttributeError as error:
            if "predict_proba" not in str(error):
                raise
            raise ValueError(
                f"scoring={scoring!r} needs probabilities, which the folds' fits have only under "
                "loss='logistic'. Use that loss, or a score such as 'roc_auc'."
            ) from None

    return Scorer(metric, lines=real)
