"""The samples that their out-of-fold models most firmly contradict."""

from typing import Any

import numpy as np

from ...machine.arrays import Array
from .. import summaries
from ..evaluation import Evaluation
from ..wording import Facts
from . import page

MOST_LISTED = 10
CAVEAT = (
    "A sample may be here because it was swapped or mislabelled, or merely because it is hard. "
    "Check it against its records. Dropping or relabelling it on the model's word alone makes any "
    "later score too good."
)


def _mean_of_repeats(evaluation: Evaluation, values: Array) -> Array:
    """For each row of X, from an entry of the evaluation for each time that it was tested."""
    return values.reshape(evaluation.repeats, -1, *values.shape[1:]).mean(axis=0)


def _names(evaluation: Evaluation, row: int) -> Facts:
    """Its ids, and its place in the file unless one of those names it alone."""
    table = evaluation.analysis.data.table
    names: Facts = {name: table.columns[name][row] for name in table.ids}
    are_unique = any(len(set(table.columns[name])) == len(table.columns[name]) for name in names)
    return names if are_unique else names | {"place in the file": table.place_of_row(row)}


def _table(evaluation: Evaluation, rows: Array, columns: dict[str, Any]) -> str:
    """Each column has an entry for each of these rows."""
    names = [_names(evaluation, row) for row in rows.tolist()]
    cells = zip(names, *columns.values(), strict=True)
    return page.table([*names[0], *columns], ([*own.values(), *rest] for own, *rest in cells))


def _digits(values: Array) -> list[str]:
    return [f"{value:#.3g}".rstrip(".") for value in values]


def _of_targets(evaluation: Evaluation) -> list[str]:
    y = evaluation.analysis.y
    predictions = _mean_of_repeats(evaluation, evaluation.predictions)
    rows = np.argsort(-abs(y - predictions), kind="stable")[:MOST_LISTED]
    columns = {
        "target": y[rows],
        "predicted": predictions[rows],
        "error": _digits(predictions[rows] - y[rows]),
    }
    lead = "These samples lie furthest from what the models that did not see them predict."
    return [page.paragraph(f"{lead} {CAVEAT}"), _table(evaluation, rows, columns)]


def _margins(evaluation: Evaluation, decisions: Array) -> tuple[Array, Array, Array]:
    """Each row's margin, which is negative if it is wrong; its label; and what is predicted."""
    analysis = evaluation.analysis
    label_names = analysis.data.source.label_names
    if label_names:
        margins = np.where(analysis.y == 1, decisions, -decisions).min(axis=1)
        labels = summaries.joined_labels(label_names, analysis.y)
        return margins, labels, summaries.joined_labels(label_names, decisions > 0)
    tested = evaluation.tested
    if decisions.ndim == 1:
        decisions = np.column_stack([np.zeros(len(decisions)), decisions])
    is_own = tested.codes[:, None] == np.arange(len(tested.classes))
    best_rivals = decisions.max(axis=1, where=~is_own, initial=-np.inf)
    return decisions[is_own] - best_rivals, analysis.y, tested.classes[decisions.argmax(axis=1)]


def _of_labels(evaluation: Evaluation) -> list[str]:
    decisions = _mean_of_repeats(evaluation, evaluation.decisions)
    margins, labels, predictions = _margins(evaluation, decisions)
    # A model that never saw a sample's class has nothing to say of it.
    wrong = np.flatnonzero((margins < 0) & np.isfinite(margins))
    if len(wrong) == 0:
        return [page.paragraph("No sample is contradicted by the models that did not see it.")]
    rows = wrong[np.argsort(margins[wrong], kind="stable")[:MOST_LISTED]]
    columns = {"label": labels[rows], "predicted": predictions[rows]}
    lead = (
        f"The models that did not see them contradict {len(wrong):,} of the {len(labels):,} "
        "labels, and these most firmly. The margin is how far the label's score is behind the "
        "prediction's."
    )
    table = _table(evaluation, rows, columns | {"margin": _digits(margins[rows])})
    return [page.paragraph(f"{lead} {CAVEAT}"), table]


def section(evaluation: Evaluation) -> dict[str, list[str]]:
    if evaluation.analysis.data.is_regression:
        return {"Targets that look wrong": _of_targets(evaluation)}
    return {"Labels that look wrong": _of_labels(evaluation)}
