"""One recipe on one data set: log2, fill, confounds, standardise, select, fit.

The logarithm learns nothing, and is taken once. The library gets the rest as a `Recipe` and its
keywords, both for the folds and for the fit on all rows.
"""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

import widemargin  # whose names load on first use, so that a plain fit does without most

from ..fitting.recipe import FittedRecipe
from ..inputs.confounds import Confounds
from ..io.data.dataset import Dataset
from ..io.data.labels.categories import KnownLabels
from ..io.messages import InputError, listed
from ..machine.arrays import Array
from ..model.steps import Fill, FittedStep, Log
from .confound_columns import confound_matrix, confound_names, levels_of
from .options import (
    DEFAULT_C,
    DEFAULT_EPSILON,
    DEFAULT_N_CS,
    FoldOptions,
    ModelOptions,
    RecipeOptions,
    ShuffleOptions,
)
from .scores import positive_class
from .status import status_line
from .value_checks import checked_log2, warn_of_empty_samples


def _number(text: str, option: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{option} has {text!r}, where it needs a number.") from None


def _values_of_C(text: str) -> int | list[float]:
    """A count of values, or the values themselves."""
    text = text.strip()
    return int(text) if text.isdecimal() else [_number(C, "--Cs") for C in text.split(",")]


def _class_weight(text: str | None, data: Dataset) -> Any:
    if text is None or text == "balanced":
        return text
    assert data.y is not None
    classes = sorted(set(data.y.ravel().tolist()))
    known = KnownLabels(classes)
    weights = {}
    for part in text.split(","):
        label, _, weight = part.rpartition("=")
        position = known.position(label)
        if position is None:
            raise InputError(
                f"--class-weight has {part!r}. Give 'balanced', or LABEL=WEIGHT with labels "
                f"among {listed(list(map(str, classes)))}."
            )
        weights[classes[position]] = _number(weight, "--class-weight")
    return weights


def estimator_keywords(settings: ModelOptions, data: Dataset) -> dict[str, Any]:
    """Those that the estimator shares with the one that chooses C."""
    keywords = asdict(settings) | {"loss": settings.loss_in_force}
    del keywords["C"], keywords["Cs"], keywords["regression"]
    if settings.regression:
        del keywords["class_weight"], keywords["multi_class"]
        keywords["epsilon"] = DEFAULT_EPSILON if settings.epsilon is None else settings.epsilon
    else:
        del keywords["epsilon"]
        keywords["class_weight"] = _class_weight(settings.class_weight, data)
    return keywords


def _suited_folds(validation: FoldOptions, data: Dataset, is_regression: bool) -> FoldOptions:
    cv = validation.cv
    if data.grouped_by_id and data.groups is not None:  # unasked, so they must cause no error
        n_subjects = len(set(data.groups.tolist()))
        if cv == "loo":
            cv = "groups"
        elif cv.isdecimal() and int(cv) > n_subjects:
            cv = str(n_subjects)
    if validation.scoring == "auto":
        return replace(validation, cv=cv, scoring="r2" if is_regression else "accuracy")
    from ..scoring.from_sklearn import require_suitable  # which a plain fit does without

    require_suitable(validation.scoring, is_regression, data.y)
    return replace(validation, cv=cv)


class Analysis:
    def __init__(
        self,
        data: Dataset,
        settings: ModelOptions,
        validation: FoldOptions,
        recipe: RecipeOptions,
        probability: bool = False,
    ) -> None:
        assert data.y is not None
        settings.check_kind(validation.positive)
        recipe.check(data.X.shape[1], is_multilabel=data.y.ndim == 2)
        self.data = data
        self.y: Array = data.y
        self.settings = settings
        self.validation = _suited_folds(validation, data, settings.regression)
        self.recipe = recipe
        self.probability = probability  # whether the model is to have probabilities
        self.X = checked_log2(data) if recipe.log2 else data.X
        self.fills = bool(recipe.missing) and isinstance(self.X, np.ndarray)
        self.has_missing = self.fills and bool(np.isnan(self.X).any())
        if self.has_missing:
            warn_of_empty_samples(data)
        self.levels = levels_of(data)
        self.confounds = None
        if self.levels:
            values = confound_matrix(data.confounds, self.levels)
            self.confounds = Confounds(values, confound_names(self.levels))
        has_classes = data.labels is not None
        self.classes = data.classes.tolist() if has_classes else []
        if validation.positive is not None and not has_classes:
            raise InputError("--positive is for one target. Each of several is about its own 1.")
        self.positive = positive_class(validation.positive, self.classes)

    @property
    def X_with_weight(self) -> Any:
        weights = self.data.weights
        return self.X if weights is None or weights.all() else self.X[np.flatnonzero(weights)]

    @property
    def selects(self) -> bool:
        """Whether the model may do without some of the features."""
        return self.recipe.n_features is not None or self.settings.l1_ratio > 0

    @property
    def has_steps(self) -> bool:
        """Whether anything is learnt in each fold before the model's own scaling."""
        return self.has_missing or self.confounds is not None or self.recipe.n_features is not None

    # For the library's functions of many fits

    def fold_keywords(self) -> dict[str, Any]:
        from . import folds  # which a plain fit does without

        return {
            "cv": folds.splitter(self.validation, self.settings, self.data),
            "scoring": folds.scorer(self.validation, self.classes, self.positive),
        }

    def at_one_C(self, C: float | None = None) -> Any:
        settings = self.settings
        if C is None:
            C = DEFAULT_C if settings.C is None else settings.C
        estimator = widemargin.LinearSVR if settings.regression else widemargin.LinearSVM
        return estimator(C, **estimator_keywords(settings, self.data))

    def choosing_C(self, Cs: Any, probability: bool = False) -> Any:
        keywords = estimator_keywords(self.settings, self.data) | self.fold_keywords()
        if self.settings.regression:
            return widemargin.LinearSVRCV(Cs, **keywords)
        rebalance = self.validation.rebalance
        return widemargin.LinearSVMCV(Cs, rebalance=rebalance, probability=probability, **keywords)

    def model(self, conformal: bool = False) -> Any:
        """The last step, unfitted. A `conformal` one has folds, and a classifier probabilities."""
        settings = self.settings
        has_own_probabilities = settings.loss == "logistic" and self.recipe.n_features is None
        is_calibrated = (self.probability or conformal) and not has_own_probabilities
        if settings.Cs is not None:
            return self.choosing_C(_values_of_C(settings.Cs), self.probability or is_calibrated)
        if is_calibrated or conformal:
            return self.choosing_C([self.at_one_C().C], is_calibrated)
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
        rebalance = self.validation.rebalance
        return self.recipe_keywords() | self.fold_keywords() | {"rebalance": rebalance}

    def shuffle_keywords(self, shuffling: ShuffleOptions) -> Any:
        seed = self.settings.random_state
        return asdict(shuffling) | {"blocks": self.data.blocks, "random_state": seed}

    def permutation_test(self, shuffling: ShuffleOptions) -> Any:
        svm = self.pipeline(self.model())
        keywords = self.keywords() | self.shuffle_keywords(shuffling)
        return widemargin.permutation_test(svm, self.X, self.y, **keywords)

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
            first.append(Fill.with_averages(self.X_with_weight))
        return fitted._replace(steps=[*first, *fitted.steps])

    def weights_along_C(self, X: Any, Cs: Any = None) -> Any:
        """The `regularization_path` on these columns, by default at the values that --Cs gives."""
        settings = self.settings
        if Cs is None:
            Cs = DEFAULT_N_CS if settings.Cs is None else _values_of_C(settings.Cs)
        weights, verbose = self.data.weights, settings.shows_progress
        return widemargin.regularization_path(
            self.at_one_C(), X, self.y, Cs=Cs, sample_weight=weights, verbose=verbose
        )
