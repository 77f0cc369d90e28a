"""Which features the model needs, and where its signal shows."""

import copy
from typing import Any, Unpack

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from ..inputs import matrix_checks, options
from ..machine.arrays import Array
from ..machine.threads import thread_budget
from ..model.steps import sources
from ..resampling.fitters.assemble import prepared
from ..steps.elimination import Eliminate
from ..steps.from_sklearn.unfitted import parts_of
from .results import Elimination
from .setup.keywords import GroupKeywords, with_shared_keywords
from .setup.study import ELIMINATION_STEP, require_features, studying


@with_shared_keywords
def eliminate_features(
    svm: Any,
    X: Any,
    y: Any,
    *,
    n_features: int,
    step: float = ELIMINATION_STEP,
    **keywords: Unpack[GroupKeywords],
) -> Elimination:
    """Fit, drop the features with the smallest weights, and repeat, as scikit-learn's RFE does.

    Under `standardize` the weights are ranked in standardised units. A Pipeline's steps are fitted
    once, and any columns that they drop are ranked last.

    A score on the surviving features of the same rows is biased. To measure how well they
    predict, pass `n_features` to `cross_validate` or `permutation_test` instead.

    Parameters
    ----------
    svm, X, y
        As in `cross_validate`. A `LinearSVMCV` chooses C again at every step.
    n_features : int
        How many survive.
    step : int or float, default=0.1
        How many go at a time, or what share of the original number.
    **keywords

    Returns
    -------
    Elimination

    Examples
    --------
    >>> from widemargin import LinearSVM, eliminate_features
    >>> X = [[0, 1, -2], [1, 0, -3], [0, 2, 3], [1, 1, 2]]
    >>> eliminate_features(LinearSVM(), X, [0, 0, 1, 1], n_features=1).support
    array([False, False,  True])
    """
    require_features(svm, "eliminate_features")
    with studying(svm, X, y, keywords) as study:
        task = study.full_task()
        stage = prepared(study.design, study.plan(), task)
        d = stage.design.shape[1]
        columns = sources(stage.fitted_steps, np.arange(d))
        n_features = options.count("n_features", n_features, most=d)
        elimination = Eliminate(n_features, options.elimination_step(step))
        ranked = elimination.rank(stage.svm(), task, study.verbose)
        ranking = np.full(study.design.shape[1], ranked.ranking.max() + 1)
        ranking[columns] = ranked.ranking
        gap = study.review(ranked.fit.quality)
        return Elimination(support=ranking == 1, ranking=ranking, gap=gap)


def _scores_after_steps(steps: list[Any], model: Any, X: Any, W: Array) -> Array:
    """(problems, n_samples), without the intercepts."""
    X = copy.deepcopy(X)  # a step with copy=False writes to it
    for step in steps:
        X = step.transform(X)
    return matrix_checks.check_matrix(model, X, reset=False).products(W).T


def activation_pattern(model: Any, X: Any) -> Array:
    """cov(X) w: how much each feature varies with the model's score (Haufe et al., 2014).

    A weight can be large only because it cancels noise in another feature. The pattern shows where
    the signal is. cov(X) is never formed, and has the divisor n - 1. The pattern is in the units of
    X: divide it by the columns' deviations to compare features whose units differ.

    Parameters
    ----------
    model : fitted linear model, or a fitted Pipeline that ends in one
        A Pipeline's pattern is the covariance of the columns of X, before any step, with its score.
    X : array-like or sparse matrix of shape (n_samples, n_features)

    Returns
    -------
    ndarray with the shape of ``model.coef_``, and a column for each of X's

    Examples
    --------
    The second feature is pure noise, which the model uses to clean the first.

    >>> from widemargin import LinearSVM, activation_pattern
    >>> X, y = [[-4, -3], [2, 3], [-2, -3], [4, 3]], [0, 0, 1, 1]
    >>> model = LinearSVM(C=10).fit(X, y)
    >>> model.coef_.round(6), abs(activation_pattern(model, X)).round(6)
    (array([[ 1., -1.]]), array([[1.333333, 0.      ]]))
    """
    require_features(model, "activation_pattern")
    steps, model = parts_of(model)
    check_is_fitted(model, "coef_")
    if steps:  # the first of which checks the columns
        matrix = matrix_checks.check_matrix(BaseEstimator(), X, reset=True)
    else:
        matrix = matrix_checks.check_matrix(model, X, reset=False)
    n_samples = matrix.shape[0]
    if n_samples < 2:
        raise ValueError("X has one row, and a covariance needs at least two. Pass the training X.")
    with thread_budget(None):
        matrix.require_finite()
        design, _ = matrix.design().centred()
        W = np.array(model.coef_, np.float64, order="C", ndmin=2)
        scores = _scores_after_steps(steps, model, X, W) if steps else design.dot(W)
        centred_scores = np.ascontiguousarray(scores - scores.mean(axis=1, keepdims=True))
        pattern = design.tdot(centred_scores) / (n_samples - 1)
        return pattern.reshape(*np.shape(model.coef_)[:-1], -1)
