"""The recipe's cross-validation, as the commands tell of it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import cross_validate, leave_one_out
from ..estimators.linear import decision_values, predicted_labels
from ..machine.arrays import Array
from ..machine.lazy import lazy
from . import accuracy, summaries
from .display import Facts
from .recipe import Analysis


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
        self.sample = tested.sample.take(self.order)._replace(parts=self.folds)
        scores = tested.values.scores[:, self.order].T
        self.decisions = decision_values(tested.coding, scores)
        self.predictions = predicted_labels(tested.coding, tested.classes, scores)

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
        is_settled = self.result.rebalanced or self.analysis.validation.rebalance is not None
        if is_settled or not self.tested.has_a_fold_of_one_class:
            return self
        scoring = "balanced_accuracy" if self.analysis.classes else "roc_auc"
        return Evaluation(self.analysis, may_skip_fits=False, scoring=scoring)

    @property
    def y(self) -> Array:
        return self.analysis.y[self.rows]

    def training_sets(self) -> Iterator[Array]:
        every_row = np.arange(len(self.analysis.y))
        for fold in range(self.n_folds):
            yield np.delete(every_row, self.rows[self.folds == fold])

    def of_folds(self) -> Facts:
        """Whether the folds were scored together, and their scores. Leave-one-out has only one."""
        if not hasattr(self.result, "scores"):
            return {"pooled": True, "folds": "given", "rebalanced": self.result.rebalanced}
        scores = {"pooled": self.result.pooled, "scores": self.result.scores}
        return scores | summaries.of_folds(self.result)

    def _tested(self) -> accuracy.Tested:
        classes = self.analysis.data.classes
        codes = classes.searchsorted(self.y), classes.searchsorted(self.predictions)
        decisions = np.atleast_2d(self.decisions.T)
        return accuracy.Tested(self.analysis.classes, *codes, decisions, self.sample)

    def errors(self) -> Facts:
        """Of a regression."""
        centred = None
        if self.analysis.validation.rebalance is None:
            values = self.tested.values.centred(self.tested.training_means)
            centred = values.scores[0, self.order]
        return accuracy.errors(self.y, self.predictions, self.sample, centred)

    def rates(self) -> Facts:
        """Multilabel targets have none."""
        return (
            accuracy.rates(self._tested(), self.analysis.positive) if self.analysis.classes else {}
        )

    def measures(self) -> Facts:
        """All the scores that suit the target. Multilabel targets have none."""
        if self.analysis.data.is_regression:
            return self.errors()
        if not self.analysis.classes:
            return {}
        rebalanced = self.for_comparing_classes._tested()
        return accuracy.measures(self._tested(), self.analysis.positive, rebalanced)

    def confusion(self) -> list[Facts]:
        names = self.analysis.data.source.label_names
        if names:
            return accuracy.confusion_of_labels(names, self.y, self.predictions)
        return accuracy.confusion(self._tested())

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
