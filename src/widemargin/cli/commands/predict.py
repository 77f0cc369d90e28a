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

    from ...io.data.cells.numerals import MISSING
    from ...io.data.labels.categories import KnownLabels, distinct

    if y is None or y.shape != predictions.shape:
        return {}
    if y.ndim == 2:
        return {"n_labelled": len(y), "accuracy": (y == predictions).all(axis=1).mean()}
    texts, codes = distinct(y)
    known = KnownLabels(classes.tolist())
    places = {text: known.place(text) for text in texts}
    unknown = [text for text in places if places[text] is None and text.lower() not in MISSING]
    if unknown:
        notice(f"The model has no class {listed(unknown)}, so those rows count as wrong.")
    is_label = np.array([places[text] is not None or text.lower() not in MISSING for text in texts])
    labelled = is_label[codes]
    if not labelled.any():
        return {}
    true_places = np.array([places[text] for text in texts], object)[codes]
    right = true_places == np.searchsorted(classes, predictions)
    return {"n_labelled": labelled.sum(), "accuracy": right[labelled].mean()}


def predict(
    model: ModelFile,
    data: Data,
    columns: Columns,
    layout: Layout,
    output: Annotated[Path | None, typer.Option(help="The CSV file to write.")] = None,
    as_json: AsJson = False,
) -> None:
    """Predict each row's class, and print the accuracy if the labels are there.

    Columns are matched by name. The output has any ids, the prediction, the decision values, and
    probabilities if the model has them.

    \b
    Example:
      widemargin predict a.model new.csv --output predictions.csv
    """
    from ... import load_model
    from ...io import csv_output as spreadsheet
    from ...io.data.dataset import for_predicting
    from ...io.data.features.data_file import Expected, Source
    from ..facts import prediction_columns

    check_output(output, model, data, columns)
    fitted = load_model(model)
    source = Source(**fitted._source or {})
    features = vars(fitted).pop("feature_names_in_", None)
    expected = Expected(fitted.n_features_in_, None if features is None else list(features), source)
    found = for_predicting(data, columns, layout, expected)
    predictions = fitted.predict(found.X)
    names = source.label_names or fitted.classes_.tolist()
    if output:
        table = prediction_columns(found, names, predictions, fitted.decision_function(found.X))
        if hasattr(fitted, "predict_proba"):
            table += zip(
                (f"probability_{n}" for n in names), fitted.predict_proba(found.X).T, strict=True
            )
        spreadsheet.write(output, table)
    chosen = predictions.T if predictions.ndim == 2 else (predictions == c for c in fitted.classes_)
    counts = {name: rows.sum() for name, rows in zip(names, chosen, strict=True)}
    facts = {"n_samples": len(predictions), "predicted": counts}
    accuracy = _accuracy(found.y, predictions, fitted.classes_)
    show(facts | accuracy | {"output": output and str(output)}, as_json)
