"""`PCA`, from the eigenvectors of the training rows' Gram matrix, or of their covariance.

On wide data all the folds take their Gram matrix from that of the whole design. Squaring X costs
half the digits of a small gap between two components, so there scikit-learn takes over.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone

from ..design import Design, as_design
from ..machine.arrays import EPSILON, Array
from ..machine.threads import blas_threads
from ..model.steps import Project
from .step import Fold, Step, Transformed, step_error

LEAST_GAP = 1e-7  # between eigenvalues, beside the largest, that leaves the components nine digits
MOST_DECOMPOSED = 3000  # rows or columns


def projection_of(pca: Any) -> Project:
    """That of one of scikit-learn's fitted `PCA`."""
    axes = pca.components_
    if pca.whiten:
        deviations = np.maximum(np.sqrt(pca.explained_variance_), EPSILON)
        axes = axes / deviations[:, None]
    return Project(pca.mean_, axes.astype(float))


def made_exact(step: Any, X: Any) -> Any:
    """The same `PCA`, kept from a random approximation. On sparse X, "auto" is exact already."""
    if step.svd_solver == "auto" and not sp.issparse(X):
        step.svd_solver = "full"
    return step


def _gram(design: Design) -> Array:
    centred, _ = design.centred()
    return centred.gram()


class _Spectrum(NamedTuple):
    vectors: Array  # a row for each component that is kept
    squares: Array  # the sum of squares along each


class PrincipalComponents(Step):
    reads_labels = False

    def __init__(self, step: Any) -> None:
        """`step` is scikit-learn's. It keeps all the components, a number or a share of them."""
        self.step = step

    def fit(self, fold: Fold) -> Transformed:
        n, d = fold.design.shape
        rows = fold.task.rows(0)
        found = None
        if min(n, d) <= MOST_DECOMPOSED:
            found = self._by_gram(fold, rows) if n <= d else self._by_covariance(fold, rows)
        return found or self._by_sklearn(fold, rows)

    def _spectrum(self, scatter: Array, shape: tuple[int, int]) -> _Spectrum | None:
        """The leading eigenvectors; or None if they are too many, or too close to tell apart.

        `shape` is that of the training rows.
        """
        with blas_threads(10 * len(scatter) ** 3):
            values, vectors = np.linalg.eigh(scatter)
        values = values[::-1]
        count = self.step.n_components
        if count is None:
            count = min(shape)
        elif count < 1:  # a share of the variance
            count = 1 + int(np.count_nonzero(values.cumsum() <= count * values.sum()))
        if count > min(shape):
            return None
        gaps = -np.diff(np.append(values, 0)[: count + 1])
        if not gaps.min() > LEAST_GAP * values[0]:
            return None
        return _Spectrum(np.ascontiguousarray(vectors.T[::-1][:count]), values[:count])

    def _whitening(self, spectrum: _Spectrum, n_rows: int) -> Array:
        """What each component is multiplied by."""
        if not self.step.whiten:
            return np.ones(len(spectrum.squares))
        return np.sqrt((n_rows - 1) / spectrum.squares)

    def _by_gram(self, fold: Fold, rows: Array) -> Transformed | None:
        design = fold.design
        products = fold.once(_gram)[rows]  # of each training row with every row
        products = products - products.mean(axis=0)
        products -= products[:, rows].mean(axis=1, keepdims=True)
        spectrum = self._spectrum(products[:, rows], (len(rows), design.shape[1]))
        if spectrum is None:
            return None
        factors = self._whitening(spectrum, len(rows)) / np.sqrt(spectrum.squares)
        mixtures = spectrum.vectors * factors[:, None]  # of the training rows, that make the axes
        mixtures -= mixtures.mean(axis=1, keepdims=True)

        def fitted() -> list[Project]:
            centred, offsets = design.centred()
            trained = centred.rows(rows)
            mean = trained.tdot(np.full(len(rows), 1 / len(rows)))
            return [Project(mean + offsets, axes=trained.tdot(mixtures))]

        return Transformed(as_design(products.T @ mixtures.T), fitted)

    def _by_covariance(self, fold: Fold, rows: Array) -> Transformed | None:
        centred, offsets = fold.once(Design.centred)
        scatter, mean = centred.scatter(fold.task.counts[0].astype(float), about_mean=True)
        spectrum = self._spectrum(scatter, (len(rows), len(mean)))
        if spectrum is None:
            return None
        axes = spectrum.vectors * self._whitening(spectrum, len(rows))[:, None]
        output = centred.dot(axes).T - axes @ mean
        return Transformed(as_design(output), lambda: [Project(mean + offsets, axes)])

    def _by_sklearn(self, fold: Fold, rows: Array) -> Transformed:
        X = fold.design.array()
        try:
            step = made_exact(clone(self.step), X).fit(X[rows])
        except ValueError as error:
            raise step_error("PCA", fold.task.name(0), str(error)) from error
        projection = projection_of(step)
        return Transformed(as_design(projection.apply(X)), lambda: [projection])
