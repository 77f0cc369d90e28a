"""`widemargin diagnose`: the geometry of the classes, and what looks wrong in the data."""

from typing import Any

from ...io.data.options import Columns, Layout
from ..display import Facts, show
from ..options import AsJson, Data, Model

MOST_LISTED = 100  # constant features, or sets of equal rows
MOST_IN_A_SET = 10  # equal rows that are named
UNEVEN_RATIO = 100  # between two features' deviations, beyond which the smaller hardly counts
# Scaling X by s is like scaling C by s squared, so the usual values of C suit only these.
LEAST_USUAL_DEVIATION = 1e-3
GREATEST_USUAL_DEVIATION = 1e4


def _geometry(data: Any, settings: Model) -> Facts:
    import numpy as np

    from ... import LinearSVM, NotSeparableError, proliferation
    from ...inputs.inspection import standardised
    from ..status import status_line

    X = standardised(data.X, settings.fit_intercept) if settings.standardize else data.X
    try:
        with status_line(settings.verbose):
            svm = LinearSVM(np.inf, **settings.settings(data)).fit(X, data.y)
    except NotSeparableError:
        return {"separable": False, "margin": None, "n_support": None, "proliferation": False}
    if not np.isfinite(svm.certificate_.gap):  # the fit ended first, and has said why
        return dict.fromkeys(("separable", "margin", "n_support", "proliferation"))
    facts: Facts = {"separable": True, "margin": svm.margin_.min(), "n_support": len(svm.support_)}
    if data.y.ndim == 1:
        verdict = proliferation(X, data.y, fit_intercept=settings.fit_intercept)
        facts["proliferation"] = verdict.holds
        facts["explanation"] = " ".join(repr(verdict).split())
    return facts


def _advice_on_scale(least: float, greatest: float) -> list[str]:
    """From the least and the greatest deviation among the features that vary."""
    if greatest > UNEVEN_RATIO * least:
        return [
            f"The features' deviations run from {least:.3g} to {greatest:.3g}, so the largest "
            "decide the margin. Consider --standardize."
        ]
    is_usual = LEAST_USUAL_DEVIATION < greatest < GREATEST_USUAL_DEVIATION
    if is_usual or greatest == 0:
        return []
    return [
        f"The features vary by up to {greatest:.3g}, which suits no usual C. Use --standardize."
    ]


def _advice(faults: Any, standardize: bool) -> list[str]:
    advice = [] if standardize else _advice_on_scale(*faults.deviations)
    if len(faults.constant):
        advice.append(
            f"{len(faults.constant):,} of the features never vary, and say nothing of the classes."
        )
    if faults.duplicates:
        advice.append(
            "Some rows are equal. If they fall in different folds, scores will be too high."
        )
    if faults.contradictions:
        advice.append("Some equal rows have different labels, so no model gets them all right.")
    return advice


def diagnose(
    data: Data, columns: Columns, settings: Model, layout: Layout, as_json: AsJson = False
) -> None:
    """Say whether the classes are separable and by what margin, and what looks wrong in the data.

    With more than two classes, each is taken against the rest.

    \b
    Example:
      widemargin diagnose patients.csv --target diagnosis
    """
    from ...inputs.inspection import inspect
    from ...io.data.dataset import for_fitting
    from ..facts import of_data

    dataset = for_fitting(data, columns, layout)
    assert dataset.y is not None
    faults = inspect(dataset.X, dataset.y)
    least_deviation, greatest_deviation = faults.deviations

    def equation(rows: list[int]) -> str:
        return " = ".join(map(dataset.table.place_of_row, rows[:MOST_IN_A_SET]))

    facts = of_data(dataset) | _geometry(dataset, settings)
    facts |= {
        "least_deviation": least_deviation,
        "greatest_deviation": greatest_deviation,
        "constant_features": len(faults.constant),
        "which_constant": [dataset.feature(j) for j in faults.constant[:MOST_LISTED]],
        "duplicate_rows": sum(len(rows) - 1 for rows in faults.duplicates),
        "which_duplicate": [equation(rows) for rows in faults.duplicates[:MOST_LISTED]],
        "contradictory_rows": sum(map(len, faults.contradictions)),
        "which_contradictory": [equation(rows) for rows in faults.contradictions[:MOST_LISTED]],
        "findings": [{"finding": text} for text in _advice(faults, settings.standardize)],
    }
    show(facts, as_json)
