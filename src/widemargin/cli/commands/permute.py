"""`widemargin permute`: a p-value for the score, or for each feature."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from ...io.data.options import Columns, Layout
from ...io.messages import InputError
from ..loading import analysis_of
from ..options import (
    AsJson,
    Data,
    FoldOptions,
    ModelOptions,
    RecipeOptions,
    ShuffleOptions,
    check_output,
)
from ..output import show


def _of_weights(result: Any, data: Any, multi_class: str) -> dict[str, Any]:
    """Columns with an entry for each weight, the most significant and then largest first."""
    import numpy as np

    from ..summaries import problems_of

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


def permute(
    data: Data,
    columns: Columns,
    recipe: RecipeOptions,
    settings: ModelOptions,
    validation: FoldOptions,
    shuffling: ShuffleOptions,
    layout: Layout,
    test: Annotated[
        Literal["score", "weights"],
        typer.Option(help="The cross-validated score, or each feature."),
    ] = "score",
    statistic: Annotated[
        Literal["association", "weight", "margin"],
        typer.Option(help="For --test weights: each feature's own correlation, or its weight."),
    ] = "association",
    output: Annotated[Path | None, typer.Option(help="A CSV of every score or weight.")] = None,
    as_json: AsJson = False,
) -> None:
    """Test against relabelled data, with labels that move as the study's design allows.

    \b
    Examples:
      widemargin permute patients.csv --target diagnosis --standardize
      widemargin permute scans.csv --target picture --groups run
      widemargin permute genes.csv --target tumour --test weights --output p.csv
    """
    check_output(output, data, columns.labels)
    if test == "score" and statistic != "association":
        raise InputError("--statistic is for the test of each weight. Add --test weights.")
    if test == "weights" and recipe.n_features:
        raise InputError("--test weights tests every feature, so it takes no --n-features.")
    analysis = analysis_of(data, columns, layout, recipe, settings, validation)
    from ... import permutation_test, weight_significance
    from ...io import csv_output
    from ..summaries import N_LEADING_FEATURES, of_data, of_shuffle, of_test

    dataset = analysis.data
    svm, X, y = analysis.pipeline(analysis.model()), analysis.X, analysis.y
    shuffles = shuffling.keywords(dataset, settings)
    if test == "score":
        result = permutation_test(svm, X, y, **analysis.keywords(), **shuffles)
        facts = {"scoring": analysis.validation.scoring} | of_test(result)
        table = {"permuted_score": result.permutation_scores}
    else:
        weights = weight_significance(
            svm, X, y, statistic=statistic, **analysis.data_keywords(), **shuffles
        )
        table = _of_weights(weights, dataset, settings.multi_class)
        n_shown = min(N_LEADING_FEATURES, weights.weights.size)
        leading = [{name: column[k] for name, column in table.items()} for k in range(n_shown)]
        facts = {"statistic": statistic} | of_shuffle(weights)
        facts |= {"gap": weights.gap, "leading_features": leading}
    if output:
        csv_output.write(output, list(table.items()))
    show(of_data(dataset) | facts | {"random_state": settings.random_state}, as_json)
