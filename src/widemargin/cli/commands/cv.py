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
    """
    from ...io import csv_output as spreadsheet
    from ...io.data.dataset import for_fitting
    from .. import facts

    check_output(output, data, columns)
    found = for_fitting(data, columns, layout)
    svm, keywords = settings.estimator(found, validation), validation.keywords(found)
    result = facts.validated(svm, found, keywords, validation.cv == "loo", settings.bars)
    about = facts.of_data(found)
    if output:
        values = result.predictions, result.decision_values
        spreadsheet.write(output, facts.prediction_columns(found, list(about["classes"]), *values))
    about |= {"scoring": validation.scoring, "score": result.score}
    about |= facts.of_folds(result)
    show(
        about | {"gap": result.gap, "confusion": facts.confusion(found, result.predictions)},
        as_json,
    )
