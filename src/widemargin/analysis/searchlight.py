"""A cross-validated score for each of many sets of columns."""

from itertools import chain
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..design import Design, as_design
from ..design.kinds import to_host
from ..estimators.study import studying
from ..machine.arrays import Array
from ..resampling import studies
from ..resampling.batches import in_batches
from ..resampling.fitters.assemble import fitter_for
from ..resampling.tasks import Quality


def _column_sets(neighborhoods: Any, d: int) -> list[Array]:
    if isinstance(neighborhoods, np.ndarray) and neighborhoods.shape[1:] == (d,):
        indices = neighborhoods.dtype.kind in "iu" and not np.isin(neighborhoods, (0, 1)).all()
        neighborhoods = neighborhoods if indices else sp.csr_array(neighborhoods != 0)
    if sp.issparse(neighborhoods):
        if neighborhoods.shape[1:] != (d,):
            raise ValueError(
                f"neighborhoods has shape {neighborhoods.shape}, and X has {d} columns. An "
                "adjacency matrix needs one column for each of X's."
            )
        adjacency = sp.csr_array(neighborhoods, copy=True) != 0
        neighborhoods = np.split(adjacency.indices, adjacency.indptr[1:-1])
    sets = []
    for number, given in enumerate(neighborhoods if np.iterable(neighborhoods) else []):
        own = np.asarray(sorted(given) if isinstance(given, set) else given)
        own = np.flatnonzero(own) if own.dtype == bool and own.shape == (d,) else own
        listed = own.ndim == 1 and len(own) and own.dtype.kind in "iu"
        if not (listed and 0 <= own.min() <= own.max() < d):
            raise ValueError(
                f"Entry {number} of neighborhoods is {np.array2string(own, threshold=8)}. Each "
                f"must hold one or more column numbers from 0 to {d - 1}."
            )
        sets.append(np.unique(own))
    if not sets:
        raise ValueError("neighborhoods is empty. Give an adjacency matrix, or lists of columns.")
    return sets


def searchlight(
    svm: Any,
    X: Any,
    y: Any,
    *,
    neighborhoods: Any,
    cv: Any = 5,
    groups: Any = None,
    scoring: Any = None,
    sample_weight: Any = None,
    pooled: bool | None = None,
    n_jobs: int | None = None,
    verbose: bool | None = None,
) -> Array:
    """Cross-validate the model on each set of columns.

    Parameters
    ----------
    svm, X, y, cv, groups, scoring, sample_weight, pooled, n_jobs, verbose
        As in `cross_validate`. All sets share the same folds.
    neighborhoods : matrix of shape (n_sets, n_features), or a list of lists of columns
        In a matrix, dense or sparse, the non-zeros of each row are one set.

    Returns
    -------
    ndarray of shape (n_sets,)
        The mean score over the folds. A `ConvergenceWarning` reports any fit with a gap above tol.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from widemargin import LinearSVM, searchlight
    >>> X, y = load_iris(return_X_y=True)
    >>> sepals, petals = searchlight(LinearSVM(), X, y, neighborhoods=[[0, 1], [2, 3]])
    >>> bool(sepals < 0.85 < petals)
    True
    """
    with studying(svm, X, y, sample_weight, groups, n_jobs, verbose) as study:
        sets, codes = _column_sets(to_host(neighborhoods), study.design.shape[1]), study.codes
        folds = study.splitter(cv).split(codes)

        design = study.design
        # A trip to a cluster or a device fetches the columns of many sets at once.
        size = min(1 + len(sets) // 64, 256) if design.remote else 1

        def union(index: Array) -> Array:
            own = [sets[k] for k in index]
            return own[0] if len(own) == 1 else np.unique(np.concatenate(own))

        def validate(k: int, part: Design) -> tuple[float, Quality]:
            how = study.scoring(scoring, pooled, sets[k])
            fitter = fitter_for(part, study.plan(sets[k], how.scorer.reads_probabilities))
            found = studies.validate(fitter, codes, folds, study.C, how, of=f" of neighborhood {k}")
            return found.scores.mean(), found.quality

        def run(index: Array, data: Any) -> list[tuple[float, Quality]]:
            part, held = as_design(data), union(index)
            part = part.at_hand() if part.remote else part
            if len(index) == 1:
                return [validate(index[0], part)]
            return [validate(k, part.columns(np.searchsorted(held, sets[k]))) for k in index]

        def view(index: Array) -> Design:
            return design.columns(union(index))

        found = in_batches(run, len(sets), size, "Neighborhoods", study.verbose, design, view)
        scores, qualities = zip(*chain.from_iterable(found), strict=True)
        study.review(*qualities)
        return np.array(scores)
