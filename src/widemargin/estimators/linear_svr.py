"""Certified linear support vector regression."""

import warnings
from typing import Any, Self

import numpy as np

from ..fitting.certified import adopt_certificates, penalty_of, require_memory, row_costs, solved
from ..fitting.messages import FitMessages, constant_model_warning
from ..inputs import options
from ..inputs.data import CheckedData, check_regression_data
from ..inputs.kernels import is_precomputed
from ..inputs.training import Training, training_set
from ..machine.threads import thread_budget
from ..problem.certificate import Certificate
from ..problem.coding import Targets
from ..problem.solution import Candidate
from ..solvers import family as solver
from .linear import LinearRegressor


class CertifiedSVR(LinearRegressor):
    """What `LinearSVR` and `LinearSVRCV` share: one certified fit at a given C."""

    certificate_: Certificate

    def _fit_at(self, C: float, data: CheckedData) -> list[Warning]:
        """Set the fitted attributes, and return the warnings that are due."""
        training = training_set(data)
        require_memory(training)
        family = solver.Family(
            coding=training.coding,
            design=training.design,
            targets=training.targets(),
            costs=row_costs(float(C), training),
            loss=options.loss_of(self),
            fit_intercept=bool(self.fit_intercept),
            penalty=penalty_of(self, data, training),
        )
        messages = FitMessages(self, training)
        model = solved(self, data, family, self._warm_start(training), messages)
        self._adopt(training, model)
        due = messages.convergence_warnings(model.solutions)
        if model.constant_problems(family):
            due.append(constant_model_warning("The optimum", self))
        return due

    def _warm_start(self, training: Training) -> Candidate | None:
        n, d = training.full_shape
        if not self.warm_start or training.design.stands_for_kernel:
            return None
        if not (hasattr(self, "coef_") and self.coef_.shape == (d,)):
            return None
        beta = np.zeros((1, n))
        is_a_row = self.support_ < n  # the last fit may have had others
        beta[:, self.support_[is_a_row]] = self.dual_coef_[:, is_a_row]
        if training.rows is not None:
            beta = beta.take(training.rows, axis=1)
        w = self.coef_ if training.columns is None else self.coef_[training.columns]
        return Candidate(w[None], self.intercept_, beta)

    def _adopt(self, training: Training, model: solver.FamilySolution) -> None:
        self._adopt_weights(training, model.W[0])
        self.intercept_ = model.b
        support = np.flatnonzero(model.beta[0])
        self.support_ = support if training.rows is None else training.rows[support]
        self.dual_coef_ = model.beta.take(support, axis=1)
        self._coding = Targets.among_values(None)
        self._source = self._cohort = None
        adopt_certificates(self, model)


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
        options.check_svr(self)
        options.check_cost(self.C, self)
        with self._all_or_nothing(), thread_budget(self.n_jobs):
            data = check_regression_data(
                self, X, y, sample_weight, for_one_fit=True, is_kernel=is_precomputed(self)
            )
            due = self._fit_at(self.C, data)
        for warning in due:
            warnings.warn(warning, stacklevel=2)
        return self
