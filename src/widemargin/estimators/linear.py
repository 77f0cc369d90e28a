"""What every fitted linear classifier can do."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from ..machine.arrays import Array
from ..problem.coding import Coding
from . import inputs

BLOCK = 2**22  # entries converted to float64 at a time


def _product(X: Any, W: Array) -> Array:
    if isinstance(X, np.ndarray) or X.nnz > X.shape[1]:
        return X @ W.T
    return np.transpose([X @ w for w in W])  # SciPy would first copy all of W


class LinearClassifier(ClassifierMixin, BaseEstimator):
    coef_: Array
    intercept_: Array
    classes_: Array
    _coding: Coding
    _source: dict[str, Any] | None = None  # how the command line read the training file

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = getattr(self, "multi_class", "ovr") == "ovr"
        return tags

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """A fit that fails leaves the model as it was."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _adopt_lines(self, data: inputs.Training, W: Array, b: Array) -> None:
        self.classes_, self.coef_, self.intercept_ = data.names, data.spread_out(W, axis=1), b
        self._coding, self._source = Coding(data.coding.kind, len(self.classes_)), None

    def _scores(self, X: Any) -> Array:
        """(n_samples, problems), through NumPy and SciPy alone: predicting compiles nothing."""
        check_is_fitted(self, "coef_")
        X = inputs.matrix(self, X, reset=False)
        n, d = X.shape
        dense = isinstance(X, np.ndarray)
        step = max(1, BLOCK // d) if dense else n
        scores = np.empty((n, len(self.coef_)))
        with np.errstate(all="ignore"):
            for start in range(0, n, step):
                block = X[start : start + step].astype(np.float64, copy=False) if dense else X
                values = block if dense else block.data
                if not (np.isfinite(values.sum()) or np.isfinite(values).all()):
                    inputs.refuse_non_finite(X)
                scores[start : start + step] = _product(block, self.coef_)
        scores += self.intercept_
        return scores

    def decision_function(self, X: Any) -> Array:
        """The score w . x + b of each row.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, a score above 0 means ``classes_[1]``. Under ``multi_class="ovo"``
            a class's score is its votes, plus a fraction that breaks ties, as in SVC.
        """
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else self._coding.decisions(scores.T).T

    def predict(self, X: Any) -> Array:
        """The class of each row: the sign of its score, or with more classes the largest score.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
            For multilabel targets, a matrix of 0 and 1 with a column for each label.
        """
        scores = self._scores(X)
        chosen = self._coding.chosen(scores.T)
        return chosen.T.astype(int) if self._coding.multilabel else self.classes_[chosen]
