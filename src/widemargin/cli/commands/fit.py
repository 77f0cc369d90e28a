"""`widemargin fit`: from a data file to a model file."""

from pathlib import Path
from typing import Annotated

import typer

from ...io.data.options import Columns, Layout
from ...io.messages import notice
from ..display import show
from ..options import AsJson, Data, Model, Validation, check_output


def fit(
    data: Data,
    columns: Columns,
    settings: Model,
    validation: Validation,
    layout: Layout,
    model: Annotated[Path | None, typer.Option(help="Where to save the model.")] = None,
    probability: Annotated[
        bool, typer.Option("--probability", help="Calibrate probabilities on out-of-fold scores.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Fit a model, print its certificate, and save it.

    \b
    Examples:
      widemargin fit patients.csv --target diagnosis --model a.model
      widemargin fit train.svm --Cs 20 --model a.model
      widemargin fit genes.tsv --labels samples.csv --target tumour
    """
    import numpy as np

    from ... import save_model
    from ...io.data.dataset import for_fitting
    from .. import facts

    check_output(model, data, columns.labels)
    dataset = for_fitting(data, columns, layout, settings.regression)
    validation = validation.suited_to(settings)
    svm = settings.estimator(dataset, validation, probability)
    if columns.groups and not hasattr(svm, "Cs"):
        notice("--groups shapes folds, and without --Cs there are none. It is only left out.")
    fitted = facts.fitted(svm, dataset)
    if dataset.table.features:
        fitted.feature_names_in_ = np.array(dataset.table.features, object)
    fitted._source = dataset.source._asdict()
    if model:
        save_model(fitted, model)
    summary = facts.of_data(dataset) | facts.of_model(fitted)
    summary["model"] = str(model) if model else None
    summary["leading_features"] = facts.leading_features(fitted, dataset)
    show(summary, as_json)
