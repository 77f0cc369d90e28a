"""One recipe on one data set: log2, fill, confounds, standardise, select, fit.

The logarithm learns nothing, and is taken once. The library's functions of many fits get the rest
as a Pipeline and their keywords, and `fitted` makes the same steps as data, for a model file.
"""

from typing import Any, NamedTuple

import numpy as np

from ..design import as_design
from ..inputs.confounds import AfterFilling
from ..io.data.dataset import Dataset
from ..io.messages import InputError, notice
from ..machine.arrays import Array
from ..model import steps as fixed_steps
from ..model.steps import FixedStep
from . import columns
from .accuracy import positive_class
from .options import DEFAULT_C, FoldOptions, ModelOptions, RecipeOptions
from .status import status_line

ALL_ROWS = slice(None)


class Fitted(NamedTuple):
    """The recipe, fitted on some rows."""

    steps: list[FixedStep]  # which take the raw features, followed by any confounds
    model: Any
    X: Any  # what the model was fitted on
    features: Array  # the place of each of its columns among the data's

    @property
    def signature(self) -> Array:
        """The mask of its columns that a prediction needs."""
        if not self.model.l1_ratio:
            return np.ones(len(self.features), bool)
        return np.asarray(np.atleast_2d(self.model.coef_).any(axis=0))


class Analysis:
    def __init__(
        self, data: Dataset, settings: ModelOptions, validation: FoldOptions, recipe: RecipeOptions
    ) -> None:
        assert data.y is not None
        settings.check_kind(validation.positive)
        recipe.check(data.X.shape[1], is_multilabel=data.y.ndim == 2)
        self.data = data
        self.y: Array = data.y
        self.settings = settings
        self.validation = validation.suited_to(settings, data)
        self.recipe = recipe
        self.X = data.X
        if recipe.log2:
            self.X = columns.log2_of(data)
        is_dense = isinstance(self.X, np.ndarray)
        self.has_missing = bool(recipe.missing and is_dense and np.isnan(self.X).any())
        if self.has_missing:
            columns.warn_of_empty_samples(data)
        self.levels = columns.levels_of(data)
        self.confounds = (
            columns.confound_matrix(data.confounds, self.levels) if self.levels else None
        )
        has_classes = self.y.ndim == 1 and not data.is_regression
        self.classes = data.classes.tolist() if has_classes else []
        if validation.positive is not None and not has_classes:
            raise InputError("--positive is for one target. Each of several is about its own 1.")
        self.positive = positive_class(validation.positive, self.classes)

    @property
    def selects(self) -> bool:
        """Whether the model may do without some of the features."""
        return self.recipe.n_features is not None or self.settings.l1_ratio > 0

    @property
    def has_steps(self) -> bool:
        """Whether anything is learnt in each fold before the model's own scaling."""
        return self.has_missing or self.confounds is not None or self.recipe.n_features is not None

    # For the library's functions of many fits

    def splitter(self) -> Any:
        from . import folds  # which a plain fit does without

        return folds.splitter(self.validation, self.settings, self.data)

    def scoring(self) -> Any:
        from . import folds

        name = self.validation.scoring
        if self.positive is None or not folds.is_about_one_class(name):
            return name
        label = self.classes[self.positive]
        if self.validation.positive is None and self.classes[0] == 1:
            notice(f"{name} is about the later class, {label}, and not 1. --positive chooses.")
        return folds.scorer_about(name, label, len(self.classes))

    def at_one_C(self, C: float | None = None) -> Any:
        from .. import LinearSVM, LinearSVR

        settings = self.settings
        if C is None:
            C = DEFAULT_C if settings.C is None else settings.C
        return (LinearSVR if settings.regression else LinearSVM)(C, **settings.keywords(self.data))

    def choosing_C(self, Cs: Any, probability: bool = False) -> Any:
        from .. import LinearSVMCV, LinearSVRCV

        keywords = self.settings.keywords(self.data)
        keywords |= {"cv": self.splitter(), "scoring": self.scoring()}
        if self.settings.regression:
            return LinearSVRCV(Cs, **keywords)
        return LinearSVMCV(
            Cs, rebalance=self.validation.rebalance, probability=probability, **keywords
        )

    def model(self, probability: bool = False) -> Any:
        """The last step, unfitted."""
        settings = self.settings
        if settings.Cs is not None:
            return self.choosing_C(settings.values_of_C(), probability)
        has_own_probabilities = settings.loss == "logistic" and self.recipe.n_features is None
        if probability and not has_own_probabilities:
            return self.choosing_C([self.at_one_C().C], probability)
        return self.at_one_C()

    def _selector(self) -> Any:
        from sklearn.feature_selection import SelectKBest, f_classif, f_regression

        score = f_regression if self.data.is_regression else f_classif
        return SelectKBest(score, k=self.recipe.n_features)

    def pipeline(self, model: Any) -> Any:
        """ANOVA is blind to the columns' scales, so the model may standardise after it."""
        from sklearn.impute import SimpleImputer
        from sklearn.pipeline import make_pipeline

        steps = [SimpleImputer(keep_empty_features=True)] if self.has_missing else []
        if self.recipe.method == "anova":
            steps.append(self._selector())
        return make_pipeline(*steps, model) if steps else model

    def data_keywords(self) -> dict[str, Any]:
        names = columns.confound_names(self.levels)
        return {
            "groups": self.data.groups,
            "sample_weight": self.data.weights,
            "confounds": None if self.confounds is None else AfterFilling(self.confounds, names),
            "verbose": self.settings.shows_progress,
        }

    def keywords(self) -> dict[str, Any]:
        """Those of `cross_validate`."""
        n_features = self.recipe.n_features if self.recipe.method == "rfe" else None
        own = {"cv": self.splitter(), "scoring": self.scoring(), "n_features": n_features}
        return self.data_keywords() | own | {"rebalance": self.validation.rebalance}

    # One fit

    def _without_confounds(self, X: Any, rows: Any) -> tuple[FixedStep, Array]:
        from ..steps.confounds import regression_on, residualisation

        assert self.confounds is not None
        confounds = self.confounds[rows]
        weights = np.ones(len(confounds)) if self.data.weights is None else self.data.weights[rows]
        design = as_design(X)
        step = fixed_steps.Residuals(*regression_on(confounds, weights, design))
        residuals = residualisation(confounds, weights, has_missing=False).apply(design)
        return step, residuals.panel(0, X.shape[1])

    def _selection(self, model: Any, X: Any, rows: Array | slice) -> Array:
        """The mask of the columns that are kept."""
        from sklearn.pipeline import make_pipeline

        from .. import eliminate_features

        if self.recipe.method == "anova":
            # This leaves nothing to eliminate, and takes the same route as the folds' choices.
            model = make_pipeline(self._selector(), self.at_one_C())
        keywords = self._fit_keywords(model, rows)
        keywords["n_features"] = self.recipe.n_features
        return eliminate_features(model, X, self.y[rows], **keywords).support

    def _fit_keywords(self, model: Any, rows: Array | slice) -> dict[str, Any]:
        data = self.data
        keywords = {"sample_weight": None if data.weights is None else data.weights[rows]}
        if hasattr(model, "Cs"):
            keywords["groups"] = None if data.groups is None else data.groups[rows]
        return keywords

    def prepared(self, model: Any, rows: Array | slice = ALL_ROWS) -> Fitted:
        """The steps before the model, fitted on these rows. The model is not yet."""
        X = self.X if rows is ALL_ROWS else self.X[rows]
        d = X.shape[1]
        steps: list[FixedStep] = [fixed_steps.Log(2.0, d)] if self.recipe.log2 else []
        if self.recipe.missing and isinstance(X, np.ndarray):
            means = columns.training_means(X)
            never_filled = np.full(len(columns.confound_names(self.levels)), np.nan)
            steps.append(fixed_steps.Fill(np.concatenate([means, never_filled])))
            X = fixed_steps.Fill(means).apply(X) if self.has_missing else X
        if self.confounds is not None:
            step, X = self._without_confounds(X, rows)
            steps.append(step)
        features = np.arange(d)
        if self.recipe.n_features is not None:
            keep = fixed_steps.Keep(self._selection(model, X, rows))
            steps.append(keep)
            X, features = keep.apply(X), features[keep.kept]
        return Fitted(steps, model, X, features)

    def fitted(self, model: Any, rows: Array | slice = ALL_ROWS) -> Fitted:
        """`model` is fitted in place."""
        fitted = self.prepared(model, rows)
        with status_line(model.verbose):
            model.fit(fitted.X, self.y[rows], **self._fit_keywords(model, rows))
        return fitted
