"""The recipe's cross-validated score, and its weights, as C varies."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from .. import cross_validate, regularization_path
from ..fitting.messages import ConstantModelWarning
from ..machine.arrays import Array
from ..scoring.scorer import at_least
from .options import DEFAULT_N_CS
from .recipe import Analysis


class Curve(NamedTuple):
    """The score of the recipe with C held at each value."""

    Cs: Array
    fold_scores: Array  # (values of C, folds)
    gap: float

    @property
    def means(self) -> Array:
        return np.nanmean(self.fold_scores, axis=1)

    @property
    def best_C(self) -> float:
        """Ties go to the smallest."""
        return float(self.Cs[at_least(self.means, self.means.max())].min())


def weights_along(analysis: Analysis, X: Any, Cs: Any = None) -> Any:
    """The `regularization_path` on these columns, by default at the values that --Cs gives."""
    settings = analysis.settings
    if Cs is None:
        Cs = DEFAULT_N_CS if settings.Cs is None else settings.values_of_C()
    return regularization_path(
        analysis.at_one_C(),
        X,
        analysis.y,
        Cs=Cs,
        sample_weight=analysis.data.weights,
        verbose=settings.shows_progress,
    )


def _by_one_search(analysis: Analysis, Cs: Array) -> Curve:
    model = analysis.choosing_C(Cs).set_params(verbose=analysis.settings.shows_progress)
    search = analysis.fitted(model).model
    splits = [scores for name, scores in search.cv_results_.items() if name.startswith("split")]
    return Curve(Cs, np.column_stack(splits), search.cv_gap_)


def curve(analysis: Analysis, Cs: Array) -> Curve:
    """A search would fit the recipe's steps outside its folds, so it serves only without any."""
    if not analysis.has_steps:
        return _by_one_search(analysis, Cs)
    keywords = analysis.keywords()
    results = []
    for C in Cs.tolist():
        svm = analysis.pipeline(analysis.at_one_C(C))
        with quiet_about_empty_models(analysis):
            results.append(cross_validate(svm, analysis.X, analysis.y, **keywords))
    gap = max(result.gap for result in results)
    return Curve(Cs, np.array([result.scores for result in results]), gap)


@contextmanager
def quiet_about_empty_models(analysis: Analysis) -> Iterator[None]:
    """Under L1 the range of C starts where w = 0, which is no news."""
    with warnings.catch_warnings():
        if analysis.settings.l1_ratio:
            warnings.simplefilter("ignore", ConstantModelWarning)
        yield
