"""What `LinearSVM` and `LinearSVMCV` share: one certified fit at a given C."""

import math
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg.blas import dnrm2
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ..fitting.certified import adopt_certificates, penalty_of, require_memory, row_costs, solved
from ..fitting.messages import FitMessages
from ..inputs import labels, small_values
from ..inputs.data import CheckedData
from ..inputs.kernels import is_precomputed
from ..inputs.training import Training, training_set
from ..machine.arrays import Array
from ..model.margins import Margins, place_rows
from ..model.probabilities import Calibration, boundary_shifts, probabilities
from ..problem.certificate import Certificate
from ..problem.coding import Coding
from ..problem.losses import LOSSES
from ..problem.pairs import Pairs
from ..problem.solution import Candidate
from ..solvers import family as solver
from ..solvers.routes import InseparableError
from .linear import LinearClassifier
from .multipliers import Multipliers


def _has_probabilities(svm: Any) -> bool:
    """For `available_if`, which shows the error as the reason that the method is missing."""
    loss = LOSSES.get(svm.loss) if isinstance(svm.loss, str) else None  # it is not yet checked
    gives_log_odds = loss is not None and loss.gives_log_odds
    is_calibrated = getattr(svm, "probability", svm._calibration is not None)
    if not (gives_log_odds or is_calibrated):
        raise AttributeError(
            "Probabilities need loss='logistic', or LinearSVMCV(probability=True)."
        )
    return True


def _probabilities(coding: Coding, calibration: Calibration | None, scores: Array) -> Array:
    return probabilities(coding, scores.T, calibration).T


def _margin(w: Array) -> float:
    length = dnrm2(w)  # which neither overflows nor underflows
    return 1 / length if length > 0 else math.inf


class CertifiedSVM(Multipliers, LinearClassifier):
    certificate_: Certificate
    l1_ratio = 0.0  # these two stand in for the settings that an older pickle lacks
    kernel = "linear"
    _log_odds = False  # whether the fitted scores are those of a logistic model
    _calibration: Calibration | None = None

    def _intercepts(self) -> Array:
        if self._calibration is None:
            return self.intercept_
        return self.intercept_ + boundary_shifts(self._coding, self._calibration)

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
        shifts = boundary_shifts(self._coding, self._calibration)
        scores = (self._scores(X) - shifts).T  # the SVM's own, before any calibration
        margins = self._coding.margins(scores, self._signs(y, scores.shape))
        return place_rows(margins[0] if len(margins) == 1 else margins.T)

    def _signs(self, y: Any, shape: tuple[int, ...]) -> Array:
        """The caller's labels as +1, -1 or 0, in the shape (problems, n_samples)."""
        problems, n_samples = shape
        y = labels.label_array(y, n_samples, self._coding.multilabel)
        if not self._coding.multilabel:
            return self._coding.targets(labels.places(y, self.classes_))
        if y.shape != (n_samples, problems):
            raise ValueError(
                f"y has shape {y.shape}. Give a column for each of the {problems} labels."
            )
        return 2.0 * y.T - 1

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

    def _fit_at(self, C: float, data: CheckedData) -> list[Warning]:
        """Set the fitted attributes, and return the warnings that are due."""
        training = training_set(data)
        family = self._pose(C, data, training)
        messages = FitMessages(self, training)
        try:
            model = solved(self, data, family, self._warm_start(training, family), messages)
        except InseparableError as error:
            raise messages.not_separable_error(error) from None
        self._adopt(training, family, model)

        due = messages.constant_label_warnings()
        due += messages.convergence_warnings(model.solutions)
        due += labels.quantity_warnings(training.classes, training.codes)
        constant_problems = model.constant_problems(family)
        if constant_problems:
            return [*due, messages.constant_model_warning(constant_problems)]
        return due + self._small_value_warnings(C, training, model)

    def _pose(self, C: float, data: CheckedData, training: Training) -> solver.Family:
        require_memory(training)
        coding = training.coding
        is_ovo = coding.kind == "ovo"
        targets = Pairs(training.codes, coding.n_classes) if is_ovo else training.targets()
        return solver.Family(
            coding=coding,
            design=training.design,
            targets=targets,
            costs=row_costs(float(C), training),
            loss=LOSSES[self.loss].at(C),
            fit_intercept=bool(self.fit_intercept),
            penalty=penalty_of(self, data, training),
        )

    def _last_fit_suits(self, training: Training) -> bool:
        """Whether there was one, with the same problems and columns."""
        return (
            hasattr(self, "support_")
            and hasattr(self, "coef_")
            and not training.design.stands_for_kernel
            and self._coding.kind == training.coding.kind
            and self.coef_.shape[1] == training.full_shape[1]
            and self.classes_.tolist() == training.names.tolist()
        )

    def _warm_start(self, training: Training, family: solver.Family) -> Candidate | None:
        if not (self.warm_start and self._last_fit_suits(training)):
            return None
        W = self.coef_
        if training.columns is not None:
            W = W.take(training.columns, axis=1)
        alpha = self._stored_alpha()
        has_same_rows = alpha.shape[1] == training.full_shape[0]
        if not has_same_rows:
            alpha = 0.0
        elif training.rows is not None:
            alpha = alpha[:, training.rows]
        targets = family.targets
        if isinstance(targets, Pairs):
            beta = sp.csr_array(targets.as_matrix(targets.y) * alpha)
        else:
            beta = np.ascontiguousarray(targets * alpha)
        return Candidate(np.ascontiguousarray(W), self.intercept_, beta)

    def _adopt(
        self, training: Training, family: solver.Family, model: solver.FamilySolution
    ) -> None:
        self._adopt_lines(training, model.W, model.b)
        self._log_odds = family.loss.gives_log_odds
        self._calibration = None
        self.margin_ = np.array([_margin(family.penalty.standardised(w)) for w in model.W])
        self._adopt_multipliers(training, model.beta)
        adopt_certificates(self, model)

    def _small_value_warnings(
        self, C: float, training: Training, model: solver.FamilySolution
    ) -> list[Warning]:
        if self.standardize or self.l1_ratio or is_precomputed(self) or math.isinf(C):
            return []
        # The scores vary by at least |w|^2 / sum(alpha), so most fits need no closer look.
        length = 1 / self.margin_[0]
        if length >= math.sqrt(small_values.FLAT_SCORES * abs(model.beta[:1]).sum()):
            return []
        weights = training.weights
        total_weight = len(training.codes) if weights is None else weights.sum(axis=-1).max()
        return small_values.small_value_warnings(training.design, C, total_weight)
