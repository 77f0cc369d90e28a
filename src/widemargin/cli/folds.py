"""The splitter and the scorer that a command's options stand for."""

import copy
import inspect
from collections.abc import Iterator
from typing import Any

from sklearn import metrics, model_selection

from ..io.data.dataset import Dataset
from ..io.messages import InputError
from .options import Model, Validation

SEEDS = 2**32  # that scikit-learn takes


class RepeatedGroupFolds:
    """Shuffled folds that keep each group whole, drawn again for each repeat."""

    def __init__(self, kind: Any, n_splits: int, repeats: int, seed: int) -> None:
        seeds = range(seed, seed + repeats)
        self.splitters = [kind(n_splits, shuffle=True, random_state=own % SEEDS) for own in seeds]

    def get_n_splits(self, *_: Any, **__: Any) -> int:
        return sum(splitter.n_splits for splitter in self.splitters)

    def split(self, X: Any, y: Any, groups: Any) -> Iterator[Any]:
        for splitter in self.splitters:
            yield from splitter.split(X, y, groups)


def _shuffled(n_splits: int, repeats: int, data: Dataset, seed: int) -> Any:
    assert data.y is not None
    can_stratify = data.y.ndim == 1 and not data.is_regression
    if data.groups is None:
        kind = (
            model_selection.RepeatedStratifiedKFold
            if can_stratify
            else model_selection.RepeatedKFold
        )
        return kind(n_splits=n_splits, n_repeats=repeats, random_state=seed % SEEDS)
    kind = model_selection.StratifiedGroupKFold if can_stratify else model_selection.GroupKFold
    if repeats == 1:
        return kind(n_splits, shuffle=True, random_state=seed % SEEDS)
    return RepeatedGroupFolds(kind, n_splits, repeats, seed)


def splitter(validation: Validation, settings: Model, data: Dataset) -> Any:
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
        return _shuffled(int(cv), validation.repeats, data, settings.random_state)
    return int(cv)


def is_about_one_class(scoring: str) -> bool:
    """As recall and F1 are."""
    if scoring not in metrics.get_scorer_names():
        return False
    scorer = metrics.get_scorer(scoring)
    takes_a_class = "pos_label" in inspect.signature(scorer._score_func).parameters
    is_of_both = "brier" in scoring or scorer._kwargs.get("average", "binary") != "binary"
    return takes_a_class and not is_of_both


def scorer_about(scoring: str, label: Any, n_classes: int) -> Any:
    """scikit-learn has no public way to add to a named scorer's keywords."""
    scorer = copy.copy(metrics.get_scorer(scoring))
    if n_classes == 2:
        scorer._kwargs = scorer._kwargs | {"pos_label": label}
    elif "average" in scorer._kwargs:  # over this class alone
        scorer._kwargs = {"labels": [label], "average": "macro"}
    else:
        raise InputError(f"--scoring {scoring} is about one class of two. Choose another score.")
    return scorer
