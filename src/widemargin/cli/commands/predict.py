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
    from ...model.model import Model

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
    from ...scoring.measures import UNKNOWN, Predictions
    from .. import scores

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
    places = [UNKNOWN if class_of[text] is None else class_of[text] for text in texts]
    true = np.array(places)[codes[rows]]
    tested = Predictions(len(classes), true, chosen[rows], decisions[:, rows], _sample(data, rows))
    facts = {"n_labelled": len(rows)} | scores.of_classes(
        classes, tested, positive, compared=tested
    )
    return facts | {"confusion": scores.confusion(classes, tested)}


def _of_band(model: "Model", band: Any) -> tuple[Any, Any, Any]:
    """The chosen classes, the decision values and any probabilities, from some rows' scores."""
    probabilities = model.probabilities(band) if model.has_probabilities else band[:0]
    return model.coding.chosen(band), model.coding.decisions(band), probabilities


def _of_classes(model: "Model", X: Any, data: Any, positive: str | None) -> tuple[Facts, Table]:
    import numpy as np

    from ...scoring import intervals
    from .. import scores, summaries

    coding, classes, y = model.coding, model.classes.tolist(), data.y
    bands = [_of_band(model, band) for band in model.scores_in_bands(X)]
    chosen, decisions, probabilities = map(np.hstack, zip(*bands, strict=True))
    names = (model.inputs.source or {}).get("label_names") or classes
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
    code = scores.positive_class(positive, classes)
    if y is None or y.shape != predictions.shape:
        return summary, table
    if not coding.multilabel:
        return summary | _against_labels(data, classes, chosen, decisions, code), table
    summary["n_labelled"] = len(y)
    exact_matches = intervals.share(
        (y == predictions).all(axis=1), _sample(data, np.arange(len(y)))
    )
    summary |= scores.as_facts({"accuracy": exact_matches})
    return summary | {"confusion": scores.confusion_of_labels(names, y, predictions)}, table


def _of_regression(model: "Model", X: Any, data: Any) -> tuple[Facts, Table]:
    import numpy as np

    from ...scoring import measures
    from .. import scores
    from ..summaries import result_columns

    y = data.y
    (predictions,) = np.concatenate(list(model.scores_in_bands(X)), axis=1)
    table = result_columns((), predictions, decisions=None)
    if y is None or y.ndim == 2 or np.isnan(y).all():
        return {}, table
    known = np.flatnonzero(~np.isnan(y))
    predicted = predictions[known]
    errors = measures.errors(y[known], predicted, _sample(data, known), correlated=predicted)
    return {"n_labelled": len(known)} | scores.apart(scores.as_facts(errors)), table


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
    from ...io.models import model_file
    from ..second_cohort import Needs
    from ..summaries import id_columns

    check_output(output, model, data, columns.labels)
    fitted = model_file.read_model(model)
    is_regression = fitted.coding.is_regression
    if is_regression and positive is not None:
        raise InputError("--positive is for classes, and the model is a regression.")
    needs = Needs(fitted)
    source = Source(**(fitted.inputs.source or {}))
    trained = () if fitted.inputs.names is None else fitted.inputs.names.tolist()
    expected = Expected(needs.width, needs.names, source, trained)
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
