"""The certified linear support vector machine."""

from collections.abc import Mapping
from typing import Any, Self

from .classifier import CertifiedSVM


class LinearSVM(CertifiedSVM):
    """The linear support vector machine, solved exactly and certified.

    Minimises ``|w|^2 / 2 + sum_i C_i loss(y_i (w . x_i + b))``, where ``C_i`` is `C` times the
    row's sample weight and class weight. The intercept is never penalised. With an `l1_ratio` of
    rho, the penalty is ``rho |w|_1 + (1 - rho) |w|^2 / 2``.

    Parameters
    ----------
    C : float, default=1.0
        The cost of a margin violation. ``inf`` is the hard margin, which raises
        `NotSeparableError` if the classes overlap.
    loss : {"hinge", "squared_hinge", "logistic"}, default="hinge"
        ``max(0, 1 - m)``, its square, or ``log(1 + exp(-m))``.
    l1_ratio : float, default=0.0
        From 0, the L2 penalty, to 1, the L1 penalty. Between them is the elastic net. A weight that
        the optimum sets to 0 is exactly 0. At 1, several w may be optimal.
    kernel : {"linear", "precomputed"}, default="linear"
        Under "precomputed", X is the kernel between its rows and the training rows, and the model
        has no `coef_`. It does not go with `standardize` or `l1_ratio`.
    fit_intercept : bool, default=True
        Whether to fit b. Where a whole interval of b is optimal, b is its midpoint.
    standardize : bool, default=False
        Pose the problem on columns divided by their standard deviation under `sample_weight`.
        `coef_` and `intercept_` stay in the units of X.
    class_weight : dict, "balanced" or None, default=None
        A weight for each label. "balanced" gives every class the same total weight.
    multi_class : {"auto", "ovr", "ovo", "crammer_singer", "multinomial"}, default="auto"
        With more than two classes: a problem for each class against the rest; one for each pair,
        which then vote; or one problem for all, which is Crammer and Singer's under the hinge
        and multinomial regression under the logistic loss. "auto" is "multinomial" for the
        logistic loss, and "crammer_singer" for the hinge on fewer than 6 columns a class. In any
        other case, and under any `l1_ratio` or the solver "subgradient", it is "ovr".
    solver : {"auto", "newton", "coordinate", "subgradient"}, default="auto"
        "auto" chooses by the shape of X, and the first three reach the same solution.
        "subgradient" is for study: it runs 1,000 epochs unless `max_iter` says otherwise, and
        seldom reaches a gap below 1e-4. An `l1_ratio` needs one of the first two.
    tol : float, default=1e-8
        The largest relative duality gap that counts as optimal. At the default or below, a fit
        goes on to solve its KKT equations, so the gap is usually far smaller.
    max_iter : int or None, default=None
        The most iterations (pivots, Newton steps and sweeps) for each problem.
    max_time : float or None, default=None
        The most seconds for the whole fit, checked between iterations.
    warm_start : bool, default=False
        Start from the last fit's solution, where its shapes allow and the kernel is linear.
    n_jobs : int or None, default=None
        Threads, BLAS's included. None uses as many as BLAS may.
    random_state : int, NumPy generator or None, default=0
        Seeds the samples and the order of sweeps. It changes the route, not the solution.
    verbose : bool, default=False
        Write the gap to standard error as the fit goes.

    Attributes
    ----------
    coef_ : ndarray of shape (problems, n_features)
        The weights. There is one problem for two classes, and otherwise one for each class,
        pair or label. The pairs are in SVC's order, with the later class positive.
    intercept_ : ndarray of shape (problems,)
    margin_ : ndarray of shape (problems,)
        1 / |w|, half the width of the street. Under `standardize` it is in standardised units.
        Where the classes share one problem, the street between two is 1 / |w_j - w_k| wide.
    alpha_ : ndarray of shape (problems, n_samples)
        The dual solution, unsigned, for every row of X. Under "ovo" it and `dual_coef_` are
        built when they are first read, and are left out of a saved model.
    support_ : ndarray of shape (n_support,)
        The rows with alpha > 0 in any problem.
    dual_coef_ : ndarray of shape (problems, n_support)
        ``alpha * y`` on those rows.
    classes_ : ndarray of shape (n_classes,)
        The sorted labels of the rows that have weight.
    multi_class_ : str
        The coding that was fitted: "binary", "multilabel", or any `multi_class` but "auto".
    certificates_ : tuple of Certificate
        One for each problem. Under "crammer_singer" and "multinomial" there is just one.
    certificate_ : Certificate
        The one with the largest gap.
    n_iter_ : int
        The most iterations that a problem took.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had column names.

    Examples
    --------
    >>> from widemargin import LinearSVM
    >>> X = [[-3, 1], [0, 0], [0, 4], [2, 1], [5, 5]]
    >>> model = LinearSVM(C=float("inf")).fit(X, ["no", "no", "no", "yes", "yes"])
    >>> model.margin_.round(9), model.support_, model.certificate_.status
    (array([1.]), array([1, 2, 3]), 'optimal')
    >>> model.predict([[1.5, 0]]).tolist()
    ['yes']
    """

    def __init__(
        self,
        C: float = 1.0,
        *,
        loss: str = "hinge",
        l1_ratio: float = 0.0,
        kernel: str = "linear",
        fit_intercept: bool = True,
        standardize: bool = False,
        class_weight: Mapping[Any, float] | str | None = None,
        multi_class: str = "auto",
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
        self.loss = loss
        self.l1_ratio = l1_ratio
        self.kernel = kernel
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.class_weight = class_weight
        self.multi_class = multi_class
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
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
            It may be memory-mapped, a Dask array or DataFrame, or a PyTorch or CuPy array.
        y : array-like of shape (n_samples,) or (n_samples, n_labels)
            Labels of any one type; or multilabel targets, as a dense or sparse matrix of 0 and 1.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of k equals k copies of the row, and 0 equals no row.

        Returns
        -------
        self

        Raises
        ------
        NotSeparableError
            If ``C=inf`` and no linear model of this coding separates the classes.

        Warns
        -----
        ConvergenceWarning
            If the gap is above `tol`. The model is then the best that was found.
        UserWarning
            If the optimum is w = 0; if the values of X are so small beside C that the model is
            nearly constant; or if y looks like a quantity and not like classes.
        """
        return self._fit(X, y, sample_weight)
