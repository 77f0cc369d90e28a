"""What every function of many fits starts from: checked data, and an estimator's settings."""

import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from ...design import Design
from ...estimators.certified import CertifiedSVM
from ...estimators.linear import LinearModel
from ...estimators.linear_svm import LinearSVM
from ...estimators.linear_svr import CertifiedSVR, LinearSVR
from ...estimators.min_norm import MinNormClassifier
from ...fitting.messages import constant_model_warning, gap_warning
from ...inputs import kernels, labels, options
from ...inputs.data import CheckedData, check_data, check_regression_data
from ...inputs.matrix import Matrix
from ...inputs.small_values import small_value_warnings
from ...machine import memory
from ...machine.arrays import Array
from ...machine.threads import thread_budget
from ...model.fits import Quality
from ...problem.losses import SQUARED_ERROR
from ...resampling.cross_validation import Validation
from ...resampling.fitters.assemble import Plan, fitter_for, prepared
from ...resampling.fitters.nested import Search
from ...resampling.folds import Splitter
from ...resampling.rebalancing import Rebalancing
from ...resampling.row_order import RowOrder
from ...scoring.from_sklearn import Refits, ScoringContext, scorer_for
from ...scoring.scorer import Scorer
from ...steps.elimination import Eliminate
from ...steps.from_sklearn.unfitted import parts_of
from ...steps.protocol import Step
from ...steps.refitted import rows_of
from ...steps.standardize import Standardize
from ...tasks.fitter import Fitter
from ...tasks.formulation import Formulation
from ...tasks.tasks import Tasks, on_all_rows
from .fold_models import FoldModels
from .preparation import Preparation
from .raw_input import Given, take_in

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

    def __init__(
        self,
        svm: Any,
        data: CheckedData,
        groups: Any,
        verbose: Any = None,
        given: Given | None = None,
        rebalance: bool | None = None,
    ) -> None:
        """`svm` comes from `settings_of`. A `verbose` of None is its own."""
        self.svm = svm
        self.data = data
        self.coding = data.coding
        self.codes = data.codes.astype(np.min_scalar_type(len(data.classes)))
        self.groups = labels.ids("groups", groups, len(self.codes))
        self.verbose = bool(svm.verbose if verbose is None else verbose)
        self._require_memory()
        self.design = data.X.design()
        self.given = given or Given(svm, X=None)
        loss = options.loss_of(svm)
        settings = options.solver_settings(svm)
        self.preparation = Preparation(self.given, data, self.groups, settings.seed)
        self.formulation = Formulation(
            loss, bool(svm.fit_intercept), data.weighting, settings, options.penalty_of(svm)
        )
        self.row_order = RowOrder(
            self.codes, self.coding, self.groups, self.preparation.confounds, self._numeric_design
        )
        self.rebalance = rebalance  # of the folds whose scores are reported
        self.C = float(getattr(svm, "C", math.nan))
        self.searches_for_C = hasattr(svm, "Cs")
        self.quality = Quality()  # the worst of the fits so far

    def _require_memory(self) -> None:
        n, d = self.data.X.shape
        per_problem = ROW_VECTORS_PER_PROBLEM * n + COLUMN_VECTORS_PER_PROBLEM * d
        needed = self.coding.problems * per_problem + SHARED_COLUMN_VECTORS * d
        memory.require(needed, "Each batch of fits", "Use fewer classes, rows or columns")

    def _numeric_design(self) -> Design:
        """X, or what the Pipeline's steps make of an X that only they can read."""
        if not self.given.is_opaque:
            return self.design
        return prepared(self.design, self.plan_at_fixed_C(), self.full_task()).design

    def plan_at_fixed_C(
        self, elimination: Eliminate | None = None, columns: Any = ALL_COLUMNS
    ) -> Plan:
        """It makes no search, even for a `LinearSVMCV`. `columns` are as in `plan`."""
        steps = fold_steps(self.svm, elimination)
        return Plan(self.formulation, self.C, steps, pipeline=self.preparation.steps(columns))

    def plan(
        self, n_features: Any = None, calibrated: bool = False, columns: Any = ALL_COLUMNS
    ) -> Plan:
        """With `calibrated`, a model that asks for probabilities gets them in every fit.

        `columns` are those of X that the plan will be fitted on.
        """
        plan = self.plan_at_fixed_C(self._elimination(n_features), columns)
        if not self.searches_for_C:
            return plan
        return plan._replace(search=self.search(calibrated, columns))

    def _elimination(self, n_features: Any) -> Eliminate | None:
        """A Pipeline may give any number of columns. With too few, all of them survive."""
        if n_features is not None:
            kernels.refuse(self.svm, "n_features")
        d = math.inf if self.preparation.transformers else self.design.shape[1]
        if n_features is None or options.count("n_features", n_features, most=d) == d:
            return None
        return Eliminate(int(n_features), ELIMINATION_STEP)

    def _scoring_context(self, columns: Any, has_probabilities: bool) -> ScoringContext:
        features = partial(_entries, self.data.X, self.preparation, columns)
        return ScoringContext(
            self.formulation.loss,
            self.data.classes,
            self.coding,
            has_probabilities,
            features=features,
        )

    def search(self, calibrated: bool, columns: Any = ALL_COLUMNS, quiet: bool = True) -> Search:
        """That of a `LinearSVMCV`. `quiet` is as in `Splitter`."""
        svm = self.svm
        context = self._scoring_context(columns, self.formulation.loss.gives_log_odds)._replace(
            row_weights=self.data.weighting.sample_weight,
            follows_steps=not self.preparation.is_empty,
        )
        if kernels.is_precomputed(svm) and self.preparation.is_empty:
            rows = partial(self._fold_models().rows, columns=columns)
            context = context._replace(refits=Refits(self._model_at_own_C, rows))
        scorer = scorer_for(svm.scoring, context)
        rebalancing = self._rebalancing(scorer, None, getattr(svm, "rebalance", None))
        return Search(
            Cs=options.values_of_C(svm.Cs, svm),
            splitter=self._splitter(svm.cv, quiet, rebalancing),
            scorer=scorer,
            calibrated=calibrated and bool(getattr(svm, "probability", False)),
        )

    def _model_at_own_C(self, task: Tasks) -> Any:
        """A model with no search, fitted on one task."""
        kind = LinearSVR if self.coding.is_regression else LinearSVM
        names = kind().get_params().keys() - {"C"}
        model = kind(float(task.C[0]), **{name: getattr(self.svm, name) for name in names})
        return self._fold_models()._replace(estimator=model).fitted(task, ALL_COLUMNS)

    def fitter(self) -> Fitter:
        """The one that fits as the svm itself would."""
        return fitter_for(self.design, self.plan())

    def scorer(
        self,
        scoring: Any,
        columns: Any = ALL_COLUMNS,
        n_features: Any = None,
        tested_columns: Any = None,
    ) -> Scorer:
        """For the scores that are reported, of fits on these columns of X.

        A function as `scoring` gets the same columns, unless there are other `tested_columns`.
        """
        if tested_columns is None:
            tested_columns = columns
        is_calibrated = getattr(self.svm, "probability", False)
        has_probabilities = self.formulation.loss.gives_log_odds or is_calibrated
        context = self._scoring_context(tested_columns, has_probabilities)
        context = context._replace(may_centre=self.rebalance is None)
        if not self.preparation.is_empty or kernels.is_precomputed(self.svm):
            refits = Refits(
                model=partial(self.fold_model, n_features=n_features, columns=columns),
                features=partial(self._fold_models().rows, columns=tested_columns),
            )
            context = context._replace(refits=refits)
        return scorer_for(scoring, context)

    def _fold_models(self) -> FoldModels:
        return FoldModels(
            self.given.estimator, self.given.X, self.data, self.groups, self.preparation
        )

    def fold_model(self, task: Tasks, n_features: Any = None, columns: Any = ALL_COLUMNS) -> Any:
        """A copy of the caller's estimator, fitted on one task."""
        elimination = self._elimination(n_features)
        if elimination is None:
            return self._fold_models().fitted(task, columns)
        design = self.design if columns is ALL_COLUMNS else self.design.columns(columns)
        svm = prepared(design, self.plan(columns=columns), task).svm()
        survivors = elimination.rank(svm, task).ranking == 1
        return self._fold_models().fitted(task, columns, survivors)

    def validation(self, scorer: Scorer, pooled: Any = None, n_features: Any = None) -> Validation:
        """How the folds are fitted, on all the columns, and scored."""
        plan = self.plan(n_features, calibrated=True)
        return Validation(fitter_for(self.design, plan), self.C, scorer, pooled)

    def _rebalancing(self, scorer: Scorer, pooled: Any, rebalance: Any) -> Rebalancing | None:
        """None if no folds can call for it."""
        options.check_flag_or_none("pooled", pooled)
        options.check_flag_or_none("rebalance", rebalance)
        if rebalance and self.coding.is_regression:
            raise ValueError("rebalance evens out classes, and this is a regression. Turn it off.")
        may_pool = pooled is None or bool(pooled)
        is_biased_by_pooling = may_pool and not (scorer.mean_over_rows or self.coding.is_regression)
        if not (is_biased_by_pooling if rebalance is None else rebalance):
            return None
        weights = self.data.weighting.sample_weight
        has_weight = np.ones(len(self.codes), bool) if weights is None else weights > 0
        return Rebalancing(
            scorer, forced=bool(rebalance), is_pooled=bool(pooled), has_weight=has_weight
        )

    def rebalancing(self, scorer: Scorer, pooled: Any) -> Rebalancing | None:
        """That of the folds whose scores are reported."""
        return self._rebalancing(scorer, pooled, self.rebalance)

    def _splitter(self, cv: Any, quiet: bool, rebalancing: Rebalancing | None) -> Splitter:
        X = self.given.X if self.given.is_opaque else self.data.X.for_splitter()
        return Splitter(cv, self.row_order, X, self.data.classes, quiet, rebalancing)

    def splitter(self, cv: Any, scorer: Scorer, pooled: Any, quiet: bool = False) -> Splitter:
        """Of the folds whose scores are reported. `quiet` is as in `Splitter`."""
        return self._splitter(cv, quiet, self.rebalancing(scorer, pooled))

    def full_task(self) -> Tasks:
        """The fit on all rows."""
        return on_all_rows(self.codes[None], self.C)

    def plain_problems(self) -> Array:
        """Those of the tasks' problems that a plain fit has: none for a class without weight."""
        present = self.formulation.costs(self.full_task()).present[0]
        _, problems = self.coding.among(present)
        return problems

    def reported_scale(self, scale: Array) -> Array | None:
        """None if nothing scales the columns."""
        return scale if self.svm.standardize or (scale != 1).any() else None

    def small_value_warnings(self) -> list[Warning]:
        if self.coding.is_regression or self.svm.l1_ratio or kernels.is_precomputed(self.svm):
            return []
        if not math.isfinite(self.C) or self.svm.standardize or not self.preparation.keeps_units:
            return []
        total_weight = self.formulation.sample_weights(self.full_task()).sum()
        return small_value_warnings(self.design, self.C, total_weight)

    def review(self, *qualities: Quality, stacklevel: int = 3) -> float:
        """The worst gap so far. Each kind of fault draws one warning, when it first shows."""
        before = self.quality
        self.quality = Quality.worst([before, *qualities])
        gap = self.quality.gap
        tol = self.svm.tol
        if gap > tol and before.gap <= tol:
            other_remedy = "" if kernels.is_precomputed(self.svm) else ", or turn on standardize"
            text = (
                f"At least one fit ended with a duality gap of {gap:.2e}, above "
                f"tol={tol:g}. Raise max_iter or max_time if they are set; otherwise lower C"
                f"{other_remedy}."
            )
            warnings.warn(gap_warning(text, gap), stacklevel=stacklevel)
        if self.quality.constant and not before.constant:
            warning = constant_model_warning("In at least one fit the optimum", self.svm)
            warnings.warn(warning, stacklevel=stacklevel)
        return gap


def _entries(X: Matrix, preparation: Preparation, columns: Any, rows: Array) -> Any:
    source = preparation.source(columns)
    return X.entries(rows, columns) if source is None else rows_of(source, rows)


def check_settings(svm: CertifiedSVM | CertifiedSVR) -> None:
    if isinstance(svm, CertifiedSVR):
        options.check_svr(svm)
    else:
        options.check_svm(svm)
    options.check_flag("probability", getattr(svm, "probability", False))
    if hasattr(svm, "C"):
        options.check_cost(svm.C, svm)


def settings_of(model: Any, has_weights: bool) -> Any:
    """The model itself, checked; or for least squares, an SVM that carries its settings."""
    if isinstance(model, CertifiedSVM | CertifiedSVR):
        check_settings(model)
        return model
    if not isinstance(model, MinNormClassifier):
        raise TypeError(
            "svm must be a LinearSVM, LinearSVMCV, LinearSVR, LinearSVRCV or MinNormClassifier, or "
            f"a Pipeline that ends in one. Its model is a {type(model).__name__}."
        )
    options.check_least_squares(model)
    if has_weights:
        raise ValueError(
            "MinNormClassifier takes no sample_weight. Use LinearSVM(loss='squared_hinge')."
        )
    return LinearSVM(model.C, loss=SQUARED_ERROR.name, fit_intercept=model.fit_intercept)


def require_features(estimator: Any, caller: str) -> None:
    """For a study whose results are about the columns of X."""
    kernels.refuse(parts_of(estimator).model, caller)


@contextmanager
def studying(
    estimator: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    groups: Any = None,
    n_jobs: Any = None,
    verbose: Any = None,
    confounds: Any = None,
    rebalance: Any = None,
    uses_own_C: bool = True,
    warns: bool = True,
    read_columns: Callable[[int], Array] | None = None,
) -> Iterator[Study]:
    """A study under its thread budget. `n_jobs` and `verbose` default to the model's own.

    A second study of the same data need not repeat what the first `warns` of. `read_columns` takes
    the width of X, and gives the mask of the columns that will be fitted. The others may hold NaN.
    """
    transformers, model = parts_of(estimator)
    svm = settings_of(model, has_weights=sample_weight is not None)
    if transformers:
        kernels.refuse(svm, "A Pipeline's step")
    is_kernel = kernels.is_precomputed(svm)
    options.check_jobs(n_jobs)
    given, X = take_in(estimator, X, confounds)
    with thread_budget(svm.n_jobs if n_jobs is None else n_jobs), np.errstate(all="ignore"):
        stand_in = LinearModel()  # takes the record of X's columns, so that svm is unchanged
        if isinstance(svm, CertifiedSVR):
            data = check_regression_data(stand_in, X, y, sample_weight, is_kernel=is_kernel)
            due = []
        else:
            data = check_data(
                stand_in,
                X,
                y,
                sample_weight,
                svm.class_weight,
                svm.multi_class,
                is_kernel=is_kernel,
            )
            due = labels.quantity_warnings(data.classes, data.codes)
        if read_columns is not None and not data.X.is_finite():
            data = data._replace(X=data.X.with_only(read_columns(data.X.shape[1])))
        study = Study(svm, data, groups, verbose, given, rebalance)
        if uses_own_C and warns:
            due += study.small_value_warnings()
        for warning in due if warns else ():
            warnings.warn(warning, stacklevel=4)
        yield study
