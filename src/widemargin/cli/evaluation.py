"""The recipe's cross-validation, as the commands tell of it."""

from typing import Any

import numpy as np

from .. import cross_validate, leave_one_out
from ..machine.arrays import Array
from ..machine.lazy import lazy
from ..studies import recipe as recipes
from . import scores, summaries
from .recipe import Analysis
from .wording import Facts


class Evaluation:
    """Its arrays have an entry for each time that a row was tested: by repeat, and then by row."""

    def __init__(self, analysis: Analysis, may_skip_fits: bool = True, **changes: Any) -> None:
        """With `may_skip_fits`, leave-one-out takes its shortcut. `changes` are to its keywords."""
        self.analysis = analysis
        svm = analysis.pipeline(analysis.model())
        keywords = analysis.keywords() | changes
        self.repeats = analysis.validation.repeats
        self.result: Any
        if may_skip_fits and analysis.validation.cv == "loo" and keywords["n_features"] is None:
            del keywords["cv"], keywords["n_features"]
            self.result = leave_one_out(svm, analysis.X, analysis.y, **keywords)
        else:
            self.result = cross_validate(svm, analysis.X, analysis.y, **keywords)
        self.tested = tested = self.result._tested_rows()
        repeat_of_value = np.arange(len(tested.folds)) // len(analysis.y)
        self.order = np.lexsort((tested.values.rows, repeat_of_value))
        self.rows = tested.values.rows[self.order]
        self.folds = tested.folds[self.order]
        self.n_folds = int(self.folds.max()) + 1  # of all the repeats together
        values = tested.values.scores[:, self.order].T
        self.decisions = tested.coding.decision_values(values)
        self.predictions = tested.coding.predictions(tested.classes, values)

    @property
    def interval(self) -> tuple[float, float] | None:
        """None if all the rows are of one group, or the score has none."""
        try:
            return self.result.interval
        except ValueError:
            return None

    @lazy
    def for_comparing_classes(self) -> "Evaluation":
        """Folds of one class suit the accuracy as they are, but not a ROC curve."""
        if not self.tested.leans_away_from_tests:
            return self
        scoring = "balanced_accuracy" if self.analysis.classes else "roc_auc"
        return Evaluation(self.analysis, may_skip_fits=False, scoring=scoring)

    @property
    def y(self) -> Array:
        return self.analysis.y[self.rows]

    def of_folds(self) -> Facts:
        """Whether the folds were scored together, and their scores. Leave-one-out has only one."""
        if not hasattr(self.result, "scores"):
            return {"pooled": True, "folds": "given", "rebalanced": self.result.rebalanced}
        of_scores = {"pooled": self.result.pooled, "scores": self.result.scores}
        return of_scores | summaries.of_folds(self.result)

    def times_chosen(self) -> Array:
        """For each feature, the folds whose model uses it."""
        analysis = self.analysis
        svm = analysis.pipeline(analysis.model())
        return recipes.times_chosen(svm, analysis.X, analysis.y, analysis.keywords())

    def measures(self) -> Facts:
        """All the scores that suit the target. Multilabel targets have none."""
        analysis = self.analysis
        if analysis.data.is_regression:
            return scores.as_facts(self.result.measures())
        if not analysis.classes:
            return {}
        compared = self.for_comparing_classes.tested.predictions()
        tested = self.tested.predictions()
        return scores.of_classes(analysis.classes, tested, analysis.positive, compared)

    def confusion(self) -> list[Facts]:
        names = self.analysis.data.source.label_names
        if names:
            return scores.confusion_of_labels(names, self.y, self.predictions)
        return scores.confusion(self.analysis.classes, self.tested.predictions())

    def table(self) -> list[tuple[str, Array]]:
        """The ids, the out-of-fold values, the true target, and the fold, counted from 1."""
        data = self.analysis.data
        names = data.source.label_names or self.analysis.classes
        decisions = None if data.is_regression else self.decisions
        results = summaries.result_columns(names, self.predictions, decisions)
        true = summaries.joined_labels(names, self.y) if data.source.label_names else self.y
        target = "labels" if data.source.label_names else data.source.target[0]
        folds_of_a_repeat = self.n_folds // self.repeats
        repeats, folds = np.divmod(self.folds, folds_of_a_repeat)
        places = [("fold", folds + 1)]
        if self.repeats > 1:
            places.append(("repeat", repeats + 1))
        is_taken = target in dict(results + places)
        results += [(f"true_{target}" if is_taken else target, true), *places]
        ids = summaries.id_columns(data, results)
        return [(name, values[self.rows]) for name, values in ids] + results


def scores_along_C(analysis: Analysis, Cs: Array) -> Any:
    svm = analysis.pipeline(analysis.choosing_C(Cs))
    return recipes.scores_along_C(svm, analysis.X, analysis.y, analysis.recipe_keywords())
