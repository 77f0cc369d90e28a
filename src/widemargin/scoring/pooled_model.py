"""A stand-in for the folds' models, through which a scorer reads their pooled values."""

from typing import Any, NoReturn

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from ..inputs import labels
from ..inputs.data_faults import row_contents
from ..machine.arrays import Array
from ..model.margins import Margins, margins_of
from ..problem.coding import Coding
from .scorer import OutOfFold

SAME_SCORE = 1e-6  # equal rows under equal fits differ by less, in units of the margin


class FoldModelError(ValueError):
    def __init__(self, *_: Any) -> None:
        """It ignores its arguments, which unpickling passes, as when it comes from a worker."""
        super().__init__(
            "`scoring` needs each fold's own model, for its weights or its values on other rows, "
            "so the folds cannot be pooled. Use cross_validate with pooled=False, or score the "
            "predictions alone."
        )


class _Pooled(BaseEstimator):
    """It answers for the rows of one X, each as the model that did not see it would."""

    def __init__(self, coding: Coding, classes: Array, pool: OutOfFold, X: Any) -> None:
        """X holds the rows of the pool, in its order."""
        self.coding = coding
        self.classes = classes
        self.pool = pool
        self.X = X

    def __sklearn_is_fitted__(self) -> bool:
        return True

    @property
    def n_features_in_(self) -> int:
        return self.X.shape[1]

    def _refuse(self) -> NoReturn:
        raise FoldModelError

    coef_ = intercept_ = property(_refuse)

    def _place_of_each_content(self) -> dict[bytes, int | None]:
        """None for equal rows whose models disagree."""
        scores = self.pool.scores
        places: dict[bytes, int | None] = {}
        for place, content in enumerate(row_contents(self.X)):
            first = places.setdefault(content, place)
            if first is None:
                continue
            if not np.allclose(scores[:, first], scores[:, place], rtol=0, atol=SAME_SCORE):
                places[content] = None
        return places

    def _places(self, X: Any) -> Array | slice:
        """Where the rows of X are in the pool. A scorer may ask about some of them."""
        if X is self.X:
            return slice(None)
        known = self._place_of_each_content()
        places = [known.get(content) for content in row_contents(X)]
        if None in places:
            raise FoldModelError
        return np.array(places, np.intp)

    def _scores(self, X: Any) -> Array:
        return self.pool.scores[:, self._places(X)].T

    def predict(self, X: Any) -> Array:
        return self.coding.predictions(self.classes, self._scores(X))


class PooledRegressor(RegressorMixin, _Pooled):
    pass


class PooledClassifier(ClassifierMixin, _Pooled):
    @property
    def classes_(self) -> Array:
        return self.coding.class_names(self.classes)

    def decision_function(self, X: Any) -> Array:
        """A class that a fold never saw comes last, at a value that scikit-learn accepts."""
        values = self.coding.decision_values(self._scores(X))
        unseen = values == -np.inf
        below_all = values.min(where=~unseen, initial=0) - 1
        return np.where(unseen, below_all, values)

    @available_if(lambda model: len(model.pool.probabilities) > 0)
    def predict_proba(self, X: Any) -> Array:
        return self.pool.probabilities[:, self._places(X)].T

    @available_if(lambda model: len(model.pool.probabilities) > 0)
    def predict_log_proba(self, X: Any) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def margins(self, X: Any, y: Any) -> Margins:
        scores = self._scores(X).T
        signs = labels.signs(y, self.coding, self.classes_, scores.shape)
        return margins_of(self.coding, scores, signs)


def pooled_model(coding: Coding, classes: Array, pool: OutOfFold, X: Any) -> Any:
    kind = PooledRegressor if coding.is_regression else PooledClassifier
    fitted_coding = coding.as_fitted(bool(pool.crammer_singer.any()))
    return kind(fitted_coding, classes, pool, X)
