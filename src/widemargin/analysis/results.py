"""What the functions of many fits return. Each `gap` is the worst of the fits behind it."""

from dataclasses import dataclass, fields

import numpy as np

from ..machine.arrays import Array


def _brief(value: object) -> str:
    if isinstance(value, np.ndarray):
        shape = " x ".join(map(str, value.shape))
        return f"<{shape} array>"
    if isinstance(value, float):
        return f"{value:.4g}"
    return repr(value)


class Result:
    """A dataclass whose repr gives the shapes of its arrays, not their entries."""

    def __repr__(self) -> str:
        names = [field.name for field in fields(self)]  # type: ignore[arg-type]
        parts = [f"{name}={_brief(getattr(self, name))}" for name in names]
        return f"{type(self).__name__}({', '.join(parts)})"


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
        Under `standardize`, the columns' deviations: ``coefs * scale`` is in standardised units.
    """

    Cs: Array
    coefs: Array
    intercepts: Array
    n_support: Array
    gap: float
    scale: Array | None = None


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Result):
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
    """

    score: float
    scores: Array
    decision_values: Array | None
    predictions: Array | None
    gap: float
    pooled: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class LeaveOneOut(Result):
    """The result of `leave_one_out`.

    Attributes
    ----------
    score : float
        The score of all the left-out rows together.
    decision_values : ndarray of shape (n_samples,) or (n_samples, n_classes)
    predictions : ndarray of shape (n_samples,)
    gap : float
    """

    score: float
    decision_values: Array
    predictions: Array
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
    """

    score: float
    pvalue: float
    exact: bool
    permutation_scores: Array
    permutations: Array
    gap: float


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
        Under `standardize`, the columns' deviations. The test is of ``weights * scale``.
    """

    weights: Array
    pvalues: Array
    pvalues_fwer: Array
    pvalues_fdr: Array
    support_share: float | None
    gap: float
    scale: Array | None = None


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
