"""The solution as C varies."""

from typing import Any

import numpy as np

from ..inputs import options
from ..resampling import path
from ..resampling.batches import progress
from ..resampling.fitters.assemble import prepared
from ..resampling.range_of_C import default_range
from .results import RegularizationPath
from .setup.study import require_features, studying


def regularization_path(
    svm: Any,
    X: Any,
    y: Any,
    *,
    Cs: Any = 20,
    sample_weight: Any = None,
    confounds: Any = None,
    n_jobs: int | None = None,
    verbose: bool | None = None,
) -> RegularizationPath:
    """Fit at each value of C, each from the last, until the hard margin makes the rest the same.

    Parameters
    ----------
    svm : LinearSVM, LinearSVR, MinNormClassifier, or a Pipeline that ends in one
        The settings. Its own C is not used.
    X, y, sample_weight, confounds
        As in `cross_validate`.
    Cs : int or array-like, default=20
        The values of C, in any order, or how many to spread over a range taken from the data.
    n_jobs, verbose : default=None
        None takes them from `svm`.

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
    with studying(
        svm, X, y, sample_weight, None, n_jobs, verbose, confounds, uses_own_C=False
    ) as study:
        values = options.values_of_C(Cs, study.svm)
        task = study.full_task()
        stage = prepared(study.design, study.plan_at_fixed_C(), task)
        fitter = stage.svm()
        scale = stage.scale_back(fitter.column_scale(task))
        if isinstance(values, int):
            values = default_range(fitter, task, values)
        problems = study.plain_problems()
        lines = np.empty((len(values), len(problems), study.design.shape[1] + 1))
        n_support = np.empty(len(values), np.intp)
        qualities = []
        with progress("Values of C", len(values), study.verbose) as advance:
            for place, fits in path.along(fitter, task, values, lines=True):
                lines[place] = stage.map_back(fits.lines[0, problems])
                n_support[place] = np.count_nonzero(fits.beta[0].any(axis=0))
                qualities.append(fits.quality)
                advance(1)
        return RegularizationPath(
            Cs=values,
            coefs=lines[..., :-1],
            intercepts=lines[..., -1],
            n_support=n_support,
            gap=study.review(*qualities),
            scale=study.reported_scale(scale),
        )
