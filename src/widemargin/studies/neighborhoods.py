"""The sets of columns of a searchlight, and which of them are neighbours."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.spatial import KDTree

from ..design.foreign_arrays import to_host
from ..inputs import options
from ..machine.arrays import Array

ROUNDING = 1e-9  # of the radius, so that a point at exactly that distance is always inside


def spheres(coordinates: Any, radius: float) -> Any:
    """For each point, the points within a radius of it, itself included.

    Parameters
    ----------
    coordinates : array-like of shape (n_points, n_axes)
        Of the columns of X, such as each voxel's place in millimetres.
    radius : float
        In the same units.

    Returns
    -------
    sparse array of shape (n_points, n_points)
        For `neighborhoods`; or, with a radius of one voxel, for `adjacency`.

    Examples
    --------
    >>> from widemargin import spheres
    >>> spheres([[0, 0], [0, 3], [4, 3]], radius=4).toarray().astype(int)
    array([[1, 1, 0],
           [1, 1, 1],
           [0, 1, 1]])
    """
    points = np.asarray(to_host(coordinates), np.float64)
    if points.ndim == 1:
        points = points[:, None]
    if points.ndim != 2 or points.size == 0 or not np.isfinite(points).all():
        raise ValueError(
            f"coordinates has shape {np.shape(coordinates)}. It needs a row for each point, and "
            "every value must be finite."
        )
    radius = options.not_negative("radius", radius)
    first, second = KDTree(points).query_pairs(radius * (1 + ROUNDING), output_type="ndarray").T
    n = len(points)
    pairs = sp.csr_array((np.ones(len(first), bool), (first, second)), shape=(n, n))
    return (pairs + pairs.T + sp.eye_array(n, dtype=bool)).tocsr()


def adjacency_matrix(given: Any, n_sets: int) -> Any:
    """`adjacency` as a CSR array, or None."""
    if given is None:
        return None
    shape = given.shape if sp.issparse(given) else np.shape(given)
    if shape != (n_sets, n_sets):
        raise ValueError(
            f"adjacency has shape {shape}, and there are {n_sets} neighborhoods. It needs a row "
            "and a column for each, with non-zeros where two are neighbours."
        )
    return sp.csr_array(to_host(given)) != 0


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
    columns = np.asarray(sorted(given) if isinstance(given, set) else to_host(given))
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


def column_sets(neighborhoods: Any, d: int) -> list[Array]:
    """Each one's distinct columns, in ascending order."""
    neighborhoods = to_host(neighborhoods)
    if _is_dense_adjacency(neighborhoods, d):
        neighborhoods = sp.csr_array(neighborhoods != 0)
    if sp.issparse(neighborhoods):
        neighborhoods = _rows_of_adjacency(neighborhoods, d)
    listed = neighborhoods if np.iterable(neighborhoods) else []
    sets = [_column_set(given, number, d) for number, given in enumerate(listed)]
    if not sets:
        raise ValueError("neighborhoods is empty. Give an adjacency matrix, or lists of columns.")
    return sets
