"""Certified linear support vector regression."""

from typing import Any, Self

from .regressor import CertifiedSVR


class LinearSVR(CertifiedSVR):
    """Linear support vector regression, solved exactly and certified.

    Minimises ``|w|^2 / 2 + sum_i C_i loss(y_i - w . x_i - b)``, where ``C_i`` is `C` times the
    row's sample weight. The intercept is never penalised, so targets far from 0 are ordinary data.

    Parameters
    ----------
    C : float, default=1.0
        The cost of lying outside the tube. It must be finite.
    epsilon : float, default=0.1
        Half the tube's width, in the units of y. 0 gives least absolute deviations, or under the
        squared loss ridge regression.
    loss : {"epsilon_insensitive", "squared_epsilon_insensitive"}, default="epsilon_insensitive"
        ``max(0, |r| - epsilon)``, or its square.
    solver : {"auto", "newton", "coordinate"}, default="auto"
    l1_ratio, kernel, fit_intercept, standardize, tol, max_iter, max_time, warm_start, n_jobs, \\
random_state, verbose
        As in `LinearSVM`. `standardize` scales the columns of X, and not y.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_ : ndarray of shape (1,)
    support_ : ndarray of shape (n_support,)
        The rows with a multiplier, which lie on the tube's edge or outside it.
    dual_coef_ : ndarray of shape (1, n_support)
        Their multipliers: positive above the tube, and negative below it.
    certificate_, certificates_, n_iter_, n_features_in_, feature_names_in_
        As in `LinearSVM`.

    Examples
    --------
    The flattest line that passes within 1 of both points:

    >>> from widemargin import LinearSVR
    >>> model = LinearSVR(C=10, epsilon=1).fit([[0], [2]], [100, 106])
    >>> model.coef_.round(9), model.intercept_.round(9), model.certificate_.status
    (array([2.]), array([101.]), 'optimal')
    """

    def __init__(
        self,
        C: float = 1.0,
        *,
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
        self.C = C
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

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve the problem and certify the solution.

        Parameters
        ----------
        X, sample_weight
            As in `LinearSVM.fit`.
        y : array-like of shape (n_samples,)

        Returns
        -------
        self

        Warns
        -----
        ConvergenceWarning
            If the gap is above `tol`. The model is then the best that was found.
        UserWarning
            If w = 0, because the tube holds every target or an L1 penalty admits no feature.
        """
        return self._fit(X, y, sample_weight)
