"""`widemargin diagnose`: the geometry of the classes, and what looks wrong in the data."""

from typing import Any

from ...io.data.options import Columns, Layout
from ..display import Facts, show
from ..options import AsJson, Data, Model

MOST_LISTED = 100


def _geometry(data: Any, settings: Model) -> Facts:
    import numpy as np

    from ... import LinearSVM, NotSeparableError, proliferation
    from ...inputs.inspection import standardised

    X = standardised(data.X, settings.fit_intercept) if settings.standardize else data.X
    try:
        svm = LinearSVM(np.inf, **settings.settings(data)).fit(X, data.y)
    except NotSeparableError:
        return {"separable": False, "margin": None, "n_support": None, "proliferation": False}
    if not np.isfinite(svm.certificate_.gap):  # the fit ended first, and has said why
        return dict.fromkeys(("separable", "margin", "n_support", "proliferation"))
    facts: Facts = {"separable": True, "margin": svm.margin_.min(), "n_support": len(svm.support_)}
    if data.y.ndim == 1:
        found = proliferation(X, data.y, fit_intercept=settings.fit_intercept)
        facts |= {"proliferation": found.holds, "explanation": " ".join(repr(found).split())}
    return facts


def _advice(faults: Any, scaled: bool) -> list[str]:
    low, high = faults.deviations
    found = []
    if high > 100 * low and not scaled:
        found.append(
            f"The features' deviations run from {low:.3g} to {high:.3g}, so the largest "
            "decide the margin. Consider --standardize."
        )
    elif high and not (1e-3 < high < 1e4 or scaled):
        found.append(
            f"The features vary by up to {high:.3g}, which suits no usual C. Use --standardize."
        )
    if len(faults.constant):
        found.append(
            f"{len(faults.constant):,} of the features never vary, and say nothing of the classes."
        )
    if faults.duplicates:
        found.append(
            "Some rows are equal. If they fall in different folds, scores will be too high."
        )
    if faults.contradictions:
        found.append("Some equal rows have different labels, so no model gets them all right.")
    return found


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

    found = for_fitting(data, columns, layout)
    assert found.y is not None
    faults = inspect(found.X, found.y)

    def places(sets: list[list[int]]) -> list[str]:
        return [" = ".join(map(found.table.place_of_row, rows[:10])) for rows in sets[:MOST_LISTED]]

    facts = of_data(found) | _geometry(found, settings)
    facts |= {
        "least_deviation": faults.deviations[0],
        "greatest_deviation": faults.deviations[1],
        "constant_features": len(faults.constant),
        "which_constant": [found.feature(j) for j in faults.constant[:MOST_LISTED]],
        "duplicate_rows": sum(len(rows) - 1 for rows in faults.duplicates),
        "which_duplicate": places(faults.duplicates),
        "contradictory_rows": sum(map(len, faults.contradictions)),
        "which_contradictory": places(faults.contradictions),
        "findings": [{"finding": text} for text in _advice(faults, settings.standardize)],
    }
    show(facts, as_json)
