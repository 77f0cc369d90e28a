"""The commands' `Recipe` outside its folds. It runs the folds' own code, on all the rows."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import clone

from ..fitting.recipe import FittedRecipe
from ..machine.arrays import Array
from ..model.steps import Keep
from ..resampling.fitters.nested import Choice
from ..tasks.tasks import Tasks
from .setup.keywords import ValidationKeywords
from .setup.preparation import Recipe
from .setup.study import Study, studying


def _fitted(study: Study, task: Tasks, is_fold: bool) -> FittedRecipe:
    stage, choice, survivors = study.learn(task, is_fold=is_fold)
    steps, design = list(stage.fitted_steps), stage.design
    if survivors is not None:
        steps.append(Keep(survivors))
        design = design.columns(np.flatnonzero(survivors))
    estimator = clone(study.svm)
    if is_fold:
        design = design.rows(task.rows(0))
        estimator.verbose = False
    study.fold_models.fit_svm(estimator, design, task, choice)
    return FittedRecipe(steps, estimator, design)


def fit_recipe(recipe: Recipe, X: Any, y: Any, keywords: ValidationKeywords) -> FittedRecipe:
    with studying(recipe, X, y, keywords, warns=False) as study:
        return _fitted(study, study.full_task(), is_fold=False)


def times_chosen(recipe: Recipe, X: Any, y: Any, keywords: ValidationKeywords) -> Array:
    """For each feature, the folds of `cross_validate` in whose signature it is."""
    counts = np.zeros(X.shape[1], np.intp)
    # The same fits have already given their warnings.
    with warnings.catch_warnings(action="ignore"), studying(recipe, X, y, keywords) as study:
        folds = study.splitter().split(study.codes)
        tasks = folds.posed(study.codes, study.C).tasks
        for t in range(tasks.size):
            counts[_fitted(study, tasks.one(t), is_fold=True).signature] += 1
    return counts


def scores_along_C(recipe: Recipe, X: Any, y: Any, keywords: ValidationKeywords) -> Choice:
    """Of a recipe that chooses C: the whole of it, cross-validated with C held at each value."""
    with studying(recipe, X, y, keywords) as study:
        choice = study.choice(study.full_task())
        study.review(choice.quality)
    return choice
