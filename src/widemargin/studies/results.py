"""What the functions of many fits return. Each `gap` is the worst of the fits behind it."""

from dataclasses import KW_ONLY, InitVar, dataclass, fields
from typing import Any

import numpy as np

from ..machine.arrays import Array
from ..machine.lazy import lazy
from ..scoring.measures import Estimates
from ..scoring.tested_rows import TestedRows


def _brief(value: object) -> str:
    if isinstance(value, np.ndarray):
        shape = " x ".join(map(str, value.shape))
        return f"<{shape} array>"
    if isinstance(value, float):
        return f"{value:.4g}"
    if isinstance(value, Result):
        return f"<{type(value).__name__}>"
    if isinstance(value, tuple):
        is_interval = isinstance(value[0], float)
        return f"({', '.join(map(_brief, value))})" if is_interval else f"<{len(value)} models>"
    return repr(value)


class Result:
    """A dataclass whose repr gives the shapes of its arrays, not their entries."""

    def __repr__(self) -> str:
        names = [field.name for field in fields(self)]  # type: ignore[arg-type]
        parts = [f"{name}={_brief(getattr(self, name))}" for name in names]
        return f"{type(self).__name__}({', '.join(parts)})"


class WithTestRows(Result):
    """A result that keeps its test rows, outside its fields."""

    score: float

    def __post_init__(self, tested: TestedRows | None) -> None:
        vars(self)["_tested"] = tested  # as the class is frozen

    def _tested_rows(self) -> TestedRows:
        if vars(self).get("_tested") is None:
            raise ValueError("This result does not hold its test rows. Run the study again.")
        return vars(self)["_tested"]

    @lazy
    def interval(self) -> tuple[float, float]:
        return self._tested_rows().interval(self.score)

    def measures(self, positive: Any = None) -> Estimates:
        """The usual scores of the same predictions, each with its 95% confidence interval.

        Parameters
        ----------
        positive : label, default=None
            The class that sensitivity, specificity, the predictive values and ROC AUC are about.
            None is the later of two. Of more classes none is positive, and ROC AUC is their mean.

        Returns
        -------
        dict
            From each name to its `value`, `low` and `high`; or to None if it is undefined. So are
            balanced accuracy and ROC AUC, on folds of one class that were not rebalanced.

        Examples
        --------
        >>> from sklearn.datasets import load_breast_cancer
        >>> from widemargin import LinearSVM, cross_validate
        >>> X, y = load_breast_cancer(return_X_y=True)
        >>> found = cross_validate(LinearSVM(standardize=True), X, y)
        >>> [round(value, 2) for value in found.measures(positive=0)["sensitivity"]]
        [0.94, 0.88, 0.97]
        """
        tested = self._tested_rows()
        if positive is None:
            return tested.estimates(1 if tested.coding.kind == "binary" else None)
        classes = tested.classes.tolist() if tested.coding.has_one_class_a_row else []
        if positive not in classes:
            raise ValueError(f"positive={positive!r} is not one of the classes, {classes}.")
        return tested.estimates(classes.index(positive))


@dataclass(frozen=True, eq=False, repr=False)
class RegularizationPath(Result):
    """The result of `regularization_path`.

    Attributes
    ----------
    Cs : ndarray of shape (n_Cs,)
    coefs : ndarray of shape (n_Cs, problems, n_features)
    intercepts : ndarray of shape (n_Cs, problems)
    n_support : ndarray of shape (n_Cs,)
        The rows that are support vectors in any problem.
    gap : float
    scale : ndarray of shape (n_features,), or None
        Under `standardize` or a scaler, the columns' deviations: ``coefs * scale`` is in
        standardised units.
    multi_class : str, or None for regression
        As `LinearSVM.multi_class_`.
    """

    Cs: Array
    coefs: Array
    intercepts: Array
    n_support: Array
    gap: float
    scale: Array | None = None
    multi_class: str | None = None


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(WithTestRows):
    """The result of `cross_validate`.

    Attributes
    ----------
    score : float
        The mean of `scores`.
    scores : ndarray of shape (n_folds,), or (n_repeats,) if they are pooled
    decision_values : ndarray of shape (n_samples,) or (n_samples, n_classes), or None
        Each row's scores under the model that did not see it: -inf for a class that this model
        did not see either. None unless every row is tested exactly once.
    predictions : ndarray of shape (n_samples,), or None
    gap : float
    pooled : bool
        Whether the folds of each repeat were scored together.
    confusion : ndarray of shape (n_classes, n_classes), or None for regression
        How often a test row of class i was predicted as class j, over all the folds. The classes
        are in sorted order. Multilabel targets have a 2 x 2 matrix for each label.
    models : tuple, or None
        With `return_models`, a fitted copy of `svm` for each fold. A column that `n_features` drops
        has a weight of 0. Under `confounds` the models take what is left of X after their removal.
    folds : str
        What a number of folds kept together or apart: "stratified", "groups", "stretches",
        "contiguous" or "dealt". Any other `cv` is "given".
    rebalanced : bool
        Whether the training folds were cut to equal class counts.
    multi_class : str, or None for regression
        The folds' coding, as `LinearSVM.multi_class_`. It is "mixed" if "auto" gave them different
        ones, because they had different numbers of columns or classes.
    interval : tuple of two floats
        A 95% confidence interval for the score that the model fitted on all the rows has on new
        ones. It is computed when it is first read.
    """

    score: float
    scores: Array
    decision_values: Array | None
    predictions: Array | None
    gap: float
    pooled: bool = False
    confusion: Array | None = None
    models: tuple[Any, ...] | None = None
    _tested: InitVar[TestedRows | None] = None
    _: KW_ONLY
    folds: str = "given"
    rebalanced: bool = False
    multi_class: str | None = None


@dataclass(frozen=True, eq=False, repr=False)
class LeaveOneOut(WithTestRows):
    """The result of `leave_one_out`.

    Attributes
    ----------
    score : float
        The score of all the left-out rows together.
    decision_values : ndarray of shape (n_samples,) or (n_samples, n_classes)
    predictions : ndarray of shape (n_samples,)
    gap : float
    rebalanced, multi_class, interval
        As in `CrossValidation`.
    """

    score: float
    decision_values: Array
    predictions: Array
    gap: float
    rebalanced: bool = False
    _tested: InitVar[TestedRows | None] = None
    _: KW_ONLY
    multi_class: str | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """The result of `compare`.

    Attributes
    ----------
    scores : ndarray of shape (2,)
        The cross-validated score of the first model, and of the second.
    difference : float
        The first less the second. Above 0, the first is the better.
    interval : tuple of two floats
        A 95% confidence interval for the difference that the models fitted on all the rows have on
        new ones.
    pvalue : float
        Two-sided, against no difference. It is below 0.05 just if the interval leaves out 0.
    gap : float
    first, second : CrossValidation
        Each model's own, with its folds' scores, its predictions and its interval.
    """

    scores: Array
    difference: float
    interval: tuple[float, float]
    pvalue: float
    gap: float
    first: CrossValidation
    second: CrossValidation


@dataclass(frozen=True, eq=False, repr=False)
class Influence(Result):
    """The result of `influence`.

    Attributes
    ----------
    effects : ndarray of shape (n_samples, n_new) or (n_samples, n_new, n_classes)
        ``effects[i, j]`` is new row j's decision value, less the same under the model that is
        fitted without training row i. So it is positive if that row raises the value. The only row
        of a class has an infinite effect on that class.
    decision_values : ndarray of shape (n_new,) or (n_new, n_classes)
        Those of the model on all the rows: its `decision_function`, or a regression's `predict`.
    gap : float
    """

    effects: Array
    decision_values: Array
    gap: float


@dataclass(frozen=True, eq=False, repr=False)
class PermutationTest(Result):
    """The result of `permutation_test`.

    Attributes
    ----------
    score : float
        The cross-validated score of the true labels.
    pvalue : float
    exact : bool
        Whether every distinct relabelling was tried. The true one is then the first.
    permutation_scores : ndarray of shape (n_permutations,)
    permutations : ndarray of shape (n_permutations, n_samples)
        The labels behind ``permutation_scores[k]`` are ``y[permutations[k]]``.
    gap : float
    shuffle : {"within", "between", "stretches", "flip"}, or None for given `permutations`
        How the labels moved. Without groups, all the rows are "within" one.
    conditional : bool
        Whether the relabellings kept the labels' relation to the confounds.
    folds, rebalanced, multi_class
        As in `CrossValidation`, for the true labels. Under "flip", `rebalanced` also says that the
        folds took only some rows, so that each group had equally many of each of its classes.
    """

    score: float
    pvalue: float
    exact: bool
    permutation_scores: Array
    permutations: Array
    gap: float
    shuffle: str | None = None
    conditional: bool = False
    folds: str = "given"
    rebalanced: bool = False
    multi_class: str | None = None


@dataclass(frozen=True, eq=False, repr=False)
class MapTest(Result):
    """The result of `searchlight_test` and `decode_over_time`.

    The p-values and `clusters` have the shape of `scores`. With ``n_permutations=0``, all but
    `scores`, `gap` and what describes the folds are None. In a generalisation matrix, no p-value is
    below those of the cell's two times on the diagonal.

    Attributes
    ----------
    scores : ndarray of shape (n_sets,), (n_times,) or (n_training_times, n_test_times)
    pvalues : ndarray
        Not corrected.
    pvalues_fwer : ndarray
        Corrected for the family-wise error, by the largest score of each relabelled map.
    pvalues_fdr : ndarray
        Corrected for the false discovery rate, by Benjamini and Hochberg's method.
    null_maxima : ndarray of shape (n_permutations,)
    permutations : ndarray of shape (n_permutations, n_samples)
        The labels behind ``null_maxima[k]`` are ``y[permutations[k]]``.
    gap : float
    exact : bool
        Whether every distinct relabelling was tried. The true one is then the first.
    clusters : ndarray of int, or None without an adjacency
        The number of each place's cluster, from 0 for the heaviest; or -1 for none.
    cluster_masses : ndarray of shape (n_clusters,), or None
        The sum, over a cluster, of how far each score lies above its mean under relabelling.
    pvalues_cluster : ndarray, or None
        That of each place's cluster, by the largest mass of each relabelled map; or 1 for none.
        It speaks of the cluster as a whole, and not of any place in it.
    shuffle, conditional, folds, rebalanced
        As in `PermutationTest`.
    """

    scores: Array
    pvalues: Array | None
    pvalues_fwer: Array | None
    pvalues_fdr: Array | None
    null_maxima: Array | None
    permutations: Array | None
    gap: float
    exact: bool = False
    clusters: Array | None = None
    cluster_masses: Array | None = None
    pvalues_cluster: Array | None = None
    shuffle: str | None = None
    conditional: bool = False
    folds: str = "given"
    rebalanced: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class WeightSignificance(Result):
    """The result of `weight_significance`. The arrays have the shape of ``coef_``.

    Attributes
    ----------
    weights : ndarray of shape (problems, n_features)
        The weights under the true labels, in the units of X.
    pvalues : ndarray
        Two-sided, and not corrected.
    pvalues_fwer : ndarray
        Corrected for the family-wise error over all features and classes, by the largest statistic.
    pvalues_fdr : ndarray
        Corrected for the false discovery rate, by Benjamini and Hochberg's method.
    support_share : float or None
        For the analytic method, the share of rows that relabelled fits put on the margin. The
        method assumes that it is 1.
    gap : float
    scale : ndarray of shape (n_features,), or None
        Under `standardize` or a scaler, the columns' deviations. A test of the weights is of
        ``weights * scale``.
    statistic : {"association", "weight", "margin"}
    correlations : ndarray, or None for the other statistics
        What "association" tests: each feature's with the labels, given the groups and confounds.
    shuffle, conditional
        As in `PermutationTest`.
    multi_class : str, or None for regression
        As `LinearSVM.multi_class_`.
    """

    weights: Array
    pvalues: Array
    pvalues_fwer: Array
    pvalues_fdr: Array
    support_share: float | None
    gap: float
    scale: Array | None = None
    statistic: str = "weight"
    correlations: Array | None = None
    shuffle: str | None = None
    conditional: bool = False
    multi_class: str | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Elimination(Result):
    """The result of `eliminate_features`.

    Attributes
    ----------
    support : ndarray of bool, of shape (n_features,)
    ranking : ndarray of shape (n_features,)
        1 for the survivors, 2 for the last to go, and so on.
    gap : float
    """

    support: Array
    ranking: Array
    gap: float
