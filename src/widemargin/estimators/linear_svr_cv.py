"""Certified support vector regression with C chosen by cross-validation."""

from typing import Any, Self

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
