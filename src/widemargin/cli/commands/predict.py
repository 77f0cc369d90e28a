"""`widemargin predict`: a saved model on new data."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ...io.data.options import Columns, Layout
from ...io.messages import listed, notice
from ..display import Facts, show
from ..options import AsJson, Data, ModelFile, check_output


def _accuracy(y: Any, predictions: Any, classes: Any) -> Facts:
    """Over the rows that have a label."""
    import numpy as np

    from ...io.data.cells.numerals import is_missing
    from ...io.data.labels.categories import KnownLabels, distinct

    if y is None or y.shape != predictions.shape:
        return {}
    if y.ndim == 2:
        return {"n_labelled": len(y), "accuracy": (y == predictions).all(axis=1).mean()}
    texts, codes = distinct(y)
    known = KnownLabels(classes.tolist())
    class_of = {text: known.position(text) for text in texts}
    not_classes = [text for text, position in class_of.items() if position is None]
    unknown = [text for text in not_classes if not is_missing(text)]
    if unknown:
        notice(f"The model has no class {listed(unknown)}, so those rows count as wrong.")
    missing = set(filter(is_missing, not_classes))
    is_labelled = np.array([text not in missing for text in texts])[codes]
    if not is_labelled.any():
        return {}
    true_classes = np.array([class_of[text] for text in texts], object)[codes]
    is_correct = true_classes == np.searchsorted(classes, predictions)
    return {"n_labelled": is_labelled.sum(), "accuracy": is_correct[is_labelled].mean()}


def _counts(predictions: Any, classes: Any) -> list[int]:
    """How many rows got each class, or each label of a multilabel model."""
    if predictions.ndim == 2:
        return predictions.sum(axis=0).tolist()
    return [(predictions == label).sum() for label in classes]


def _of_classes(fitted: Any, dataset: Any, names: Any, output: Path | None) -> Facts:
    from ...io import csv_output
    from ..facts import columns_by_class, prediction_columns

    predictions = fitted.predict(dataset.X)
    if output:
        decisions = fitted.decision_function(dataset.X)
        table = prediction_columns(dataset, names, predictions, decisions)
        if hasattr(fitted, "predict_proba"):
            table += columns_by_class("probability", names, fitted.predict_proba(dataset.X))
        csv_output.write(output, table)
    counts = dict(zip(names, _counts(predictions, fitted.classes_), strict=True))
    return {"predicted": counts} | _accuracy(dataset.y, predictions, fitted.classes_)


def _of_regression(fitted: Any, dataset: Any, output: Path | None) -> Facts:
    import numpy as np

    from ...io import csv_output
    from ..facts import errors, prediction_columns

    predictions = fitted.predict(dataset.X)
    if output:
        csv_output.write(output, prediction_columns(dataset, (), predictions, decisions=None))
    y = dataset.y
    if y is None or y.ndim == 2 or np.isnan(y).all():
        return {}
    is_known = ~np.isnan(y)
    return {"n_labelled": is_known.sum(), "errors": errors(y[is_known], predictions[is_known])}


def predict(
    model: ModelFile,
    data: Data,
    columns: Columns,
    layout: Layout,
    output: Annotated[Path | None, typer.Option(help="The CSV file to write.")] = None,
    as_json: AsJson = False,
) -> None:
    """Predict each row, and print the accuracy or the errors if the targets are there.

    Columns are matched by name. The output has any ids, the prediction, the decision values, and
    probabilities if the model has them.

    \b
    Example:
      widemargin predict a.model new.csv --output predictions.csv
    """
    from ... import load_model
    from ...io.data.dataset import for_predicting
    from ...io.data.features.data_file import Expected, Source

    check_output(output, model, data, columns.labels)
    fitted = load_model(model)
    source = Source(**(fitted._source or {}))
    features = None
    if hasattr(fitted, "feature_names_in_"):
        features = list(fitted.feature_names_in_)
        del fitted.feature_names_in_  # the reader matches them, and the model gets a bare array
    expected = Expected(fitted.n_features_in_, features, source)
    is_regression = fitted._coding.is_regression
    dataset = for_predicting(data, columns, layout, expected, is_regression)
    summary: Facts = {"n_samples": dataset.X.shape[0]}
    if is_regression:
        summary |= _of_regression(fitted, dataset, output)
    else:
        names = source.label_names or fitted.classes_.tolist()
        summary |= _of_classes(fitted, dataset, names, output)
    summary["output"] = str(output) if output else None
    show(summary, as_json)
