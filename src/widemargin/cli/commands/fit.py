"""`widemargin fit`: from a data file to a model file."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...estimators.storage import estimator_document
from ...fitting.recipe import FittedRecipe
from ...io import csv_output
from ...io.data.options import Columns
from ...io.messages import notice
from ...io.models import model_file
from ...model.model import Inputs
from .. import summaries
from ..confound_columns import confound_names
from ..feature_weights import Weights
from ..recipe import Analysis
from ..second_cohort import remembered
from ..wording import Facts


def _save(analysis: Analysis, fitted: FittedRecipe, path: Path, compact: bool) -> None:
    data, validation, estimator = analysis.data, analysis.validation, fitted.estimator
    if hasattr(estimator, "scoring"):  # a scorer about the positive class is code
        estimator.scoring = validation.scoring
        if validation.is_shuffled:  # and so are these folds
            estimator.cv = int(validation.cv)
    if compact:
        estimator = estimator.compact()
    needed = fitted.signature if len(fitted.signature) else fitted.features
    confounds = confound_names(analysis.levels)
    inputs = Inputs(
        width=data.X.shape[1] + len(confounds),
        names=np.array([*data.table.features, *confounds], object) if data.table.features else None,
        source=data.source._asdict(),
        cohort=remembered(analysis.X_with_weight, needed, analysis.levels, validation.positive),
    )
    model = replace(estimator._model, inputs=inputs, steps=fitted.steps)
    model_file.write(path, estimator, estimator_document(estimator, model))


def run(
    analysis: Analysis,
    columns: Columns,
    conformal: bool,
    model: Path | None,
    compact: bool,
    output: Path | None,
    as_json: bool,
) -> Facts:
    svm = analysis.model(conformal)
    if not hasattr(svm, "Cs"):
        if columns.groups:
            notice("--groups shapes folds, and without --Cs there are none. It is only left out.")
        if analysis.validation.is_shuffled:
            notice("Without --Cs there are no folds to repeat or shuffle.")
    fitted = analysis.fitted(svm)
    weights = Weights(analysis, fitted)
    if model:
        _save(analysis, fitted, model, compact)
    if output:
        csv_output.write(output, weights.table())
    summary = summaries.data_summary(analysis.data) | summaries.of_model(fitted.estimator)
    summary["model"] = str(model) if model else None
    if as_json or not analysis.selects:
        summary["leading_features"] = weights.leading()
    if analysis.selects:
        summary["signature"] = weights.signature()
    return summary
