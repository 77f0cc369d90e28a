"""A cross-validated score for each of many sets of columns, and the test of that map."""

from collections.abc import Iterator
from functools import partial
from typing import Any, Unpack

import numpy as np

from ..machine.arrays import Array
from .maps import MapLayout, MapRun
from .neighborhoods import adjacency_matrix, column_sets
from .results import MapTest
from .setup.keywords import FoldKeywords, MapKeywords, with_shared_keywords
from .setup.relabellings import relabellings_of_map
from .setup.study import require_features, studying


def _layout(neighborhoods: Any, d: int, adjacency: Any = None) -> MapLayout:
    sets = column_sets(neighborhoods, d)
    return MapLayout(sets, "neighborhood", adjacency_matrix(adjacency, len(sets)))


def _held_columns(neighborhoods: Any, d: int) -> Array:
    """The mask of the columns that are in any set."""
    is_held = np.zeros(d, bool)
    for columns in column_sets(neighborhoods, d):
        is_held[columns] = True
    return is_held


def _rereadable(neighborhoods: Any) -> Any:
    return list(neighborhoods) if isinstance(neighborhoods, Iterator) else neighborhoods


@with_shared_keywords
def searchlight(
    svm: Any, X: Any, y: Any, *, neighborhoods: Any, **keywords: Unpack[FoldKeywords]
) -> Array:
    """Cross-validate the model on each set of columns.

    Parameters
    ----------
    svm, X, y
        As in `cross_validate`. All sets share the same folds.
    neighborhoods : matrix of shape (n_sets, n_features), or a list of lists of columns
        In a matrix, dense or sparse, the non-zeros of each row are one set. A column of X that is
        in no set may hold NaN.
    **keywords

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
    require_features(svm, "searchlight")
    neighborhoods = _rereadable(neighborhoods)
    held = partial(_held_columns, neighborhoods)
    with studying(svm, X, y, keywords, read_columns=held) as study:
        layout = _layout(neighborhoods, study.design.shape[1])
        result, quality = MapRun(study, layout).run()
        study.review(quality)
        return result.scores


@with_shared_keywords
def searchlight_test(
    svm: Any,
    X: Any,
    y: Any,
    *,
    neighborhoods: Any,
    adjacency: Any = None,
    **keywords: Unpack[MapKeywords],
) -> MapTest:
    """A searchlight map with p-values, from one set of relabellings for all its neighbourhoods.

    It is quickest by far with a `MinNormClassifier` and folds that do not depend on the labels.
    Under an active ``dask.distributed`` client, its workers share the neighbourhoods.
    ``n_permutations=0`` gives the scores alone.

    Parameters
    ----------
    svm, X, y
        As in `cross_validate`.
    neighborhoods
        As in `searchlight`.
    adjacency : matrix of shape (n_sets, n_sets), default=None
        Its non-zeros join the sets whose centres are neighbours. With it, clusters are tested too.
    **keywords

    Returns
    -------
    MapTest

    Examples
    --------
    >>> import numpy as np
    >>> from widemargin import MinNormClassifier, searchlight_test, spheres
    >>> X, y = np.random.default_rng(0).standard_normal((60, 40)), np.arange(60) % 2
    >>> X[:, 20] += 3 * y
    >>> near = spheres(np.arange(40), radius=1)
    >>> found = searchlight_test(MinNormClassifier(C=1.0), X, y, neighborhoods=near)
    >>> np.flatnonzero(found.pvalues_fwer <= 0.01)
    array([19, 20, 21])
    """
    require_features(svm, "searchlight_test")
    neighborhoods = _rereadable(neighborhoods)
    held = partial(_held_columns, neighborhoods)
    with studying(svm, X, y, keywords, read_columns=held) as study:
        layout = _layout(neighborhoods, study.design.shape[1], adjacency)
        result, quality = MapRun(study, layout, relabellings_of_map(study)).run()
        study.review(quality)
        return result
