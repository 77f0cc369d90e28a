"""The solution as C varies."""

from typing import Any, Unpack

import numpy as np

from ..inputs import options
from ..model.steps import scale_before
from ..resampling import path
from ..resampling.fitters.assemble import prepared
from ..resampling.range_of_C import default_range
from ..tasks.batches import progress
from .results import RegularizationPath
from .setup.keywords import DataKeywords, with_shared_keywords
from .setup.study import require_features, studying


@with_shared_keywords
def regularization_path(
    svm: Any, X: Any, y: Any, *, Cs: Any = 20, **keywords: Unpack[DataKeywords]
) -> RegularizationPath:
    """Fit at each value of C, each from the last, until the hard margin makes the rest the same.

    Parameters
    ----------
    svm : LinearSVM, LinearSVR, MinNormClassifier, or a Pipeline that ends in one
        The settings. Its own C is not used.
    X, y
        As in `cross_validate`.
    Cs : int or array-like, default=20
        The values of C, in any order, or how many to spread over a range taken from the data.
    **keywords

    Returns
    -------
    RegularizationPath

    Examples
    --------
    >>> from widemargin import LinearSVM, regularization_path
    >>> found = regularization_path(LinearSVM(), [[-1], [1]], [0, 1], Cs=[0.1, 0.4, 1, 10])
    >>> found.coefs.ravel().round(6)
    array([0.2, 0.8, 1. , 1. ])
    """
    require_features(svm, "regularization_path")
    with studying(svm, X, y, keywords, uses_own_C=False) as study:
        values = options.values_of_C(Cs, study.svm)
        task = study.full_task()
        stage = prepared(study.design, study.plan_at_fixed_C(), task)
        fitter = stage.svm()
        scale = scale_before(stage.fitted_steps, fitter.column_scale(task))
        if isinstance(values, int):
            values = default_range(fitter, task, values)
        problems = study.plain_problems()
        coefs = np.empty((len(values), len(problems), study.design.shape[1]))
        intercepts = np.empty((len(values), len(problems)))
        n_support = np.empty(len(values), np.intp)
        qualities = []
        with progress("Values of C", len(values), study.verbose) as advance:
            for place, fits in path.along(fitter, task, values, with_coef=True):
                in_columns_of_X = fits.traced(stage.fitted_steps)
                coefs[place] = in_columns_of_X.coef[0, problems]
                intercepts[place] = in_columns_of_X.intercept[0, problems]
                n_support[place] = np.count_nonzero(fits.beta[0].any(axis=0))
                qualities.append(fits.quality)
                advance(1)
        return RegularizationPath(
            Cs=values,
            coefs=coefs,
            intercepts=intercepts,
            n_support=n_support,
            gap=study.review(*qualities),
            scale=study.reported_scale(scale),
            multi_class=study.reported_coding(fits.crammer_singer),
        )
