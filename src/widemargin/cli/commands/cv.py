"""`widemargin cv`: the score on rows that the model has not seen."""

from pathlib import Path
from typing import Annotated

import typer

from ...io.data.options import Columns, Layout
from ..loading import analysis_of
from ..options import AsJson, Data, FoldOptions, ModelOptions, RecipeOptions, check_output
from ..output import show


def cv(
    data: Data,
    columns: Columns,
    recipe: RecipeOptions,
    settings: ModelOptions,
    validation: FoldOptions,
    layout: Layout,
    output: Annotated[Path | None, typer.Option(help="A CSV of out-of-fold predictions.")] = None,
    as_json: AsJson = False,
) -> None:
    """Cross-validate. Every step, and the choice of C, happens inside each training fold.

    \b
    Examples:
      widemargin cv patients.csv --target diagnosis --standardize --cv 10 --repeats 5
      widemargin cv scans.parquet --target picture --groups run --cv groups
      widemargin cv brains.csv --target age --regression --standardize
    """
    check_output(output, data, columns.labels)
    analysis = analysis_of(data, columns, layout, recipe, settings, validation)
    from ...io import csv_output
    from .. import scores, signature, summaries
    from ..evaluation import Evaluation

    evaluation = Evaluation(analysis)
    if output:
        csv_output.write(output, evaluation.table())
    summary = summaries.of_data(analysis.data)
    summary["scoring"] = analysis.validation.scoring
    summary["score"] = evaluation.result.score
    summary["interval"] = evaluation.interval
    summary |= evaluation.of_folds()
    summary["gap"] = evaluation.result.gap
    if settings.regression:
        summary |= scores.apart(evaluation.errors())
    else:
        summary |= evaluation.rates()
        summary["confusion"] = evaluation.confusion()
    if analysis.selects:
        counts = analysis.times_chosen()
        summary["chosen_features"] = signature.of_choices(analysis, counts, evaluation.n_folds)
    show(summary, as_json)
