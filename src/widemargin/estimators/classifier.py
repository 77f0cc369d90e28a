"""What `LinearSVM` and `LinearSVMCV` share: classes, margins and probabilities."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from ..fitting.certified import CertifiedFit
from ..inputs import labels, matrix_checks, options
from ..inputs.data import CheckedData, check_data
from ..inputs.kernels import is_precomputed
from ..machine.arrays import Array
from ..model.calibration import Calibration
from ..model.margins import Margins, margins_of
from ..model.probabilities import probabilities
from ..problem.coding import Coding
from ..problem.losses import LOSSES
from .certified import CertifiedModel
from .linear import LinearClassifier
from .multipliers import Multipliers


def has_probabilities(svm: Any) -> bool:
    """For `available_if`, which shows the error as the reason that the method is missing."""
    loss = LOSSES.get(svm.loss) if isinstance(svm.loss, str) else None  # it is not yet checked
    gives_log_odds = loss is not None and loss.gives_log_odds
    holds_calibration = hasattr(svm, "_model") and svm._model.calibration is not None
    is_calibrated = getattr(svm, "probability", holds_calibration)
    if not (gives_log_odds or is_calibrated):
        raise AttributeError(
            "Probabilities need loss='logistic', or LinearSVMCV(probability=True)."
        )
    return True


def _probabilities(coding: Coding, calibration: Calibration | None, scores: Array) -> Array:
    return probabilities(coding, scores.T, calibration).T


class CertifiedSVM(Multipliers, LinearClassifier, CertifiedModel):
    @property
    def multi_class_(self) -> str:
        """The coding that was fitted: "binary", "multilabel", or a `multi_class` but "auto"."""
        return self._fitted_model().coding.kind

    def _check_settings(self) -> None:
        options.check_svm(self)
        super()._check_settings()

    def _checked_data(self, record: Any, X: Any, y: Any, sample_weight: Any) -> CheckedData:
        return check_data(
            record,
            X,
            y,
            sample_weight,
            self.class_weight,
            self.multi_class,
            is_kernel=is_precomputed(self),
            if_auto=options.automatic_coding(self),
        )

    def _adopt(self, fit: CertifiedFit) -> None:
        self.margin_ = fit.margins
        self._adopt_multipliers(fit.training, fit.solution.beta)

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
        model = self._fitted_model()
        matrix = matrix_checks.check_matrix(self, X, reset=False)
        products = matrix.products(model.coef, used=model.used)
        scores = (products + model.intercept).T  # the SVM's own, before any calibration
        signs = labels.signs(y, model.coding, model.classes, scores.shape)
        return margins_of(model.coding, scores, signs)

    @available_if(has_probabilities)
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
        model = self._fitted_model()
        if not model.has_probabilities:
            raise NotFittedError("The model was fitted without probabilities. Fit it again.")
        return self._for_each_row(X, partial(_probabilities, model.coding, model.calibration))

    @available_if(has_probabilities)
    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))
