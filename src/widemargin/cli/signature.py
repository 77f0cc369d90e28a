"""The features of a fitted recipe: their weights, and how often the folds choose them."""

import warnings
from collections.abc import Iterable

import numpy as np

from ..design import as_design
from ..machine.arrays import Array
from .display import Facts
from .recipe import Analysis, Fitted
from .summaries import N_LEADING_FEATURES, problems_of


class Weights:
    """Those of the features that have any, the largest in standardised units first."""

    def __init__(self, analysis: Analysis, fitted: Fitted) -> None:
        data = analysis.data
        W = np.atleast_2d(fitted.model.coef_)
        is_selected = analysis.recipe.n_features is not None and not fitted.model.l1_ratio
        used = np.arange(W.shape[1]) if is_selected else np.flatnonzero(W.any(axis=0))
        standardised = W[:, used] * _deviations(fitted, data.weights, used)
        order = np.argsort(-abs(standardised).max(axis=0), kind="stable")
        self.data = data
        self.columns = used[order]  # of the model
        self.features = fitted.features[self.columns]  # of the data
        self.raw = W[:, self.columns]
        self.standardised = standardised[:, order]
        self.problems = problems_of(data, analysis.settings.multi_class, len(W))

    def _strongest(self, k: int) -> tuple[Facts, float, float]:
        """Feature k in the problem where it weighs most: its names, and its two weights."""
        problem = abs(self.standardised[:, k]).argmax()
        names = {"feature": self.data.feature(self.features[k]), "for": self.problems[problem]}
        return names, self.raw[problem, k], self.standardised[problem, k]

    def leading(self) -> list[Facts]:
        ranks = range(min(N_LEADING_FEATURES, len(self.features)))
        return [
            names | {"weight": raw, "times_deviation": standardised}
            for names, raw, standardised in map(self._strongest, ranks)
        ]

    def signature(self) -> list[Facts]:
        return [
            names | {"standardized_weight": standardised, "raw_weight": raw}
            for names, raw, standardised in map(self._strongest, range(len(self.features)))
        ]

    def table(self) -> list[tuple[str, Array]]:
        """A row for each of these features in each problem."""
        names = np.array([self.data.feature(j) for j in self.features], object)
        return [
            ("feature", names.repeat(len(self.problems))),
            ("for", np.tile(np.array(self.problems, object), len(names))),
            ("standardized_weight", self.standardised.T.ravel()),
            ("raw_weight", self.raw.T.ravel()),
        ]


def _deviations(fitted: Fitted, weights: Array | None, columns: Array) -> Array:
    """The weighted standard deviations of these columns of the model."""
    if len(columns) == 0:
        return np.zeros(0)
    if weights is None:
        weights = np.ones(fitted.X.shape[0])
    rows = np.flatnonzero(weights)
    # Copying the columns pays only for a sparse X that has more of them than it has entries.
    stored_entries = fitted.X.size  # of a sparse X, the non-zeros
    is_mostly_empty = stored_entries < fitted.X.shape[1]
    design = as_design(fitted.X[:, columns] if is_mostly_empty else fitted.X)
    if len(rows) < len(weights):
        design = design.rows(rows)
    deviations = design.column_deviations(weights[rows])
    return deviations if is_mostly_empty else deviations[columns]


def times_chosen(analysis: Analysis, training_sets: Iterable[Array]) -> Array:
    """For each feature, the folds in whose signature it is."""
    counts = np.zeros(analysis.X.shape[1], np.intp)
    model = analysis.model().set_params(verbose=False)
    with warnings.catch_warnings(action="ignore"):  # the same fits have already given theirs
        for rows in training_sets:
            fitted = analysis.fitted(model, rows)
            counts[fitted.features[fitted.signature]] += 1
    return counts


def of_choices(analysis: Analysis, counts: Array, n_folds: int) -> list[Facts]:
    """Each feature that any fold chose, the most often chosen first."""
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    return [
        {
            "feature": analysis.data.feature(j),
            "times_chosen": counts[j],
            "share": counts[j] / n_folds,
        }
        for j in order
    ]
