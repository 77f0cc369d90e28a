"""What `LinearSVM` and `LinearSVMCV` share: one certified fit at a given C."""

import math
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg.blas import dnrm2
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ..inputs import matrices, options, targets, training as inputs
from ..machine import memory
from ..machine.arrays import Array
from ..problem.coding import Coding
from ..problem.losses import LOSSES
from ..problem.penalty import Penalty, column_scale
from ..problem.probabilities import Calibration, probabilities
from ..problem.solution import Candidate
from ..solvers import model as models
from ..solvers.frame import NotFiniteError
from ..solvers.routes import InseparableError
from . import scale
from .linear import LinearClassifier
from .margins import Margins, place_rows
from .telling import Teller


def _has_probabilities(svm: Any) -> bool:
    calibrated = getattr(svm, "probability", svm._calibration is not None)
    if not (svm.loss == "logistic" or calibrated):
        raise AttributeError(
            "Probabilities need loss='logistic', or LinearSVMCV(probability=True)."
        )
    return True


def _probabilities(coding: Coding, calibration: Calibration | None, scores: Array) -> Array:
    return probabilities(coding, scores.T, calibration).T


class CertifiedSVM(LinearClassifier):
    alpha_: Array
    _log_odds = False  # whether the fitted scores are those of a logistic model
    _calibration: Calibration | None = None

    def _fit_at(self, C: float, X: Any, y: Any, sample_weight: Any) -> list[Warning]:
        """Set the fitted attributes, and return the warnings that are due."""
        data = inputs.training(X, y, sample_weight, self.class_weight, self.multi_class)
        (n, d), k = data.design.shape, data.coding.problems
        memory.require(
            k * (5 * n + 3 * d), f"A model of {k:,} problems", "Use fewer classes, rows or columns"
        )
        family, teller = self._family(C, X, data), Teller(self, data)
        try:
            model = models.fit(family, options.settings(self, teller.listener()), self._start(data))
        except NotFiniteError:
            model = None
        except InseparableError as error:
            raise teller.refusal(error) from None
        if model is None:
            matrices.refuse_non_finite(X)
        self._adopt(data, family, model)
        due = teller.verdict(model.solutions)
        due += targets.quantity_warnings(data.classes, data.codes)
        constant = model.constant_problems(family.signs)
        if constant:
            return [*due, teller.constant(constant)]
        # |w|^2 / sum(alpha) is at most the scores' spread, so most fits need no closer look.
        flat = self.margin_[0] > 1 / math.sqrt(scale.FAINT * abs(model.beta[0]).sum() + 1e-300)
        if flat and not (self.standardize or np.inf == C):
            total = n if data.weights is None else data.weights.sum(axis=-1).max()
            due += map(UserWarning, filter(None, [scale.advice(data.design, C, total)]))
        return due

    def margins(self, X: Any, y: Any) -> Margins:
        """Each row's margin y f, its slack, and its place against the street.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_labels)

        Returns
        -------
        Margins
        """
        check_is_fitted(self, "classes_")
        scores, coding = self._scores(X).T, self._coding
        y = targets.label_array(y, scores.shape[1], coding.multilabel)
        if not coding.multilabel:
            signs = coding.signs(targets.places(y, self.classes_))
        elif (signs := 2.0 * y.T - 1).shape != scores.shape:
            raise ValueError(
                f"y has shape {y.shape}. Give a column for each of the {len(scores)} labels."
            )
        margins = coding.margins(scores, signs)
        return place_rows(margins[0] if len(margins) == 1 else margins.T)

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> Array:
        """Each class's probability. It rises with the score, and the likeliest is `predict`'s.

        Under `class_weight`, calibrated probabilities still describe the rows as they are. Then
        `predict` gives the class whose probability times its weight is the largest.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            For multilabel targets, each label's own probability.
        """
        check_is_fitted(self, "classes_")
        if not (self._log_odds or self._calibration):
            raise NotFittedError("The model was fitted without probabilities. Fit it again.")
        return self._for_each_row(X, partial(_probabilities, self._coding, self._calibration))

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def _family(self, C: float, X: Any, data: inputs.Training) -> models.Family:
        n, deviations, hard = len(data.codes), None, np.inf == C
        costs = np.full(n, float(C))
        if data.weights is not None and not hard:
            with np.errstate(over="ignore", under="ignore"):
                costs = costs * data.weights
            if not 0 < costs.min() <= costs.max() < np.inf:
                raise ValueError(
                    f"C={C} times the weights leaves the range of float64. Rescale them."
                )
        if self.standardize:
            matrices.require_finite(X, data.design)
            weights = np.ones(n) if data.sample_weight is None else data.sample_weight
            deviations = column_scale(data.design, weights, self.fit_intercept)
        loss, intercept = LOSSES[self.loss].at(C), bool(self.fit_intercept)
        return models.Family(
            data.coding, data.design, data.signs(), costs, loss, intercept, Penalty(deviations)
        )

    def _start(self, data: inputs.Training) -> Candidate | None:
        if not (self.warm_start and hasattr(self, "alpha_")):
            return None
        same = self._coding.kind == data.coding.kind and self.coef_.shape[1] == data.shape[1]
        if not (same and self.classes_.tolist() == data.names.tolist()):
            return None
        if self.alpha_.shape[1] != data.shape[0]:
            alpha = np.zeros((len(self.coef_), len(data.codes)))
        else:
            alpha = self.alpha_ if data.live is None else self.alpha_.take(data.live, axis=1)
        W = self.coef_ if data.used is None else self.coef_.take(data.used, axis=1)
        return Candidate(np.ascontiguousarray(W), self.intercept_, alpha * data.signs())

    def _adopt(self, data: inputs.Training, family: models.Family, model: models.Model) -> None:
        W, b, beta, solutions = model
        alpha = abs(beta)
        support = ((alpha[0] if len(alpha) == 1 else alpha.max(axis=0)) > 0).nonzero()[0]
        self._adopt_lines(data, W, b)
        self._log_odds, self._calibration = self.loss == "logistic", None
        norms = [dnrm2(family.penalty.standardised(w)) for w in W]
        self.margin_ = np.array([1 / norm if norm else np.inf for norm in norms])
        self.alpha_ = data.spread_out(alpha)
        self.support_ = support if data.live is None else data.live[support]
        self.dual_coef_ = beta.take(support, axis=1)
        self.certificates_ = tuple(solution.certificate for solution in solutions)
        self.certificate_ = max(self.certificates_, key=lambda certificate: certificate.gap)
        self.n_iter_ = max(solution.iterations for solution in solutions)
