"""A cross-validated score for each of many sets of columns."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from ..design import Design, as_design
from ..design.kinds import to_host
from ..estimators.study import check_pooled, studying
from ..machine.arrays import Array
from ..resampling.batches import in_batches
from ..resampling.cross_validation import Validation, validate
from ..resampling.fitters.assemble import fitter_for
from ..resampling.tasks import Quality

# A trip to a cluster or a device fetches the columns of many sets at once.
TRIPS = 64  # about how many there are, so that the workers can share them evenly
MOST_SETS_PER_TRIP = 256


class _Outcome(NamedTuple):
    score: float
    quality: Quality


def _is_dense_adjacency(given: Any, d: int) -> bool:
    """An array of d columns might also list d column numbers for each set."""
    if not isinstance(given, np.ndarray) or given.shape[1:] != (d,):
        return False
    return given.dtype.kind not in "iu" or bool(np.isin(given, (0, 1)).all())


def _rows_of_adjacency(matrix: Any, d: int) -> list[Array]:
    if matrix.shape[1:] != (d,):
        raise ValueError(
            f"neighborhoods has shape {matrix.shape}, and X has {d} columns. An "
            "adjacency matrix needs one column for each of X's."
        )
    adjacency = sp.csr_array(matrix, copy=True) != 0
    return np.split(adjacency.indices, adjacency.indptr[1:-1])


def _column_set(given: Any, number: int, d: int) -> Array:
    """One neighbourhood, from column numbers or a mask, as distinct columns in ascending order."""
    columns = np.asarray(sorted(given) if isinstance(given, set) else given)
    is_mask = columns.dtype == bool and columns.shape == (d,)
    if is_mask:
        columns = np.flatnonzero(columns)
    are_integers = columns.ndim == 1 and len(columns) > 0 and columns.dtype.kind in "iu"
    if not are_integers or columns.min() < 0 or columns.max() >= d:
        raise ValueError(
            f"Entry {number} of neighborhoods is {np.array2string(columns, threshold=8)}. Each "
            f"must hold one or more column numbers from 0 to {d - 1}."
        )
    return np.unique(columns)


def _column_sets(neighborhoods: Any, d: int) -> list[Array]:
    if _is_dense_adjacency(neighborhoods, d):
        neighborhoods = sp.csr_array(neighborhoods != 0)
    if sp.issparse(neighborhoods):
        neighborhoods = _rows_of_adjacency(neighborhoods, d)
    listed = neighborhoods if np.iterable(neighborhoods) else []
    sets = [_column_set(given, number, d) for number, given in enumerate(listed)]
    if not sets:
        raise ValueError("neighborhoods is empty. Give an adjacency matrix, or lists of columns.")
    return sets


def _union(sets: list[Array], index: Array) -> Array:
    if len(index) == 1:
        return sets[index[0]]
    return np.unique(np.concatenate([sets[number] for number in index]))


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
        design = study.design
        sets = _column_sets(to_host(neighborhoods), design.shape[1])
        folds = study.splitter(cv).split(study.codes)
        check_pooled(pooled)

        def validate_set(number: int, own_design: Design) -> _Outcome:
            scorer = study.scorer(scoring, sets[number])
            plan = study.plan(calibrated=scorer.reads_probabilities, columns=sets[number])
            how = Validation(fitter_for(own_design, plan), study.C, scorer, pooled)
            validated = validate(how, study.codes, folds, suffix=f" of neighborhood {number}")
            return _Outcome(validated.mean, validated.quality)

        def view(index: Array) -> Design:
            return design.columns(_union(sets, index))

        def run(index: Array, sent: Any) -> list[_Outcome]:
            """`sent` is view(index), or on a worker its array."""
            shared = as_design(sent).fetched()
            if len(index) == 1:
                return [validate_set(index[0], shared)]
            union = _union(sets, index)
            outcomes = []
            for number in index:
                places = np.searchsorted(union, sets[number])
                outcomes.append(validate_set(number, shared.columns(places)))
            return outcomes

        size = 1 if study.data.X.is_here else min(1 + len(sets) // TRIPS, MOST_SETS_PER_TRIP)
        batches = in_batches(run, len(sets), size, "Neighborhoods", study.verbose, design, view)
        outcomes = [outcome for batch in batches for outcome in batch]
        study.review(*(outcome.quality for outcome in outcomes))
        return np.array([outcome.score for outcome in outcomes])
