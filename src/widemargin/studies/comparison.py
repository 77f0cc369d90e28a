"""Whether one model is better than another."""

from typing import Any, Unpack

import numpy as np
from sklearn.base import is_regressor

from ..inputs import kernels, options
from ..scoring.difference import difference_of
from ..steps.from_sklearn.unfitted import parts_of
from .results import Comparison
from .setup.keywords import ValidationKeywords, with_shared_keywords
from .setup.study import Study, require_a_model, studying
from .setup.unseen_confounds import warn_of_unseen_confounds
from .validation import validated


def _require_one_kind(first: Any, second: Any) -> None:
    require_a_model(first, "first")
    require_a_model(second, "second")
    models = [parts_of(own).model for own in (first, second)]
    if is_regressor(models[0]) != is_regressor(models[1]):
        first_name, second_name = (type(model).__name__ for model in models)
        raise ValueError(
            f"compare got a {first_name} and a {second_name}, and the scores of a classifier and "
            "of a regression cannot be compared. Pass two classifiers, or two regressions."
        )
    if kernels.is_precomputed(models[0]) != kernels.is_precomputed(models[1]):
        raise ValueError(
            "One model has kernel='precomputed' and the other takes features, and compare gives "
            "both the same X. Pass two models of one kind."
        )


def _share_the_order_of_rows(first: Study, second: Study) -> None:
    """Their steps may read different columns. The rows are a series if either model sees one."""
    if first.groups is None and second.row_order.keeps_stretches:
        first.row_order = second.row_order


@with_shared_keywords
def compare(
    first: Any,
    second: Any,
    X: Any,
    y: Any,
    *,
    return_models: bool = False,
    **keywords: Unpack[ValidationKeywords],
) -> Comparison:
    """Cross-validate two models on the same folds, and test the difference of their scores.

    To compare sets of features, begin each Pipeline with a step that picks its columns.

    Parameters
    ----------
    first, second : any of the library's models, or Pipelines that end in one
        Two classifiers, or two regressions. They are not fitted or changed.
    X, y, return_models
        As in `cross_validate`.
    **keywords

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from widemargin import LinearSVM, compare
    >>> X, y = load_wine(return_X_y=True)
    >>> found = compare(LinearSVM(0.01, standardize=True), LinearSVM(1e-4), X, y)
    >>> found.scores.round(2), found.pvalue < 0.001
    (array([0.98, 0.7 ]), True)
    """
    options.check_flag("return_models", return_models)
    _require_one_kind(first, second)
    with studying(first, X, y, keywords) as one, studying(second, X, y, keywords) as other:
        _share_the_order_of_rows(one, other)
        splitter = one.splitter()
        folds = splitter.split(one.codes)
        warn_of_unseen_confounds(one, folds)
        results = []
        for study in (one, other):
            result, quality = validated(study, folds, splitter.kind, return_models)
            study.review(quality)
            results.append(result)
        of_first, of_second = results
        fold_scores = np.array([of_first.scores, of_second.scores])
        difference = difference_of(of_first._tested_rows(), of_second._tested_rows(), fold_scores)
        return Comparison(
            scores=np.array([of_first.score, of_second.score]),
            difference=difference.value,
            interval=difference.interval,
            pvalue=difference.pvalue,
            gap=max(of_first.gap, of_second.gap),
            first=of_first,
            second=of_second,
        )
