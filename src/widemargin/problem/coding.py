"""How classes become problems, and how the problems' scores become a choice of class.

In arrays of scores the last two axes are the problems and the rows. A problem that was not posed,
because the training rows lack one of its classes, scores -inf.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..machine.arrays import Array

MULTI_CLASS = ("ovr", "ovo", "crammer_singer", "multinomial")
# On fewer columns than this a class often lies among the others, where no hyperplane cuts it off
# and the hinge's optimum is near w = 0. On real data with more, one-vs-rest is about as accurate as
# Crammer and Singer's problem, and is quicker. docs/classes.md has the measurements.
COLUMNS_PER_CLASS = 6


@dataclass(frozen=True, eq=False)
class Coding:
    """Under "multilabel" a class is one combination of labels, and a problem is one label.

    Under "auto" the hinge's coding waits until each fit is posed, and has its own columns and
    classes. Either choice has a row of weights for each class, and predicts the largest score.
    """

    kind: str  # "binary", "multilabel", "auto", or one of MULTI_CLASS
    n_classes: int
    combinations: Array | None = None  # (classes, labels); a fitted model does without them

    @classmethod
    def of(cls, classes: Array, multi_class: str = "ovr") -> "Coding":
        if classes.ndim == 2:
            return cls("multilabel", len(classes), classes)
        return BINARY if len(classes) == 2 else cls(multi_class, len(classes))

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the cached tables, which for many pairs outweigh the model."""
        return type(self), (self.kind, self.n_classes, self.combinations)

    @property
    def is_regression(self) -> bool:
        return self.kind == "regression"

    @property
    def is_binary(self) -> bool:
        return self.kind == "binary"

    @property
    def is_one_vs_one(self) -> bool:
        return self.kind == "ovo"

    @property
    def is_crammer_singer(self) -> bool:
        return self.kind == "crammer_singer"

    @property
    def is_multinomial(self) -> bool:
        return self.kind == "multinomial"

    @property
    def is_joint(self) -> bool:
        """Whether all the classes are one problem, with one certificate."""
        return self.is_crammer_singer or self.is_multinomial

    @property
    def multilabel(self) -> bool:
        return self.kind == "multilabel"

    @property
    def has_one_class_a_row(self) -> bool:
        return not (self.multilabel or self.is_regression)

    def of_classes(self, classes: Array) -> "Coding":
        """The same kind of coding, for other distinct labels or targets."""
        return Coding.of(classes, self.kind)

    def on_columns(self, n_columns: int) -> "Coding":
        """The coding of a fit on so many columns, which is never "auto"."""
        return self.as_fitted(is_crammer_singer=n_columns < COLUMNS_PER_CLASS * self.n_classes)

    def as_fitted(self, is_crammer_singer: bool) -> "Coding":
        """The same, for a fit that says what "auto" came to."""
        if self.kind != "auto":
            return self
        return replace(self, kind="crammer_singer" if is_crammer_singer else "ovr")

    def class_names(self, classes: Array) -> Array:
        """What a model's `classes_` holds, from the distinct labels of its training rows."""
        return np.arange(self.problems) if self.multilabel else classes

    @cached_property
    def pairs(self) -> Array:
        """(problems, 2): the negative and the positive class, under "ovo"."""
        return np.column_stack(np.triu_indices(self.n_classes, 1))

    @property
    def problems(self) -> int:
        if self.combinations is not None:
            return self.combinations.shape[1]
        k = self.n_classes
        return k * (k - 1) // 2 if self.is_binary or self.is_one_vs_one else k

    @cached_property
    def _table(self) -> Array:
        """(problems, classes): each class's target in each problem."""
        if self.combinations is not None:
            return 2.0 * self.combinations.T - 1
        identity = np.eye(self.n_classes)
        if self.is_binary or self.is_one_vs_one:
            return identity[self.pairs[:, 1]] - identity[self.pairs[:, 0]]
        return 2 * identity - 1

    def targets(self, codes: Array) -> Array:
        """Each row's label in each problem: +1, -1, or 0 if it takes no part."""
        targets = self._table.take(codes, axis=1)
        return targets if codes.ndim == 1 else targets.swapaxes(0, 1)

    def posed(self, present: Array) -> Array:
        """The problems that can be posed, given a mask of the classes that have rows."""
        if self.is_binary or self.multilabel:
            return np.arange(self.problems)
        return np.flatnonzero(present[self.pairs].all(axis=1) if self.is_one_vs_one else present)

    def present(self, scores: Array) -> Array:
        """The mask of the classes behind these scores."""
        if self.is_binary or self.multilabel:
            return np.ones(self.n_classes, bool)
        posed = scores.max(axis=1) > -np.inf
        return self._table[posed].any(axis=0) if self.is_one_vs_one else posed

    def among(self, present: Array) -> tuple["Coding", Array]:
        """The coding of a fit on the present classes alone, and the places of its problems here."""
        posed = self.posed(present)
        if self.multilabel or present.all():
            return self, posed
        coding = Coding.of(np.flatnonzero(present), self.kind)
        return coding, posed[-coding.problems :]

    def decisions(self, scores: Array) -> Array:
        """The scores, or under "ovo" each class's votes, with its summed scores to break ties."""
        if not self.is_one_vs_one:
            return scores
        table = self._table.T
        posed = scores > -np.inf
        own = np.where(posed, scores, 0)
        games = abs(table) @ posed
        wins_less_losses = table @ np.where(own > 0, 1.0, -1.0 * posed)
        votes = (games + wins_less_losses) / 2
        total = table @ own
        tie_breaker = total / (3 * (abs(total) + 1))  # within a third of a vote
        return np.where(games > 0, votes + tie_breaker, -np.inf)

    def chosen(self, scores: Array) -> Array:
        """Each row's class; or for each label and row, whether the row has it."""
        if self.is_binary:
            return (scores[..., 0, :] > 0).view(np.uint8)
        return scores > 0 if self.multilabel else self.decisions(scores).argmax(axis=-2)

    def decision_values(self, scores: Array) -> Array:
        """What `decision_function` gives for scores of shape (n_samples, problems)."""
        return scores[:, 0] if scores.shape[1] == 1 else self.decisions(scores.T).T

    def predictions(self, classes: Array, scores: Array) -> Array:
        """What `predict` gives for the same."""
        chosen = self.chosen(scores.T)
        return chosen.T.astype(int) if self.multilabel else classes[chosen]

    def is_right(self, scores: Array, codes: Array) -> Array:
        """For each row, whether its class is chosen, or just its own labels."""
        chosen = self.chosen(scores)
        if self.multilabel:
            return (chosen == (self.targets(codes) > 0)).all(axis=-2)
        return chosen == codes

    def margins(self, scores: Array, targets: Array) -> Array:
        """y f in each problem, and NaN where a row takes no part.

        In a joint problem it is a row's lead over its best rival, which is positive if it is right.
        """
        if self.is_joint:
            own = scores.max(-2, where=targets > 0, initial=-np.inf)
            rival = scores.max(-2, where=targets < 0, initial=-np.inf)
            return (own - rival)[..., None, :]
        return np.where(targets == 0, np.nan, targets) * scores


BINARY = Coding("binary", 2)


@dataclass(frozen=True, eq=False)
class Targets(Coding):
    """For regression. A row's code is its target's place among the distinct values.

    So relabellings move targets as they do classes. All the rows are in one problem and one class.
    """

    values: Array | None = None  # a fitted model does without them

    @classmethod
    def among_values(cls, values: Array | None) -> "Targets":
        return cls("regression", n_classes=1, values=values)

    def __reduce__(self) -> tuple[Any, ...]:
        return Targets.among_values, (self.values,)

    @property
    def problems(self) -> int:
        return 1

    def targets(self, codes: Array) -> Array:
        """Each row's target."""
        assert self.values is not None
        return self.values[codes][..., None, :]

    def present(self, scores: Array) -> Array:
        return np.ones(1, bool)

    def of_classes(self, classes: Array) -> Coding:
        return Targets.among_values(classes)

    def class_names(self, classes: Array) -> Array:
        return np.empty(0)

    def predictions(self, classes: Array, scores: Array) -> Array:
        return scores[:, 0]
