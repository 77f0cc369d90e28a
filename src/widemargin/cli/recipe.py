"""One recipe on one data set: log2, fill, confounds, standardise, select, fit.

The logarithm learns nothing, and is taken once. The library gets the rest as a `Recipe` and its
keywords, both for the folds and for the fit on all rows.
"""

from typing import Any

import numpy as np

from ..fitting.recipe import FittedRecipe
from ..inputs.confounds import Confounds
from ..io.data.dataset import Dataset
from ..io.messages import InputError, notice
from ..machine.arrays import Array
from ..model.steps import Fill, FittedStep, Log
from . import columns
from .options import DEFAULT_C, DEFAULT_N_CS, FoldOptions, ModelOptions, RecipeOptions
from .scores import positive_class
from .status import status_line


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
        self.fills = bool(recipe.missing and is_dense)
        self.has_missing = self.fills and bool(np.isnan(self.X).any())
        if self.has_missing:
            columns.warn_of_empty_samples(data)
        self.levels = columns.levels_of(data)
        self.confounds = None
        if self.levels:
            values = columns.confound_matrix(data.confounds, self.levels)
            self.confounds = Confounds(values, columns.confound_names(self.levels))
        has_classes = data.labels is not None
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

    def pipeline(self, model: Any) -> Any:
        """ANOVA is blind to the columns' scales, so the model may standardise after it."""
        from sklearn.feature_selection import SelectKBest, f_classif, f_regression
        from sklearn.impute import SimpleImputer

        from ..studies.setup.preparation import Recipe

        steps = []
        if self.has_missing:
            steps.append(("fill", SimpleImputer(keep_empty_features=True)))
        if self.recipe.method == "anova":
            score = f_regression if self.data.is_regression else f_classif
            steps.append(("select", SelectKBest(score, k=self.recipe.n_features)))
        return Recipe([*steps, ("svm", model)])

    def data_keywords(self) -> Any:
        return {
            "groups": self.data.groups,
            "sample_weight": self.data.weights,
            "confounds": self.confounds,
            "verbose": self.settings.shows_progress,
        }

    def recipe_keywords(self) -> Any:
        n_features = self.recipe.n_features if self.recipe.method == "rfe" else None
        return self.data_keywords() | {"n_features": n_features}

    def keywords(self) -> Any:
        """Those of `cross_validate`."""
        of_folds = {"cv": self.splitter(), "scoring": self.scoring()}
        return self.recipe_keywords() | of_folds | {"rebalance": self.validation.rebalance}

    # On all the rows

    def _fit(self, model: Any) -> FittedRecipe:
        data = self.data
        if self.has_steps:
            from ..studies.recipe import fit_recipe  # which a plain fit does without

            keywords = self.recipe_keywords() | {"verbose": model.verbose}
            return fit_recipe(self.pipeline(model), self.X, self.y, keywords)
        groups = {"groups": data.groups} if hasattr(model, "Cs") else {}
        return FittedRecipe([], model.fit(self.X, self.y, data.weights, **groups), self.X)

    def fitted(self, model: Any) -> FittedRecipe:
        """Its steps take the raw features, followed by any confounds."""
        with status_line(model.verbose):
            fitted = self._fit(model)
        first: list[FittedStep] = [Log(2.0, self.X.shape[1])] if self.recipe.log2 else []
        if self.fills and not self.has_missing:  # the folds had nothing to fill, but new rows may
            first.append(Fill.with_averages(self.X))
        return fitted._replace(steps=[*first, *fitted.steps])

    def columns_at(self, C: float | None = None) -> Any:
        """What the model at this C is fitted on."""
        return self.fitted(self.at_one_C(C)).X if self.has_steps else self.X

    def weights_along_C(self, X: Any, Cs: Any = None) -> Any:
        """The `regularization_path` on these columns, by default at the values that --Cs gives."""
        from .. import regularization_path

        settings = self.settings
        if Cs is None:
            Cs = DEFAULT_N_CS if settings.Cs is None else settings.values_of_C()
        weights, verbose = self.data.weights, settings.shows_progress
        return regularization_path(
            self.at_one_C(), X, self.y, Cs=Cs, sample_weight=weights, verbose=verbose
        )

    def scores_along_C(self, Cs: Array) -> Any:
        from ..studies.recipe import scores_along_C

        recipe = self.pipeline(self.choosing_C(Cs))
        return scores_along_C(recipe, self.X, self.y, self.recipe_keywords())

    def times_chosen(self) -> Array:
        from ..studies.recipe import times_chosen

        return times_chosen(self.pipeline(self.model()), self.X, self.y, self.keywords())
