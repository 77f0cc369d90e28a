"""`widemargin permute`: a p-value for the score, or for each feature's weight."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from ...io.data.options import Columns, Layout
from ...io.messages import InputError
from ..display import Facts, show
from ..options import AsJson, Data, Model, Shuffling, Validation, check_output


def of_test(test: Any) -> Facts:
    null = test.permutation_scores
    return {
        "score": test.score,
        "pvalue": test.pvalue,
        "exact": test.exact,
        "n_permutations": len(null),
        "mean_permuted_score": null.mean(),
        "gap": test.gap,
    }


def _of_weights(result: Any, data: Any, multi_class: str) -> dict[str, Any]:
    """Columns with an entry for each weight, the most significant and then largest first."""
    import numpy as np

    from ..facts import problems_of

    sizes = abs(result.weights if result.scale is None else result.weights * result.scale)
    order = np.lexsort((-sizes.ravel(), result.pvalues.ravel(), result.pvalues_fwer.ravel()))
    problems, features = np.unravel_index(order, result.weights.shape)
    return {
        "feature": np.array([data.feature(j) for j in features], object),
        "for": np.array(problems_of(data, multi_class, len(result.weights)), object)[problems],
        "weight": result.weights.flat[order],
        **{
            f"pvalue{end}": getattr(result, f"pvalues{end}").flat[order]
            for end in ("", "_fwer", "_fdr")
        },
    }


def permute(
    data: Data,
    columns: Columns,
    settings: Model,
    validation: Validation,
    shuffling: Shuffling,
    layout: Layout,
    test: Annotated[
        Literal["score", "weights"], typer.Option(help="The cross-validated score, or each weight.")
    ] = "score",
    output: Annotated[Path | None, typer.Option(help="A CSV of every score or weight.")] = None,
    as_json: AsJson = False,
) -> None:
    """Test against relabelled data, with labels that move as the study's design allows.

    \b
    Examples:
      widemargin permute patients.csv --target diagnosis --standardize
      widemargin permute scans.csv --target picture --groups run --blocks block
      widemargin permute genes.csv --target tumour --test weights --output p.csv
    """
    from ... import permutation_test, weight_significance
    from ...io import csv_output as spreadsheet
    from ...io.data.dataset import for_fitting
    from ..facts import LEADING, of_data

    check_output(output, data, columns)
    found = for_fitting(data, columns, layout)
    given = settings.estimator(found, validation), found.X, found.y
    keywords = validation.keywords(found) | shuffling.keywords(found, settings)
    if test == "score":
        result = permutation_test(*given, verbose=settings.bars, **keywords)
        facts = {"scoring": validation.scoring} | of_test(result)
        table = {"permuted_score": result.permutation_scores}
    else:
        if keywords.pop("n_features"):
            raise InputError("--test weights tests every feature, so it takes no --n-features.")
        del keywords["cv"], keywords["scoring"]
        weights = weight_significance(*given, verbose=settings.bars, **keywords)
        table = _of_weights(weights, found, settings.multi_class)
        rows = zip(*(column[:LEADING] for column in table.values()), strict=True)
        facts = {
            "gap": weights.gap,
            "leading_features": [dict(zip(table, row, strict=True)) for row in rows],
        }
    if output:
        spreadsheet.write(output, list(table.items()))
    show(of_data(found) | facts | {"random_state": settings.random_state}, as_json)
