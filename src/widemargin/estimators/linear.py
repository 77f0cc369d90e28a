"""What every fitted linear model can do."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from ..design.foreign_arrays import is_dask, to_host
from ..inputs import labels, matrix_checks
from ..inputs.kernels import is_precomputed
from ..inputs.training import Training
from ..machine.arrays import Array
from ..problem.coding import Coding
from .dask_prediction import Finish, predict_lazily

SCORES_AT_ONCE = 2**22  # of the pairs, which far outnumber the classes that they vote for


def decision_values(coding: Coding, scores: Array) -> Array:
    """What `decision_function` gives for scores of shape (n_samples, problems)."""
    return scores[:, 0] if scores.shape[1] == 1 else coding.decisions(scores.T).T


def predicted_labels(coding: Coding, classes: Array, scores: Array) -> Array:
    """What `predict` gives for the same."""
    if coding.is_regression:
        return scores[:, 0]
    chosen = coding.chosen(scores.T)
    return chosen.T.astype(int) if coding.multilabel else classes[chosen]


class LinearModel(BaseEstimator):
    coef_: Array
    intercept_: Array
    _coding: Coding
    _source: dict[str, Any] | None = None  # how the command line read the training file
    _cohort: dict[str, Any] | None = None  # and what it found there

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = is_precomputed(self)
        return tags

    @property
    def penalty(self) -> str:
        """scikit-learn's name for it. `SelectFromModel` reads this to choose its threshold."""
        l1_ratio = getattr(self, "l1_ratio", 0)
        if l1_ratio == 0:
            return "l2"
        return "l1" if l1_ratio == 1 else "elasticnet"

    def _weights(self) -> Array:
        """(problems, columns of X). Those of a kernel's columns are the multipliers."""
        if hasattr(self, "coef_"):
            return np.atleast_2d(self.coef_)
        W = np.zeros((len(self.intercept_), self.n_features_in_))
        W[:, self.support_] = self.dual_coef_
        return W

    def _intercepts(self) -> Array:
        """Those with which the model predicts."""
        return self.intercept_

    def _adopt_weights(self, training: Training, W: Array) -> None:
        if training.design.stands_for_kernel:
            self.__dict__.pop("coef_", None)
        else:
            self.coef_ = training.on_all_columns(W)

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """A fit that fails leaves the model as it was."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise


class LinearRegressor(RegressorMixin, LinearModel):
    def predict(self, X: Any) -> Array:
        """The value w . x + b of each row.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
            For a Dask collection it is a lazy Dask array.
        """
        check_is_fitted(self, "intercept_")
        W = self._weights()
        if is_dask(X):
            X = matrix_checks.lazy_array(self, X, reset=False, keep_partitions=True)
            return predict_lazily(X, W, self.intercept_, np.ravel)
        return matrix_checks.check_matrix(self, X, reset=False).products(W)[:, 0] + self.intercept_

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The coefficient of determination, R^2, weighted by `sample_weight`."""
        from sklearn.metrics import r2_score  # which is slow to load, and no fit needs

        predicted = to_host(self.predict(X))
        weights = labels.unmasked("sample_weight", sample_weight)
        return float(r2_score(labels.unmasked("y", y), predicted, sample_weight=weights))


class LinearClassifier(ClassifierMixin, LinearModel):
    classes_: Array

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = getattr(self, "multi_class", "ovr") == "ovr"
        return tags

    def _adopt_lines(self, training: Training, W: Array, b: Array) -> None:
        self.classes_ = training.names
        self._adopt_weights(training, W)
        self.intercept_ = b
        self._coding = Coding(training.coding.kind, len(self.classes_))
        self._source = self._cohort = None

    def _scores(self, X: Any) -> Array:
        """(n_samples, problems), for a model that is known to be fitted."""
        scores = matrix_checks.check_matrix(self, X, reset=False).products(self._weights())
        scores += self._intercepts()
        return scores

    def _scores_in_bands(self, X: Any) -> Iterator[Array]:
        """`_scores`, for some of the rows at a time."""
        matrix = matrix_checks.check_matrix(self, X, reset=False)
        W = self._weights()
        height = 1 + SCORES_AT_ONCE // len(W)
        if sp.issparse(X) and matrix.shape[0] > height:
            W = np.asfortranarray(W)  # or SciPy would make this copy for every band
        for top in range(0, matrix.shape[0], height):
            yield matrix.products(W, slice(top, top + height)) + self._intercepts()

    def _for_each_row(self, X: Any, finish: Finish) -> Array:
        """finish(scores), which is lazy for a Dask collection."""
        if is_dask(X):
            X = matrix_checks.lazy_array(self, X, reset=False, keep_partitions=True)
            return predict_lazily(X, self._weights(), self._intercepts(), finish)
        if self._coding.kind != "ovo":
            return finish(self._scores(X))
        return np.concatenate([finish(scores) for scores in self._scores_in_bands(X)])

    def decision_function(self, X: Any) -> Array:
        """The score w . x + b of each row.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, a score above 0 means ``classes_[1]``. Under ``multi_class="ovo"``
            a class's score is its votes, plus a fraction that breaks ties, as in SVC. Under
            ``probability=True`` the scores are moved, so that 0 is at even odds.
        """
        check_is_fitted(self, "classes_")
        return self._for_each_row(X, partial(decision_values, self._coding))

    def predict(self, X: Any) -> Array:
        """The class of each row: the sign of its score, or with more classes the largest score.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
            For multilabel targets, a matrix of 0 and 1 with a column for each label. For a Dask
            collection it is a lazy Dask array, as are the decision values and probabilities.
        """
        check_is_fitted(self, "classes_")
        return self._for_each_row(X, partial(predicted_labels, self._coding, self.classes_))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows that `predict` gets right, weighted by `sample_weight`."""
        from sklearn.metrics import accuracy_score  # which is slow to load, and no fit needs

        predicted = labels.native(to_host(self.predict(X)))
        y = labels.unmasked("y", y)
        if not sp.issparse(y):
            y = labels.native(np.asarray(y))
        weights = labels.unmasked("sample_weight", sample_weight)
        return float(accuracy_score(y, predicted, sample_weight=weights))
