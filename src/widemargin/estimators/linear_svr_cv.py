"""Certified support vector regression with C chosen by cross-validation."""

from dataclasses import dataclass
from typing import Any, Self

from .choosing_C import ChoosesC
from .linear_svr import LinearSVR
from .regressor import CertifiedSVR


@dataclass(eq=False, repr=False, kw_only=True)
class LinearSVRCV(CertifiedSVR, ChoosesC):
    """`LinearSVR` with C chosen by cross-validation, and then fitted on all rows.

    Parameters
    ----------
    Cs : int or array-like, default=20
        The values of C, or how many to spread over a range taken from X and y.
    cv : int, splitter or iterable, default=5
        As in `cross_validate`.
    scoring : str, callable or None, default=None
        As in `LinearSVMCV`. None is R^2.
    epsilon, loss, l1_ratio, kernel, fit_intercept, standardize, solver, tol, max_iter, \\
max_time, warm_start, n_jobs, random_state, verbose
        As in `LinearSVR`. The limits hold for each fit, and `warm_start` for the last one.

    Attributes
    ----------
    C_, Cs_, cv_results_, cv_gap_
        As in `LinearSVMCV`.
    coef_, intercept_, certificate_, ...
        All of `LinearSVR`'s, for the fit at `C_`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from widemargin import LinearSVRCV
    >>> LinearSVRCV([0.01, 10.0], standardize=True).fit(*load_diabetes(return_X_y=True)).C_
    10.0
    """

    _without_search = LinearSVR

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose C, and fit on all rows.

        Parameters
        ----------
        X, y, sample_weight
            As in `LinearSVR.fit`.
        groups : array-like of shape (n_samples,), default=None
            For `cv`.

        Returns
        -------
        self
        """
        return self._fit(X, y, sample_weight, groups)
