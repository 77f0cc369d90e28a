"""`widemargin cv`: the score on rows that the model has not seen."""

from pathlib import Path
from typing import Annotated

import typer

from ...io.data.options import Columns, Layout
from ..display import show
from ..options import AsJson, Data, Model, Validation, check_output


def cv(
    data: Data,
    columns: Columns,
    settings: Model,
    validation: Validation,
    layout: Layout,
    output: Annotated[Path | None, typer.Option(help="A CSV of out-of-fold predictions.")] = None,
    as_json: AsJson = False,
) -> None:
    """Cross-validate. Scaling, elimination and the choice of C happen inside each training fold.

    \b
    Examples:
      widemargin cv patients.csv --target diagnosis --standardize --cv 10
      widemargin cv scans.parquet --target picture --groups run --cv groups
      widemargin cv brains.csv --target age --regression --standardize
    """
    from ...io import csv_output
    from ...io.data.dataset import for_fitting
    from .. import facts

    check_output(output, data, columns.labels)
    dataset = for_fitting(data, columns, layout, settings.regression)
    validation = validation.suited_to(settings)
    svm = settings.estimator(dataset, validation)
    result = facts.validated(svm, dataset, validation, settings.shows_progress)
    summary = facts.of_data(dataset)
    if output:
        classes = list(summary.get("classes", ()))
        decisions = None if settings.regression else result.decision_values
        table = facts.prediction_columns(dataset, classes, result.predictions, decisions)
        csv_output.write(output, table)
    summary["scoring"] = validation.scoring
    summary["score"] = result.score
    summary |= facts.of_folds(result)
    summary["gap"] = result.gap
    if settings.regression:
        assert dataset.y is not None
        summary["errors"] = facts.errors(dataset.y, result.predictions)
    else:
        summary["confusion"] = facts.confusion(dataset, result.predictions)
    show(summary, as_json)
