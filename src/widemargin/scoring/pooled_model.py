"""A stand-in for the folds' models, through which a scorer reads their pooled values."""

from collections.abc import Iterator
from typing import Any, NoReturn, TypeVar

import numpy as np
from sklearn.utils.metaestimators import available_if

from ..estimators.linear_svm import LinearSVM
from ..estimators.linear_svr import LinearSVR
from ..inputs.data_faults import row_contents
from ..machine.arrays import Array
from ..problem.coding import MULTI_CLASS, Coding
from .scorer import OutOfFold

Model = TypeVar("Model", bound=LinearSVM)

SAME_SCORE = 1e-6  # equal rows under equal fits differ by less, in units of the margin


class FoldModelError(ValueError):
    def __init__(self, *_: Any) -> None:
        """It ignores its arguments, which unpickling passes, as when it comes from a worker."""
        super().__init__(
            "`scoring` needs each fold's own model, for its weights or its values on other rows, "
            "so the folds cannot be pooled. Use cross_validate with pooled=False, or score the "
            "predictions alone."
        )


def stand_in(kind: type[Model], loss: str, coding: Coding) -> Model:
    """An unfitted classifier with the settings that its predictions depend on."""
    return kind(loss=loss, multi_class=coding.kind if coding.kind in MULTI_CLASS else "ovr")


def pooled_model(loss: str, coding: Coding, classes: Array, pool: OutOfFold, X: Any) -> Any:
    """X holds the rows of the pool, in its order."""
    model: _Pooled
    if coding.is_regression:
        model = PooledRegressor(loss=loss)
    else:
        model = stand_in(PooledClassifier, loss, coding)
        model.classes_ = np.arange(coding.problems) if coding.multilabel else classes
    if len(getattr(X, "shape", ())) == 2:
        model.n_features_in_ = X.shape[1]
    model._coding = coding
    model._pool = pool
    model._X = X
    return model


class _Pooled:
    """It answers for the rows of one X, each as the model that did not see it would."""

    n_features_in_: int
    _coding: Coding
    _pool: OutOfFold
    _X: Any

    def _refuse(self) -> NoReturn:
        raise FoldModelError

    coef_ = intercept_ = property(_refuse)

    def _place_of_each_content(self) -> dict[bytes, int | None]:
        """None for equal rows whose models disagree."""
        scores = self._pool.scores
        places: dict[bytes, int | None] = {}
        for place, content in enumerate(row_contents(self._X)):
            first = places.setdefault(content, place)
            if first is None:
                continue
            if not np.allclose(scores[:, first], scores[:, place], rtol=0, atol=SAME_SCORE):
                places[content] = None
        return places

    def _places(self, X: Any) -> Array | slice:
        """Where the rows of X are in the pool. A scorer may ask about some of them."""
        if X is self._X:
            return slice(None)
        known = self._place_of_each_content()
        places = [known.get(content) for content in row_contents(X)]
        if None in places:
            raise FoldModelError
        return np.array(places, np.intp)

    def _scores(self, X: Any) -> Array:
        return self._pool.scores[:, self._places(X)].T


class PooledRegressor(_Pooled, LinearSVR):
    def predict(self, X: Any) -> Array:
        return self._scores(X)[:, 0]


class PooledClassifier(_Pooled, LinearSVM):
    def _scores_in_bands(self, X: Any) -> Iterator[Array]:
        yield self._scores(X)

    def decision_function(self, X: Any) -> Array:
        """A class that a fold never saw comes last, at a value that scikit-learn accepts."""
        values = super().decision_function(X)
        unseen = values == -np.inf
        below_all = values.min(where=~unseen, initial=0) - 1
        return np.where(unseen, below_all, values)

    @available_if(lambda model: len(model._pool.probabilities) > 0)
    def predict_proba(self, X: Any) -> Array:
        return self._pool.probabilities[:, self._places(X)].T
