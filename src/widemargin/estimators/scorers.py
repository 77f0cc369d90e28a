"""Turns scikit-learn's `scoring` into a `Scorer`."""

import copy
import inspect
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn import metrics as sklearn_metrics

from ..design import Design
from ..machine.arrays import Array
from ..problem.coding import Coding
from ..resampling import metrics
from ..resampling.scoring import BatchScorer, OutOfFold, Scorer
from ..resampling.tasks import Fits
from .linear_svm import LinearSVM
from .replay import FoldModelError, Replay

MEANS_OVER_ROWS = {
    *("accuracy_score", "top_k_accuracy_score", "zero_one_loss", "hamming_loss"),
    *("log_loss", "brier_score_loss", "hinge_loss", "mean_squared_error", "mean_absolute_error"),
}
# These read probabilities or scores, and must be told the classes that a test fold lacks.
NEED_ALL_CLASSES = {
    *("log_loss", "brier_score_loss", "d2_log_loss_score", "d2_brier_score"),
    *("top_k_accuracy_score", "hinge_loss"),
}
MOST_COPIES = 1000  # the largest whole weight that is met by repeating its row


class Scored(NamedTuple):
    """What a scorer needs to know of the study."""

    svm: Any
    classes: Array
    X: Any
    columns: Any  # those of X that the model sees
    has_probabilities: bool
    row_weights: Array | None

    @property
    def coding(self) -> Coding:
        return Coding.of(self.classes, self.svm.multi_class)

    def entries(self, rows: Array) -> Any:
        if isinstance(self.X, Design):
            columns = np.arange(self.X.shape[1])[self.columns]
            return self.X.rows(rows).columns(columns).array()
        return self.X[rows][:, self.columns]


def _arguments(function: Callable[..., Any]) -> Any:
    return inspect.signature(function).parameters


def _rows_of(counts: Array) -> Array:
    return np.arange(len(counts)).repeat(counts)


class _CallingScorer(Scorer):
    """Calls a function of (model, X, y) for each fold, or once on a `Replay` of the pool."""

    def __init__(self, function: Callable[..., Any], scored: Scored, takes_weights: bool) -> None:
        self.function = function
        self.scored = scored
        self.coding = scored.coding
        self.reads_probabilities = scored.has_probabilities
        self.row_weights = scored.row_weights
        self.copies: Array | None = None  # of each row, for a function that takes no weights
        if self.row_weights is not None and not takes_weights:
            self.copies = _copies(self.row_weights)

    def _features(self, rows: Array) -> Any:
        return self.scored.entries(rows)

    def _repeated(self, rows: Array) -> Array:
        """The places in `rows` that the function gets."""
        return np.arange(len(rows)) if self.copies is None else _rows_of(self.copies[rows])

    def _call(self, model: Any, X: Any, rows: Array, codes: Array) -> float:
        weights = {}
        if self.row_weights is not None and self.copies is None:
            weights["sample_weight"] = self.row_weights[rows]
        try:
            return float(self.function(model, X, self.scored.classes[codes[rows]], **weights))
        except AttributeError as error:
            if "predict_proba" not in str(error):
                raise
            raise ValueError(
                "`scoring` needs probabilities. The folds' fits have them under "
                "loss='logistic', and those of a LinearSVMCV that is itself being scored under "
                "probability=True. Use one of those, or a score such as 'roc_auc'."
            ) from None

    def of_pool(self, pool: OutOfFold, codes: Array) -> float:
        pool = pool.take(self._repeated(pool.rows))
        X = self._features(pool.rows)
        model = Replay.of(self.scored.svm, self.coding, self.scored.classes, pool, X)
        return self._call(model, X, pool.rows, codes)


def _copies(weights: Array) -> Array:
    if (weights % 1 == 0).all() and weights.max() <= MOST_COPIES:
        return weights.astype(np.intp)
    warnings.warn(
        "`scoring` has no sample_weight argument, so C is chosen by scores that count each row "
        "once, whatever its weight. Give it that argument.",
        stacklevel=2,
    )
    return np.ones(len(weights), np.intp)


class _MetricScorer(_CallingScorer):
    """One of scikit-learn's scorers, by name or from `make_scorer`. It reads only predictions."""

    def __init__(self, scorer: Any, scored: Scored) -> None:
        # scikit-learn has no public way to ask for a scorer's metric or to add to its keywords.
        scorer = copy.copy(scorer)
        metric = scorer._score_func
        name = getattr(metric, "__name__", "")
        scorer._kwargs = _label_keywords(metric, name, scorer._kwargs, scored) | scorer._kwargs
        super().__init__(scorer, scored, "sample_weight" in _arguments(metric))
        average = scorer._kwargs.get("average")
        is_accuracy = average == "micro" and name != "roc_auc_score" and scored.classes.ndim == 1
        self.mean_over_rows = name in MEANS_OVER_ROWS or average == "samples" or is_accuracy

    def _features(self, rows: Array) -> Any:
        return rows[:, None]

    def of_folds(self, fits: Fits, codes: Array, tests: Array) -> Array:
        scores = np.empty(len(tests))
        for fold, counts in enumerate(tests):
            rows = _rows_of(counts)
            values = self.out_of_fold(fits, np.full(len(rows), fold), rows)
            scores[fold] = self.of_pool(values, codes[fold])
        return scores


def _label_keywords(metric: Any, name: str, given: Any, scored: Scored) -> dict[str, Any]:
    """What a metric cannot tell from a fold's labels: the classes, and the positive one."""
    if scored.classes.ndim == 2:
        return {}
    classes = scored.classes.tolist()
    keywords: dict[str, Any] = {}
    if name in NEED_ALL_CLASSES and "labels" in _arguments(metric):
        keywords["labels"] = classes
    # Most metrics take the label 1 as positive, and refuse two classes without it. The others
    # guess from the fold's labels, which may be of one class.
    positive = _arguments(metric).get("pos_label")
    if positive is not None and len(classes) == 2 and positive.default not in classes:
        of_one_class = given.get("average", "binary") == "binary"
        keywords["pos_label"] = classes[1] if of_one_class else None
    return keywords


class _FunctionScorer(_CallingScorer):
    """Any other function. It gets each fold's own model and the test rows of X."""

    reads_lines = True

    def __init__(self, function: Callable[..., Any], scored: Scored) -> None:
        super().__init__(function, scored, "sample_weight" in _arguments(function))
        self._poolable: bool | None = None

    def _model(self, fits: Fits, fold: int) -> LinearSVM:
        """As a plain fit on the fold's training rows would be."""
        svm = self.scored.svm
        present = self.coding.present(fits.scores[fold])
        model = LinearSVM(loss=svm.loss, multi_class=svm.multi_class)
        model._coding, problems = self.coding.among(present)
        model.classes_ = problems if self.coding.multilabel else self.scored.classes[present]
        model.coef_ = fits.lines[fold, problems, :-1]
        model.intercept_ = fits.lines[fold, problems, -1]
        model.n_features_in_ = model.coef_.shape[1]
        model._log_odds = svm.loss == "logistic"
        model._calibration = fits.calibrations[fold]
        return model

    def of_folds(self, fits: Fits, codes: Array, tests: Array) -> Array:
        scores = np.empty(len(tests))
        for fold, counts in enumerate(tests):
            rows = _rows_of(counts)
            rows = rows[self._repeated(rows)]
            model = self._model(fits, fold)
            scores[fold] = self._call(model, self._features(rows), rows, codes[fold])
        return scores

    def can_pool(self, codes: Array) -> bool:
        """Only a call can tell, so the function is tried once on made-up scores."""
        if self._poolable is None:
            self._poolable = self._accepts_a_replay(codes)
            if not self._poolable:
                warnings.warn(
                    "A test fold holds only one class, but `scoring` needs each fold's own model, "
                    "so the folds are scored one by one. That is right only for a mean over rows.",
                    stacklevel=2,
                )
        return self._poolable

    def _accepts_a_replay(self, codes: Array) -> bool:
        pool = self.blank(np.arange(len(codes)))
        pool.scores[:] = self.coding.signs(codes)
        pool.probabilities[:] = 1 / max(2, len(pool.probabilities))
        try:
            self.of_pool(pool, codes)
        except FoldModelError:
            return False
        return True


def scorer_for(scoring: Any, scored: Scored) -> Scorer:
    if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
        raise ValueError(
            f"scoring={scoring!r} is not valid. It must be None for accuracy, the name of one of "
            "scikit-learn's scorers, or a function of (model, X, y)."
        )
    coding, weights = scored.coding, scored.row_weights
    if scoring in (None, "accuracy"):
        return BatchScorer(partial(metrics.accuracy, coding), coding, weights, mean_over_rows=True)
    if scoring == "balanced_accuracy" and not coding.multilabel:
        metric = partial(metrics.balanced_accuracy, coding)
        return BatchScorer(metric, coding, weights, mean_over_rows=False)
    if scoring == "roc_auc" and coding.kind == "binary":
        return BatchScorer(metrics.roc_auc, coding, weights, mean_over_rows=False)
    function = sklearn_metrics.get_scorer(scoring)
    if hasattr(function, "_score_func"):
        return _MetricScorer(function, scored)
    return _FunctionScorer(function, scored)
