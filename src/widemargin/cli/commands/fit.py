"""`widemargin fit`: from a data file to a model file."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...io.data.options import Columns, Layout
from ...io.messages import InputError, notice
from ..loading import analysis_of
from ..options import AsJson, Data, FoldOptions, ModelOptions, RecipeOptions, check_output
from ..output import show

if TYPE_CHECKING:
    from ..recipe import Analysis, Fitted


def _save(analysis: "Analysis", fitted: "Fitted", path: Path) -> None:
    import numpy as np

    from ... import save_model
    from ...estimators.fixed import pipeline_of
    from ...resampling.default_folds import Shuffled
    from .. import cohort
    from ..columns import confound_names

    data, validation, model = analysis.data, analysis.validation, fitted.model
    model._source = data.source._asdict()
    needed = fitted.features[fitted.signature] if fitted.signature.any() else fitted.features
    model._cohort = cohort.remembered(analysis.X, needed, analysis.levels, validation.positive)
    if hasattr(model, "scoring"):  # a scorer about the positive class is code
        model.scoring = validation.scoring
        if isinstance(model.cv, Shuffled):  # and so are these folds
            model.cv = int(validation.cv)
    confounds = confound_names(analysis.levels)
    names = [*data.table.features, *confounds] if data.table.features else None
    if fitted.steps:
        model = pipeline_of(fitted.steps, model, data.X.shape[1] + len(confounds), names)
    elif names:
        model.feature_names_in_ = np.array(names, object)
    save_model(model, path)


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
    if probability and recipe.n_features is not None:
        from ..calibration import recalibrate

        recalibrate(analysis, fitted.model)
    weights = signature.Weights(analysis, fitted)
    if model:
        _save(analysis, fitted, model)
    if output:
        csv_output.write(output, weights.table())
    summary = summaries.of_data(analysis.data) | summaries.of_model(fitted.model)
    summary["model"] = str(model) if model else None
    if as_json or not analysis.selects:
        summary["leading_features"] = weights.leading()
    if analysis.selects:
        summary["signature"] = weights.signature()
    show(summary, as_json)
