"""Scores for whole batches of fits. The common ones need no call to scikit-learn."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from ..machine.arrays import Array
from ..problem.coding import Coding
from .tasks import Fits, Tasks

Metric = Callable[[Fits, Array, Array], Array]  # of the fits, the labels and the test counts


class Scorer(NamedTuple):
    metric: Metric
    lines: bool = False  # whether it needs the weights

    def __call__(self, fits: Fits, tasks: Tasks, tests: Array) -> Array:
        scores = self.metric(fits, tasks.codes, tests)
        if np.isnan(scores).any():
            raise ValueError(
                f"The score is undefined on {tasks.name(int(np.isnan(scores).argmax()))}, as when "
                "its test rows hold only one class. Use stratified folds or another `scoring`."
            )
        return scores


def accuracy(coding: Coding, fits: Fits, codes: Array, tests: Array) -> Array:
    chosen = coding.chosen(fits.scores)
    right = (
        (chosen == (coding.signs(codes) > 0)).all(axis=1) if coding.multilabel else chosen == codes
    )
    return (tests * right).sum(axis=1) / tests.sum(axis=1)


def balanced_accuracy(coding: Coding, fits: Fits, codes: Array, tests: Array) -> Array:
    right, classes = tests * (coding.chosen(fits.scores) == codes), range(codes.max() + 1)
    hits, sizes = ([(part * (codes == c)).sum(axis=1) for c in classes] for part in (right, tests))
    return (hits / np.maximum(sizes, 1)).sum(axis=0) / np.count_nonzero(sizes, axis=0)


def roc_auc(fits: Fits, codes: Array, tests: Array) -> Array:
    """Mann and Whitney's statistic, for two classes."""
    if tests.max() > 1:
        raise ValueError("scoring='roc_auc' needs test sets that list each row at most once.")
    ranks = rankdata(np.where(tests > 0, fits.scores[:, 0], np.inf), axis=1)
    positive = tests * (codes == 1)
    count = positive.sum(axis=1)
    wins = (ranks * positive).sum(axis=1) - count * (count + 1) / 2
    pairs = count * (tests.sum(axis=1) - count)
    return wins / np.where(pairs > 0, pairs, np.nan)
