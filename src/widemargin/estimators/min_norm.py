"""The minimum-norm interpolator as a classifier."""

import math
import warnings
from typing import Any, Self

from sklearn.exceptions import ConvergenceWarning

from ..fitting.certified import model_of
from ..inputs import labels, options
from ..inputs.data import check_data
from ..inputs.training import training_set
from ..machine.threads import thread_budget
from ..problem.losses import SQUARED_ERROR
from ..solvers.least_norm import least_norm, ridge_at
from .linear import LinearClassifier
from .linear_svm import LinearSVM


class MinNormClassifier(LinearClassifier):
    """Least-norm least squares on labels of +1 and -1.

    Of all the w that minimise ``|X w + b - y|``, it takes the shortest. Where the rows are
    independent it fits every label exactly, and in high dimensions it is often the hard-margin SVM.
    More than two classes are fitted one against the rest.

    Its predictions are linear in the labels, so in the functions of many fits all the relabellings
    of a fold are one matrix product.

    Parameters
    ----------
    fit_intercept : bool, default=True
        Whether to fit b, which takes no part in the norm.
    C : float, default=inf
        A finite C minimises ``|w|^2 / 2 + C |X w + b - y|^2`` instead. That is scikit-learn's
        ``RidgeClassifier(alpha=1 / (2 C))``.

    Attributes
    ----------
    coef_ : ndarray of shape (problems, n_features)
        There is one problem for two classes, and otherwise one for each class.
    intercept_ : ndarray of shape (problems,)
    classes_ : ndarray of shape (n_classes,)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had column names.

    Examples
    --------
    >>> from widemargin import MinNormClassifier
    >>> X = [[1, 0, 2], [0, 3, 1], [4, 1, 0]]
    >>> MinNormClassifier().fit(X, ["a", "b", "a"]).decision_function(X).round(9)
    array([-1.,  1., -1.])
    """

    def __init__(self, *, fit_intercept: bool = True, C: float = math.inf) -> None:
        self.fit_intercept = fit_intercept
        self.C = C

    def _for_studies(self, has_weights: bool) -> LinearSVM:
        """An SVM that carries its settings."""
        options.check_least_squares(self)
        if has_weights:
            raise ValueError(
                "MinNormClassifier takes no sample_weight. Use LinearSVM(loss='squared_hinge')."
            )
        return LinearSVM(self.C, loss=SQUARED_ERROR.name, fit_intercept=self.fit_intercept)

    def fit(self, X: Any, y: Any) -> Self:
        """Find the least-norm solution.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_labels)

        Returns
        -------
        self
        """
        options.check_least_squares(self)
        with self._all_or_nothing(), thread_budget(None):
            data = check_data(self, X, y)
            data.X.require_finite()
            training = training_set(data)
            signs = training.targets()
            ridge = ridge_at(self.C)
            W, b, converged = least_norm(training.design, signs, bool(self.fit_intercept), ridge)
            self._model = model_of(training, W, b)
        for warning in labels.quantity_warnings(data.coding, data.classes, data.codes):
            warnings.warn(warning, stacklevel=2)
        if not converged:
            warnings.warn(
                "MinNormClassifier's iterations ended before the least-squares solution was "
                "reached, because X is large and nearly singular. Drop near-duplicate rows or "
                "columns, or use LinearSVM(loss='squared_hinge') with a large C.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self
