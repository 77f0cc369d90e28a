"""The transformer through which a model from a file applies its steps."""

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import validate_data

from ..model.document import VERSION, check_pickle, plain_steps, steps_in
from ..model.steps import FittedStep, applied


class FittedSteps(TransformerMixin, BaseEstimator):
    """The steps of a model that was loaded from a file. Pickles name this class."""

    _cohort: dict[str, Any] | None = None  # as in `Inputs`, of the columns that it takes

    def __init__(self, steps: Sequence[FittedStep]) -> None:
        self.steps = steps

    def fit(self, X: Any, y: Any = None) -> NoReturn:
        raise ValueError(
            "A model file holds what its steps learnt, and not how to learn it, so they cannot be "
            "fitted again. Build the Pipeline from scikit-learn's own steps."
        )

    def transform(self, X: Any) -> Any:
        options = {"accept_sparse": "csr", "dtype": np.float64, "ensure_all_finite": False}
        return applied(self.steps, validate_data(self, X, reset=False, **options))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"version": VERSION, "steps": plain_steps(self.steps)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if "version" in state:  # before which the steps were pickled as they are
            check_pickle(self.__dict__.pop("version"))
            self.steps = steps_in(state["steps"])
