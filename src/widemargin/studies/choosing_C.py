"""What `LinearSVMCV` and `LinearSVRCV` share: the search for C, and the fit at the best."""

from typing import Any

import numpy as np

from ..fitting.messages import ConstantModelWarning
from ..resampling.batches import progress
from ..resampling.fitters import nested
from ..resampling.fitters.assemble import fitter_for
from ..scoring.scorer import lowered
from .setup.study import Study


def _choose_C(study: Study) -> nested.Choice:
    search = study.search(calibrated=True, quiet=False)
    fitter = fitter_for(study.design, study.plan_at_fixed_C())
    count = search.Cs if isinstance(search.Cs, int) else len(search.Cs)
    with progress("Values of C", count, study.verbose) as advance:
        return nested.choose(fitter, search, study.full_task(), nested=False, advance=advance)


def _results_table(choice: nested.Choice) -> dict[str, Any]:
    """As ``GridSearchCV.cv_results_``."""
    means = choice.means
    by_split = {
        f"split{split}_test_score": scores for split, scores in enumerate(choice.fold_scores.T)
    }
    n_better = np.count_nonzero(lowered(means, means) > means[:, None], axis=1)
    return {
        "param_C": choice.Cs.copy(),
        "params": [{"C": C} for C in choice.Cs.tolist()],
        **by_split,
        "mean_test_score": means,
        "std_test_score": np.nanstd(choice.fold_scores, axis=1),
        "rank_test_score": 1 + n_better,
    }


def fit_at_best_C(model: Any, study: Study) -> tuple[nested.Choice, list[Warning]]:
    """Set the model's fitted attributes. Also returns the warnings that are due."""
    choice = _choose_C(study)
    model.Cs_ = choice.Cs
    model.C_ = float(choice.Cs[choice.best])
    model.cv_results_ = _results_table(choice)
    due = model._fit_at(model.C_, study.data)
    quality = choice.quality
    if any(isinstance(warning, ConstantModelWarning) for warning in due):
        quality = quality._replace(constant=False)  # one such warning is enough
    model.cv_gap_ = study.review(quality, stacklevel=4)
    return choice, due
