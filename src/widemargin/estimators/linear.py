"""What every fitted linear model can do."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError

from ..design.foreign_arrays import is_dask, to_host
from ..inputs import labels, matrix_checks
from ..inputs.dask_prediction import Finish, predict_lazily
from ..inputs.kernels import is_precomputed
from ..machine.arrays import Array, read_only
from ..model.document import check_pickle, model_in
from ..model.model import Model
from . import released_pickles, storage


class ModelField:
    """A fitted attribute that lives in the `Model`. A subclass may also set it before any fit."""

    def __init__(self, field: str) -> None:
        self.field = field

    def __set_name__(self, _owner: type, name: str) -> None:
        self.name = name

    def __get__(self, estimator: Any, _owner: type | None = None) -> Any:
        if estimator is None:
            return self
        if self.name in vars(estimator) and not estimator.__sklearn_is_fitted__():
            return vars(estimator)[self.name]
        return self._read(estimator._fitted_model())

    def __set__(self, estimator: Any, value: Any) -> None:
        if estimator.__sklearn_is_fitted__():
            estimator._model = self._written(estimator._model, value)
        else:
            vars(estimator)[self.name] = value

    def _read(self, model: Model) -> Any:
        return getattr(model, self.field)

    def _written(self, model: Model, value: Any) -> Model:
        return replace(model, **{self.field: value})


class WeightsField(ModelField):
    """A `Model` holds a row for each problem, where a regressor shows one vector."""

    def _read(self, model: Model) -> Array:
        if model.on_kernel:
            raise AttributeError("A model with a precomputed kernel has dual_coef_, and no coef_.")
        # A compact model's are built for the reader, so a change to them would be lost.
        coef = model.coef if model.used is None else read_only(model.widened().coef)
        return coef[0] if model.coding.is_regression else coef

    def _written(self, model: Model, value: Any) -> Model:
        return replace(model, coef=np.atleast_2d(value), used=None)


class LinearModel(BaseEstimator):
    """It holds a `Model`, once it is fitted."""

    _model: Model
    coef_ = WeightsField("coef")
    intercept_ = ModelField("intercept")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = is_precomputed(self)
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def _fitted_model(self) -> Model:
        if not self.__sklearn_is_fitted__():  # the error is an AttributeError too
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._model

    def _holding(self, model: Model) -> Self:
        self._model = model
        self.n_features_in_ = model.inputs.width
        if model.inputs.names is not None:
            self.feature_names_in_ = model.inputs.names
        return self

    @property
    def penalty(self) -> str:
        """scikit-learn's name for it. `SelectFromModel` reads this to choose its threshold."""
        of_ratio = {0: "l2", 1: "l1"}.get(getattr(self, "l1_ratio", 0), "elasticnet")
        return vars(self).get("penalty", of_ratio)

    @penalty.setter
    def penalty(self, penalty: str) -> None:
        """For a subclass that has a setting of this name."""
        self.__dict__["penalty"] = penalty

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """A fit that fails leaves the model as it was."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def compact(self) -> Self:
        """A copy for a server, which predicts the same and holds nothing else that is large.

        It leaves out the multipliers (`alpha_`, `support_` and `dual_coef_`), and the weights of
        the columns that have none. It takes the same X, keeps its certificate, and is saved or
        pickled as any model is. Its `coef_` is built when it is read.

        Under a precomputed kernel `support_` and `dual_coef_` are the weights, and stay. A `cv`
        that lists the rows of each fold is emptied.

        Returns
        -------
        A fitted estimator of the same class.

        Examples
        --------
        >>> from widemargin import LinearSVM
        >>> small = LinearSVM().fit([[0, 0], [2, 0]], ["no", "yes"]).compact()
        >>> small.predict([[3, 1]]).tolist(), small.certificate_.status, hasattr(small, "alpha_")
        (['yes'], 'optimal', False)
        """
        state = storage.compact_state(self, self._fitted_model())
        copy = type(self).__new__(type(self))
        copy.__dict__ = state
        return copy

    def _for_each_row(self, X: Any, finish: Finish) -> Array:
        """finish(scores), which is lazy for a Dask collection."""
        model = self._fitted_model()
        W, b, used = model.coef, model.predicting_intercept, model.used
        if is_dask(X):
            X = matrix_checks.lazy_array(self, X, reset=False, keep_partitions=True)
            return predict_lazily(X, model.widened().coef, b, finish)
        matrix = matrix_checks.check_matrix(self, X, reset=False)
        if model.coding.is_one_vs_one:  # whose pairs far outnumber the classes that they vote for
            bands = model.bands(matrix.shape[0])
            if sp.issparse(X) and len(bands) > 1:
                W = np.asfortranarray(W)  # or SciPy would make this copy for every band
            return np.concatenate([finish(matrix.products(W, rows, used) + b) for rows in bands])
        scores = matrix.products(W, used=used)
        scores += b
        return finish(scores)

    def __getstate__(self) -> dict[str, Any]:
        """The settings, and the same plain document that a model file holds."""
        state = dict(vars(self))
        if not self.__sklearn_is_fitted__():
            return state
        document = storage.estimator_document(self, storage.named_model(self))
        others = {name: state[name] for name in state if name not in storage.IN_DOCUMENT}
        return others | {"_document": document}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A setting that is newer than the pickle gets its default."""
        state = dict(state)
        is_from_before_documents = "_coding" in state
        if is_from_before_documents:
            state["_document"] = released_pickles.take_document(state)
        document = state.pop("_document", None)
        for name, parameter in inspect.signature(type(self)).parameters.items():
            if parameter.default is not parameter.empty:
                state.setdefault(name, parameter.default)
        self.__dict__.update(state)
        if document is not None:
            check_pickle(document["version"])
            storage.restore(self, document, model_in(document))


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
        return self._for_each_row(X, np.ravel)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The coefficient of determination, R^2, weighted by `sample_weight`."""
        from sklearn.metrics import r2_score  # which is slow to load, and no fit needs

        predicted = to_host(self.predict(X))
        weights = labels.unmasked("sample_weight", sample_weight)
        return float(r2_score(labels.unmasked("y", y), predicted, sample_weight=weights))


class LinearClassifier(ClassifierMixin, LinearModel):
    classes_ = ModelField("classes")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = getattr(self, "multi_class", "ovr") in ("auto", "ovr")
        return tags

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
        model = self._fitted_model()
        return self._for_each_row(X, model.coding.decision_values)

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
        model = self._fitted_model()
        return self._for_each_row(X, partial(model.coding.predictions, model.classes))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows that `predict` gets right, weighted by `sample_weight`."""
        from sklearn.metrics import accuracy_score  # which is slow to load, and no fit needs

        predicted = labels.native(to_host(self.predict(X)))
        y = labels.unmasked("y", y)
        if not sp.issparse(y):
            y = labels.native(np.asarray(y))
        weights = labels.unmasked("sample_weight", sample_weight)
        return float(accuracy_score(y, predicted, sample_weight=weights))
