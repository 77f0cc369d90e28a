"""`widemargin predict`: a saved model on new data."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...io import csv_output
from ...io.data.cells.numerals import is_missing
from ...io.data.dataset import Dataset, for_predicting
from ...io.data.features.request import Expected, Source
from ...io.data.labels.categories import KnownLabels, distinct
from ...io.data.options import Columns, Layout
from ...io.messages import InputError, blaming, listed, notice
from ...io.models import model_file
from ...machine.arrays import Array
from ...model.conformal import prediction_intervals, prediction_sets
from ...model.model import Model
from ...scoring import intervals, measures
from ...scoring.intervals import Sample
from ...scoring.measures import UNKNOWN, Predictions
from .. import coverage as covering, scores, summaries
from ..second_cohort import Needs
from ..wording import Facts

Table = list[tuple[str, Array]]  # columns for the output, with their headings


def _sample(data: Dataset, rows: Array) -> Sample:
    """These rows, of which a subject's are not independent."""
    ids = rows if data.groups is None else data.groups[rows]
    return Sample.of_one_model(np.unique(ids, return_inverse=True)[1])


def _against_labels(
    data: Dataset,
    classes: list[Any],
    chosen: Array,
    decisions: Array,
    sets: Array,
    positive: int | None,
) -> Facts:
    """Over the rows that have a label. `sets` is empty unless a coverage was asked for."""
    assert data.y is not None
    texts, codes = distinct(data.y)
    known = KnownLabels(classes)
    positions = [known.position(text) for text in texts]
    places = np.array([UNKNOWN if position is None else position for position in positions])
    is_label = (places != UNKNOWN) | np.array([not is_missing(text) for text in texts])
    unknown = [texts[k] for k in np.flatnonzero(is_label & (places == UNKNOWN))]
    if unknown:
        notice(f"The model has no class {listed(unknown)}, so those rows count as wrong.")
    rows = np.flatnonzero(is_label[codes])
    if len(rows) == 0:
        return {}
    true = places[codes[rows]]
    tested = Predictions(len(classes), true, chosen[rows], decisions[:, rows], _sample(data, rows))
    facts = scores.of_classes(classes, tested, positive, compared=tested)
    if len(sets):
        facts |= covering.covered((true != UNKNOWN) & sets[true, rows], tested.sample)
    return {"n_labelled": len(rows)} | facts | {"confusion": scores.confusion(classes, tested)}


def _of_band(model: Model, band: Array, largest_error: float | None) -> tuple[Array, ...]:
    """The chosen classes, the decision values, and any probabilities and sets, from some scores."""
    sets = band[:0]
    if largest_error is not None:
        sets = prediction_sets(model.coding, model.calibration, largest_error, band.T).T
    probabilities = model.probabilities(band) if model.has_probabilities else band[:0]
    return model.coding.chosen(band), model.coding.decisions(band), probabilities, sets


def _of_classes(
    model: Model, X: Any, data: Dataset, positive: str | None, largest_error: float | None
) -> tuple[Facts, Table]:
    coding, classes, y = model.coding, model.classes.tolist(), data.y
    bands = [_of_band(model, band, largest_error) for band in model.scores_in_bands(X)]
    chosen, decisions, probabilities, sets = map(np.hstack, zip(*bands, strict=True))
    names = (model.inputs.source or {}).get("label_names") or classes
    if coding.multilabel:
        predictions = chosen.T.astype(int)
        counts = predictions.sum(axis=0)
    else:
        predictions = model.classes[chosen]
        counts = np.bincount(chosen, minlength=len(classes))
    by_row = decisions[0] if len(decisions) == 1 else decisions.T
    table = summaries.result_columns(names, predictions, by_row)
    if model.has_probabilities:
        table += summaries.columns_by_class("probability", names, probabilities.T)

    summary: Facts = {"predicted": dict(zip(names, counts, strict=True))}
    summary |= summaries.of_coding(coding.kind)
    if len(sets):
        table += covering.set_columns(names, sets.T)
        summary["mean_set_size"] = sets.sum(axis=0).mean()
    code = scores.positive_class(positive, classes)
    if y is None or y.shape != predictions.shape:
        return summary, table
    if not coding.multilabel:
        return summary | _against_labels(data, classes, chosen, decisions, sets, code), table
    summary["n_labelled"] = len(y)
    is_exact = (y == predictions).all(axis=1)
    sample = _sample(data, np.arange(len(y)))
    summary |= scores.as_facts({"accuracy": intervals.share(is_exact, sample)})
    if len(sets):
        summary |= covering.covered(np.all(y <= sets.T, axis=1), sample)
    return summary | {"confusion": scores.confusion_of_labels(names, y, predictions)}, table


def _of_regression(
    model: Model, X: Any, data: Dataset, largest_error: float | None
) -> tuple[Facts, Table]:
    y = data.y
    (predictions,) = np.concatenate(list(model.scores_in_bands(X)), axis=1)
    table = summaries.result_columns((), predictions, decisions=None)
    summary: Facts = {}
    if largest_error is not None:
        low, high = prediction_intervals(largest_error, predictions[:, None]).T
        table += [("low", low), ("high", high)]
        summary["half_width"] = largest_error
    if y is None or y.ndim == 2 or np.isnan(y).all():
        return summary, table
    known = np.flatnonzero(~np.isnan(y))
    predicted = predictions[known]
    sample = _sample(data, known)
    summary["n_labelled"] = len(known)
    if largest_error is not None:
        summary |= covering.covered(abs(y[known] - predicted) <= largest_error, sample)
    errors = measures.errors(y[known], predicted, sample, correlated=predicted)
    return summary | scores.apart(scores.as_facts(errors)), table


def run(
    model: Path,
    data: Path,
    columns: Columns,
    layout: Layout,
    may_fill: bool,
    positive: str | None,
    coverage: float | None,
    output: Path | None,
) -> Facts:
    fitted = model_file.read_model(model)
    is_regression = fitted.coding.is_regression
    if is_regression and positive is not None:
        raise InputError("--positive is for classes, and the model is a regression.")
    largest_error = None if coverage is None else covering.largest_error(fitted, coverage)
    needs = Needs(fitted)
    source = Source(**(fitted.inputs.source or {}))
    trained = () if fitted.inputs.names is None else fitted.inputs.names.tolist()
    expected = Expected(needs.width, needs.names, source, trained)
    columns = replace(columns, confounds=list(needs.levels))
    dataset = for_predicting(data, columns, layout, expected, is_regression)
    with blaming(data):
        X, filled = needs.raw_columns(dataset, may_fill)
    if is_regression:
        facts, table = _of_regression(fitted, X, dataset, largest_error)
    else:
        positive = needs.positive if positive is None else positive
        facts, table = _of_classes(fitted, X, dataset, positive, largest_error)
    if coverage is not None:
        facts = {"coverage": coverage} | facts
    if output:
        csv_output.write(output, summaries.id_columns(dataset, table) + table)
    return {"n_samples": X.shape[0]} | filled | facts | {"output": str(output) if output else None}
