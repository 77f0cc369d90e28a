"""A fitted model's `alpha_`, `support_` and `dual_coef_`.

Under "ovo" a row takes part in few of the problems, so nearly all of those matrices is zero. Such a
model keeps a sparse beta, builds them when they are read, and leaves them out of a pickle.
"""

from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..inputs.training import Training
from ..machine import memory
from ..machine.arrays import Array
from .storage import BUILT_FROM_SPARSE_BETA


def _dense(name: str, matrix: Any) -> Array:
    problems, rows = matrix.shape
    work = f"`{name}` of {problems:,} problems and {rows:,} rows"
    memory.require(problems * rows, work, "`support_` has the rows that count")
    return matrix.toarray()


def _lacking_error(estimator: Any, name: str) -> AttributeError:
    kind = type(estimator).__name__
    if not estimator.__sklearn_is_fitted__():
        return AttributeError(f"This {kind} has no {name}, as it is not fitted. Call fit first.")
    return AttributeError(
        f"This {kind} only predicts, as after compact(), and has no {name}. Read that from the "
        "model that was fitted, or fit this one again."
    )


class SetByFit:
    """Stands in for an attribute that a fit sets, and says why an estimator lacks it."""

    def __set_name__(self, _owner: type, name: str) -> None:
        self.name = name

    def __get__(self, estimator: Any, _owner: type | None = None) -> Any:
        if estimator is None:
            return self
        raise _lacking_error(estimator, self.name)


class Multipliers:
    support_: Any = SetByFit()
    _sparse_beta: Any = None  # (problems, n_samples), under "ovo"

    def _beta_to_build(self, name: str) -> Any:
        if self._sparse_beta is None:  # any other fit sets the attribute itself
            raise _lacking_error(self, name)
        return self._sparse_beta

    @cached_property
    def alpha_(self) -> Array:
        """The dual solution, unsigned, of shape (problems, n_samples)."""
        return _dense("alpha_", abs(self._beta_to_build("alpha_")))

    @cached_property
    def dual_coef_(self) -> Array:
        """``alpha * y`` on the rows of `support_`."""
        return _dense("dual_coef_", self._beta_to_build("dual_coef_")[:, self.support_])

    def _multipliers_on(self, n_rows: int) -> Any:
        """`alpha_`, but sparse where the model keeps it so. None if the fit had other rows."""
        alpha = self.alpha_ if self._sparse_beta is None else abs(self._sparse_beta)
        return alpha if alpha.shape[1] == n_rows else None

    def _adopt_multipliers(self, training: Training, beta: Any) -> None:
        for name in (*BUILT_FROM_SPARSE_BETA, "_sparse_beta"):
            vars(self).pop(name, None)
        if sp.issparse(beta):
            rows = beta.indices if training.rows is None else training.rows[beta.indices]
            shape = beta.shape[0], training.full_shape[0]
            self._sparse_beta = sp.csr_array((beta.data, rows, beta.indptr), shape=shape)
            self.support_ = np.unique(rows).astype(np.intp)
            return
        self.alpha_ = training.on_all_rows(abs(beta))
        support = np.flatnonzero(beta.any(axis=0))
        self.support_ = support if training.rows is None else training.rows[support]
        self.dual_coef_ = beta.take(support, axis=1)
