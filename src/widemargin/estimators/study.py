"""What every function of many fits starts from: checked data, and an estimator's settings."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ..inputs import labels, options
from ..inputs.data import CheckedData, check_data
from ..inputs.small_values import small_value_warnings
from ..machine import memory
from ..machine.arrays import Array
from ..machine.threads import thread_budget
from ..problem.losses import LOSSES
from ..resampling.cross_validation import Validation
from ..resampling.fitters.assemble import Plan, fitter_for
from ..resampling.fitters.nested import Search
from ..resampling.folds import Splitter
from ..resampling.scoring.scorer import Scorer
from ..resampling.steps.elimination import Eliminate
from ..resampling.steps.protocol import Step
from ..resampling.steps.standardize import Standardize
from ..resampling.tasks import Fitter, Quality, Recipe, Tasks, on_all_rows
from .certified import CertifiedSVM
from .linear import LinearClassifier
from .messages import constant_model_warning
from .sklearn_scoring import ScoringContext, scorer_for

ELIMINATION_STEP = 0.1  # the share of the columns that `n_features` drops at a time
ALL_COLUMNS = slice(None)

# About how many vectors a batch of fits holds at once.
ROW_VECTORS_PER_PROBLEM = 20
COLUMN_VECTORS_PER_PROBLEM = 3
SHARED_COLUMN_VECTORS = 8


def fold_steps(svm: Any, elimination: Eliminate | None) -> list[Step]:
    """The steps inside a training fold, in the order in which they are fitted."""
    in_order = [
        Standardize() if svm.standardize else None,
        elimination,
    ]
    return [step for step in in_order if step is not None]


class Study:
    """Rows without weight stay in: they are still scored, and still shape the folds."""

    def __init__(self, svm: Any, data: CheckedData, groups: Any, verbose: Any = None) -> None:
        """`svm` has passed `check_settings`. A `verbose` of None is the svm's own."""
        self.svm = svm
        self.data = data
        self.coding = data.coding
        self.codes = data.codes.astype(np.min_scalar_type(len(data.classes)))
        self.groups = labels.ids("groups", groups, len(self.codes))
        self.verbose = bool(svm.verbose if verbose is None else verbose)
        self._require_memory()
        self.design = data.X.design()
        data.X.require_finite()
        self.recipe = Recipe(
            LOSSES[svm.loss], bool(svm.fit_intercept), data.weighting, options.solver_settings(svm)
        )
        self.C = float(getattr(svm, "C", math.nan))
        self.searches_for_C = hasattr(svm, "Cs")
        self.quality = Quality()  # the worst of the fits so far

    def _require_memory(self) -> None:
        n, d = self.data.X.shape
        per_problem = ROW_VECTORS_PER_PROBLEM * n + COLUMN_VECTORS_PER_PROBLEM * d
        needed = self.coding.problems * per_problem + SHARED_COLUMN_VECTORS * d
        memory.require(needed, "Each batch of fits", "Use fewer classes, rows or columns")

    def plan_at_fixed_C(self, elimination: Eliminate | None = None) -> Plan:
        """It makes no search, even for a `LinearSVMCV`."""
        return Plan(self.recipe, self.C, fold_steps(self.svm, elimination))

    def plan(
        self, n_features: Any = None, calibrated: bool = False, columns: Any = ALL_COLUMNS
    ) -> Plan:
        """With `calibrated`, a model that asks for probabilities gets them in every fit.

        `columns` are those of X that the plan will be fitted on.
        """
        plan = self.plan_at_fixed_C(self._elimination(n_features))
        if not self.searches_for_C:
            return plan
        return plan._replace(search=self.search(calibrated, columns))

    def _elimination(self, n_features: Any) -> Eliminate | None:
        d = self.design.shape[1]
        if n_features is None or options.count("n_features", n_features, most=d) == d:
            return None
        return Eliminate(int(n_features), options.elimination_step(ELIMINATION_STEP, d))

    def search(self, calibrated: bool, columns: Any = ALL_COLUMNS, quiet: bool = True) -> Search:
        """That of a `LinearSVMCV`. `quiet` is as in `Splitter`."""
        svm = self.svm
        context = ScoringContext(
            svm,
            self.data,
            columns,
            has_probabilities=self.recipe.loss.gives_log_odds,
            row_weights=self.data.weighting.sample_weight,
        )
        return Search(
            Cs=options.values_of_C(svm.Cs, svm),
            splitter=self.splitter(svm.cv, quiet),
            scorer=scorer_for(svm.scoring, context),
            calibrated=calibrated and bool(svm.probability),
        )

    def fitter(self) -> Fitter:
        """The one that fits as the svm itself would."""
        return fitter_for(self.design, self.plan())

    def scorer(self, scoring: Any, columns: Any = ALL_COLUMNS) -> Scorer:
        """For the scores that are reported. A function as `scoring` gets these columns of X."""
        is_calibrated = getattr(self.svm, "probability", False)
        has_probabilities = self.recipe.loss.gives_log_odds or is_calibrated
        context = ScoringContext(self.svm, self.data, columns, has_probabilities, row_weights=None)
        return scorer_for(scoring, context)

    def validation(self, scorer: Scorer, pooled: Any = None, n_features: Any = None) -> Validation:
        """How the folds are fitted, on all the columns, and scored."""
        check_pooled(pooled)
        plan = self.plan(n_features, calibrated=scorer.reads_probabilities)
        return Validation(fitter_for(self.design, plan), self.C, scorer, pooled)

    def splitter(self, cv: Any, quiet: bool = False) -> Splitter:
        return Splitter(cv, self.groups, self.data.X.for_splitter(), self.data.classes, quiet)

    def full_task(self) -> Tasks:
        """The fit on all rows."""
        return on_all_rows(self.codes[None], self.C)

    def plain_problems(self) -> Array:
        """Those of the tasks' problems that a plain fit has: none for a class without weight."""
        present = self.recipe.costs(self.full_task()).present[0]
        _, problems = self.coding.among(present)
        return problems

    def small_value_warnings(self) -> list[Warning]:
        if not math.isfinite(self.C) or self.svm.standardize:
            return []
        total_weight = self.recipe.sample_weights(self.full_task()).sum()
        return small_value_warnings(self.design, self.C, total_weight)

    def review(self, *qualities: Quality) -> float:
        """The worst gap so far. Each kind of fault draws one warning, when it first shows."""
        before = self.quality
        self.quality = Quality.worst([before, *qualities])
        gap = self.quality.gap
        tol = self.svm.tol
        if gap > tol and before.gap <= tol:
            warnings.warn(
                f"At least one fit ended with a duality gap of {gap:.2e}, above "
                f"tol={tol:g}. Raise max_iter or max_time if they are set; otherwise use "
                "standardize=True or a smaller C.",
                ConvergenceWarning,
                stacklevel=3,
            )
        if self.quality.constant and not before.constant:
            warnings.warn(constant_model_warning("In at least one fit the optimum"), stacklevel=3)
        return gap


def check_pooled(pooled: Any) -> None:
    if pooled is not None:
        options.check_flag("pooled", pooled)


def check_settings(svm: Any) -> None:
    if not isinstance(svm, CertifiedSVM):
        raise TypeError(
            f"svm must be a LinearSVM or a LinearSVMCV, and is a {type(svm).__name__}. For scaling "
            "use LinearSVM(standardize=True), which scales inside each training fold."
        )
    options.check_svm(svm)
    options.check_flag("probability", getattr(svm, "probability", False))
    if hasattr(svm, "C"):
        options.check_cost(svm.C, svm)


@contextmanager
def studying(
    svm: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    groups: Any = None,
    n_jobs: Any = None,
    verbose: Any = None,
    uses_own_C: bool = True,
) -> Iterator[Study]:
    """A study under its thread budget. `n_jobs` and `verbose` default to the svm's own."""
    check_settings(svm)
    options.check_jobs(n_jobs)
    with thread_budget(svm.n_jobs if n_jobs is None else n_jobs), np.errstate(all="ignore"):
        stand_in = LinearClassifier()  # takes the record of X's columns, so that svm is unchanged
        data = check_data(stand_in, X, y, sample_weight, svm.class_weight, svm.multi_class)
        study = Study(svm, data, groups, verbose)
        due = labels.quantity_warnings(data.classes, data.codes)
        if uses_own_C:
            due += study.small_value_warnings()
        for warning in due:
            warnings.warn(warning, stacklevel=4)
        yield study
