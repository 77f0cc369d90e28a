"""Certified support vector regression with C chosen by cross-validation."""

from functools import partial
from typing import Any, Self

from ..machine.arrays import Array
from ..model.conformal import prediction_intervals
from .choosing_C import ChoosesC
from .linear_svr import LinearSVR
from .regressor import CertifiedSVR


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

    def __init__(
        self,
        Cs: Any = 20,
        *,
        cv: Any = 5,
        scoring: Any = None,
        epsilon: float = 0.1,
        loss: str = "epsilon_insensitive",
        l1_ratio: float = 0.0,
        kernel: str = "linear",
        fit_intercept: bool = True,
        standardize: bool = False,
        solver: str = "auto",
        tol: float = 1e-8,
        max_iter: int | None = None,
        max_time: float | None = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        self.Cs = Cs
        self.cv = cv
        self.scoring = scoring
        self.epsilon = epsilon
        self.loss = loss
        self.l1_ratio = l1_ratio
        self.kernel = kernel
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.max_time = max_time
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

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

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Array:
        """Each row's conformal prediction interval, from the out-of-fold residuals at `C_`.

        The intervals hold the target of about this share of new rows, if those are like the
        training rows. That is over all rows, and not for each: all the intervals have one width.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        coverage : float, default=0.9
            At most n / (n + 1), where the folds tested n rows, or n groups.

        Returns
        -------
        ndarray of shape (n_samples, 2)
            The lower and the upper end. `predict` gives the middle.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from widemargin import LinearSVRCV
        >>> X, y = load_diabetes(return_X_y=True)
        >>> model = LinearSVRCV([10.0], standardize=True).fit(X[1:], y[1:])
        >>> model.predict_interval(X[:1]).round(-1), y[:1]
        (array([[110., 300.]]), array([151.]))
        """
        return self._for_each_row(X, partial(prediction_intervals, self._largest_error(coverage)))
