"""`widemargin permute`: a p-value for the score, or for each feature."""

from pathlib import Path

import numpy as np

from ... import PermutationTest, WeightSignificance, weight_significance
from ...io import csv_output
from ...io.data.dataset import Dataset
from ...machine.arrays import Array
from ..options import ShuffleOptions
from ..recipe import Analysis
from ..summaries import (
    N_LEADING_FEATURES,
    data_summary,
    of_coding,
    of_folds,
    of_shuffle,
    problems_of,
)
from ..wording import Facts


def _of_test(test: PermutationTest) -> Facts:
    return {
        "score": test.score,
        "pvalue": test.pvalue,
        "exact": test.exact,
        "n_permutations": len(test.permutation_scores),
        "mean_permuted_score": test.permutation_scores.mean(),
        **of_shuffle(test),
        **of_folds(test),
        **of_coding(test.multi_class),
        "gap": test.gap,
    }


def _of_weights(result: WeightSignificance, data: Dataset, multi_class: str) -> dict[str, Array]:
    """Columns with an entry for each weight, the most significant and then largest first."""
    W = result.weights if result.scale is None else result.weights * result.scale
    # The last key is the first to be compared.
    tested = W if result.correlations is None else result.correlations
    order = np.lexsort((-abs(tested).ravel(), result.pvalues.ravel(), result.pvalues_fwer.ravel()))
    problem_names = np.array(problems_of(data, multi_class, len(W)), object)
    problems, features = np.unravel_index(order, result.weights.shape)
    correlations = {} if result.correlations is None else {"correlation": tested.flat[order]}
    return {
        "feature": np.array([data.feature(j) for j in features], object),
        "for": problem_names[problems],
        "weight": result.weights.flat[order],
        "pvalue": result.pvalues.flat[order],
        "pvalue_fwer": result.pvalues_fwer.flat[order],
        "pvalue_fdr": result.pvalues_fdr.flat[order],
        **correlations,
    }


def run(
    analysis: Analysis, shuffling: ShuffleOptions, test: str, statistic: str, output: Path | None
) -> Facts:
    if test == "score":
        result = analysis.permutation_test(shuffling)
        facts = {"scoring": analysis.validation.scoring} | _of_test(result)
        table = {"permuted_score": result.permutation_scores}
    else:
        svm = analysis.pipeline(analysis.model())
        keywords = analysis.data_keywords() | analysis.shuffle_keywords(shuffling)
        weights = weight_significance(svm, analysis.X, analysis.y, statistic=statistic, **keywords)
        table = _of_weights(weights, analysis.data, analysis.settings.multi_class)
        n_shown = min(N_LEADING_FEATURES, weights.weights.size)
        leading = [{name: column[k] for name, column in table.items()} for k in range(n_shown)]
        facts = {"statistic": statistic} | of_shuffle(weights) | of_coding(weights.multi_class)
        facts |= {"gap": weights.gap, "leading_features": leading}
    if output:
        csv_output.write(output, list(table.items()))
    return data_summary(analysis.data) | facts | {"random_state": analysis.settings.random_state}
