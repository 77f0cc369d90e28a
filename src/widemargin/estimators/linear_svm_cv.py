"""The certified SVM with C chosen by cross-validation."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Self

from sklearn.utils.metaestimators import available_if

from ..machine.arrays import Array
from ..model.conformal import prediction_sets
from .choosing_C import ChoosesC
from .classifier import CertifiedSVM, has_probabilities
from .linear_svm import LinearSVM


class LinearSVMCV(CertifiedSVM, ChoosesC):
    """`LinearSVM` with C chosen by cross-validation, and then fitted on all rows.

    Each fold runs up the values of C from warm starts, and stops once it reaches the hard margin.
    Ties go to the smallest C. Passed to `cross_validate` or `permutation_test`, it chooses C inside
    each training fold.

    Parameters
    ----------
    Cs : int or array-like, default=20
        The values of C, or how many to spread over a range taken from the data. With an
        `l1_ratio`, that range starts where w leaves 0.
    cv : int, splitter or iterable, default=5
        As in `cross_validate`.
    scoring : str, callable or None, default=None
        As in scikit-learn. None is accuracy. Sample weights weight the test rows too, so that a
        weight of k is k copies. The folds are pooled where `cross_validate` would pool them.
    rebalance : bool or None, default=None
        As in `cross_validate`.
    probability : bool, default=False
        Give the model `predict_proba` and `predict_set`, from the out-of-fold scores at `C_`. It
        needs no further fit. The probabilities describe the rows as they are, whatever
        `class_weight` is. `predict` and `decision_function` move to agree with them, and
        `intercept_` does not.
    loss, l1_ratio, kernel, fit_intercept, standardize, class_weight, multi_class, solver, tol, \\
max_iter, max_time, warm_start, n_jobs, random_state, verbose
        As in `LinearSVM`. The limits hold for each fit, and `warm_start` for the last one.

    Attributes
    ----------
    C_ : float
    Cs_ : ndarray of shape (n_Cs,)
    cv_results_ : dict
        The parameters and test scores, under the keys of ``GridSearchCV.cv_results_``. Where
        the folds are pooled, a split is a repeat. A fold without weight scores NaN, and is skipped.
    cv_gap_ : float
        The worst duality gap among the folds' fits.
    coef_, intercept_, certificate_, ...
        All of `LinearSVM`'s, for the fit at `C_`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from widemargin import LinearSVMCV
    >>> model = LinearSVMCV([1e-4, 0.1], standardize=True).fit(*load_wine(return_X_y=True))
    >>> model.C_, model.cv_results_["rank_test_score"].tolist()
    (0.1, [2, 1])
    """

    _without_search = LinearSVM

    def __init__(
        self,
        Cs: Any = 20,
        *,
        cv: Any = 5,
        scoring: Any = None,
        rebalance: bool | None = None,
        probability: bool = False,
        loss: str = "hinge",
        l1_ratio: float = 0.0,
        kernel: str = "linear",
        fit_intercept: bool = True,
        standardize: bool = False,
        class_weight: Mapping[Any, float] | str | None = None,
        multi_class: str = "auto",
        solver: str = "auto",
        tol: float = 1e-8,
        max_iter: int | None = None,
        max_time: float | None = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = 0,
        verbose: bool = False,
    ) -> None:
        self.Cs = Cs
        self.cv = cv
        self.scoring = scoring
        self.rebalance = rebalance
        self.probability = probability
        self.loss = loss
        self.l1_ratio = l1_ratio
        self.kernel = kernel
        self.fit_intercept = fit_intercept
        self.standardize = standardize
        self.class_weight = class_weight
        self.multi_class = multi_class
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.max_time = max_time
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose C, and fit on all rows.

        Parameters
        ----------
        X, y, sample_weight
            As in `LinearSVM.fit`.
        groups : array-like of shape (n_samples,), default=None
            For `cv`.

        Returns
        -------
        self
        """
        return self._fit(X, y, sample_weight, groups)

    @available_if(has_probabilities)
    def predict_set(self, X: Any, coverage: float = 0.9) -> Array:
        """Each row's conformal prediction set: the classes that cannot be ruled out.

        The sets hold the true class of about this share of new rows, or more, if those are like
        the training rows. That is over all rows, and not for each row or class. A set always holds
        what `predict` gives. It needs ``probability=True``, or the logistic loss.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        coverage : float, default=0.9
            At most n / (n + 1), where the folds tested n rows, or n groups.

        Returns
        -------
        ndarray of bool, of shape (n_samples, n_classes)
            In the order of `classes_`. For multilabel targets, a set is to hold all the true ones.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from widemargin import LinearSVMCV
        >>> X, y = load_iris(return_X_y=True)
        >>> model = LinearSVMCV(probability=True).fit(X[:, :2], y)
        >>> model.predict_set([[5.0, 3.5], [6.2, 2.9]]).tolist()
        [[True, False, False], [False, True, True]]
        """
        largest_error = self._largest_error(coverage)
        model = self._model
        sets = partial(prediction_sets, model.coding, model.calibration, largest_error)
        return self._for_each_row(X, sets)
