"""`widemargin predict`: a saved model on new data."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ...io.data.options import Columns, Layout
from ...io.messages import InputError, blaming, listed, notice
from ..display import Facts
from ..options import POSITIVE_HELP, AsJson, Data, ModelFile, check_output
from ..output import show

if TYPE_CHECKING:
    from ...io.models.predictor import Predictor

Table = list[tuple[str, Any]]  # columns for the output, with their headings


def _sample(data: Any, rows: Any) -> Any:
    """These rows, of which a subject's are not independent."""
    import numpy as np

    from ...scoring.intervals import Sample

    ids = rows if data.groups is None else data.groups[rows]
    return Sample.of_one_model(np.unique(ids, return_inverse=True)[1])


def _against_labels(
    data: Any, classes: list[Any], chosen: Any, decisions: Any, positive: Any
) -> Facts:
    """Over the rows that have a label."""
    import numpy as np

    from ...io.data.cells.numerals import is_missing
    from ...io.data.labels.categories import KnownLabels, distinct
    from .. import accuracy

    texts, codes = distinct(data.y)
    known = KnownLabels(classes)
    class_of = {text: known.position(text) for text in texts}
    not_classes = [text for text, position in class_of.items() if position is None]
    unknown = [text for text in not_classes if not is_missing(text)]
    if unknown:
        notice(f"The model has no class {listed(unknown)}, so those rows count as wrong.")
    missing = set(filter(is_missing, not_classes))
    rows = np.flatnonzero(np.array([text not in missing for text in texts])[codes])
    if len(rows) == 0:
        return {}
    places = [accuracy.UNKNOWN if class_of[text] is None else class_of[text] for text in texts]
    true = np.array(places)[codes[rows]]
    tested = accuracy.Tested(classes, true, chosen[rows], decisions[:, rows], _sample(data, rows))
    facts = {"n_labelled": len(rows)} | accuracy.measures(tested, positive)
    return facts | {"confusion": accuracy.confusion(tested)}


def _of_classes(model: "Predictor", X: Any, data: Any, positive: str | None) -> tuple[Facts, Table]:
    import numpy as np

    from ...scoring import intervals
    from .. import accuracy, summaries

    coding, classes, y = model.coding, model.classes.tolist(), data.y
    bands = [
        (coding.chosen(scores), coding.decisions(scores), model.probabilities(scores))
        for scores in model.scores_in_bands(X)
    ]
    chosen, decisions, probabilities = (
        np.concatenate(part, -1) for part in zip(*bands, strict=True)
    )
    names = (model.source or {}).get("label_names") or classes
    if coding.multilabel:
        predictions = chosen.T.astype(int)
        counts = predictions.sum(axis=0)
    else:
        predictions = model.classes[chosen]
        counts = np.bincount(chosen, minlength=len(classes))
    table = summaries.result_columns(
        names, predictions, decisions[0] if len(decisions) == 1 else decisions.T
    )
    if model.has_probabilities:
        table += summaries.columns_by_class("probability", names, probabilities.T)

    summary: Facts = {"predicted": dict(zip(names, counts, strict=True))}
    code = accuracy.positive_class(positive, classes)
    if y is None or y.shape != predictions.shape:
        return summary, table
    if not coding.multilabel:
        return summary | _against_labels(data, classes, chosen, decisions, code), table
    summary["n_labelled"] = len(y)
    exact_matches = intervals.share(
        (y == predictions).all(axis=1), _sample(data, np.arange(len(y)))
    )
    summary |= accuracy.as_facts({"accuracy": exact_matches})
    return summary | {"confusion": accuracy.confusion_of_labels(names, y, predictions)}, table


def _of_regression(model: "Predictor", X: Any, data: Any) -> tuple[Facts, Table]:
    import numpy as np

    from .. import accuracy
    from ..summaries import result_columns

    y = data.y
    (predictions,) = np.concatenate(list(model.scores_in_bands(X)), axis=1)
    table = result_columns((), predictions, decisions=None)
    if y is None or y.ndim == 2 or np.isnan(y).all():
        return {}, table
    known = np.flatnonzero(~np.isnan(y))
    errors = accuracy.errors(y[known], predictions[known], _sample(data, known))
    return {"n_labelled": len(known)} | accuracy.apart(errors), table


def predict(
    model: ModelFile,
    data: Data,
    columns: Columns,
    layout: Layout,
    missing: Annotated[
        Literal["mean"] | None,
        typer.Option(help="Fill a missing value, or a missing feature, with its training mean."),
    ] = None,
    positive: Annotated[str | None, typer.Option(help=POSITIVE_HELP)] = None,
    output: Annotated[Path | None, typer.Option(help="The CSV file to write.")] = None,
    as_json: AsJson = False,
) -> None:
    """Predict each row, and say how well it went if the targets are there.

    Columns are matched by name, and only those that the model uses are needed. The output has any
    ids, the prediction, the decision values, and probabilities if the model has them.

    \b
    Examples:
      widemargin predict a.model new.csv --output predictions.csv
      widemargin predict a.model cohort.tsv --labels samples.csv --missing mean
    """
    from ...io import csv_output
    from ...io.data.dataset import for_predicting
    from ...io.data.features.request import Expected, Source
    from ...io.models import predictor
    from ..cohort import Needs
    from ..summaries import id_columns

    check_output(output, model, data, columns.labels)
    fitted = predictor.load(model)
    is_regression = fitted.coding.is_regression
    if is_regression and positive is not None:
        raise InputError("--positive is for classes, and the model is a regression.")
    needs = Needs(fitted)
    source = Source(**(fitted.source or {}))
    expected = Expected(needs.width, needs.names, source, trained=fitted.names or ())
    columns = replace(columns, confounds=list(needs.levels))
    dataset = for_predicting(data, columns, layout, expected, is_regression)
    with blaming(data):
        X, filled = needs.raw_columns(dataset, may_fill=bool(missing))
    if is_regression:
        facts, table = _of_regression(fitted, X, dataset)
    else:
        facts, table = _of_classes(
            fitted, X, dataset, needs.positive if positive is None else positive
        )
    if output:
        csv_output.write(output, id_columns(dataset, table) + table)
    summary = {"n_samples": X.shape[0]} | filled | facts
    show(summary | {"output": str(output) if output else None}, as_json)
