"""What `LinearSVMCV` and `LinearSVRCV` share: the search for C, and the fit at the best."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import NotFittedError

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

    def _largest_error(self, coverage: Any) -> float:
        """The out-of-fold error that this share of new rows stay within."""
        conformal = self._fitted_model().conformal
        if conformal is None:
            raise NotFittedError(
                f"This {type(self).__name__} holds no out-of-fold errors, which a coverage needs. "
                "It was stored by an earlier release, or its settings have changed since its fit. "
                "Fit it again."
            )
        return conformal.largest_error(coverage)

    def _fit_checked(self, data: CheckedData, groups: Any, choice: Choice | None) -> list[Warning]:
        with np.errstate(all="ignore"):
            if choice is None:
                study = Study(self, data, GroupKeywords(groups=groups))
                choice = study.choice(study.full_task())
            due = self._fit_at(choice.C, data)
        self._model = replace(
            self._model, calibration=choice.calibration, conformal=choice.conformal
        )
        self.C_ = choice.C
        self.Cs_ = choice.Cs
        self.cv_results_ = _results_table(choice)
        self.cv_gap_ = choice.quality.gap
        quality = choice.quality
        if any(isinstance(warning, ConstantModelWarning) for warning in due):
            quality = quality._replace(constant=False)  # one such warning is enough
        return quality_warnings(self, quality) + due
