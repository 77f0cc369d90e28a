"""What the four certified estimators share: a fit, and its record."""

import warnings
from abc import ABC, abstractmethod
from typing import Any, Self

from ..fitting import certified
from ..inputs import labels, options
from ..inputs.data import CheckedData
from ..machine.threads import thread_budget
from ..problem.certificate import Certificate
from .linear import LinearModel
from .storage import set_certificates


class CertifiedModel(LinearModel, ABC):
    certificate_: Certificate

    def _check_settings(self) -> None:
        """Raise an error that names any that is not valid."""
        options.check_cost(self.C, self)

    @abstractmethod
    def _checked_data(self, record: Any, X: Any, y: Any, sample_weight: Any) -> CheckedData:
        """The columns of X are recorded on `record`."""

    @abstractmethod
    def _multipliers_on(self, n_rows: int) -> Any:
        """As in `LastFit`."""

    @abstractmethod
    def _adopt(self, fit: certified.CertifiedFit) -> None:
        """Record the multipliers."""

    def _for_studies(self, has_weights: bool) -> Self:
        """What carries its settings in a study, once they are checked."""
        self._check_settings()
        return self

    def _at_one_C(self, C: float) -> Any:
        """An unfitted estimator with the same settings, and no search."""
        return type(self)(**self.get_params(deep=False) | {"C": C})

    def _fit_at(self, C: float, data: CheckedData) -> list[Warning]:
        """Set the fitted attributes, and return the warnings that are due."""
        last = None
        if self.warm_start and hasattr(self, "support_"):
            last = certified.LastFit(self._model, self._multipliers_on)
        fit = certified.fit(self, float(C), data, last)
        self._model = fit.model
        self._adopt(fit)
        solutions = fit.solution.solutions
        set_certificates(self, tuple(solution.certificate for solution in solutions))
        self.n_iter_ = max(solution.iterations for solution in solutions)
        return fit.warnings

    def _fit_checked(self, data: CheckedData, groups: Any, choice: Any) -> list[Warning]:
        return self._fit_at(self.C, data)

    def _fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, choice: Any = None
    ) -> Self:
        """A study may hand over the `choice` of C that it has made around its own steps."""
        self._check_settings()
        with self._all_or_nothing(), thread_budget(self.n_jobs):
            data = self._checked_data(self, X, y, sample_weight)
            # This comes first, since a joint problem of hundreds of classes can take minutes.
            for warning in labels.quantity_warnings(data.coding, data.classes, data.codes):
                warnings.warn(warning, stacklevel=3)
            due = self._fit_checked(data, groups, choice)
        for warning in due:
            warnings.warn(warning, stacklevel=3)
        return self
