"""`widemargin path`: the model and its score as C varies."""

import warnings
from typing import Any

import numpy as np

from ...fitting.messages import ConstantModelWarning
from ..evaluation import scores_along_C
from ..recipe import Analysis
from ..summaries import count_weights, data_summary, of_coding
from ..wording import Facts


def _columns_at(analysis: Analysis, C: float | None = None) -> Any:
    """What the model at this C is fitted on."""
    return analysis.fitted(analysis.at_one_C(C)).X if analysis.has_steps else analysis.X


def _of_model(path: Any, k: int, has_l1: bool) -> Facts:
    """That at the path's C number k."""
    W = path.coefs[k] if path.scale is None else path.coefs[k] * path.scale
    facts = {"n_support": path.n_support[k], "weight_norm": (W**2).sum() ** 0.5}
    if has_l1:
        facts["n_weights"] = count_weights(W)
    return facts


def run(analysis: Analysis) -> Facts:
    has_l1 = analysis.settings.l1_ratio > 0
    with warnings.catch_warnings():
        if has_l1:  # whose range of C starts where w = 0, which is no news
            warnings.simplefilter("ignore", ConstantModelWarning)
        path = analysis.weights_along_C(_columns_at(analysis))
        curve = scores_along_C(analysis, path.Cs)
        gaps = [path.gap, curve.quality.gap]
        rows = []
        for k, C in enumerate(path.Cs):
            own_path, place = path, k
            if analysis.recipe.method == "rfe":  # which keeps other features at each C
                own_path, place = analysis.weights_along_C(_columns_at(analysis, C), [C]), 0
                gaps.append(own_path.gap)
            scores = {"score": curve.means[k], "deviation": np.nanstd(curve.fold_scores[k])}
            rows.append({"C": C} | scores | _of_model(own_path, place, has_l1))
    scoring = analysis.validation.scoring
    facts = {"scoring": scoring, "best_C": curve.C, "gap": max(gaps), "path": rows}
    return data_summary(analysis.data) | of_coding(path.multi_class) | facts
