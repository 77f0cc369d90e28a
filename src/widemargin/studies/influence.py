"""Which training rows decide a prediction."""

import warnings
from functools import partial
from typing import Any, Unpack

import numpy as np
from sklearn.base import BaseEstimator

from ..inputs import matrix_checks
from ..inputs.matrix import Matrix
from ..model.fits import Quality
from ..resampling.influence import Deletions, Scored, by_fitter, effects_of
from ..steps.from_sklearn.unfitted import parts_of
from ..tasks.tasks import Tasks
from .results import Influence
from .setup.keywords import InfluenceKeywords, with_shared_keywords
from .setup.study import Study, studying


def _require_same_columns(study: Study, X: Any, X_new: Any, width: int) -> None:
    n, d = study.data.X.shape
    if study.design.stands_for_kernel:
        if width != n:
            raise ValueError(
                f"X_new has {width:,} columns, and there are {n:,} training rows. Under "
                "kernel='precomputed', pass the kernel between the new rows and all of those."
            )
        return
    if width != d:
        raise ValueError(
            f"X_new has {width:,} columns, and X has {d:,}. Pass new rows with the same columns."
        )
    if hasattr(X, "columns") and hasattr(X_new, "columns"):
        for name, new_name in zip(X.columns, X_new.columns, strict=True):
            if name != new_name:
                raise ValueError(
                    f"X_new has the column {new_name!r} where X has {name!r}. Pass new rows with "
                    "the same columns, in the same order."
                )


def _require_two_classes_without_any_row(study: Study) -> None:
    if study.coding.is_regression:
        return
    has_weight = study.formulation.sample_weights(study.full_task())[0] > 0
    labels, sizes = np.unique(study.codes[has_weight], return_counts=True)
    if len(labels) == 2 and sizes.min() == 1:
        label = study.data.classes[labels].tolist()[sizes.argmin()]
        raise ValueError(
            f"Only one row has the class {label!r}, and without it there is one class and no "
            "model. Give each of two classes at least two rows."
        )


def _unsuitable(error: ValueError) -> ValueError:
    """Its message calls any input X."""
    return ValueError(f"X_new cannot be predicted. {error}")


def _new_matrix(study: Study, X: Any, X_new: Any) -> Matrix:
    try:
        new = matrix_checks.check_matrix(BaseEstimator(), X_new, reset=True)
        new.require_finite()
    except ValueError as error:
        raise _unsuitable(error) from None
    _require_same_columns(study, X, X_new, new.shape[1])
    return new


def _scored_by_pipeline(study: Study, X_new: Any, task: Tasks) -> Scored:
    """Its steps are fitted as the caller would fit them, and so take whatever those would."""
    transformers, svm = parts_of(study.fold_model(task))
    try:
        features = X_new
        for step in transformers:
            features = step.transform(features)
        own_scores = svm._for_each_row(features, np.transpose)
    except ValueError as error:
        raise _unsuitable(error) from None
    coding = study.coding
    problems = coding.posed(study.formulation.costs(task).present[0])
    if len(own_scores) < len(problems):  # two classes that are left of several have a problem each
        own_scores = np.vstack([-own_scores, own_scores])
    scores = np.full((1, coding.problems, own_scores.shape[1]), -np.inf)
    scores[0, problems] = own_scores
    gaps = [certificate.gap for certificate in getattr(svm, "certificates_", ())]
    gap = max([getattr(svm, "cv_gap_", 0.0), *gaps])
    return Scored(scores, Quality(gap, constant=not svm._model.coef.any(axis=1).all()))


def _by_refitting(study: Study, X_new: Any) -> Deletions:
    """A step may learn from any row."""
    fit = partial(_scored_by_pipeline, study, X_new)
    matters = np.ones((study.coding.problems, len(study.codes)), bool)
    return Deletions(fit(study.full_task()), matters, fit, batch=1)


@with_shared_keywords
def influence(
    svm: Any, X: Any, y: Any, X_new: Any, **keywords: Unpack[InfluenceKeywords]
) -> Influence:
    """The exact change in each new row's decision value when each training row is deleted.

    Only support vectors need a new fit, which starts from the one on all rows. Every row needs one
    where it helps to pose the problem: under `standardize`, balanced class weights, a Pipeline's
    steps or a search for C, all of which are learnt again without it.

    Parameters
    ----------
    svm, X, y
        As in `cross_validate`.
    X_new : array-like, DataFrame or sparse matrix of shape (n_new, n_features)
        The rows whose predictions are to be explained, as `predict` would take them.
    **keywords

    Returns
    -------
    Influence

    Examples
    --------
    The boundary lies midway between the rows 1 and 2, and the others do not move it.

    >>> from widemargin import LinearSVM, influence
    >>> found = influence(LinearSVM(), [[0], [1], [3], [5]], [0, 0, 1, 1], [[3]])
    >>> found.decision_values.round(9), found.effects[:, 0].round(9) + 0
    (array([1.]), array([0., 0., 1., 0.]))
    """
    with studying(svm, X, y, keywords) as study:
        if study.groups is not None and not study.searches_for_C:
            raise ValueError(
                "influence deletes single rows, whatever their groups, which only shape the folds "
                "of a search for C. Give no groups."
            )
        _require_two_classes_without_any_row(study)
        is_present = study.classes_with_weight()
        with warnings.catch_warnings(action="ignore"):  # each fit's own, which `review` sums up
            if study.preparation.transformers:
                deletions = _by_refitting(study, X_new)
            else:
                new = _new_matrix(study, X, X_new)
                deletions = by_fitter(study.design, study.plan(calibrated=True), study.codes, new)
            effects, quality = effects_of(
                deletions, study.coding, study.codes, is_present, study.C, study.verbose
            )
        coding, problems = study.coding.among(is_present)
        decision_values = coding.decision_values(deletions.whole.scores[0, problems].T)
        return Influence(
            effects=effects.reshape(len(effects), *decision_values.shape),
            decision_values=decision_values,
            gap=study.review(quality),
        )
