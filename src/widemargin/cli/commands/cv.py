"""`widemargin cv`: the score on rows that the model has not seen."""

from pathlib import Path

import numpy as np

from ...io import csv_output
from ...scoring import measures
from .. import scores, summaries
from ..evaluation import Evaluation
from ..recipe import Analysis
from ..wording import Facts


def _chosen_features(evaluation: Evaluation) -> list[Facts]:
    """Each feature that any fold chose, the most often chosen first."""
    counts = evaluation.times_chosen()
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    name_of = evaluation.analysis.data.feature
    return [
        {"feature": name_of(j), "times_chosen": counts[j], "share": counts[j] / evaluation.n_folds}
        for j in order
    ]


def run(analysis: Analysis, output: Path | None) -> Facts:
    evaluation = Evaluation(analysis)
    if output:
        csv_output.write(output, evaluation.table())
    summary = summaries.data_summary(analysis.data)
    summary["scoring"] = analysis.validation.scoring
    summary["score"] = evaluation.result.score
    summary["interval"] = evaluation.interval
    summary |= evaluation.of_folds()
    summary |= summaries.of_coding(evaluation.result.multi_class)
    summary["gap"] = evaluation.result.gap
    if analysis.positive is not None:
        summary["positive"] = analysis.classes[analysis.positive]
        tested = evaluation.tested.predictions()
        summary |= scores.as_facts(measures.rates(tested, analysis.positive))
        summary |= scores.as_facts(measures.predictive_values(tested, analysis.positive))
    if analysis.settings.regression:
        summary |= scores.apart(evaluation.measures())
    else:
        summary["confusion"] = evaluation.confusion()
    if analysis.selects:
        summary["chosen_features"] = _chosen_features(evaluation)
    return summary
