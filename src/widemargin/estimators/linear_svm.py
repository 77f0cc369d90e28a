"""The certified linear support vector machine."""

import sys
import time
import warnings
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from scipy.linalg.blas import dnrm2
from sklearn.exceptions import ConvergenceWarning

from ..machine.arrays import Array, stacked
from ..machine.threads import thread_budget
from ..problem.certificate import Candidate
from ..problem.losses import HINGE, LOSSES
from ..problem.problem import Problem
from ..problem.solution import NotSeparableError, Solution
from ..solvers import choose
from ..solvers.budget import Listener, Settings
from ..solvers.frame import NotFiniteError
from . import inputs, options
from .linear import LinearClassifier
from .margins import Margins, place_rows


class LinearSVM(LinearClassifier):
    """The linear support vector machine, solved exactly and certified.

    Minimises ``|w|^2 / 2 + sum_i C_i loss(y_i (w . x_i + b))``, where ``C_i`` is `C` times the
    row's sample weight and class weight. The intercept is never penalised.

    Parameters
    ----------
    C : float, default=1.0
        The cost of a margin violation. ``inf`` is the hard margin, which raises
        `NotSeparableError` if the classes overlap.
    loss : {"hinge", "squared_hinge", "logistic"}, default="hinge"
        ``max(0, 1 - m)``, its square, or ``log(1 + exp(-m))``.
    fit_intercept : bool, default=True
        Whether to fit b. Where a whole interval of b is optimal, b is its midpoint.
    standardize : bool, default=False
        Pose the problem on columns divided by their standard deviation under `sample_weight`.
        `coef_` and `intercept_` stay in the units of X.
    class_weight : dict, "balanced" or None, default=None
        A weight for each label. "balanced" gives every class the same total weight.
    multi_class : {"ovr"}, default="ovr"
        With more than two classes, one problem for each class against the rest.
    solver : {"auto", "newton", "coordinate"}, default="auto"
        "auto" chooses by the shape of X. All reach the same solution.
    tol : float, default=1e-8
        The largest relative duality gap that counts as optimal. At the default or below, a fit
        goes on to solve its KKT equations, so the gap is usually far smaller.
    max_iter : int or None, default=None
        The most iterations (pivots, Newton steps and sweeps) for each problem.
    max_time : float or None, default=None
        The most seconds for the whole fit, checked between iterations.
    warm_start : bool, default=False
        Start from the last fit's solution, where its shapes allow.
    n_jobs : int or None, default=None
        Threads, BLAS's included. None uses as many as BLAS may.
    random_state : int, NumPy generator or None, default=0
        Seeds the samples and the order of sweeps. It changes the route, not the solution.
    verbose : bool, default=False
        Write the gap to standard error as the fit goes.

    Attributes
    ----------
    coef_ : ndarray of shape (problems, n_features)
        The weights. There is one problem for two classes, and otherwise one for each class.
    intercept_ : ndarray of shape (problems,)
    margin_ : ndarray of shape (problems,)
        1 / |w|, half the width of the street. Under `standardize` it is in standardised units.
    alpha_ : ndarray of shape (problems, n_samples)
        The dual solution, unsigned, for every row of X.
    support_ : ndarray of shape (n_support,)
        The rows with alpha > 0 in any problem.
    dual_coef_ : ndarray of shape (problems, n_support)
        ``alpha * y`` on those rows.
    classes_ : ndarray of shape (n_classes,)
        The sorted labels of the rows that have weight.
    certificates_ : tuple of Certificate
        One for each problem.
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

    alpha_: Array

    def __init__(
        self,
        C: float = 1.0,
        *,
        loss: str = "hinge",
        fit_intercept: bool = True,
        standardize: bool = False,
        class_weight: Mapping[Any, float] | str | None = None,
        multi_class: str = "ovr",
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
        y : array-like of shape (n_samples,)
            Labels of any one type.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of k equals k copies of the row, and 0 equals no row.

        Returns
        -------
        self

        Raises
        ------
        NotSeparableError
            If ``C=inf`` and no hyperplane separates the classes.

        Warns
        -----
        ConvergenceWarning
            If the gap is above `tol`. The model is then the best that was found.
        """
        options.check_svm(self)
        with self._all_or_nothing(), thread_budget(self.n_jobs):
            X = inputs.matrix(self, X, reset=True)
            data = inputs.training(X, y, sample_weight, self.class_weight)
            problems, listener = self._problems(X, data), self._listener(data)
            seed = options.seed_from(self.random_state)
            settings = Settings(self.solver, self.tol, self.max_iter, self.max_time, seed, listener)
            try:
                solutions = choose.solve(problems, settings, self._starts(data))
            except NotFiniteError:
                solutions = []
            except choose.InseparableError as error:
                raise self._refusal(data, error) from None
            if not solutions:
                inputs.refuse_non_finite(X)
            self._adopt(data, problems, solutions)
        self._tell(data, solutions, listener)
        return self

    def margins(self, X: Any, y: Any) -> Margins:
        """Each row's margin y f, its slack, and its place against the street.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)

        Returns
        -------
        Margins
        """
        scores = self.decision_function(X)
        y = inputs.label_array(y, len(scores))
        member = np.column_stack([y == label for label in self.classes_])
        unknown = np.flatnonzero(~member.any(axis=1))
        if len(unknown):
            raise ValueError(
                f"y is {y[unknown].tolist()[0]!r} at row {unknown[0]}, a class that the model was "
                f"not fitted on. Give labels among {self.classes_.tolist()}."
            )
        return place_rows(np.where(member if scores.ndim == 2 else member[:, 1], scores, -scores))

    def _problems(self, X: Any, data: inputs.Training) -> list[Problem]:
        n, scale, hard = len(data.codes), None, np.inf == self.C
        costs = np.full(n, float(self.C))
        if data.weights is not None and not hard:
            with np.errstate(over="ignore", under="ignore"):
                costs *= data.weights
            if not 0 < costs.min() <= costs.max() < np.inf:
                raise ValueError(
                    f"C={self.C} times the weights leaves the range of float64. Rescale them."
                )
        if self.standardize:
            inputs.require_finite(X, data.design)
            weights = np.ones(n) if data.sample_weight is None else data.sample_weight
            scale = data.design.column_deviations(weights)
            scale[scale < 1e-307] = 1
        loss = HINGE if hard else LOSSES[self.loss]
        intercept = bool(self.fit_intercept)
        return [Problem(data.design, y, costs, loss, intercept, scale) for y in data.signs()]

    def _starts(self, data: inputs.Training) -> list[Candidate]:
        if not (self.warm_start and hasattr(self, "coef_")):
            return []
        n, d = data.design.shape
        if self.coef_.shape[1] != d or self.classes_.tolist() != data.classes.tolist():
            return []
        if self.alpha_.shape[1] != data.n_samples:
            alphas = np.zeros((len(self.coef_), n))
        else:
            alphas = self.alpha_ if data.live is None else self.alpha_[:, data.live]
        return [
            Candidate(*point) for point in zip(self.coef_, self.intercept_, alphas, strict=True)
        ]

    def _refusal(self, data: inputs.Training, error: choose.InseparableError) -> NotSeparableError:
        labels = data.classes.tolist()
        sides = labels if len(labels) == 2 else [labels[error.number]]
        other = repr(sides[1]) if len(sides) == 2 else "the other classes"
        plane = "hyperplane" if self.fit_intercept else "hyperplane through the origin"
        return NotSeparableError(
            f"No {plane} separates class {sides[0]!r} from {other}, so there is no hard margin "
            "(C=inf). Use a finite C, such as C=1.0. This error's `witness` holds the proof.",
            data.spread_out(error.witness),
        )

    def _adopt(
        self, data: inputs.Training, problems: list[Problem], solutions: list[Solution]
    ) -> None:
        alpha, scale = stacked([solution.alpha for solution in solutions]), problems[0].scale
        support = ((alpha[0] if len(alpha) == 1 else alpha.max(axis=0)) > 0).nonzero()[0]
        self.classes_ = data.classes
        self.coef_ = stacked([solution.w for solution in solutions])
        self.intercept_ = np.array([solution.b for solution in solutions])
        norms = [dnrm2(w if scale is None else w * scale) for w in self.coef_]
        self.margin_ = np.array([1 / norm if norm else np.inf for norm in norms])
        self.alpha_ = data.spread_out(alpha)
        self.support_ = support if data.live is None else data.live[support]
        self.dual_coef_ = stacked(
            [(a * p.y).take(support) for a, p in zip(alpha, problems, strict=True)]
        )
        self.certificates_ = tuple(solution.certificate for solution in solutions)
        self.certificate_ = max(self.certificates_, key=lambda certificate: certificate.gap)
        self.n_iter_ = max(solution.iterations for solution in solutions)

    def _listener(self, data: inputs.Training) -> Listener | None:
        if not self.verbose:
            return None
        began, labels = time.monotonic(), data.classes.tolist()

        def show(number: int, iterations: int, stage: str, gap: float) -> None:
            name = f"class {labels[number]!r}: " if len(labels) > 2 else ""
            clock = time.monotonic() - began
            sys.stderr.write(
                f"{clock:7.2f} s  {name}iteration {iterations}, gap {gap:.1e} ({stage})\n"
            )
            sys.stderr.flush()

        return show

    def _tell(
        self, data: inputs.Training, solutions: list[Solution], listener: Listener | None
    ) -> None:
        if listener is not None:
            for number, solution in enumerate(solutions):
                certificate = solution.certificate
                listener(number, solution.iterations, certificate.status, certificate.gap)
        worst = self.certificate_
        if worst.status != "optimal":
            number = self.certificates_.index(worst)
            short = sum(certificate.status != "optimal" for certificate in self.certificates_)
            label = data.classes.tolist()[number]
            which = f" for class {label!r} ({short} of {len(solutions)} classes fell short)"
            warnings.warn(
                f"LinearSVM stopped with status {worst.status!r} and a duality gap of "
                f"{worst.gap:.2e}{which * (len(solutions) > 1)}, above tol={self.tol:g}: "
                f"{solutions[number].cause}. The model is the best that was found.",
                ConvergenceWarning,
                stacklevel=3,
            )
