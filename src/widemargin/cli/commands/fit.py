"""`widemargin fit`: from a data file to a model file."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...io.data.options import Columns, Layout
from ...io.messages import InputError, notice
from ..loading import analysis_of
from ..options import AsJson, Data, FoldOptions, ModelOptions, RecipeOptions, check_output
from ..output import show

if TYPE_CHECKING:
    from ...fitting.recipe import FittedRecipe
    from ..recipe import Analysis


def _save(analysis: "Analysis", fitted: "FittedRecipe", path: Path) -> None:
    import numpy as np

    from ...estimators.storage import document_of
    from ...io.models import model_file
    from ...model.model import Inputs
    from ..columns import confound_names
    from ..second_cohort import remembered

    data, validation, estimator = analysis.data, analysis.validation, fitted.estimator
    if hasattr(estimator, "scoring"):  # a scorer about the positive class is code
        estimator.scoring = validation.scoring
        if validation.is_shuffled:  # and so are these folds
            estimator.cv = int(validation.cv)
    needed = fitted.signature if len(fitted.signature) else fitted.features
    confounds = confound_names(analysis.levels)
    inputs = Inputs(
        width=data.X.shape[1] + len(confounds),
        names=np.array([*data.table.features, *confounds], object) if data.table.features else None,
        source=data.source._asdict(),
        cohort=remembered(analysis.X, needed, analysis.levels, validation.positive),
    )
    model = replace(estimator._model, inputs=inputs, steps=fitted.steps)
    model_file.write(path, estimator, document_of(estimator, model))


def fit(
    data: Data,
    columns: Columns,
    recipe: RecipeOptions,
    settings: ModelOptions,
    validation: FoldOptions,
    layout: Layout,
    model: Annotated[Path | None, typer.Option(help="Where to save the model.")] = None,
    output: Annotated[Path | None, typer.Option(help="A CSV of each feature's weight.")] = None,
    probability: Annotated[
        bool, typer.Option("--probability", help="Calibrate probabilities on out-of-fold scores.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Fit the recipe on all rows, print its certificate and its features, and save it.

    \b
    Examples:
      widemargin fit patients.csv --target diagnosis --model a.model
      widemargin fit train.svm --Cs 20 --model a.model
      widemargin fit genes.tsv --labels samples.csv --target tumour --log2 --n-features 20
    """
    check_output(model, data, columns.labels)
    check_output(output, data, columns.labels)
    if model and output and model.resolve() == output.resolve():
        raise InputError(f"--model and --output both name {model}. Give each its own file.")
    settings.check_kind(probability=probability)
    analysis = analysis_of(data, columns, layout, recipe, settings, validation)
    from ...io import csv_output
    from .. import signature, summaries

    svm = analysis.model(probability)
    if not hasattr(svm, "Cs"):
        if columns.groups:
            notice("--groups shapes folds, and without --Cs there are none. It is only left out.")
        if validation.is_shuffled:
            notice("Without --Cs there are no folds to repeat or shuffle.")
    fitted = analysis.fitted(svm)
    weights = signature.Weights(analysis, fitted)
    if model:
        _save(analysis, fitted, model)
    if output:
        csv_output.write(output, weights.table())
    summary = summaries.of_data(analysis.data) | summaries.of_model(fitted.estimator)
    summary["model"] = str(model) if model else None
    if as_json or not analysis.selects:
        summary["leading_features"] = weights.leading()
    if analysis.selects:
        summary["signature"] = weights.signature()
    show(summary, as_json)
