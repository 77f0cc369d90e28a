"""The weights of a fitted recipe's features."""

import numpy as np

from ..fitting.recipe import FittedRecipe
from ..machine.arrays import Array
from .recipe import Analysis
from .summaries import N_LEADING_FEATURES, problems_of
from .wording import Facts


class Weights:
    """Those of the features that have any, the largest in standardised units first."""

    def __init__(self, analysis: Analysis, fitted: FittedRecipe) -> None:
        data = analysis.data
        W = np.atleast_2d(fitted.estimator.coef_)
        is_selected = analysis.recipe.n_features is not None and not fitted.estimator.l1_ratio
        used = np.arange(W.shape[1]) if is_selected else np.flatnonzero(W.any(axis=0))
        standardised = W[:, used] * fitted.deviations(data.weights, used)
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
