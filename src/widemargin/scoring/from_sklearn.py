"""Turns scikit-learn's `scoring` into a `Scorer`."""

import copy
import inspect
import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn import metrics as sklearn_metrics

from ..design import Design
from ..machine.arrays import Array
from ..model.fits import Fits
from ..problem.coding import Coding
from ..tasks.tasks import Tasks
from . import draws, metrics
from .intervals import OF_REGRESSION
from .pooled_model import FoldModelError, pooled_model
from .scorer import BatchScorer, OutOfFold, Scorer

MEANS_OVER_ROWS = {
    "accuracy_score",
    "brier_score_loss",
    "hamming_loss",
    "hinge_loss",
    "log_loss",
    "mean_absolute_error",
    "mean_absolute_percentage_error",
    "mean_gamma_deviance",
    "mean_pinball_loss",
    "mean_poisson_deviance",
    "mean_squared_error",
    "mean_squared_log_error",
    "mean_tweedie_deviance",
    "top_k_accuracy_score",
    "zero_one_loss",
}
# With one label for each row, these metrics and averages over all the classes are the accuracy.
ACCURACIES = {
    ("f1_score", "micro"),
    ("fbeta_score", "micro"),
    ("precision_score", "micro"),
    ("recall_score", "micro"),
    ("recall_score", "weighted"),
}
# These read probabilities or scores, and must be told the classes that a test fold lacks.
NEED_ALL_CLASSES = {
    "brier_score_loss",
    "d2_brier_score",
    "d2_log_loss_score",
    "hinge_loss",
    "log_loss",
    "top_k_accuracy_score",
}
# For each `scoring`, the name of scikit-learn's metric, and our own.
BATCH_METRICS: dict[str, tuple[str, Any]] = {
    "accuracy": ("accuracy_score", metrics.accuracy),
    "balanced_accuracy": ("balanced_accuracy_score", metrics.balanced_accuracy),
    "roc_auc": ("roc_auc_score", metrics.roc_auc),
    "r2": ("r2_score", metrics.r2),
    "neg_mean_absolute_error": ("mean_absolute_error", partial(metrics.negative_error, power=1)),
    "neg_mean_squared_error": ("mean_squared_error", partial(metrics.negative_error, power=2)),
}
ABOUT_ONE_CLASS = "average_precision_score", *draws.FRACTIONS
PROBED_ROWS = 100  # on which a function is tried, to see whether it is a correlation
MOST_COPIES = 1000  # the largest whole weight that is met by repeating its row


class Refits(NamedTuple):
    """Real models, for a function as `scoring`, where weights cannot stand in for them."""

    model: Callable[[Tasks], Any]  # of one task
    features: Callable[[Tasks, Array], Any]  # these rows of X, as that model takes them


class ScoringContext(NamedTuple):
    """What a scorer needs to know of the study."""

    classes: Array
    coding: Coding
    has_probabilities: bool
    row_weights: Array | None = None  # of the test rows
    features: Callable[[Array], Any] | None = None  # gives rows of X, for a function as `scoring`
    estimator: Callable[[Fits, int], Any] | None = None  # gives it one of the fits as its model
    follows_steps: bool = False  # whether the fits see a Pipeline's output in place of X
    refits: Refits | None = None
    may_centre: bool = True  # the folds of a pooled correlation


def _arguments(function: Callable[..., Any]) -> Any:
    return inspect.signature(function).parameters


def _rows_of(counts: Array) -> Array:
    """Each row's number, as many times as it is counted."""
    return np.arange(len(counts)).repeat(counts)


class _CallingScorer(Scorer):
    """Calls a function of (model, X, y) for each fold, or once on a `pooled_model`."""

    def __init__(
        self, function: Callable[..., Any], context: ScoringContext, takes_weights: bool
    ) -> None:
        self.function = function
        self.context = context
        self.coding = context.coding
        self.reads_probabilities = context.has_probabilities
        self.row_weights = context.row_weights
        self.copies: Array | None = None  # of each row, for a function that takes no weights
        if self.row_weights is not None and not takes_weights:
            self.copies = _copies(self.row_weights)
        self._is_correlation: bool | None = None

    def centres_folds(self, codes: Array) -> bool:
        if not (self.coding.is_regression and self.context.may_centre):
            return False
        if self._is_correlation is None:
            self._is_correlation = self._ignores_units_of_predictions(codes)
        return self._is_correlation

    def _ignores_units_of_predictions(self, codes: Array) -> bool:
        """As a correlation does. Only calls can tell, so it is tried on made-up predictions."""
        pool = self.blank(np.arange(0, len(codes), 1 + len(codes) // PROBED_ROWS))
        targets = self.coding.targets(codes[pool.rows])
        pool.scores[:] = (2 * targets + np.roll(targets, 1)) / 3
        in_other_units = pool._replace(scores=(pool.scores + targets.max()) / 2)
        first, second = (self.of_pool(own, codes) for own in (pool, in_other_units))
        return first != 0 and math.isclose(first, second)

    def _features(self, rows: Array) -> Any:
        """What the function gets as X."""
        assert self.context.features is not None
        return self.context.features(rows)

    def _repeated(self, rows: Array) -> Array:
        """The places in `rows` that the function gets."""
        return np.arange(len(rows)) if self.copies is None else _rows_of(self.copies[rows])

    def _call(self, model: Any, X: Any, rows: Array, codes: Array) -> float:
        keywords = {}
        if self.row_weights is not None and self.copies is None:
            keywords["sample_weight"] = self.row_weights[rows]
        try:
            return float(self.function(model, X, self.context.classes[codes[rows]], **keywords))
        except AttributeError as error:
            if "predict_proba" not in str(error):
                raise
            if self.coding.is_regression:
                raise ValueError(
                    "The scoring is a score of classes, and this is a regression. Use one such as "
                    "'r2' or 'neg_mean_absolute_error'."
                ) from None
            raise ValueError(
                "The scoring needs probabilities. Set the loss to 'logistic', or use a score such "
                "as 'roc_auc'. A LinearSVMCV that is itself being scored also has them under "
                "probability=True."
            ) from None

    def _call_on_pool(self, pool: OutOfFold, codes: Array) -> float:
        pool = pool.take(self._repeated(pool.rows))
        X = self._features(pool.rows)
        model = pooled_model(self.coding, self.context.classes, pool, X)
        return self._call(model, X, pool.rows, codes)

    def _in_place_of_nan(self, pool: OutOfFold, codes: Array) -> float:
        """0 for constant predictions, which correlate with nothing. Otherwise NaN stays.

        So it does unless the right predictions score above 0 on the same rows.
        """
        coding = self.coding
        predictions = pool.scores if coding.is_regression else coding.chosen(pool.scores)
        if (predictions != predictions[..., :1]).any():
            return math.nan
        right = pool._replace(scores=coding.targets(codes[pool.rows]))
        try:
            return 0.0 if self._call_on_pool(right, codes) > 0 else math.nan
        except FoldModelError:
            return math.nan

    def of_pool(self, pool: OutOfFold, codes: Array) -> float:
        score = self._call_on_pool(pool, codes)
        return self._in_place_of_nan(pool, codes) if math.isnan(score) else score


def _copies(weights: Array) -> Array:
    """How often to repeat each row, in place of its weight."""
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

    def __init__(self, scorer: Any, context: ScoringContext) -> None:
        # scikit-learn has no public way to ask for a scorer's metric or to add to its keywords.
        scorer = copy.copy(scorer)
        metric = scorer._score_func
        name = getattr(metric, "__name__", "")
        scorer._kwargs = _label_keywords(metric, name, scorer._kwargs, context) | scorer._kwargs
        super().__init__(scorer, context, "sample_weight" in _arguments(metric))
        average = scorer._kwargs.get("average")
        is_standard = getattr(sklearn_metrics, name, None) is metric
        self.mean_over_rows = is_standard and _is_mean_over_rows(name, scorer._kwargs, self.coding)
        has_usual_keywords = scorer._kwargs.keys() <= {"pos_label", "average"}
        is_plain = has_usual_keywords and average in (None, "binary")
        if is_plain and is_standard:
            self.name = name
        if self.name in ABOUT_ONE_CLASS and self.coding.is_binary:
            places = {label: place for place, label in enumerate(context.classes.tolist())}
            self.positive = places.get(scorer._kwargs.get("pos_label", 1))
        is_as_named = is_standard and has_usual_keywords and scorer._sign == 1
        if is_as_named and self.coding.has_one_class_a_row:
            reads = np.ravel(scorer._response_method)[0]  # the first choice, if there are several
            self.of_draws = draws.at_once(name, reads, average, self.positive, self.coding)

    def _features(self, rows: Array) -> Any:
        """The metric never sees X, so the rows' numbers stand in for it."""
        return rows[:, None]

    def of_folds(self, fits: Fits, tasks: Tasks, tests: Array) -> Array:
        scores = np.empty(len(tests))
        for fold, counts in enumerate(tests):
            rows = _rows_of(counts)
            values = self.out_of_fold(fits, np.full(len(rows), fold), rows)
            scores[fold] = self.of_pool(values, tasks.codes[fold])
        return scores


def _is_mean_over_rows(name: str, keywords: dict[str, Any], coding: Coding) -> bool:
    average = keywords.get("average")
    if name in MEANS_OVER_ROWS or average == "samples":
        return True
    is_over_all_classes = keywords.get("labels") is None
    return (name, average) in ACCURACIES and is_over_all_classes and not coding.multilabel


def _label_keywords(metric: Any, name: str, given: Any, context: ScoringContext) -> dict[str, Any]:
    """What a metric cannot tell from a fold's labels: the classes, and the positive one."""
    if not context.coding.has_one_class_a_row:
        return {}
    classes = context.classes.tolist()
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

    def __init__(self, function: Callable[..., Any], context: ScoringContext) -> None:
        super().__init__(function, context, "sample_weight" in _arguments(function))
        self.reads_coef = context.refits is None
        self._poolable: bool | None = None

    def on(self, design: Design) -> Scorer:
        if not self.context.follows_steps:
            return self
        new = copy.copy(self)
        new.context = self.context._replace(features=lambda rows: design.rows(rows).array())
        return new

    def of_folds(self, fits: Fits, tasks: Tasks, tests: Array) -> Array:
        refits = self.context.refits
        scores = np.empty(len(tests))
        for fold, counts in enumerate(tests):
            rows = _rows_of(counts)
            rows = rows[self._repeated(rows)]
            if refits is None:
                assert self.context.estimator is not None
                model = self.context.estimator(fits, fold)
                X = self._features(rows)
            else:
                task = tasks.one(fold)._replace(C=fits.C[[fold]])
                model = refits.model(task)
                X = refits.features(task, rows)
            scores[fold] = self._call(model, X, rows, tasks.codes[fold])
            if math.isnan(scores[fold]):
                values = self.out_of_fold(fits, np.full(len(rows), fold), rows)
                scores[fold] = self._in_place_of_nan(values, tasks.codes[fold])
        return scores

    def can_pool(self, codes: Array) -> bool:
        """Only a call can tell, so the function is tried once on made-up scores."""
        if self._poolable is None:
            self._poolable = self._accepts_a_pooled_model(codes)
            if not self._poolable:
                warnings.warn(
                    "A test fold holds only one class, but `scoring` needs each fold's own model, "
                    "so the folds are scored one by one. That is right only for a mean over rows.",
                    stacklevel=2,
                )
        return self._poolable

    def _accepts_a_pooled_model(self, codes: Array) -> bool:
        pool = self.blank(np.arange(len(codes)))
        pool.scores[:] = self.coding.targets(codes)
        n_outcomes = max(2, len(pool.probabilities))
        pool.probabilities[:] = 1 / n_outcomes
        try:
            self.of_pool(pool, codes)
        except FoldModelError:
            return False
        return True


def _batch_scorer(scoring: Any, context: ScoringContext) -> Scorer | None:
    """For the common scores, which need no call to scikit-learn."""
    coding = context.coding
    if scoring is None:
        scoring = "r2" if coding.is_regression else "accuracy"
    if not isinstance(scoring, str) or scoring not in BATCH_METRICS:
        return None
    name, metric = BATCH_METRICS[scoring]
    is_of_regression = name in OF_REGRESSION
    if is_of_regression != coding.is_regression or (coding.multilabel and scoring != "accuracy"):
        return None
    return BatchScorer(metric, coding, name, context.row_weights, name in MEANS_OVER_ROWS)


def require_suitable(name: str, is_regression: bool, labels: Any) -> None:
    """Refuse a score of the other kind of target. Classes that are numbers may be grades."""
    metric = sklearn_metrics.get_scorer(name)._score_func
    is_for_regression = metric.__module__ == sklearn_metrics.r2_score.__module__
    if is_regression and not is_for_regression:
        raise ValueError(
            f"The scoring {name!r} is a score of classes, and this is a regression. Use one such "
            "as 'r2' or 'neg_mean_absolute_error'."
        )
    if is_for_regression and not is_regression and isinstance(labels[0], str):
        raise ValueError(
            f"The scoring {name!r} is a score of a regression, and these are classes. Use one such "
            "as 'accuracy' or 'roc_auc'. If the target is a quantity, fit a regression "
            "(LinearSVR, or --regression)."
        )


def scorer_for(scoring: Any, context: ScoringContext) -> Scorer:
    if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
        raise ValueError(
            f"scoring={scoring!r} is not valid. It must be None for accuracy or R^2, the name "
            "of one of scikit-learn's scorers, or a function of (model, X, y)."
        )
    if isinstance(scoring, str):
        require_suitable(scoring, context.coding.is_regression, context.classes)
    if batch_scorer := _batch_scorer(scoring, context):
        return batch_scorer
    function = sklearn_metrics.get_scorer(scoring)
    if hasattr(function, "_score_func"):
        return _MetricScorer(function, context)
    return _FunctionScorer(function, context)
