"""What `LinearSVR` and `LinearSVRCV` share."""

from typing import Any

import numpy as np

from ..fitting.certified import CertifiedFit
from ..inputs import options
from ..inputs.data import CheckedData, check_regression_data
from ..inputs.kernels import is_precomputed
from ..machine.arrays import Array
from .certified import CertifiedModel
from .linear import LinearRegressor
from .multipliers import SetByFit


class CertifiedSVR(LinearRegressor, CertifiedModel):
    support_: Any = SetByFit()
    dual_coef_: Any = SetByFit()

    def _check_settings(self) -> None:
        options.check_svr(self)
        super()._check_settings()

    def _checked_data(self, record: Any, X: Any, y: Any, sample_weight: Any) -> CheckedData:
        for_one_fit = record is self and not hasattr(self, "Cs")
        return check_regression_data(record, X, y, sample_weight, for_one_fit, is_precomputed(self))

    def _multipliers_on(self, n_rows: int) -> Array:
        beta = np.zeros((1, n_rows))
        is_a_row = self.support_ < n_rows  # the last fit may have had others
        beta[:, self.support_[is_a_row]] = self.dual_coef_[:, is_a_row]
        return beta

    def _adopt(self, fit: CertifiedFit) -> None:
        beta, rows = fit.solution.beta, fit.training.rows
        support = np.flatnonzero(beta[0])
        self.support_ = support if rows is None else rows[support]
        self.dual_coef_ = beta.take(support, axis=1)
