"""What a cross-validation keeps of its test rows, for its interval and its figures."""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..machine.arrays import Array
from ..problem.coding import Coding
from . import bootstrap, intervals, measures
from .from_sklearn import ScoringContext, scorer_for
from .intervals import Estimate, Sample
from .pooled_model import FoldModelError
from .scorer import OutOfFold, Scorer

SAME_SCORE = 1e-9  # two ways to one score differ by less, relative to its size
LEFT_OUT = "a function"  # stands for `scoring` in a pickle


@dataclass
class TestedRows:
    """There are m values, one for each time that a row is tested."""

    classes: Array
    coding: Coding
    codes: Array  # of every row of X
    units: Array  # the same: each row's group or stretch, or the row itself
    values: OutOfFold
    folds: Array  # (m,): each value's fold
    parts: Array  # (m,): the same, or its repeat if the folds were pooled
    training_means: Array  # (m,): of each value's model, in a regression
    centred: bool  # whether those were taken off for the score
    may_be_corrected: bool  # whether the folds are plain, and the caller has left `rebalance` open
    scoring: str | Scorer | None  # a function comes as its scorer

    def __getstate__(self) -> dict[str, Any]:
        """A function's scorer may hold X, or code that cannot be pickled."""
        scoring = LEFT_OUT if isinstance(self.scoring, Scorer) else self.scoring
        return vars(self) | {"scoring": scoring}

    @property
    def true_codes(self) -> Array:
        return self.codes[self.values.rows]

    @property
    def hits(self) -> Array:
        """Whether each value of a classifier is right."""
        return self.coding.is_right(self.values.scores, self.true_codes)

    @property
    def has_probabilities(self) -> bool:
        return len(self.values.probabilities) > 0

    @property
    def scored_values(self) -> OutOfFold:
        return self.values.centred(self.training_means) if self.centred else self.values

    @property
    def sample(self) -> Sample:
        rows = self.values.rows
        inflation = intervals.SHARED_TRAINING_ROWS if self.folds.any() else 1.0
        return Sample(rows, self.units[rows], self.parts, inflation)

    @property
    def has_a_fold_of_one_class(self) -> bool:
        folds, _ = np.unique([self.folds, self.true_codes], axis=1)
        return bool((np.bincount(folds) == 1).any())

    def confusion(self) -> Array:
        true = self.true_codes
        predicted = self.coding.chosen(self.values.scores)
        if not self.coding.multilabel:
            return measures.confusion(true, predicted, self.coding.n_classes)
        has_labels = self.coding.targets(true) > 0
        return np.array(
            [measures.confusion(*pair, 2) for pair in zip(has_labels, predicted, strict=True)]
        )

    @property
    def leans_away_from_tests(self) -> bool:
        """Folds of one class suit the accuracy as they are, but not a comparison of the classes."""
        return self.may_be_corrected and self.has_a_fold_of_one_class

    def predictions(self) -> measures.Predictions:
        """Of classes, with one for each row."""
        scores = self.values.scores
        return measures.Predictions(
            n_classes=self.coding.n_classes,
            true=self.true_codes,
            predicted=self.coding.chosen(scores),
            decisions=self.coding.decisions(scores),
            sample=self.sample._replace(parts=self.folds),
        )

    def estimates(self, positive: int | None) -> measures.Estimates:
        """All that suit the target. `positive` is a place among the classes."""
        sample = self.sample._replace(parts=self.folds)
        scores = self.values.scores
        if self.coding.is_regression:
            (targets,) = self.coding.targets(self.true_codes)
            correlated = self.values
            if self.may_be_corrected:
                correlated = correlated.centred(self.training_means)
            return measures.errors(targets, scores[0], sample, correlated.scores[0])
        if self.coding.multilabel:
            return {"accuracy": intervals.share(self.hits, sample)}
        predictions = self.predictions()
        compared = None if self.leans_away_from_tests else predictions
        return measures.of_classes(predictions, positive, compared)

    def scorer(self) -> Scorer:
        if isinstance(self.scoring, Scorer):
            return self.scoring
        if self.scoring == LEFT_OUT:
            raise ValueError(
                "A pickle or a deep copy does not hold a function as `scoring`, which the interval "
                "needs. Read `interval` before pickling the result."
            )
        context = ScoringContext(self.classes, self.coding, self.has_probabilities)
        return scorer_for(self.scoring, context)

    def _roc_auc(self) -> Estimate | None:
        """None if a part lacks one of several classes, and so has fewer curves than the others."""
        true = self.true_codes
        if self.coding.is_binary:
            return intervals.roc_auc(self.values.scores, true[None] == 1, self.sample)
        codes = np.unique(true)
        n_cells = np.unique([self.parts, true], axis=1).shape[1]
        if n_cells < len(codes) * len(np.unique(self.parts)):
            return None
        decisions = self.coding.decisions(self.values.scores)
        return intervals.roc_auc(decisions[codes], true == codes[:, None], self.sample)

    def _closed_form(self, scorer: Scorer) -> Estimate | None:
        """Of the scorer's metric, if it has one."""
        sample = self.sample
        scores = self.values.scores
        true = self.true_codes
        if self.coding.is_regression:
            estimate = intervals.OF_REGRESSION.get(scorer.name or "")
            return estimate and estimate(self.coding.targets(true)[0], scores[0], sample)
        hits = self.hits
        if scorer.name == "accuracy_score":
            return intervals.share(hits, sample)
        if scorer.name == "balanced_accuracy_score":
            return intervals.balanced_accuracy(hits, true, sample)
        if scorer.name == "roc_auc_score" and not self.coding.multilabel:
            return self._roc_auc()
        is_positive = true == scorer.positive
        if scorer.name == "recall_score" and is_positive.any():
            return intervals.share(hits[is_positive], sample.take(is_positive))
        return None

    def _resampled(self, scorer: Scorer) -> tuple[float, float]:
        # A draw may lack a class, which the metrics remark on.
        with warnings.catch_warnings(action="ignore"):
            try:
                return bootstrap.interval(scorer, self.scored_values, self.codes, self.sample)
            except FoldModelError:
                raise ValueError(
                    "An interval resamples the test rows' values, and this `scoring` needs each "
                    "fold's own model. Use a score of the predictions alone."
                ) from None

    def require_an_interval(self) -> None:
        if self.sample.n_units < 2:
            raise ValueError(
                "An interval needs two or more independent rows or groups, and the folds test only "
                "one group or row. If the rows are independent, give no groups."
            )
        if self.scorer().name == "max_error":
            raise ValueError("The largest error grows with the rows, and so has no interval.")

    def interval(self, score: float) -> tuple[float, float]:
        self.require_an_interval()
        scorer = self.scorer()
        with np.errstate(all="ignore"):
            found = self._closed_form(scorer)
            # `make_scorer` may have turned the metric round, or given it other values to read.
            if found is not None and not math.isnan(found.low):
                if math.isclose(found.value, score, rel_tol=SAME_SCORE):
                    return min(found.low, score), max(found.high, score)
                if math.isclose(-found.value, score, rel_tol=SAME_SCORE):
                    return min(-found.high, score), max(-found.low, score)
            return self._resampled(scorer)
