"""What `LinearSVMCV` and `LinearSVRCV` share: the search for C, and the fit at the best."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from ..fitting.messages import ConstantModelWarning, quality_warnings
from ..inputs import options
from ..inputs.data import CheckedData
from ..resampling.fitters.nested import Choice
from ..scoring.scorer import lowered
from ..studies.setup.keywords import GroupKeywords
from ..studies.setup.study import Study
from .certified import CertifiedModel


def _results_table(choice: Choice) -> dict[str, Any]:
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


class ChoosesC(CertifiedModel):
    _without_search: ClassVar[type]  # the estimator that takes one C

    def _check_settings(self) -> None:
        """The search checks the values of C."""
        options.check_flag("probability", getattr(self, "probability", False))

    def _at_one_C(self, C: float) -> Any:
        shared = self._without_search().get_params().keys() - {"C"}
        return self._without_search(C, **{name: getattr(self, name) for name in shared})

    def _fit_checked(self, data: CheckedData, groups: Any, choice: Choice | None) -> list[Warning]:
        with np.errstate(all="ignore"):
            if choice is None:
                study = Study(self, data, GroupKeywords(groups=groups))
                choice = study.choice(study.full_task())
            due = self._fit_at(choice.C, data)
        self._model = replace(self._model, calibration=choice.calibration)
        self.C_ = choice.C
        self.Cs_ = choice.Cs
        self.cv_results_ = _results_table(choice)
        self.cv_gap_ = choice.quality.gap
        quality = choice.quality
        if any(isinstance(warning, ConstantModelWarning) for warning in due):
            quality = quality._replace(constant=False)  # one such warning is enough
        return quality_warnings(self, quality) + due
