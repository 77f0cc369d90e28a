"""The keywords that the functions of many fits share: their types, defaults and documentation."""

import functools
import inspect
import re
from collections.abc import Callable
from typing import Any, ParamSpec, TypedDict, TypeVar, get_args

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


class FitKeywords(TypedDict, total=False):
    sample_weight: Any
    n_jobs: int | None
    verbose: bool | None


class InfluenceKeywords(FitKeywords, total=False):
    groups: Any


class DataKeywords(FitKeywords, total=False):
    confounds: Any


class GroupKeywords(DataKeywords, total=False):
    groups: Any


class ScoreKeywords(GroupKeywords, total=False):
    scoring: Any
    rebalance: bool | None


class FoldKeywords(ScoreKeywords, total=False):
    cv: Any
    pooled: bool | None


class ValidationKeywords(FoldKeywords, total=False):
    n_features: int | None


class ShuffleKeywords(GroupKeywords, total=False):
    n_permutations: int
    shuffle: str
    blocks: Any
    permutations: Any
    random_state: Any


class PermutationKeywords(ValidationKeywords, ShuffleKeywords, total=False):
    pass


class MapKeywords(PermutationKeywords, total=False):
    cluster_threshold: float
    checkpoint: Any


# In the order of the signatures.
DEFAULTS: Any = {
    "cluster_threshold": 0.05,
    "checkpoint": None,
    "cv": 5,
    "groups": None,
    "scoring": None,
    "sample_weight": None,
    "n_features": None,
    "pooled": None,
    "rebalance": None,
    "n_permutations": 1000,
    "shuffle": "auto",
    "blocks": None,
    "permutations": None,
    "random_state": 0,
    "confounds": None,
    "n_jobs": None,
    "verbose": None,
}
DOCUMENTATION = """\
cluster_threshold : float
    The largest uncorrected p-value with which a place joins a cluster.
checkpoint : str or path
    A file that keeps the finished places. The same call resumes from it, and any other is refused.
cv : int, splitter or iterable
    As in scikit-learn, except that an integer keeps each of `groups` in one fold. Without groups it
    keeps each stretch of one label whole if neighbouring rows are alike, as scans are; and it deals
    the rows out in turn if they are sorted by a regression's target.
groups : array-like of shape (n_samples,)
    Subjects, runs or sites. They shape any folds, those of a `LinearSVMCV` too, and any shuffle.
scoring : str, callable or None
    As in scikit-learn. None is accuracy, or for regression R^2.
sample_weight : array-like of shape (n_samples,)
    It weights the fits, the choice of C and the regression on `confounds`, and stays with its row
    in any shuffle. It does not weight a Pipeline's steps, or any score returned.
n_features : int
    Eliminate down to this many features in each fold, a tenth of them at a time. A `LinearSVMCV`
    chooses C and calibrates on folds that each eliminate for themselves.
pooled : bool or None
    True scores all the out-of-fold values together, once for each repeat of the folds, and False
    scores each fold. None pools R^2. It pools other scores if a test fold holds only one class, as
    under leave-one-out, unless they are means over rows, as accuracy is.
rebalance : bool or None
    Drop training rows at random, until all the folds have the same class counts. None does so where
    folds of one class are pooled, as that score would otherwise be too low. It also takes each
    fold's training mean off the predictions of a pooled correlation; False does not.
n_permutations : int
    If the distinct relabellings are no more, all are tried, and the p-values are exact.
shuffle : {"auto", "within", "between", "stretches", "flip"}
    "within" permutes the labels inside each group, and "between" swaps those of whole groups; both
    ignore any confounds. "stretches" moves each stretch of one label whole, inside its group.
    "auto" goes between the groups if most hold one label, and by stretches if neighbouring rows are
    alike. It shuffles given the confounds, and so tests for a signal beyond them.
    "flip" renames each group's classes at random, and so tests for a pattern that holds in a new
    group. It ignores any confounds too. Its folds take equally many rows of each class of a group.
blocks : array-like of shape (n_samples,)
    Rows with one block id have one label and move together, inside their group.
permutations : array-like of shape (n_permutations, n_samples)
    Your own index maps, in place of `n_permutations`, `shuffle` and `blocks`.
random_state : int, NumPy generator or None
    Seeds the relabellings.
confounds : array-like of shape (n_samples, n_confounds)
    Each column of X is regressed on these and a constant in the training rows. That fit is
    subtracted from the training and the test rows, before any other step. A column of up to ten
    whole numbers, each in several rows, is taken as categories.
n_jobs : int or None
    Threads. None takes it from `svm`.
verbose : bool or None
    Show a progress bar. None takes it from `svm`.
"""
ENTRIES = {entry.split()[0]: entry for entry in re.split(r"\n(?=\w)", DOCUMENTATION.strip())}


def _documented(name: str) -> str:
    heading, description = ENTRIES[name].split("\n", maxsplit=1)
    return f"{heading}, default={DEFAULTS[name]!r}\n{description}"


def with_shared_keywords(function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """Spells out its `**keywords: Unpack[...]` in its signature and in its docstring."""
    signature = inspect.signature(function)
    *own, shared = signature.parameters.values()
    (group,) = get_args(shared.annotation)
    types = group.__annotations__
    names = [name for name in DEFAULTS if name in types]
    spelt_out = [
        inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=DEFAULTS[name], annotation=types[name]
        )
        for name in names
    ]
    signature = signature.replace(parameters=own + spelt_out)

    @functools.wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Value:
        for name in keywords.keys() - signature.parameters.keys():
            raise TypeError(f"{function.__name__}() got an unexpected keyword argument {name!r}")
        return function(*arguments, **keywords)

    call.__signature__ = signature  # type: ignore[attr-defined]
    parameters = "\n".join(map(_documented, names))
    call.__doc__ = inspect.cleandoc(function.__doc__ or "").replace("**keywords", parameters)
    return call
