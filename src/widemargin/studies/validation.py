"""How well the model predicts, and whether that could be chance."""

import warnings
from typing import Any, Unpack

import numpy as np

from ..inputs import options
from ..machine.arrays import Array
from ..model.fits import Quality
from ..resampling.cross_validation import validate, validate_relabellings
from ..resampling.folds import Folds
from ..resampling.leave_one_out import leave_each_out
from ..resampling.linear_null import linear_null
from ..resampling.relabelled import Relabelled
from ..scoring.scorecard import repeat_of_each_fold
from ..scoring.scorer import OutOfFold, at_least
from ..scoring.tested_rows import TestedRows
from ..tasks.tasks import Tasks
from .results import CrossValidation, LeaveOneOut, PermutationTest
from .setup.keywords import (
    PermutationKeywords,
    ScoreKeywords,
    ValidationKeywords,
    with_shared_keywords,
)
from .setup.relabellings import relabellings
from .setup.study import Study, studying
from .setup.unseen_confounds import warn_of_lone_confounds, warn_of_unseen_confounds


def _decisions_and_predictions(study: Study, values: OutOfFold) -> tuple[Array, Array]:
    """In the order of the rows of X, each of which was tested once."""
    scores = values.scores[:, values.rows.argsort()].T
    decisions = study.coding.decision_values(scores)
    return decisions, study.coding.predictions(study.data.classes, scores)


def _tested_rows(
    study: Study,
    values: OutOfFold,
    folds: Array,
    repeats: Array | None,
    training_means: Array,
    is_rebalanced: bool,
) -> TestedRows:
    """`repeats` has each fold's, if they were pooled. `training_means` are the folds' too."""
    scoring = study.keywords["scoring"]
    return TestedRows(
        classes=study.data.classes,
        coding=study.coding,
        codes=study.codes,
        units=study.row_order.independent_units(),
        values=values,
        folds=folds,
        parts=folds if repeats is None else repeats[folds],
        training_means=training_means[folds],
        centred=repeats is not None and study.scorer.centres_folds(study.codes),
        may_be_corrected=study.keywords["rebalance"] is None and not is_rebalanced,
        scoring=study.scorer if callable(scoring) else scoring,
    )


def _fold_models(study: Study, tasks: Tasks) -> tuple[Any, ...]:
    with warnings.catch_warnings(action="ignore"):  # the same fits have already given theirs
        return tuple(study.fold_model(tasks.one(t)) for t in range(tasks.size))


def validated(
    study: Study, folds: Folds, kind_of_folds: str, return_models: bool
) -> tuple[CrossValidation, Quality]:
    """The caller reviews the quality, so that any warning points at its own caller."""
    posed = folds.posed(study.codes, study.C)
    how = study.validation()
    if study.has_probabilities:  # for a calibration curve
        how = how._replace(scorer=how.scorer.with_probabilities())
    card = validate(how, posed, study.verbose, keep_values=True)
    scores = card.scores()
    pooled = bool(card.pooled[0])
    decisions = predictions = None
    if folds.partition:
        decisions, predictions = _decisions_and_predictions(study, card.values)
    tested = _tested_rows(
        study,
        card.values,
        folds=card.fold_of_value,
        repeats=repeat_of_each_fold(folds.test_counts) if pooled else None,
        training_means=card.training_means,
        is_rebalanced=folds.is_rebalanced,
    )
    result = CrossValidation(
        score=float(scores.mean()),
        scores=scores,
        decision_values=decisions,
        predictions=predictions,
        gap=card.quality.gap,
        pooled=pooled,
        confusion=None if study.coding.is_regression else tested.confusion(),
        models=_fold_models(study, posed.tasks) if return_models else None,
        folds=kind_of_folds,
        rebalanced=folds.is_rebalanced,
        multi_class=study.reported_coding(card.values.crammer_singer),
        _tested=tested,
    )
    return result, card.quality


@with_shared_keywords
def cross_validate(
    svm: Any, X: Any, y: Any, *, return_models: bool = False, **keywords: Unpack[ValidationKeywords]
) -> CrossValidation:
    """Score the model on rows that it has not seen.

    The removal of confounds, a Pipeline's steps, scaling, class weights, elimination, the choice of
    C and the calibration of probabilities all happen inside the training fold.

    Parameters
    ----------
    svm : any of the library's models, or a Pipeline that ends in one
        The settings. It is not fitted or changed.
    X, y
        As in `LinearSVM.fit`; or whatever the Pipeline's first step takes, such as text.
    return_models : bool, default=False
        Also fit a copy of `svm` on each training fold, and return those.
    **keywords

    Returns
    -------
    CrossValidation

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from widemargin import LinearSVM, cross_validate
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> round(cross_validate(LinearSVM(standardize=True), X, y).score, 2)
    0.97
    """
    options.check_flag("return_models", return_models)
    with studying(svm, X, y, keywords) as study:
        splitter = study.splitter()
        folds = splitter.split(study.codes)
        warn_of_unseen_confounds(study, folds)
        result, quality = validated(study, folds, splitter.kind, return_models)
        study.review(quality)
        return result


@with_shared_keywords
def leave_one_out(svm: Any, X: Any, y: Any, **keywords: Unpack[ScoreKeywords]) -> LeaveOneOut:
    """Predict each row from all the others.

    A row that is not a support vector needs no new fit, unless its absence changes the problem.
    All the left-out rows are scored together. To leave out whole groups, use `cross_validate`.

    Parameters
    ----------
    svm, X, y
        As in `cross_validate`.
    **keywords

    Returns
    -------
    LeaveOneOut

    Examples
    --------
    >>> from widemargin import LinearSVM, leave_one_out
    >>> leave_one_out(LinearSVM(), [[0], [1], [2], [4], [9]], [0, 0, 0, 1, 1]).predictions
    array([0, 0, 0, 0, 1])
    """
    with studying(svm, X, y, keywords) as study:
        plan = study.plan(calibrated=True)
        if study.groups is not None and plan.search is None:
            raise ValueError(
                "leave_one_out leaves out single rows, whatever their groups. To leave out whole "
                "groups, use cross_validate with cv=LeaveOneGroupOut()."
            )
        warn_of_lone_confounds(study)
        rebalancing = study.rebalancing(pooled=True)
        values, means, quality = leave_each_out(
            study.design, plan, study.codes, study.scorer, rebalancing, study.verbose
        )
        every_row = np.arange(len(study.codes))
        one_repeat = np.zeros_like(every_row)
        rebalanced = rebalancing is not None
        tested = _tested_rows(study, values, every_row, one_repeat, means, rebalanced)
        score = study.scorer.of_pool(tested.scored_values, study.codes)
        if np.isnan(score):
            raise ValueError("The score is undefined on the left-out rows. Use another scoring.")
        decisions, predictions = _decisions_and_predictions(study, values)
        return LeaveOneOut(
            score=score,
            decision_values=decisions,
            predictions=predictions,
            gap=study.review(quality),
            rebalanced=rebalanced,
            multi_class=study.reported_coding(values.crammer_singer),
            _tested=tested,
        )


@with_shared_keywords
def permutation_test(
    svm: Any, X: Any, y: Any, **keywords: Unpack[PermutationKeywords]
) -> PermutationTest:
    """Test whether the cross-validated score is better than relabelled data would give.

    The whole of `cross_validate` is repeated for each relabelling, with stratified folds drawn
    again. The p-value is (1 + those as good) / (1 + permutations).

    Parameters
    ----------
    svm, X, y
        As in `cross_validate`.
    **keywords

    Returns
    -------
    PermutationTest

    Examples
    --------
    Six subjects with one label each can be labelled in 20 ways, of which two separate them.

    >>> from widemargin import LinearSVM, permutation_test
    >>> X, y = [[-5], [-4], [-3], [3], [4], [5]], [0, 0, 0, 1, 1, 1]
    >>> found = permutation_test(LinearSVM(), X, y, cv=3)
    >>> found.score, found.pvalue, found.exact
    (1.0, 0.1, True)
    """
    with studying(svm, X, y, keywords) as study:
        drawn = relabellings(study)
        splitter = study.splitter(drawn)
        how = study.validation()
        folds = splitter.split(study.codes)
        warn_of_unseen_confounds(study, folds)
        true = validate(how, folds.posed(study.codes, study.C), keep_values=True)
        score = float(true.scores().mean())
        relabelled = Relabelled(study.codes, drawn.null, splitter, folds)
        linear = linear_null(study.formulation, study.scorer, how.pooled, relabelled)
        null = validate_relabellings(how, relabelled, linear, study.verbose)
        n_as_good = int(np.count_nonzero(at_least(null.scores, score)))
        return PermutationTest(
            score=score,
            pvalue=(1 + n_as_good) / (1 + len(null.scores)),
            exact=drawn.exhaustive,
            permutation_scores=np.append(score, null.scores) if drawn.exhaustive else null.scores,
            permutations=drawn.maps,
            gap=study.review(true.quality, null.quality),
            shuffle=drawn.kind,
            conditional=drawn.conditional,
            folds=splitter.kind,
            rebalanced=folds.is_rebalanced or splitter.kept_rows is not None,
            multi_class=study.reported_coding(true.values.crammer_singer),
        )
