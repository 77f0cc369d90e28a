"""Warns of test rows whose confounds the training rows say nothing of, such as a new site."""

import warnings

import numpy as np

from ...machine.arrays import Array
from ...resampling.folds import Folds
from ...steps.confounds import span_of, unseen_effects
from .study import Study

ROUNDING = 1e-6  # of a row's entries in an orthonormal basis
MOST_NAMED = 3


def _warning(study: Study, fold: str, is_trained: Array, rows: Array) -> str:
    confounds = study.preparation.confounds
    assert confounds is not None
    trained = confounds[is_trained]
    is_new = (np.ptp(trained, axis=0) == 0) & (confounds[rows] != trained[0]).any(axis=0)
    names = [repr(study.preparation.confound_names[j]) for j in np.flatnonzero(is_new)]
    which = f" ({', '.join(names[:MOST_NAMED])})" if names else ""
    return (
        f"The test rows of {fold} have a category of a confound that its training rows lack"
        f"{which}, such as a new site. Its effect cannot be learnt, so it stays in those rows, and "
        "in the score. To remove it, use folds that train on every category."
    )


def _warn_of_first(study: Study, train_counts: Array, test_counts: Array, numbers: Array) -> None:
    """`numbers` are those of the folds."""
    assert study.preparation.confounds is not None
    span = span_of(study.preparation.confounds)
    for number, trained, tested in zip(numbers, train_counts, test_counts, strict=True):
        is_trained = study.has_weight & (trained > 0)
        effects = unseen_effects(span, is_trained)
        explain_every_row = span.shape[1] - effects.shape[1] >= is_trained.sum()
        if explain_every_row:  # which is an error of its own
            return
        is_unseen = (abs(effects) > ROUNDING).any(axis=1)
        rows = np.flatnonzero(is_unseen & (tested > 0))
        if len(rows) > 0:
            warnings.warn(_warning(study, f"fold {number}", is_trained, rows), stacklevel=5)
            return


def warn_of_unseen_confounds(study: Study, folds: Folds) -> None:
    if study.preparation.confounds is not None:
        _warn_of_first(study, folds.train_counts, folds.test_counts, np.arange(len(folds.trains)))


def warn_of_lone_confounds(study: Study) -> None:
    """The same for leave-one-out, where a row is alone in its category if its leverage is 1."""
    confounds = study.preparation.confounds
    if confounds is None:
        return
    rows = np.flatnonzero(study.has_weight)
    leverages = (span_of(confounds[rows]) ** 2).sum(axis=1)
    suspect = rows[[leverages.argmax()]]
    is_tested = np.arange(len(confounds)) == suspect[:, None]
    _warn_of_first(study, ~is_tested, is_tested, suspect)
