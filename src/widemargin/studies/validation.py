"""How well the model predicts, and whether that could be chance."""

import warnings
from typing import Any

import numpy as np

from ..estimators.linear import decision_values, predicted_labels
from ..inputs import options
from ..machine.arrays import Array
from ..resampling.cross_validation import linear_null, validate, validate_relabellings
from ..resampling.folds import Folds, fold_tasks
from ..resampling.leave_one_out import leave_each_out
from ..resampling.relabelled import Relabelled
from ..scoring.scorecard import repeat_of_each_fold
from ..scoring.scorer import OutOfFold, at_least
from ..scoring.tested_rows import TestedRows
from .results import CrossValidation, LeaveOneOut, PermutationTest
from .setup.relabellings import relabellings
from .setup.study import Study, studying
from .setup.unseen_confounds import warn_of_lone_confounds, warn_of_unseen_confounds


def _decisions_and_predictions(study: Study, values: OutOfFold) -> tuple[Array, Array]:
    """In the order of the rows of X, each of which was tested once."""
    scores = values.scores[:, values.rows.argsort()].T
    decisions = decision_values(study.coding, scores)
    return decisions, predicted_labels(study.coding, study.data.classes, scores)


def _fold_models(study: Study, folds: Folds, n_features: Any) -> tuple[Any, ...]:
    tasks = fold_tasks(study.codes[None], [folds], study.C, lambda _: "").tasks
    with warnings.catch_warnings(action="ignore"):  # the same fits have already given theirs
        return tuple(study.fold_model(tasks.one(t), n_features) for t in range(tasks.size))


def cross_validate(
    svm: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    groups: Any = None,
    scoring: Any = None,
    sample_weight: Any = None,
    n_features: int | None = None,
    pooled: bool | None = None,
    rebalance: bool | None = None,
    confounds: Any = None,
    return_models: bool = False,
    n_jobs: int | None = None,
    verbose: bool | None = None,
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
    cv : int, splitter or iterable, default=5
        As in scikit-learn, except that an integer keeps each of `groups` in one fold. Without
        groups it keeps each stretch of one label whole if neighbouring rows are alike, as scans
        are; and it deals the rows out in turn if they are sorted by a regression's target.
    groups : array-like of shape (n_samples,), default=None
    scoring : str, callable or None, default=None
        As in scikit-learn. None is accuracy, or for regression R^2.
    sample_weight : array-like of shape (n_samples,), default=None
        It weights the fits, the choice of C and the regression on `confounds`. It does not weight
        a Pipeline's steps, or the scores that are returned.
    n_features : int, default=None
        Eliminate down to this many features, as `eliminate_features` does by default.
    pooled : bool or None, default=None
        True scores all the out-of-fold values together, once for each repeat of the folds, and
        False scores each fold. None pools R^2. It pools other scores if a test fold holds only one
        class, as under leave-one-out, unless they are means over rows, as accuracy is.
    rebalance : bool or None, default=None
        Drop training rows at random, until all the folds have the same class counts. None does so
        where folds of one class are pooled, as that score would otherwise be too low. It also takes
        each fold's training mean off the predictions of a pooled correlation; False does not.
    confounds : array-like of shape (n_samples, n_confounds), default=None
        Each column of X is regressed on these and a constant in the training rows. That fit is
        subtracted from the training and the test rows, before any other step. A column of up to
        ten whole numbers, each in several rows, is taken as categories.
    return_models : bool, default=False
        Also fit a copy of `svm` on each training fold, and return those.
    n_jobs, verbose : default=None
        None takes them from `svm`.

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
    with studying(svm, X, y, sample_weight, groups, n_jobs, verbose, confounds, rebalance) as study:
        scorer = study.scorer(scoring, n_features=n_features)
        splitter = study.splitter(cv, scorer, pooled)
        folds = splitter.split(study.codes)
        warn_of_unseen_confounds(study, folds)
        how = study.validation(scorer, pooled, n_features)
        validated = validate(how, study.codes, folds, study.verbose, keep_values=True)
        decisions = predictions = None
        if folds.partition:
            decisions, predictions = _decisions_and_predictions(study, validated.out_of_fold)
        tested = TestedRows.of(
            study,
            scoring,
            scorer,
            validated.out_of_fold,
            folds=validated.fold_of_value,
            repeats=repeat_of_each_fold(folds.test_counts) if validated.pooled else None,
            training_means=validated.training_means,
        )
        return CrossValidation(
            score=validated.mean,
            scores=validated.fold_scores,
            decision_values=decisions,
            predictions=predictions,
            gap=study.review(validated.quality),
            pooled=validated.pooled,
            confusion=None if study.coding.is_regression else tested.confusion(),
            models=_fold_models(study, folds, n_features) if return_models else None,
            folds=splitter.kind,
            rebalanced=folds.is_rebalanced,
            _tested=tested,
        )


def leave_one_out(
    svm: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    scoring: Any = None,
    sample_weight: Any = None,
    rebalance: bool | None = None,
    confounds: Any = None,
    n_jobs: int | None = None,
    verbose: bool | None = None,
) -> LeaveOneOut:
    """Predict each row from all the others.

    A row that is not a support vector needs no new fit, unless its absence changes the problem.

    Parameters
    ----------
    svm, X, y, sample_weight, rebalance, confounds, n_jobs, verbose
        As in `cross_validate`.
    groups : array-like of shape (n_samples,), default=None
        For the inner folds of a `LinearSVMCV`. To leave out whole groups, use `cross_validate`.
    scoring : str, callable or None, default=None
        Applied once, to all the left-out rows together. None is accuracy, or for regression R^2.

    Returns
    -------
    LeaveOneOut

    Examples
    --------
    >>> from widemargin import LinearSVM, leave_one_out
    >>> leave_one_out(LinearSVM(), [[0], [1], [2], [4], [9]], [0, 0, 0, 1, 1]).predictions
    array([0, 0, 0, 0, 1])
    """
    with studying(svm, X, y, sample_weight, groups, n_jobs, verbose, confounds, rebalance) as study:
        scorer = study.scorer(scoring)
        plan = study.plan(calibrated=True)
        if groups is not None and plan.search is None:
            raise ValueError(
                "leave_one_out leaves out single rows, whatever their groups. To leave out whole "
                "groups, use cross_validate with cv=LeaveOneGroupOut()."
            )
        warn_of_lone_confounds(study)
        rebalancing = study.rebalancing(scorer, pooled=True)
        values, means, quality = leave_each_out(
            study.design, plan, study.codes, scorer, rebalancing, study.verbose
        )
        every_row = np.arange(len(study.codes))
        one_repeat = np.zeros_like(every_row)
        tested = TestedRows.of(study, scoring, scorer, values, every_row, one_repeat, means)
        score = scorer.of_pool(tested.scored_values, study.codes)
        if np.isnan(score):
            raise ValueError("The score is undefined on the left-out rows. Use another scoring.")
        decisions, predictions = _decisions_and_predictions(study, values)
        return LeaveOneOut(
            score=score,
            decision_values=decisions,
            predictions=predictions,
            gap=study.review(quality),
            rebalanced=rebalancing is not None,
            _tested=tested,
        )


def permutation_test(
    svm: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    groups: Any = None,
    scoring: Any = None,
    sample_weight: Any = None,
    n_features: int | None = None,
    pooled: bool | None = None,
    rebalance: bool | None = None,
    n_permutations: int = 1000,
    shuffle: str = "auto",
    blocks: Any = None,
    permutations: Any = None,
    random_state: Any = 0,
    confounds: Any = None,
    n_jobs: int | None = None,
    verbose: bool | None = None,
) -> PermutationTest:
    """Test whether the cross-validated score is better than relabelled data would give.

    The whole of `cross_validate` is repeated for each relabelling, with stratified folds drawn
    again. The p-value is (1 + those as good) / (1 + permutations). Where the distinct relabellings
    are no more than `n_permutations`, all are tried and the p-value is exact.

    Parameters
    ----------
    svm, X, y, cv, scoring, n_features, pooled, rebalance, n_jobs, verbose
        As in `cross_validate`.
    groups : array-like of shape (n_samples,), default=None
        For `cv`, and for `shuffle`.
    sample_weight : array-like of shape (n_samples,), default=None
        A weight stays with its row.
    n_permutations : int, default=1000
    shuffle : {"auto", "within", "between", "stretches"}, default="auto"
        "within" permutes the labels inside each group, and "between" swaps those of whole groups.
        "stretches" moves each stretch of one label whole, inside its group. "auto" goes between
        the groups if most hold one label, and by stretches if neighbouring rows are alike.
    blocks : array-like of shape (n_samples,), default=None
        Rows with one block id have one label and move together, inside their group.
    permutations : array-like of shape (n_permutations, n_samples), default=None
        Your own index maps, in place of the three above.
    random_state : int, NumPy generator or None, default=0
    confounds : array-like of shape (n_samples, n_confounds), default=None
        As in `cross_validate`. They stay with their rows, and the labels are shuffled given them,
        which tests for a signal beyond them. "within" and "between" shuffle without regard to them.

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
    with studying(svm, X, y, sample_weight, groups, n_jobs, verbose, confounds, rebalance) as study:
        scorer = study.scorer(scoring, n_features=n_features)
        drawn = relabellings(study, n_permutations, shuffle, blocks, permutations, random_state)
        splitter = study.splitter(cv, scorer, pooled, quiet=True)
        how = study.validation(scorer, pooled, n_features)
        folds = splitter.split(study.codes)
        warn_of_unseen_confounds(study, folds)
        true = validate(how, study.codes, folds)
        relabelled = Relabelled(study.codes, drawn.null, splitter, folds)
        linear = linear_null(study.formulation, scorer, pooled, relabelled)
        null = validate_relabellings(how, relabelled, linear, study.verbose)
        n_as_good = int(np.count_nonzero(at_least(null.scores, true.mean)))
        return PermutationTest(
            score=true.mean,
            pvalue=(1 + n_as_good) / (1 + len(null.scores)),
            exact=drawn.exhaustive,
            permutation_scores=np.append(true.mean, null.scores)
            if drawn.exhaustive
            else null.scores,
            permutations=drawn.maps,
            gap=study.review(true.quality, null.quality),
            shuffle=drawn.kind,
            conditional=drawn.conditional,
            folds=splitter.kind,
            rebalanced=folds.is_rebalanced,
        )
