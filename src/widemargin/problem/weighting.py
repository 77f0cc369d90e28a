"""How sample weights, class weights and C make each row's cost, for one fit or for T at once."""

from dataclasses import dataclass

import numpy as np

from ..machine.arrays import Array
from .coding import Coding


@dataclass(frozen=True, eq=False)
class Weighting:
    """In every method, `codes` is (T, n): each row's class in each fit."""

    coding: Coding
    sample_weight: Array | None = None
    class_weight: Array | None = None  # one for each class, or for 0 and 1 in every label
    balanced: bool = False  # whether class weights come from each fit's own rows instead

    @property
    def weighs_classes(self) -> bool:
        return self.balanced or self.class_weight is not None

    @property
    def has_weightless_class(self) -> bool:
        return self.class_weight is not None and not self.class_weight.all()

    def sample_weights(self, codes: Array, counts: Array) -> Array:
        """(T, n): the weights of rows that are each used `counts` times, before class weights.

        A row whose class has no weight takes no part, and gets 0.
        """
        weights = counts * (1.0 if self.sample_weight is None else self.sample_weight)
        if self.class_weight is not None and self.has_weightless_class:
            weights[self.class_weight[codes] == 0] = 0
        return weights

    def class_totals(self, codes: Array, sample_weights: Array) -> Array:
        """(T, classes): the sum of each class's sample weights."""
        n_classes = self.coding.n_classes
        if self.coding.is_regression:
            return sample_weights.sum(axis=1, keepdims=True)
        T = len(codes)
        bins = codes + n_classes * np.arange(T)[:, None]
        return np.bincount(bins.ravel(), sample_weights.ravel(), T * n_classes).reshape(T, -1)

    def times_class_weights(self, codes: Array, sample_weights: Array, totals: Array) -> Array:
        """(T, 1, n), or (T, labels, n) where each label weighs the rows in its own way."""
        by_problem = sample_weights[:, None]
        if not self.weighs_classes:
            return by_problem
        if self.coding.multilabel:
            has_label = self.coding.targets(codes) > 0
            if self.class_weight is None:
                return by_problem * _balancing_labels(has_label, by_problem)
            return by_problem * self.class_weight[has_label.astype(int)]
        if self.class_weight is not None:
            return by_problem * self.class_weight[codes][:, None]
        return by_problem * np.take_along_axis(_balancing(totals), codes, axis=1)[:, None]


def _balancing(totals: Array) -> Array:
    """The class weights that give the same total to every class that has rows."""
    present = totals > 0
    mean_total = totals.sum(axis=-1, keepdims=True) / present.sum(axis=-1, keepdims=True)
    return mean_total / np.where(present, totals, 1)


def _balancing_labels(has_label: Array, sample_weights: Array) -> Array:
    """The same for each row in each label's problem, whose classes are with and without it."""
    without = (sample_weights * ~has_label).sum(axis=-1)
    having = (sample_weights * has_label).sum(axis=-1)
    weights = _balancing(np.stack([without, having], axis=-1))
    return np.where(has_label, weights[..., 1:], weights[..., :1])


def costs_at(C: Array | float, weights: Array) -> Array:
    """C times the weights. A row without weight costs nothing, even at an infinite C."""
    return np.multiply(weights, C, out=np.zeros(weights.shape), where=weights > 0)
