"""`widemargin diagnose`: the geometry of the classes, and what looks wrong in the data."""

from typing import Any

import numpy as np

from ... import LinearSVM, NotSeparableError, proliferation
from ...inputs.data_faults import Faults, inspect, is_skewed, missing_in, standardised
from ...io.data.dataset import Dataset
from ...model.steps import Fill
from ..options import ModelOptions, RecipeOptions
from ..recipe import estimator_keywords
from ..status import status_line
from ..summaries import data_summary
from ..value_checks import checked_log2
from ..wording import MOST_ITEMS, Facts

MOST_LISTED = 100  # constant features, or sets of equal rows
MOST_IN_A_SET = 10  # equal rows that are named
UNEVEN_RATIO = 100  # between two features' deviations, beyond which the smaller hardly counts
# Scaling X by s is like scaling C by s squared, so the usual values of C suit only these.
LEAST_USUAL_DEVIATION = 1e-3
GREATEST_USUAL_DEVIATION = 1e4


def _geometry(X: Any, data: Dataset, settings: ModelOptions) -> Facts:
    assert data.y is not None
    X = standardised(X, settings.fit_intercept) if settings.standardize else X
    keywords = estimator_keywords(settings, data)
    keywords["multi_class"] = "ovr"  # as `proliferation` is
    try:
        with status_line(settings.verbose):
            svm = LinearSVM(np.inf, **keywords).fit(X, data.y)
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


def _advice(faults: Faults, standardize: bool) -> list[str]:
    advice = [] if standardize else _advice_on_scale(*faults.deviations)
    if len(faults.constant):
        advice.append(
            f"{len(faults.constant):,} of the features never vary, and say nothing of the target."
        )
    if faults.duplicates:
        advice.append(
            "Some rows are equal. If they fall in different folds, scores will be too high."
        )
    if faults.contradictions:
        advice.append("Some equal rows have different labels, so no model gets them all right.")
    return advice


def run(dataset: Dataset, recipe: RecipeOptions, settings: ModelOptions, as_json: bool) -> Facts:
    assert dataset.y is not None
    X = checked_log2(dataset) if recipe.log2 else dataset.X
    missing = missing_in(X)
    if missing.n_values:
        X = Fill.with_averages(X).apply(X)
    faults = inspect(X, dataset.y)
    advice = []
    if missing.n_values and not recipe.missing:
        advice.append(
            f"{missing.n_values:,} of the {X.size:,} values are missing. Pass "
            "--missing mean to the other commands, which fills them inside each training set."
        )
    advice += _advice(faults, settings.standardize)
    if not recipe.log2 and is_skewed(X):
        advice.append(
            "The values are positive and skewed, so a few large ones decide the margin. "
            "Consider --log2."
        )
    least_deviation, greatest_deviation = faults.deviations

    def equation(rows: list[int]) -> str:
        return " = ".join(map(dataset.table.place_of_row, rows[:MOST_IN_A_SET]))

    facts = data_summary(dataset)
    if not settings.regression:
        facts |= _geometry(X, dataset, settings)
    facts |= {
        "missing_values": missing.n_values,
        "samples_with_missing": missing.n_rows,
        "features_with_missing": len(missing.columns),
        "which_missing": [dataset.feature(j) for j in missing.columns[:MOST_LISTED]],
        "least_deviation": least_deviation,
        "greatest_deviation": greatest_deviation,
        "constant_features": len(faults.constant),
        "which_constant": [dataset.feature(j) for j in faults.constant[:MOST_LISTED]],
        "duplicate_rows": sum(len(rows) - 1 for rows in faults.duplicates),
        "which_duplicate": [equation(rows) for rows in faults.duplicates[:MOST_LISTED]],
        "contradictory_rows": sum(map(len, faults.contradictions)),
        "which_contradictory": [equation(rows) for rows in faults.contradictions[:MOST_LISTED]],
        "findings": [{"finding": text} for text in advice],
    }
    if not as_json:  # a table would count the rest of a list, which may be cut short already
        facts |= {name: facts[name][:MOST_ITEMS] for name in facts if name.startswith("which_")}
    return facts
