"""What a cross-validation keeps of its test rows, for its interval and its figures."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..estimators.pooled_model import FoldModelError
from ..estimators.sklearn_scoring import ScoringContext, scorer_for
from ..estimators.study import Study
from ..machine.arrays import Array
from ..problem.coding import Coding
from ..problem.losses import Loss
from ..resampling.cross_validation import Validated
from ..resampling.folds import Folds
from ..resampling.scoring import bootstrap
from ..resampling.scoring.scorecard import repeat_of_each_fold
from ..resampling.scoring.scorer import OutOfFold, Scorer

SHARES_OF_ROWS = (None, "accuracy", "balanced_accuracy")
SCORE_DECIMALS = 12  # beyond which the ends of an interval differ only by the order of a sum


@dataclass
class TestedRows:
    """There are m values, one for each time that a row is tested. Pickles name this class."""

    loss: Loss
    classes: Array
    coding: Coding
    codes: Array  # of every row of X
    groups: Array | None
    rows: Array  # (m,)
    scores: Array  # (problems, m)
    probabilities: Array
    parts: Array  # (m,): each value's fold, or its repeat if the folds were pooled
    scoring: str | None
    # For a function as `scoring`. It may hold X, or code that cannot be pickled, and is left out.
    own_scorer: Scorer | None
    needs_own_scorer: bool
    folds: Array | None = None  # (m,): each value's fold. An older pickle lacks them

    @classmethod
    def of(
        cls, study: Study, folds: Folds, validated: Validated, scoring: Any, scorer: Scorer
    ) -> "TestedRows":
        parts = validated.fold_of_value
        if validated.pooled:
            parts = repeat_of_each_fold(folds.test_counts)[parts]
        is_function = callable(scoring)
        return cls(
            study.recipe.loss,
            study.data.classes,
            study.coding,
            study.codes,
            study.groups,
            *validated.out_of_fold,
            parts=parts,
            scoring=None if is_function else scoring,
            own_scorer=scorer if is_function else None,
            needs_own_scorer=is_function,
            folds=validated.fold_of_value,
        )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"own_scorer": None}

    def confusion(self) -> Array:
        true = self.codes[self.rows]
        predicted = self.coding.chosen(self.scores)
        if not self.coding.multilabel:
            return _counts(true, predicted, self.coding.n_classes)
        has_labels = self.coding.signs(true) > 0
        return np.array([_counts(*pair, 2) for pair in zip(has_labels, predicted, strict=True)])

    def _scorer(self) -> Scorer:
        if self.own_scorer is not None:
            return self.own_scorer
        if self.needs_own_scorer:
            raise ValueError(
                "A pickle or a deep copy does not hold a function as `scoring`, which the interval "
                "needs. Read `interval` before pickling the result."
            )
        has_probabilities = len(self.probabilities) > 0
        context = ScoringContext(self.loss, self.classes, self.coding, has_probabilities)
        return scorer_for(self.scoring, context)

    def interval(self, score: float) -> tuple[float, float]:
        ids = self.rows if self.groups is None else self.groups[self.rows]
        distinct, units = np.unique(ids, return_inverse=True)
        if len(distinct) < 2:
            what = "row" if self.groups is None else "group. Leave `groups` out to resample rows"
            raise ValueError(f"An interval needs two or more, and the folds test only one {what}.")
        scorer = self._scorer()
        values = OutOfFold(self.rows, self.scores, self.probabilities)
        # A draw may lack a class, which the metrics remark on.
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            try:
                low, high = bootstrap.interval(scorer, values, self.codes, self.parts, units)
            except FoldModelError:
                raise ValueError(
                    "An interval resamples the test rows' values, and this `scoring` needs each "
                    "fold's own model. Use a score of the predictions alone."
                ) from None
        is_a_share = self.scoring in SHARES_OF_ROWS and not self.coding.is_regression
        if is_a_share and not self.needs_own_scorer:
            least, most = bootstrap.wilson_interval(score, len(np.unique(self.rows)))
            low = min(low, least)
            high = max(high, most)
        return round(low, SCORE_DECIMALS), round(high, SCORE_DECIMALS)


def _counts(true: Array, predicted: Array, n_classes: int) -> Array:
    cells = n_classes * true.astype(np.intp) + predicted
    return np.bincount(cells, minlength=n_classes**2).reshape(n_classes, n_classes)
