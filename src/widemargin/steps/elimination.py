"""Recursive feature elimination (Guyon et al., 2002), in the rounds of scikit-learn's RFE."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..machine.arrays import Array
from ..machine.threads import checkpoint
from ..model.fits import Fits
from ..tasks.batches import progress
from ..tasks.fitter import Fitter
from ..tasks.tasks import Tasks
from .step import Fold, Step, Transformed, keeping


class Ranked(NamedTuple):
    ranking: Array  # of each column: 1 for the survivors, 2 for the last to go, and so on
    fit: Fits  # on the survivors, with the worst quality of all the rounds


def _weight_sizes(fit: Fits) -> Array:
    """The length of each column's weights, over the problems."""
    W = fit.coef[0]
    return abs(W[0]) if len(W) == 1 else np.hypot.reduce(W)


def _smallest(sizes: Array, count: int) -> Array:
    """Their places, in ascending order. Of equal sizes, the earliest is taken."""
    if count == 1:
        return sizes.argmin(axis=0, keepdims=True)
    return np.sort(sizes.argsort(kind="stable")[:count])


@dataclass(frozen=True)
class Eliminate(Step):
    n_features: int  # how many survive
    step: float  # how many go at a time; or, below 1, what share of the first number

    reads_labels = True
    fits_svm = True

    def fit(self, fold: Fold) -> Transformed:
        ranking, fit = self.rank(fold.svm(), fold.task)
        kept = ranking == 1
        on_survivors = fit._replace(coef=fit.coef[..., kept])
        return keeping(fold.design, kept)._replace(svm_fit=on_survivors)

    def rank(self, svm: Fitter, task: Tasks, verbose: bool = False) -> Ranked:
        scale = svm.column_scale(task)  # from any earlier steps that `svm` runs for itself
        n_left = svm.design.shape[1]
        per_round = int(self.step) if self.step >= 1 else max(1, int(self.step * n_left))
        ranking = np.ones(n_left, np.intp)
        last_if_gone = np.zeros(n_left)  # added to the sizes, so that no column is dropped twice
        rounds = svm.narrowing(task)
        fit = next(rounds)
        worst_gap, any_constant = fit.quality
        with progress("Features dropped", n_left - self.n_features, verbose) as advance:
            while n_left > self.n_features:
                checkpoint()
                sizes = scale * _weight_sizes(fit)
                sizes += last_if_gone
                dropped = _smallest(sizes, min(per_round, n_left - self.n_features))
                n_left -= len(dropped)
                rounds_to_come = math.ceil((n_left - self.n_features) / per_round)
                last_if_gone[dropped] = np.inf
                ranking[dropped] = 2 + rounds_to_come
                fit = rounds.send(dropped)
                worst_gap = max(worst_gap, fit.gaps[0])
                any_constant = any_constant or fit.constant[0]
                advance(len(dropped))
        fit = fit._replace(gaps=np.array([worst_gap]), constant=np.array([any_constant]))
        return Ranked(ranking, fit)
