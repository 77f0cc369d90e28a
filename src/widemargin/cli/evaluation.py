"""The recipe's cross-validation, as the commands tell of it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import cross_validate, leave_one_out
from ..machine.arrays import Array
from . import accuracy, facts
from .display import Facts
from .recipe import Analysis


class Evaluation:
    """Its arrays have an entry for each time that a row was tested: by repeat, and then by row."""

    def __init__(self, analysis: Analysis, may_skip_fits: bool = True) -> None:
        """With `may_skip_fits`, leave-one-out takes its shortcut, which has no interval."""
        self.analysis = analysis
        svm = analysis.pipeline(analysis.model())
        keywords = analysis.keywords()
        n = len(analysis.y)
        self.repeats = analysis.validation.repeats
        self.rows = np.tile(np.arange(n), self.repeats)
        self.result: Any
        if may_skip_fits and analysis.validation.cv == "loo" and keywords["n_features"] is None:
            del keywords["cv"], keywords["n_features"]
            self.result = leave_one_out(svm, analysis.X, analysis.y, **keywords)
            self.folds = np.arange(n)
            self.decisions = self.result.decision_values
            self.predictions = self.result.predictions
        else:
            self.result = cross_validate(svm, analysis.X, analysis.y, **keywords)
            self._adopt(self.result._tested_rows())
        self.n_folds = int(self.folds.max()) + 1  # of all the repeats together

    def _adopt(self, tested: Any) -> None:
        from ..estimators.linear import decision_values, predicted_labels

        repeat_of_value = np.arange(len(tested.rows)) // len(self.analysis.y)
        order = np.lexsort((tested.rows, repeat_of_value))
        scores = tested.scores[:, order].T
        self.folds = tested.folds[order]
        self.decisions = decision_values(tested.coding, scores)
        self.predictions = predicted_labels(tested.coding, tested.classes, scores)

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
            return {"pooled": True}
        return {"pooled": self.result.pooled, "scores": self.result.scores}

    def _tested(self) -> accuracy.Tested:
        classes = self.analysis.data.classes
        codes = classes.searchsorted(self.y), classes.searchsorted(self.predictions)
        decisions = np.atleast_2d(self.decisions.T)
        return accuracy.Tested(self.analysis.classes, *codes, decisions, self.repeats)

    def measures(self) -> Facts:
        """Over all the tested rows together. Multilabel targets have none."""
        if self.analysis.data.is_regression:
            return facts.errors(self.y, self.predictions)
        if not self.analysis.classes:
            return {}
        return accuracy.measures(self._tested(), self.analysis.positive)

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
        results = facts.result_columns(names, self.predictions, decisions)
        true = facts.joined_labels(names, self.y) if data.source.label_names else self.y
        target = "labels" if data.source.label_names else data.source.target[0]
        folds_of_a_repeat = self.n_folds // self.repeats
        repeats, folds = np.divmod(self.folds, folds_of_a_repeat)
        places = [("fold", folds + 1)]
        if self.repeats > 1:
            places.append(("repeat", repeats + 1))
        is_taken = target in dict(results + places)
        results += [(f"true_{target}" if is_taken else target, true), *places]
        ids = facts.id_columns(data, results)
        return [(name, values[self.rows]) for name, values in ids] + results
