"""The splitter and the scorer that a command's options stand for."""

import copy
import inspect
from functools import partial
from typing import Any

from sklearn import metrics, model_selection

from ..io.data.dataset import Dataset
from ..io.messages import InputError, notice
from ..resampling.default_folds import Shuffled
from .options import FoldOptions, ModelOptions

# They take no `pos_label`, and are about the later class.
LIKELIHOOD_RATIOS = ("positive_likelihood_ratio", "neg_negative_likelihood_ratio")


def splitter(validation: FoldOptions, settings: ModelOptions, data: Dataset) -> Any:
    cv = validation.cv
    if validation.repeats < 1:
        raise InputError(f"--repeats is {validation.repeats}. Give a number from 1 up.")
    if cv in ("loo", "groups") and validation.is_shuffled:
        raise InputError(
            f"--cv {cv} has only one set of folds, so it takes neither --repeats nor "
            "--shuffle-folds. Give a number of folds."
        )
    if cv == "loo" and data.groups is None:
        return model_selection.LeaveOneOut()
    if cv == "groups" and data.groups is not None:
        return model_selection.LeaveOneGroupOut()
    if not (cv.isdecimal() and int(cv) > 1):
        raise InputError(
            f"--cv is {cv!r}. Give a number of folds from 2 up; or 'groups', with --groups; or "
            "'loo', without it."
        )
    if validation.is_shuffled:
        return Shuffled(int(cv), validation.repeats, settings.random_state)
    return int(cv)


def _is_about_one_class(scoring: str) -> bool:
    """As recall and F1 are."""
    if scoring not in metrics.get_scorer_names():
        return False
    if scoring in LIKELIHOOD_RATIOS:
        return True
    scorer = metrics.get_scorer(scoring)
    takes_a_class = "pos_label" in inspect.signature(scorer._score_func).parameters
    is_of_both = "brier" in scoring or scorer._kwargs.get("average", "binary") != "binary"
    return takes_a_class and not is_of_both


def _against_the_rest(metric: Any, label: Any, y: Any, predicted: Any) -> float:
    return float(metric(y == label, predicted == label))


def _scorer_about(scoring: str, label: Any, n_classes: int) -> Any:
    """scikit-learn has no public way to add to a named scorer's keywords."""
    scorer = copy.copy(metrics.get_scorer(scoring))
    if scoring in LIKELIHOOD_RATIOS:
        scorer._score_func = partial(_against_the_rest, scorer._score_func, label)
    elif n_classes == 2:
        scorer._kwargs = scorer._kwargs | {"pos_label": label}
    elif "average" in scorer._kwargs:  # over this class alone
        scorer._kwargs = {"labels": [label], "average": "macro", "pos_label": None}
    else:
        raise InputError(f"--scoring {scoring} is about one class of two. Choose another score.")
    return scorer


def scorer(validation: FoldOptions, classes: list[Any], positive: int | None) -> Any:
    name = validation.scoring
    if positive is None or not _is_about_one_class(name):
        return name
    label = classes[positive]
    if validation.positive is None and classes[0] == 1:
        notice(f"{name} is about the later class, {label}, and not 1. --positive chooses.")
    return _scorer_about(name, label, len(classes))
