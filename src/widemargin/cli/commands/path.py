"""`widemargin path`: the model and its score as C varies."""

import warnings
from typing import TYPE_CHECKING, Any

from ...io.data.options import Columns, Layout
from ..display import Facts
from ..loading import analysis_of
from ..options import AsJson, Data, FoldOptions, ModelOptions, RecipeOptions
from ..output import show

if TYPE_CHECKING:
    from ..recipe import Analysis


def _row(path: Any, k: int) -> Facts:
    """Of the model at the path's C number k."""
    from ..summaries import count_weights

    W = path.coefs[k] if path.scale is None else path.coefs[k] * path.scale
    return {
        "n_support": path.n_support[k],
        "weight_norm": (W**2).sum() ** 0.5,
        "n_weights": count_weights(W),
    }


def _of_path(analysis: "Analysis") -> Facts:
    import numpy as np

    from ...fitting.messages import ConstantModelWarning

    with warnings.catch_warnings():
        if analysis.settings.l1_ratio:  # whose range of C starts where w = 0, which is no news
            warnings.simplefilter("ignore", ConstantModelWarning)
        path = analysis.weights_along_C(analysis.columns_at())
        curve = analysis.scores_along_C(path.Cs)
        gaps = [path.gap, curve.quality.gap]
        rows = []
        for k, C in enumerate(path.Cs):
            own_path, place = path, k
            if analysis.recipe.method == "rfe":  # which keeps other features at each C
                own_path, place = analysis.weights_along_C(analysis.columns_at(C), [C]), 0
                gaps.append(own_path.gap)
            scores = {"score": curve.means[k], "deviation": np.nanstd(curve.fold_scores[k])}
            rows.append({"C": C} | scores | _row(own_path, place))
    if not analysis.settings.l1_ratio:
        for row in rows:
            del row["n_weights"]
    scoring = analysis.validation.scoring
    return {"scoring": scoring, "best_C": curve.C, "gap": max(gaps), "path": rows}


def path(
    data: Data,
    columns: Columns,
    recipe: RecipeOptions,
    settings: ModelOptions,
    validation: FoldOptions,
    layout: Layout,
    as_json: AsJson = False,
) -> None:
    """Show the cross-validated score and the support vectors at each value of C.

    The best of these scores is optimistic. `cv --Cs 20` scores the choice of C honestly.

    \b
    Examples:
      widemargin path patients.csv --target diagnosis --standardize
      widemargin path train.svm --Cs 0.01,0.1,1,10
    """
    analysis = analysis_of(data, columns, layout, recipe, settings, validation)
    from ..summaries import of_data

    show(of_data(analysis.data) | _of_path(analysis), as_json)
