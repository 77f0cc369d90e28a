"""The report's sections. Every figure and number in them describes the one recipe."""

from typing import Any

import numpy as np

from ... import plots
from ...design import as_design
from ...fitting.recipe import FittedRecipe
from ...plots.many_fits import draw_path, draw_scores
from ...plots.predictions import draw_calibration, draw_roc, predicted_against_true
from ...plots.style import COLOURS
from ...scoring.measures import predictive_values
from .. import summaries
from ..evaluation import Evaluation, scores_along_C
from ..feature_weights import Weights
from ..options import ShuffleOptions
from ..recipe import Analysis
from ..scores import as_facts
from ..wording import Facts, title
from . import doubtful_labels, methods, page

Sections = dict[str, list[str]]
ABOUT_THE_TEST = "The whole cross-validation was repeated on relabelled data."
MOST_LISTED = 200  # features, in one table of the page
MOST_ROC_CURVES = 12  # which still have a legend that can be read
OTHER_NAMES = {"recall": "sensitivity", "precision": "positive_predictive_value"}
LEAST_FIXED = 0.01  # a smaller score, such as an error in small units, would lose its digits


def _of_data(analysis: Analysis) -> Facts:
    about = summaries.data_summary(analysis.data)
    if analysis.has_missing:
        about["missing_values"] = np.isnan(analysis.X).sum()
    return about


def _digits(score: float | None) -> str | None:
    """Three, after the point or in all, whichever says more."""
    if score is None:
        return None
    is_near_one = LEAST_FIXED <= abs(score) < 1 or score in (0, 1)
    return f"{score:.3f}" if is_near_one else f"{score:#.3g}".rstrip(".")


def _range(interval: Any) -> str | None:
    return None if interval is None else " to ".join(str(_digits(end)) for end in interval)


def _estimate(measures: Facts, name: str) -> list[Any]:
    return [_digits(measures[name]), _range(measures[f"{name}_interval"])]


def _by_class(classes: list[Facts], first: str, second: str) -> str:
    """A table of two of their measures."""
    header = ["class", title(first), "95% interval", title(second), "95% interval"]
    rows = ([own["class"], *_estimate(own, first), *_estimate(own, second)] for own in classes)
    return page.table(header, rows)


def _scores(evaluation: Evaluation, headline: Facts) -> list[str]:
    """Each once, with the headline's first."""
    measures = evaluation.measures()
    scoring = headline["scoring"]
    own_name = OTHER_NAMES.get(scoring, scoring.removeprefix("neg_"))
    others = [name for name in measures if f"{name}_interval" in measures and name != own_name]
    first = title(scoring) + (f" ({title(own_name)})" if scoring in OTHER_NAMES else "")
    rows = [[first, _digits(headline["score"]), _range(headline["interval"])]]
    rows += [[title(name), *_estimate(measures, name)] for name in others]
    about = "Each interval is for the model that is fitted on all the rows."
    if "positive" in measures:
        about += f" The positive class is {measures['positive']}."
    if "positive" in measures or "by_class" in measures:
        about += " The predictive values hold only where each class is as common as it is here."
    if "roc_auc" in measures and evaluation.for_comparing_classes is not evaluation:
        about += (
            " A fold that tests one class leans away from it, so the balanced accuracy and the ROC "
            "curve come from training sets that were cut to equal class counts."
        )
    parts = [page.paragraph(about), page.table(["", "value", "95% interval"], rows)]
    if "by_class" in measures:
        tested = evaluation.tested.predictions()
        by_class = [
            own | as_facts(predictive_values(tested, code))
            for code, own in enumerate(measures["by_class"])
        ]
        parts.append(_by_class(by_class, "sensitivity", "specificity"))
        parts.append(_by_class(by_class, "positive_predictive_value", "negative_predictive_value"))
    return parts


def _confusion(rows: list[Facts]) -> str:
    is_matrix = bool(rows) and "predicted" in rows[0]  # and not a record for each of several labels
    if not is_matrix:
        return page.records(rows)
    header = ["true class", *(f"predicted {label}" for label in rows[0]["predicted"])]
    return page.table(header, ([row["true_class"], *row["predicted"].values()] for row in rows))


def _predictions(evaluation: Evaluation) -> Sections:
    analysis = evaluation.analysis
    lead = "Each row was predicted by the model that did not see it."
    if evaluation.repeats > 1:
        lead += f" It counts once for each of the {evaluation.repeats} repeats."
    if analysis.data.is_regression:
        pair = evaluation.y, evaluation.predictions
        figure = page.figure("The predictions against the targets", predicted_against_true, *pair)
        return {"Errors": [page.paragraph(lead), figure]}
    sections = {}
    if len(analysis.data.source.label_names or analysis.classes) <= MOST_ROC_CURVES:
        drawn = evaluation.for_comparing_classes.result, analysis.positive
        sections["ROC curve"] = [
            page.paragraph("It takes all the folds' predictions together."),
            page.figure("The ROC curve", draw_roc, *drawn, gives_areas=False),
        ]
    if evaluation.tested.has_probabilities:
        about = (
            "Rows with like out-of-fold probabilities are taken together. On the diagonal, a "
            "probability comes true as often as it says. The bars are 95% intervals."
        )
        drawn = evaluation.result, analysis.positive
        figure = page.figure("The calibration curve", draw_calibration, *drawn)
        sections["Calibration"] = [page.paragraph(about), figure]
    sections["Confusion matrix"] = [page.paragraph(lead), _confusion(evaluation.confusion())]
    return sections


def _features(evaluation: Evaluation, weights: Weights) -> Sections:
    analysis = evaluation.analysis
    caveat = "A weight can be large because its feature cancels another's noise."
    lead = "From here on the model is the recipe fitted on all rows."
    if not analysis.selects:
        table = page.records(weights.leading())
        return {"Leading features": [page.paragraph(f"{lead} {caveat}"), table]}
    counts = evaluation.times_chosen()
    n_folds = evaluation.n_folds
    rows = [
        row | {"times_chosen": f"{count} of {n_folds} folds"}
        for row, count in zip(weights.signature(), counts[weights.features], strict=True)
    ]
    n_others = np.count_nonzero(counts) - np.count_nonzero(counts[weights.features])
    text = (
        f"{lead} It uses {len(rows):,} of the {analysis.X.shape[1]:,} features. Each fold made its "
        f"own choice, and {n_others:,} others were chosen in at least one. {caveat}"
    )
    if len(rows) > MOST_LISTED:
        text += f" The first {MOST_LISTED} are listed here, and fit --output writes them all."
    return {"Signature": [page.paragraph(text), page.records(rows[:MOST_LISTED])]}


def _path(analysis: Analysis, fitted: FittedRecipe, weights: Weights) -> tuple[list[str], float]:
    """Also the worst gap of its fits."""
    model = fitted.estimator
    if analysis.settings.Cs is not None:
        used, Cs = model.C_, model.Cs_
    else:
        used = analysis.at_one_C().C
        Cs = np.union1d(analysis.weights_along_C(fitted.X).Cs, used)
    curve = scores_along_C(analysis, Cs)
    path = analysis.weights_along_C(fitted.X, Cs)
    mark = used, f"used: C = {used:.3g}"
    names = [analysis.data.feature(j) for j in fitted.features]
    text = (
        f"The model has C = {used:.3g}. The first figure cross-validates the whole recipe with C "
        "held at each value. Its peak is optimistic. The second has the weights for "
        f"{weights.problems[0]}, of the model's own features, and names the first of the table."
    )
    scoring = analysis.validation.scoring.replace("_", " ")
    named = weights.columns[: len(COLOURS)]
    parts = [
        page.paragraph(text),
        page.figure("The score against C", draw_scores, Cs, curve.fold_scores, scoring, mark),
        page.figure("The weights against C", draw_path, path, 0, names, named, mark),
    ]
    return parts, max(curve.quality.gap, path.gap)


def _margins(analysis: Analysis, fitted: FittedRecipe) -> Sections:
    if analysis.data.is_regression:
        return {}
    lead = page.paragraph("These are of the training rows, and so say nothing of new ones.")
    X, y, weights = fitted.X, analysis.y, analysis.data.weights
    if weights is not None and not weights.all():
        X, y = as_design(X).rows(np.flatnonzero(weights)), y[weights > 0]
    figure = page.figure("The rows' margins", plots.margins, fitted.estimator, X, y)
    return {"Margins": [lead, figure]}


def _chance_and_folds(evaluation: Evaluation, headline: Facts) -> list[str]:
    analysis = evaluation.analysis
    figures: Facts = {"chance level": _digits(headline["chance"])}
    if headline["scoring"] == "accuracy" and analysis.classes:
        _, sizes = np.unique(analysis.y, return_counts=True)
        figures["always the largest class"] = _digits(sizes.max() / sizes.sum())
    figures |= evaluation.of_folds() | {"gap": evaluation.result.gap}
    scores = figures.pop("scores")
    if len(scores) > 1:
        figures["each repeat" if figures["pooled"] else "each fold"] = list(map(_digits, scores))
    about = "The chance level is the mean score of relabelled data."
    return [page.paragraph(about), page.pairs(figures)]


def _of_test(test: Any) -> Facts:
    count = len(test.permutation_scores)
    figures = {"pvalue": f"{test.pvalue:.3g}", "exact": test.exact, "n_permutations": count}
    return figures | summaries.of_shuffle(test) | {"gap": test.gap}


def opening(headline: Facts) -> str:
    interval = _range(headline["interval"])
    doubt = "" if interval is None else f" (95% interval {interval})"
    if "tested_score" in headline:
        doubt += f". On equal class counts in each group it is {_digits(headline['tested_score'])}"
    return (
        f"Cross-validated {headline['scoring']} is {_digits(headline['score'])}{doubt}, against a "
        f"chance level of {_digits(headline['chance'])}, with p = {headline['pvalue']:.3g}."
    )


def report(analysis: Analysis, shuffling: ShuffleOptions) -> tuple[Facts, Sections]:
    """The headline's figures, and the sections."""
    evaluation = Evaluation(analysis, may_skip_fits=False)
    test = analysis.permutation_test(shuffling)
    fitted = analysis.fitted(analysis.model())
    weights = Weights(analysis, fitted)
    path, path_gap = _path(analysis, fitted, weights)
    certificate = fitted.estimator.certificate_
    headline = {
        "scoring": analysis.validation.scoring,
        "score": evaluation.result.score,
        "interval": evaluation.interval,
        "chance": test.permutation_scores.mean(),
        "pvalue": test.pvalue,
        **summaries.of_shuffle(test),
        **summaries.of_coding(test.multi_class),
        "status": certificate.status,
        "gap": max(evaluation.result.gap, test.gap, path_gap, certificate.gap),
    }
    if test.shuffle == "flip" and test.rebalanced:
        headline["tested_score"] = test.score
    is_rebalanced = evaluation.result.rebalanced
    of_methods = methods.paragraph(analysis, fitted, is_rebalanced, test, headline["gap"])
    sections = {
        "Data": [page.pairs(_of_data(analysis))],
        "Cross-validated score": [
            *_scores(evaluation, headline),
            *_chance_and_folds(evaluation, headline),
        ],
        **_predictions(evaluation),
        **doubtful_labels.section(evaluation),
        "Permutation test": [
            page.paragraph(f"{ABOUT_THE_TEST} {methods.null_hypothesis(analysis, test)}"),
            page.figure("The scores of relabelled data", plots.null_distribution, test),
            page.pairs(_of_test(test)),
        ],
        **_features(evaluation, weights),
        "C path": path,
        **_margins(analysis, fitted),
        "Certificate": [
            page.paragraph("The optimal objective lies between the dual and the primal."),
            page.pairs(summaries.of_model(fitted.estimator)),
        ],
        "Methods": [page.paragraph(of_methods)],
    }
    return headline, sections
